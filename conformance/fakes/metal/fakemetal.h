/* A strict stand-in for Metal and the Objective-C runtime, loaded through
 * ARROWDEV_METAL_DRIVER. It counts references, insists on autorelease pools and
 * runs command buffers late, on a thread for each queue. */
#ifndef ARROWDEV_FAKEMETAL_H
#define ARROWDEV_FAKEMETAL_H

#include <stdint.h>

/* The real entry points. Objects, selectors and arguments are all words. */
uintptr_t MTLCopyAllDevices(void);
uintptr_t sel_registerName(const char* name);
uintptr_t objc_msgSend(uintptr_t receiver, uintptr_t selector, ...);
uintptr_t objc_autoreleasePoolPush(void);
void objc_autoreleasePoolPop(uintptr_t pool);

#define FAKEMETAL_REGISTRY_ID 0x100000abcULL

/* Misuses so far, each also described on stderr. Real Metal would have crashed
 * or leaked. */
int64_t fakemetal_violations(void);
/* Buffers, events and command buffers that somebody still holds. */
int64_t fakemetal_live_objects(void);
/* While set, every command buffer fails as if the GPU had been removed. */
void fakemetal_set_removed(int removed);

#endif
