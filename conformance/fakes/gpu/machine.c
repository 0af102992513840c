// Devices, contexts, and what every driver call goes through.
#include "machine.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEVICE_BYTES (INT64_C(16) << 30)

struct machine machine = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .changed = PTHREAD_COND_INITIALIZER,
    .latency_ns = 200000,
    .devices = {{.limit_bytes = -1}, {.limit_bytes = -1}},
    .contexts = {{.device = 0}, {.device = 1}},
    .context_count = FAKEGPU_DEVICES,
};

_Thread_local struct thread_state this_thread;

void lock(void) { pthread_mutex_lock(&machine.lock); }

void unlock(void) { pthread_mutex_unlock(&machine.lock); }

// As with the real drivers, one that was started is of no use in a child.
static void after_fork_in_child(void) {
  machine.forked = machine.started;
  pthread_cond_init(&machine.changed, NULL);
  unlock();
}

// HIP's static destructors free its devices and streams, and nothing stops a later call.
// CUDA refuses one.
static void tear_down(void) {
  lock();
  machine.exiting = true;
  int64_t linger_ns = machine.linger_ns;
  unlock();
  usleep((useconds_t)(linger_ns / 1000));
}

__attribute__((constructor)) static void watch_process(void) {
  atexit(tear_down);
  pthread_atfork(lock, unlock, after_fork_in_child);
}

int misuse(int code, const char* format, ...) {
  char message[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fprintf(stderr, "fake GPU driver: misuse: %s\n", message);
  machine.counters[FAKEGPU_MISUSES]++;
  return code;
}

void* zeroed(size_t size) {
  void* memory = calloc(1, size);
  if (memory == NULL) abort();
  return memory;
}

struct context* current_context(void) {
  if (this_thread.depth > 0) return this_thread.stack[this_thread.depth - 1];
  return face_is_runtime ? &machine.contexts[0] : NULL;
}

struct device* device_of(const struct context* context) { return &machine.devices[context->device]; }

void device_lose(int device, int code) {
  machine.devices[device].sticky_error = code;
  for (struct stream* stream = all_streams; stream != NULL; stream = stream->next) {
    if (stream->context->device == device) work_drop(stream);
  }
}

static bool has(int traits, int trait) { return (traits & trait) == trait; }

static bool break_captures(void) {
  bool broken = false;
  for (int i = 0; i < machine.context_count; i++) {
    if (machine.contexts[i].capturing) broken = machine.contexts[i].capture_broken = true;
  }
  for (struct stream* stream = all_streams; stream != NULL; stream = stream->next) {
    if (stream->capturing) broken = stream->capture_broken = true;
  }
  return broken;
}

static int refusal(const char* name, int traits) {
  if (machine.exiting) {
    return face_is_runtime ? misuse(DEINITIALIZED, "%s after the destructor began", name) : DEINITIALIZED;
  }
  if (machine.forked || (has(traits, NEEDS_START) && !machine.started)) return NOT_INITIALIZED;
  if (has(traits, NEEDS_CONTEXT) && current_context() == NULL) {
    return misuse(INVALID_CONTEXT, "%s with no current context", name);
  }
  if (has(traits, UNSAFE_IN_CAPTURE) && this_thread.capture_mode != CAPTURE_RELAXED && break_captures()) {
    return CAPTURE_UNSUPPORTED;
  }
  return OK;
}

bool call_begin(const char* name, int traits, int* code) {
  lock();
  *code = OK;
  machine.started |= face_is_runtime;
  if (has(traits, RESTORES)) return true;
  *code = refusal(name, traits);
  if (*code != OK) return false;
  machine.counters[FAKEGPU_CALLS]++;
  if (machine.calls_until_failure > 0 && --machine.calls_until_failure == 0) {
    *code = machine.failure_code;
    if (*code == ILLEGAL_ADDRESS) {
      for (int device = 0; device < FAKEGPU_DEVICES; device++) device_lose(device, *code);
    }
  } else if (has(traits, SEES_LOSS)) {
    *code = device_of(current_context())->sticky_error;
  }
  return *code == OK || has(traits, FREES);
}

int store_int(int* out, int value) {
  *out = value;
  return OK;
}

int check_device(int device) { return device >= 0 && device < FAKEGPU_DEVICES ? OK : INVALID_DEVICE; }

int device_name(char* name, int size, int device) {
  snprintf(name, (size_t)size, "arrowdev fake GPU %d", device);
  return check_device(device);
}

int device_bytes(size_t* bytes, int device) {
  *bytes = DEVICE_BYTES;
  return check_device(device);
}

int can_access_peer(int* possible, int device, int peer) {
  *possible = !machine.no_peer_access && device != peer;
  return check_device(device) != OK ? INVALID_DEVICE : check_device(peer);
}

int enable_peer_access(int peer) {
  struct context* context = current_context();
  if (check_device(peer) != OK || peer == context->device) return INVALID_DEVICE;
  if (machine.no_peer_access) return NO_PEER_ACCESS;
  if (context->reaches[peer]) return PEER_ENABLED;
  context->reaches[peer] = true;
  return OK;
}

int exchange_capture_mode(unsigned* mode) {
  if (*mode > CAPTURE_RELAXED) return misuse(INVALID_VALUE, "capture mode %u", *mode);
  unsigned previous = this_thread.capture_mode;
  this_thread.capture_mode = *mode;
  *mode = previous;
  return OK;
}
