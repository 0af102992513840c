#ifndef ARROWDEV_FOREIGN_H
#define ARROWDEV_FOREIGN_H

#include <stddef.h>
#include <stdint.h>

void arrowdev_mark_thread(int background);
int arrowdev_thread_is_marked(void);

void arrowdev_call_void(uintptr_t function, uintptr_t argument);
uintptr_t arrowdev_call_allocate(uintptr_t function, uintptr_t context, int64_t size, uint64_t stream);
void arrowdev_call_free(uintptr_t function, uintptr_t context, uintptr_t address, int64_t size);
void arrowdev_call_notice(uintptr_t function, uintptr_t context, int32_t notice, int32_t reason, int32_t device_type,
                          int64_t device_id, const char* message);

uintptr_t arrowdev_zeroed(size_t size);
void arrowdev_unallocate(uintptr_t address);

#endif
