// Whole operations on a device. The current context belongs to a thread, and a
// goroutine may change thread between two calls into C, so each operation
// enters the device, works and leaves within one function.
#ifndef ARROWDEV_GPU_CALLS_H
#define ARROWDEV_GPU_CALLS_H

#include "driver.h"

// Returned by value, so that no argument escapes to the Go heap.
struct gpu_result {
  int code;
  // Whether the operation itself was reached.
  int entered;
  uintptr_t value;
};

// A reset keeps the context's handle but destroys all that it held, and the
// drivers crash on a destroyed stream or event. So nothing is passed to them
// until the witness has shown that there was no reset.
static inline int gpu_enter(const struct gpu_device* device, struct gpu_saved* saved) {
  int code = device->driver->enter(device, saved);
  if (code != 0 || device->witness_id == 0) return code;
  unsigned long long id = 0;
  code = device->driver->allocation_id(device->witness, &id);
  if (code == GPU_INVALID_VALUE || code == GPU_NO_CONTEXT || code == GPU_CONTEXT_DESTROYED ||
      (code == 0 && id != device->witness_id)) {
    code = GPU_WAS_RESET;
  }
  if (code != 0) device->driver->leave(device, saved);
  return code;
}

// The body of an operation. The expression may use driver and result.value.
#define GPU_OPERATION(device, expression)                       \
  const struct gpu_driver* driver = (device)->driver;           \
  struct gpu_saved saved;                                       \
  struct gpu_result result = {gpu_enter(device, &saved), 0, 0}; \
  if (result.code != 0) return result;                          \
  result.entered = 1;                                           \
  result.code = (expression);                                   \
  driver->leave(device, &saved);                                \
  return result

// Keeps what it has made when it fails, so that it can be called again.
static inline int gpu_make_sentries(struct gpu_device* device) {
  const struct gpu_driver* driver = device->driver;
  int code = 0;
  if (device->probe == 0) code = driver->create_stream(&device->probe);
  if (code == 0 && device->witness == 0) {
    code = driver->allocate(GPU_MEMORY_DEVICE, 1, &device->witness);
  }
  unsigned long long id = 0;
  if (code == 0) code = driver->allocation_id(device->witness, &id);
  if (code == 0) device->witness_id = id;
  return code;
}

static inline struct gpu_result gpu_open(struct gpu_device* device) {
  struct gpu_result retained = {device->driver->retain(device), 0, 0};
  if (retained.code != 0) return retained;
  GPU_OPERATION(device, gpu_make_sentries(device));
}

static inline struct gpu_result gpu_allocate(const struct gpu_device* device, int memory, size_t size) {
  GPU_OPERATION(device, driver->allocate(memory, size, &result.value));
}

static inline struct gpu_result gpu_deallocate(const struct gpu_device* device, int memory, uintptr_t address) {
  GPU_OPERATION(device, driver->deallocate(memory, address));
}

static inline struct gpu_result gpu_locate(const struct gpu_device* device, uintptr_t address,
                                           struct gpu_location* location) {
  GPU_OPERATION(device, driver->locate(address, location));
}

static inline struct gpu_result gpu_pin(const struct gpu_device* device, uintptr_t address, size_t size) {
  GPU_OPERATION(device, driver->pin(address, size));
}

static inline struct gpu_result gpu_unpin(const struct gpu_device* device, uintptr_t address) {
  GPU_OPERATION(device, driver->unpin(address));
}

static inline struct gpu_result gpu_create_stream(const struct gpu_device* device) {
  GPU_OPERATION(device, driver->create_stream(&result.value));
}

static inline struct gpu_result gpu_destroy_stream(const struct gpu_device* device, uintptr_t stream) {
  GPU_OPERATION(device, driver->destroy_stream(stream));
}

static inline struct gpu_result gpu_query_stream(const struct gpu_device* device, uintptr_t stream) {
  GPU_OPERATION(device, driver->query_stream(stream));
}

// Work on a stream that is capturing would go into its graph, and not run.
static inline int gpu_check_stream(const struct gpu_device* device, uintptr_t stream) {
  int code = stream <= GPU_LAST_DEFAULT_STREAM ? 0 : device->driver->check_stream(device, stream);
  return code != 0 ? code : device->driver->check_capture(stream);
}

// The driver would copy on another context's stream and then refuse the event
// that tracks the copy, so the stream is checked before anything is enqueued.
static inline int gpu_enqueue(const struct gpu_device* device, const struct gpu_device* peer, int direction,
                              const struct gpu_range* ranges, size_t count, uintptr_t stream, uintptr_t* enqueued) {
  int code = gpu_check_stream(device, stream);
  while (code == 0 && *enqueued < count) {
    const struct gpu_range* range = &ranges[*enqueued];
    code = peer != NULL ? device->driver->copy_peer(device, peer, range, stream)
                        : device->driver->copy(direction, range, stream);
    if (code == 0) ++*enqueued;
  }
  return code;
}

// With a peer, the ranges come from that device. The value is how many were enqueued.
static inline struct gpu_result gpu_copy(const struct gpu_device* device, const struct gpu_device* peer, int direction,
                                         const struct gpu_range* ranges, size_t count, uintptr_t stream) {
  GPU_OPERATION(device, gpu_enqueue(device, peer, direction, ranges, count, stream, &result.value));
}

static inline struct gpu_result gpu_enable_peer(const struct gpu_device* device, const struct gpu_device* peer) {
  GPU_OPERATION(device, driver->enable_peer(device, peer));
}

// An event that was never recorded reads as fired, so none is handed out.
static inline int gpu_new_event(const struct gpu_device* device, int whole_context, uintptr_t stream,
                                uintptr_t* event) {
  const struct gpu_driver* driver = device->driver;
  int code = whole_context ? driver->check_capture(0) : gpu_check_stream(device, stream);
  if (code == 0) code = driver->create_event(event);
  if (code != 0) return code;
  code = whole_context ? driver->record_context(device, *event) : driver->record_event(*event, stream);
  // Another thread may have begun a capture since the check. A query of the event would break it.
  if (code == 0 && !whole_context) code = driver->check_capture(stream);
  if (code != 0) driver->destroy_event(*event);
  return code;
}

static inline struct gpu_result gpu_record(const struct gpu_device* device, uintptr_t stream) {
  GPU_OPERATION(device, gpu_new_event(device, 0, stream, &result.value));
}

static inline struct gpu_result gpu_record_context(const struct gpu_device* device) {
  GPU_OPERATION(device, gpu_new_event(device, 1, 0, &result.value));
}

static inline struct gpu_result gpu_query_event(const struct gpu_device* device, uintptr_t event) {
  GPU_OPERATION(device, driver->query_event(event));
}

static inline struct gpu_result gpu_destroy_event(const struct gpu_device* device, uintptr_t event) {
  GPU_OPERATION(device, driver->destroy_event(event));
}

// A stream that is capturing may not wait for work outside its graph.
static inline int gpu_enqueue_wait(const struct gpu_driver* driver, uintptr_t stream, uintptr_t event) {
  int code = driver->check_capture(stream);
  return code != 0 ? code : driver->wait_event(stream, event);
}

static inline struct gpu_result gpu_wait_event(const struct gpu_device* device, uintptr_t stream, uintptr_t event) {
  GPU_OPERATION(device, gpu_enqueue_wait(driver, stream, event));
}

// The wait outlives the event.
static inline int gpu_enqueue_follow(const struct gpu_device* device, uintptr_t stream, uintptr_t leader) {
  uintptr_t event;
  int code = gpu_new_event(device, 0, leader, &event);
  if (code != 0) return code;
  code = gpu_enqueue_wait(device->driver, stream, event);
  int destroyed = device->driver->destroy_event(event);
  return code != 0 ? code : destroyed;
}

static inline struct gpu_result gpu_follow(const struct gpu_device* device, uintptr_t stream, uintptr_t leader) {
  GPU_OPERATION(device, gpu_enqueue_follow(device, stream, leader));
}

static inline struct gpu_result gpu_check_capture(const struct gpu_device* device) {
  GPU_OPERATION(device, driver->check_capture(0));
}

static inline struct gpu_result gpu_synchronize(const struct gpu_device* device) {
  GPU_OPERATION(device, driver->synchronize());
}

// Go cannot call through a function pointer.

static inline const char* gpu_bind(const struct gpu_driver* driver, void* library) { return driver->bind(library); }

static inline const char* gpu_error_name(const struct gpu_driver* driver, int code) { return driver->error_name(code); }

static inline int gpu_is_fatal(const struct gpu_driver* driver, int code) { return driver->is_fatal(code); }

static inline int gpu_version(const struct gpu_driver* driver, int* major, int* minor) {
  return driver->version(major, minor);
}

static inline int gpu_start(const struct gpu_driver* driver, int* devices) { return driver->start(devices); }

static inline int gpu_describe(struct gpu_device* device, struct gpu_description* description) {
  return device->driver->describe(device, description);
}

static inline int gpu_context_device(const struct gpu_driver* driver, uintptr_t context, int* handle) {
  return driver->context_device(context, handle);
}

static inline int gpu_is_current(const struct gpu_device* device) { return device->driver->is_current(device); }

#endif
