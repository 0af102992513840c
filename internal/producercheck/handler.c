#include "handler.h"

#include <errno.h>

#include "../../include/arrowdev.h"
#include "../host/foreign/forked.h"
#include "_cgo_export.h"

typedef struct ArrowAsyncDeviceStreamHandler handler_type;

static uint64_t id_of(const handler_type* self) { return (uintptr_t)self->private_data; }

static int on_schema(handler_type* self, struct ArrowSchema* schema) {
  if (inherited) return EINVAL;
  return arrowdev_go_check_schema(id_of(self), (uintptr_t)self->producer, (uintptr_t)schema);
}

static int on_next_task(handler_type* self, struct ArrowAsyncTask* task, const char* metadata) {
  (void)metadata;
  return inherited ? EINVAL : arrowdev_go_check_task(id_of(self), (uintptr_t)task);
}

static void on_error(handler_type* self, int code, const char* message, const char* metadata) {
  (void)metadata;
  if (!inherited) arrowdev_go_check_error(id_of(self), code, (uintptr_t)message);
}

static void release(handler_type* self) {
  self->release = NULL;
  if (!inherited) arrowdev_go_check_released(id_of(self));
}

// A broken producer may use its handler at any later time, so handlers are never freed.
uintptr_t arrowdev_check_handler(uint64_t id) {
  enum { KEPT = 256 };
  static handler_type handlers[KEPT];
  static unsigned next;
  handler_type* self = &handlers[__atomic_fetch_add(&next, 1, __ATOMIC_RELAXED) % KEPT];
  *self = (handler_type){on_schema, on_next_task, on_error, release, NULL, (void*)(uintptr_t)id};
  return (uintptr_t)self;
}

int arrowdev_check_start(uintptr_t start, uintptr_t context, uintptr_t handler) {
  return ((arrowdev_async_start_fn)start)((void*)context, (handler_type*)handler);
}

static _Thread_local int requesting;

void arrowdev_check_request(uintptr_t producer) {
  struct ArrowAsyncProducer* self = (struct ArrowAsyncProducer*)producer;
  requesting++;
  self->request(self, 1);
  requesting--;
}

int arrowdev_check_is_requesting(void) { return requesting; }
