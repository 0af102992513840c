// Gives the file that includes it a flag that is set in a forked child. There the Go runtime that
// made our callbacks is dead and the parent still owns what they refer to, so none may enter Go.
// Go's build cache does not see a change here unless the files that include this one change too.

#ifndef ARROWDEV_FORKED_H
#define ARROWDEV_FORKED_H

#include <pthread.h>
#include <stdbool.h>

static bool inherited;

// The library's entry layer defines this too. While it is set there is no runtime, and no callback.
__attribute__((weak, visibility("hidden"))) bool arrowdev_is_dormant;

static void mark_inherited(void) { inherited = !arrowdev_is_dormant; }

__attribute__((constructor)) static void watch_for_fork(void) { pthread_atfork(NULL, NULL, mark_inherited); }

#endif
