#include "foreign.h"

#include <stdlib.h>

#include "../../../include/arrowdev.h"

static _Thread_local int marked;

void arrowdev_mark_thread(int background) { marked = background; }

int arrowdev_thread_is_marked(void) { return marked; }

void arrowdev_call_void(uintptr_t function, uintptr_t argument) { ((arrowdev_release_fn)function)((void*)argument); }

uintptr_t arrowdev_call_allocate(uintptr_t function, uintptr_t context, int64_t size, uint64_t stream) {
  return (uintptr_t)((arrowdev_allocate_fn)function)((void*)context, size, stream);
}

void arrowdev_call_free(uintptr_t function, uintptr_t context, uintptr_t address, int64_t size) {
  ((arrowdev_free_fn)function)((void*)context, (void*)address, size);
}

void arrowdev_call_notice(uintptr_t function, uintptr_t context, int32_t notice, int32_t reason, int32_t device_type,
                          int64_t device_id, const char* message) {
  ((arrowdev_notice_fn)function)((void*)context, notice, reason, device_type, device_id, message);
}

uintptr_t arrowdev_zeroed(size_t size) { return (uintptr_t)calloc(1, size); }

void arrowdev_unallocate(uintptr_t address) { free((void*)address); }
