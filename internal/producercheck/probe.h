#ifndef ARROWDEV_CHECK_PROBE_H
#define ARROWDEV_CHECK_PROBE_H

#include <stdint.h>

// Gives 1 if the host can read every byte, 0 if it cannot, and -1 if that cannot be told.
int arrowdev_check_readable(uintptr_t address, int64_t size);

// A release callback that does nothing, to fill a struct whose callback nobody should need.
uintptr_t arrowdev_check_decoy(void);

// Returns a stand-in for a release callback that is at this offset in its struct, or 0.
uintptr_t arrowdev_check_spy(uintptr_t release, uintptr_t offset);

// What the stand-ins saw.
enum { ARROWDEV_CHECK_CALLED = 1, ARROWDEV_CHECK_LEFT_LIVE = 2 };

// Calls a release callback, and returns what the stand-ins saw meanwhile.
int arrowdev_check_release(uintptr_t release, uintptr_t self);

int arrowdev_check_get(uintptr_t function, uintptr_t stream, uintptr_t out);
uintptr_t arrowdev_check_last_error(uintptr_t function, uintptr_t stream);

#endif
