// What fakegpu.h declares.
#include <string.h>

#include "machine.h"

static void wake_and_unlock(const int* unused) {
  (void)unused;
  pthread_cond_broadcast(&machine.changed);
  unlock();
}

// Holds the lock until the function returns, and then lets waiters look again.
#define LOCKED __attribute__((cleanup(wake_and_unlock), unused)) const int held = (lock(), 0)

int64_t fakegpu_count(int counter) {
  LOCKED;
  return machine.counters[counter];
}

int64_t fakegpu_take_misuses(void) {
  LOCKED;
  int64_t misuses = machine.counters[FAKEGPU_MISUSES];
  machine.counters[FAKEGPU_MISUSES] = 0;
  return misuses;
}

int fakegpu_fail_call(int64_t nth, int code) {
  LOCKED;
  bool was_armed = machine.calls_until_failure > 0;
  machine.calls_until_failure = nth;
  machine.failure_code = code;
  return was_armed;
}

void fakegpu_limit_memory(int device, int64_t bytes) {
  LOCKED;
  machine.devices[device].limit_bytes = bytes;
}

void fakegpu_lose(int device, int code) {
  LOCKED;
  device_lose(device, code);
}

void fakegpu_reset(int device) {
  LOCKED;
  streams_reset(&machine.contexts[device]);
  memory_reset(&machine.contexts[device]);
  machine.contexts[device] = (struct context){.device = device};
  machine.devices[device].sticky_error = OK;
}

void fakegpu_allow_peer_access(int allowed) {
  LOCKED;
  machine.no_peer_access = !allowed;
}

void fakegpu_allow_pinning(int allowed) {
  LOCKED;
  machine.no_pinning = !allowed;
}

void fakegpu_watch_pinned_pages(void) {
  LOCKED;
  machine.watches_pages = true;
}

void fakegpu_set_latency(int64_t nanoseconds) {
  LOCKED;
  machine.latency_ns = nanoseconds;
}

void fakegpu_stall_device(int device, int stalled) {
  LOCKED;
  machine.devices[device].stalled = stalled;
}

void fakegpu_stall_stream(uintptr_t handle, int stalled) {
  LOCKED;
  struct stream* stream = stream_find(handle);
  if (stream != NULL) stream->stalled = stalled;
}

int64_t fakegpu_settle(void) {
  LOCKED;
  work_settle();
  return machine.counters[FAKEGPU_PENDING_WORK];
}

int fakegpu_context_create(int device) {
  LOCKED;
  if (machine.context_count == MAX_CONTEXTS) return misuse(-1, "too many contexts");
  machine.contexts[machine.context_count].device = device;
  return machine.context_count++;
}

void fakegpu_context_destroy(int context) {
  LOCKED;
  streams_reset(&machine.contexts[context]);
  memory_reset(&machine.contexts[context]);
  machine.contexts[context].destroyed = true;
}

uintptr_t fakegpu_context_handle(int context) { return (uintptr_t)&machine.contexts[context]; }

int fakegpu_context_current(void) {
  return current_context() == NULL ? -1 : (int)(current_context() - machine.contexts);
}

void fakegpu_context_select(int context) {
  this_thread.depth = 0;
  if (context >= 0) this_thread.stack[this_thread.depth++] = &machine.contexts[context];
}

void* fakegpu_allocate(int context, int memory, size_t size) {
  LOCKED;
  uintptr_t address = 0;
  memory_allocate(&machine.contexts[context], memory, size, true, &address);
  return (void*)address;
}

void fakegpu_deallocate(void* address) {
  LOCKED;
  const struct region* region = region_at((uintptr_t)address);
  memory_free((uintptr_t)address, region != NULL && region->memory == FAKEGPU_PINNED_MEMORY);
}

int fakegpu_knows(const void* address) {
  LOCKED;
  return region_at((uintptr_t)address) != NULL;
}

static char* reach(const void* address, size_t size) {
  char* bytes = region_bytes((uintptr_t)address, size);
  if (bytes == NULL) misuse(OK, "%zu bytes at %p are not in one allocation", size, address);
  return bytes;
}

void fakegpu_peek(void* to, const void* address, size_t size) {
  LOCKED;
  const char* bytes = reach(address, size);
  if (bytes != NULL) memcpy(to, bytes, size);
}

void fakegpu_poke(void* address, const void* from, size_t size) {
  LOCKED;
  char* bytes = reach(address, size);
  if (bytes != NULL) memcpy(bytes, from, size);
}

uintptr_t fakegpu_stream_create(int context) {
  LOCKED;
  uintptr_t handle = 0;
  stream_create(&machine.contexts[context], NON_BLOCKING, &handle);
  return handle;
}

void fakegpu_stream_destroy(uintptr_t stream) {
  LOCKED;
  stream_destroy(stream);
}

uintptr_t fakegpu_stream_default(int context) {
  LOCKED;
  return stream_default(&machine.contexts[context])->handle;
}

void fakegpu_stream_wait(uintptr_t stream, uintptr_t event) {
  LOCKED;
  stream_wait(stream, event);
}

static void launch(uintptr_t handle, const void* address, struct work work) {
  struct stream* stream = stream_find(handle);
  if (stream != NULL && reach(address, work.size) != NULL) work_enqueue(stream, work);
}

void fakegpu_kernel_fill(uintptr_t stream, void* address, int byte, size_t size) {
  LOCKED;
  struct operand to = operand_at((uintptr_t)address);
  launch(stream, address, (struct work){.kind = WORK_FILL, .to = to, .byte = byte, .size = size});
}

void fakegpu_kernel_read(uintptr_t stream, void* to, const void* address, size_t size) {
  LOCKED;
  struct work work = {
      .kind = WORK_COPY, .to = operand_at((uintptr_t)to), .from = operand_at((uintptr_t)address), .size = size};
  launch(stream, address, work);
}

void fakegpu_kernel_write(uintptr_t stream, void* address, const void* from, size_t size) {
  LOCKED;
  void* staged = memcpy(zeroed(size), from, size);
  struct work work = {.kind = WORK_COPY,
                      .to = operand_at((uintptr_t)address),
                      .from = {(uintptr_t)staged, 0},
                      .size = size,
                      .staged = staged};
  launch(stream, address, work);
}

void fakegpu_upload(uintptr_t stream, void* address, const void* from, size_t size) {
  LOCKED;
  stream_copy(stream, TO_DEVICE, (uintptr_t)address, (uintptr_t)from, size);
}

uintptr_t fakegpu_event_record(uintptr_t handle) {
  LOCKED;
  const struct stream* stream = stream_find(handle);
  uintptr_t event = 0;
  if (stream != NULL && event_create(stream->context, &event) == OK) event_record(event, handle);
  return event;
}

int fakegpu_event_state(uintptr_t event) {
  LOCKED;
  return event_exists(event) ? event_query(event) == OK : -1;
}

void fakegpu_event_destroy(uintptr_t event) {
  LOCKED;
  event_destroy(event);
}

void fakegpu_capture_begin(int context) {
  LOCKED;
  machine.contexts[context].capturing = true;
  machine.contexts[context].capture_broken = false;
}

int fakegpu_capture_end(int context) {
  LOCKED;
  machine.contexts[context].capturing = false;
  return !machine.contexts[context].capture_broken;
}

void fakegpu_stream_capture_begin(uintptr_t stream) {
  LOCKED;
  stream_capture_begin(stream);
}

int fakegpu_stream_capture_end(uintptr_t stream) {
  LOCKED;
  return stream_capture_end(stream) == OK;
}

void fakegpu_linger_at_exit(int64_t nanoseconds) {
  LOCKED;
  machine.linger_ns = nanoseconds;
}

#define TABLE_ENTRY(result, name, parameters) .name = fakegpu_##name,
const struct fakegpu fakegpu_controls = {FAKEGPU_CONTROLS(TABLE_ENTRY)};
