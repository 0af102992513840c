// The Go runtime starts at the first call, not when the library is loaded. A program that only links
// the library is therefore untouched, and a limit that Go would abort on can be an error.

#ifndef ARROWDEV_START_H
#define ARROWDEV_START_H

#include <stdbool.h>
#include <stdint.h>

#include "../include/arrowdev.h"

// True until this instance's runtime has started. No Go function may be called before then.
extern bool arrowdev_is_dormant __attribute__((visibility("hidden")));

// Set in a forked child's copy of the library, before its first call.
extern bool arrowdev_is_copy __attribute__((visibility("hidden")));

// Starts the runtime unless it is running. After a failure, the next call tries again.
int32_t arrowdev_start_runtime(arrowdev_error* error) __attribute__((cold));

#endif
