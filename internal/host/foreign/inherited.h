// Gives the file that includes it a flag that is set in a forked child. There the Go runtime that
// made our callbacks is dead and the parent still owns what they refer to, so none may enter Go.

#ifndef ARROWDEV_INHERITED_H
#define ARROWDEV_INHERITED_H

#include <pthread.h>
#include <stdbool.h>

static bool inherited;

static void mark_inherited(void) { inherited = true; }

__attribute__((constructor)) static void watch_for_fork(void) {
  pthread_atfork(NULL, NULL, mark_inherited);
}

#endif
