#ifndef ARROWDEV_KERNELS_H
#define ARROWDEV_KERNELS_H

#include <stddef.h>
#include <stdint.h>

void arrowdev_copy_cached(uintptr_t to, uintptr_t from, size_t size);

// Stores around the cache where the processor can.
void arrowdev_copy_streaming(uintptr_t to, uintptr_t from, size_t size);

#endif
