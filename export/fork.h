// The Go runtime does not survive fork. A child therefore loads a copy of this library, which
// starts a runtime of its own, and the entry layer forwards every call to it.

#ifndef ARROWDEV_FORK_H
#define ARROWDEV_FORK_H

#include <stdbool.h>
#include <stdint.h>

// Set in a child, for every copy of the library that was loaded before the fork.
extern bool arrowdev_is_forked __attribute__((visibility("hidden")));

// Loads the child's copy if need be, and returns how far it lies from this one; or 0, and then
// arrowdev_fork_problem says why.
uintptr_t arrowdev_distance_to_copy(void);
const char* arrowdev_fork_problem(void);

// Open and close a descriptor that a forked child does not keep. Opening returns -errno on failure.
int arrowdev_open_private(const char* path, int flags);
void arrowdev_close_private(int descriptor);

#endif
