#include "callbacks.h"

#include <errno.h>
#include <stdlib.h>

#include "../../host/foreign/forked.h"
#include "_cgo_export.h"

// ---- Pulled streams ----

static int pull(void* private_data, void* out, size_t size, bool schema) {
  arrowdev_stream_state* state = private_data;
  if (out != NULL) memset(out, 0, size);
  if (state == NULL) return EINVAL;
  if (inherited || out == NULL) {
    strcpy(state->last_error, inherited ? "the stream was inherited through fork and is the parent's" : "out is NULL");
    return EINVAL;
  }
  return arrowdev_go_stream_pull((uintptr_t)state, out, schema);
}

// Defines the callbacks of one of Arrow's two stream structs, and what fills them in.
#define DEFINE_STREAM(name, stream_type, array_type)                         \
  static int name##_get_schema(stream_type* self, struct ArrowSchema* out) { \
    return pull(self->private_data, out, sizeof *out, true);                 \
  }                                                                          \
  static int name##_get_next(stream_type* self, array_type* out) {           \
    return pull(self->private_data, out, sizeof *out, false);                \
  }                                                                          \
  static const char* name##_get_last_error(stream_type* self) {              \
    arrowdev_stream_state* state = self->private_data;                       \
    if (state == NULL) return "the stream is released";                      \
    return state->last_error[0] != '\0' ? state->last_error : NULL;          \
  }                                                                          \
  static void name##_release(stream_type* self) {                            \
    arrowdev_stream_state* state = self->private_data;                       \
    self->release = NULL;                                                    \
    self->private_data = NULL;                                               \
    if (state != NULL && !inherited) arrowdev_go_stream_released(state->id); \
    free(state);                                                             \
  }                                                                          \
  void arrowdev_fill_##name##_stream(uintptr_t stream, uintptr_t state) {    \
    stream_type* self = (stream_type*)stream;                                \
    self->get_schema = name##_get_schema;                                    \
    self->get_next = name##_get_next;                                        \
    self->get_last_error = name##_get_last_error;                            \
    self->release = name##_release;                                          \
    self->private_data = (void*)state;                                       \
  }

DEFINE_STREAM(device, struct ArrowDeviceArrayStream, struct ArrowDeviceArray)
DEFINE_STREAM(cpu, struct ArrowArrayStream, struct ArrowArray)

int arrowdev_is_own_stream(uintptr_t release) {
  return release == (uintptr_t)device_release || release == (uintptr_t)cpu_release;
}

int arrowdev_call_getter(uintptr_t function, uintptr_t self, uintptr_t out) {
  return ((int (*)(void*, void*))function)((void*)self, (void*)out);
}

const char* arrowdev_call_last_error(uintptr_t function, uintptr_t self) {
  return ((const char* (*)(void*))function)((void*)self);
}

// ---- As an asynchronous consumer ----

typedef struct ArrowAsyncDeviceStreamHandler handler_type;

static int on_schema(handler_type* self, struct ArrowSchema* schema) {
  if (inherited || schema == NULL) return EINVAL;
  return arrowdev_go_on_schema((uintptr_t)self->private_data, (uintptr_t)self->producer, schema);
}

static int on_next_task(handler_type* self, struct ArrowAsyncTask* task, const char* metadata) {
  (void)metadata;
  if (inherited) return EINVAL;
  return arrowdev_go_on_next_task((uintptr_t)self->private_data, (uintptr_t)task);
}

static void on_error(handler_type* self, int code, const char* message, const char* metadata) {
  (void)metadata;
  if (!inherited) arrowdev_go_on_error((uintptr_t)self->private_data, code, (uintptr_t)message);
}

static void release_handler(handler_type* self) {
  uint64_t id = (uintptr_t)self->private_data;
  // Once Go knows, the struct's owner may free it.
  self->release = NULL;
  if (!inherited) arrowdev_go_handler_released(id);
}

void arrowdev_fill_handler(uintptr_t handler, uint64_t id) {
  *(handler_type*)handler =
      (handler_type){on_schema, on_next_task, on_error, release_handler, NULL, (void*)(uintptr_t)id};
}

void arrowdev_call_request(uintptr_t producer, int64_t n) {
  struct ArrowAsyncProducer* self = (struct ArrowAsyncProducer*)producer;
  self->request(self, n);
}

// ---- As an asynchronous producer ----

static void request(struct ArrowAsyncProducer* self, int64_t n) {
  if (!inherited) arrowdev_go_request((uintptr_t)self->private_data, n);
}

static void cancel(struct ArrowAsyncProducer* self) {
  if (!inherited) arrowdev_go_cancel((uintptr_t)self->private_data);
}

static int extract_data(struct ArrowAsyncTask* self, struct ArrowDeviceArray* out) {
  if (out != NULL) memset(out, 0, sizeof *out);
  return inherited ? EINVAL : arrowdev_go_extract((uintptr_t)self->private_data, out);
}

uintptr_t arrowdev_new_producer(uint64_t id) {
  struct ArrowAsyncProducer* producer = malloc(sizeof *producer);
  if (producer != NULL) {
    *producer = (struct ArrowAsyncProducer){0, request, cancel, NULL, (void*)(uintptr_t)id};
  }
  return (uintptr_t)producer;
}

// Consumers call request even after their last extraction, so a producer's struct stays a while.
void arrowdev_retire_producer(uintptr_t producer) {
  enum { KEPT = 256 };
  static void* retired[KEPT];
  static unsigned next;
  void** slot = &retired[__atomic_fetch_add(&next, 1, __ATOMIC_RELAXED) % KEPT];
  free(__atomic_exchange_n(slot, (void*)producer, __ATOMIC_ACQ_REL));
}

int arrowdev_call_on_next_task(uintptr_t handler, uint64_t id) {
  handler_type* self = (handler_type*)handler;
  struct ArrowAsyncTask task = {extract_data, (void*)(uintptr_t)id};
  return self->on_next_task(self, id != 0 ? &task : NULL, NULL);
}

void arrowdev_call_on_error(uintptr_t handler, int code, const char* message) {
  handler_type* self = (handler_type*)handler;
  self->on_error(self, code, message, NULL);
}
