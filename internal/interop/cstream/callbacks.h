#ifndef ARROWDEV_CALLBACKS_H
#define ARROWDEV_CALLBACKS_H

#include "../../../include/arrowdev.h"

// The private_data of a stream that we export.
typedef struct {
  uint64_t id;
  char last_error[1024];
} arrowdev_stream_state;

void arrowdev_fill_device_stream(uintptr_t stream, uintptr_t state);
void arrowdev_fill_cpu_stream(uintptr_t stream, uintptr_t state);

// Reports whether a release callback is that of a stream that this runtime exported.
int arrowdev_is_own_stream(uintptr_t release);

// Calls a stream's get_schema or get_next, or a task's extract_data.
int arrowdev_call_getter(uintptr_t function, uintptr_t self, uintptr_t out);
const char* arrowdev_call_last_error(uintptr_t function, uintptr_t self);

// The private_data of the asynchronous structs that we fill is an id.
void arrowdev_fill_handler(uintptr_t handler, uint64_t id);
uintptr_t arrowdev_new_producer(uint64_t id);
void arrowdev_retire_producer(uintptr_t producer);

void arrowdev_call_request(uintptr_t producer, int64_t n);
// Offers a task with an id, or with 0 the end.
int arrowdev_call_on_next_task(uintptr_t handler, uint64_t id);
void arrowdev_call_on_error(uintptr_t handler, int code, const char* message);

#endif
