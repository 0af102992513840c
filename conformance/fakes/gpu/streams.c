// Streams, copies and events.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"

enum { LEGACY_STREAM = 1, PER_THREAD_STREAM = 2 };

struct event {
  struct event* next;
  struct context* context;
  uintptr_t handle;
  // Zero until the event is recorded, which reads as fired.
  struct point point;
  // Where it was last recorded, and whether that was into a graph.
  struct stream* stream;
  bool captured;
};

static struct event* events;

// A handle is not an address that can be read, and is never given out again.
static uintptr_t new_handle(void) { return (uintptr_t)0xFA4E << 48 | ++machine.serial << 4; }

static struct stream* add_stream(struct context* context, uintptr_t default_of) {
  struct stream* stream = zeroed(sizeof *stream);
  *stream = (struct stream){.next = all_streams, .context = context, .handle = new_handle(), .default_of = default_of};
  return all_streams = stream;
}

static struct stream* default_stream(struct context* context, uintptr_t owner) {
  for (struct stream* stream = all_streams; stream != NULL; stream = stream->next) {
    if (stream->context == context && stream->default_of == owner && !stream->destroyed) {
      return stream;
    }
  }
  return add_stream(context, owner);
}

struct stream* stream_default(struct context* context) { return default_stream(context, LEGACY_STREAM); }

struct stream* stream_find(uintptr_t handle) {
  if (handle <= PER_THREAD_STREAM && current_context() != NULL) {
    uintptr_t owner = handle == PER_THREAD_STREAM ? (uintptr_t)&this_thread : LEGACY_STREAM;
    return default_stream(current_context(), owner);
  }
  for (struct stream* stream = all_streams; stream != NULL; stream = stream->next) {
    if (stream->handle == handle && !stream->destroyed) return stream;
  }
  misuse(OK, "%#" PRIxPTR " is not a live stream", handle);
  return NULL;
}

int stream_create(struct context* context, unsigned flags, uintptr_t* handle) {
  if (flags != NON_BLOCKING) {
    return misuse(INVALID_VALUE, "a blocking stream, which would hold up the host's default one");
  }
  *handle = add_stream(context, 0)->handle;
  machine.counters[FAKEGPU_LIVE_STREAMS]++;
  return OK;
}

int stream_destroy(uintptr_t handle) {
  struct stream* stream = stream_find(handle);
  if (stream == NULL) return INVALID_HANDLE;
  stream->destroyed = true;
  machine.counters[FAKEGPU_LIVE_STREAMS]--;
  return OK;
}

// Any use of the default stream waits for the blocking ones, which a capture does not allow.
static bool breaks_blocking_capture(const struct stream* stream) {
  bool breaks = stream->default_of == LEGACY_STREAM && stream->context->capturing;
  stream->context->capture_broken |= breaks;
  return breaks;
}

int stream_query(uintptr_t handle) {
  const struct stream* stream = stream_find(handle);
  return stream == NULL ? INVALID_HANDLE : stream->first != NULL ? NOT_READY : OK;
}

int stream_capture_status(uintptr_t handle, unsigned* status) {
  const struct stream* stream = stream_find(handle);
  if (stream == NULL) return INVALID_HANDLE;
  *status = stream->capturing;
  return stream->default_of == LEGACY_STREAM && stream->context->capturing ? CAPTURE_IMPLICIT : OK;
}

int stream_capture_begin(uintptr_t handle) {
  struct stream* stream = stream_find(handle);
  if (stream == NULL) return INVALID_HANDLE;
  stream->capturing = true;
  stream->capture_broken = false;
  return OK;
}

int stream_capture_end(uintptr_t handle) {
  struct stream* stream = stream_find(handle);
  if (stream == NULL) return INVALID_HANDLE;
  stream->capturing = false;
  return stream->capture_broken ? CAPTURE_INVALIDATED : OK;
}

static int check_device_side(const struct stream* stream, uintptr_t address, size_t size) {
  const struct region* region = region_at(address);
  if (region_bytes(address, size) == NULL || region->memory == REGISTERED_MEMORY ||
      region->memory == FAKEGPU_PINNED_MEMORY) {
    return misuse(INVALID_VALUE, "%zu bytes at %#" PRIxPTR " are not in one device allocation", size, address);
  }
  int device = region->context->device;
  if (region->memory == FAKEGPU_DEVICE_MEMORY && device != stream->context->device &&
      !stream->context->reaches[device]) {
    return misuse(INVALID_VALUE, "%#" PRIxPTR " is on another device, with no peer access", address);
  }
  return OK;
}

static int check_host_side(const struct stream* stream, uintptr_t address, size_t size, bool* pageable) {
  const struct region* region = region_at(address);
  *pageable = region == NULL || (!region->portable && region->context != stream->context);
  if (region == NULL) return OK;
  if (region->memory == FAKEGPU_DEVICE_MEMORY || region_bytes(address, size) == NULL) {
    return misuse(INVALID_VALUE, "%zu bytes at %#" PRIxPTR " are not in one range of host memory", size, address);
  }
  if (!memory_kept_its_pages(address, size)) {
    return misuse(INVALID_VALUE, "%#" PRIxPTR " has other pages than when it was pinned", address);
  }
  return OK;
}

int stream_copy(uintptr_t handle, enum direction direction, uintptr_t to, uintptr_t from, size_t size) {
  struct stream* stream = stream_find(handle);
  if (stream == NULL) return INVALID_HANDLE;
  if (breaks_blocking_capture(stream)) return CAPTURE_IMPLICIT;
  if (stream->capturing) return misuse(OK, "a copy went into a graph, and will not run now");
  if (size == 0) return misuse(INVALID_VALUE, "a copy of 0 bytes");
  bool pageable = false;
  int code = direction == TO_HOST ? check_host_side(stream, to, size, &pageable) : check_device_side(stream, to, size);
  if (code != OK) return code;
  code =
      direction == TO_DEVICE ? check_host_side(stream, from, size, &pageable) : check_device_side(stream, from, size);
  if (code != OK) return code;

  machine.counters[FAKEGPU_BYTES_TO_DEVICE + direction] += (int64_t)size;
  machine.counters[FAKEGPU_COPIES_TO_DEVICE + direction]++;
  machine.counters[FAKEGPU_PAGEABLE_COPIES] += pageable;
  struct work work = {.kind = WORK_COPY, .to = operand_at(to), .from = operand_at(from), .size = size};
  if (pageable && direction == TO_DEVICE) {
    work.staged = memcpy(zeroed(size), (const void*)from, size);
    work.from = (struct operand){(uintptr_t)work.staged, 0};
  }
  struct point done = work_enqueue(stream, work);
  if (pageable && direction == TO_HOST) point_wait(done);
  return OK;
}

static bool is_on(uintptr_t address, int device) {
  const struct region* region = region_at(address);
  return region != NULL && (region->memory == FAKEGPU_MANAGED_MEMORY || region->context->device == device);
}

int stream_copy_peer(uintptr_t handle, uintptr_t to, int to_device, uintptr_t from, int from_device, size_t size) {
  if (!is_on(to, to_device) || !is_on(from, from_device)) {
    return misuse(INVALID_VALUE, "a peer copy names the wrong device for its memory");
  }
  return stream_copy(handle, ON_DEVICE, to, from, size);
}

static struct event** event_link(uintptr_t handle) {
  struct event** link = &events;
  while (*link != NULL && (*link)->handle != handle) link = &(*link)->next;
  return link;
}

bool event_exists(uintptr_t handle) { return *event_link(handle) != NULL; }

static struct event* event_find(uintptr_t handle) {
  struct event* event = *event_link(handle);
  if (event == NULL) misuse(OK, "%#" PRIxPTR " is not a live event", handle);
  return event;
}

int event_create(struct context* context, uintptr_t* handle) {
  struct event* event = zeroed(sizeof *event);
  *event = (struct event){.next = events, .context = context, .handle = new_handle()};
  events = event;
  *handle = event->handle;
  machine.counters[FAKEGPU_LIVE_EVENTS]++;
  return OK;
}

int event_record(uintptr_t handle, uintptr_t stream_handle) {
  struct event* event = event_find(handle);
  struct stream* stream = stream_find(stream_handle);
  if (event == NULL || stream == NULL || event->context != stream->context) return INVALID_HANDLE;
  if (breaks_blocking_capture(stream)) return CAPTURE_IMPLICIT;
  event->stream = stream;
  event->captured = stream->capturing;
  if (!event->captured) event->point = work_enqueue(stream, (struct work){.kind = WORK_MARK});
  return OK;
}

// No capture mode makes this safe.
static int context_point(struct context* context, struct point* point) {
  bool broken = context->capturing;
  context->capture_broken |= broken;
  for (struct stream* stream = all_streams; stream != NULL; stream = stream->next) {
    if (stream->context == context && stream->capturing) broken = stream->capture_broken = true;
  }
  if (broken) return CAPTURE_UNSUPPORTED;
  machine.counters[FAKEGPU_FENCES]++;
  *point = (struct point){.context = context, .serial = machine.serial};
  return OK;
}

int event_record_context(uintptr_t handle, struct context* context) {
  struct event* event = event_find(handle);
  if (event == NULL || event->context != context) return INVALID_HANDLE;
  return context_point(context, &event->point);
}

int context_synchronize(void) {
  struct point point;
  int code = context_point(current_context(), &point);
  if (code != OK) return code;
  point_wait(point);
  return device_of(point.context)->sticky_error;
}

// HIP asks whether the event's stream is capturing now, even if the event is older than the capture.
static bool seems_captured(const struct event* event) {
  return event->captured || (face_is_runtime && event->stream != NULL && event->stream->capturing);
}

int event_query(uintptr_t handle) {
  const struct event* event = event_find(handle);
  if (event == NULL) return INVALID_HANDLE;
  if (seems_captured(event)) {
    event->stream->capture_broken = true;
    return CAPTURED_EVENT;
  }
  int sticky_error = device_of(event->context)->sticky_error;
  return sticky_error != OK ? sticky_error : point_reached(event->point) ? OK : NOT_READY;
}

int stream_wait(uintptr_t handle, uintptr_t event_handle) {
  struct stream* stream = stream_find(handle);
  const struct event* event = event_find(event_handle);
  if (event == NULL || stream == NULL) return INVALID_HANDLE;
  if (device_of(event->context)->sticky_error != OK) return device_of(event->context)->sticky_error;
  if (breaks_blocking_capture(stream)) return CAPTURE_IMPLICIT;
  stream->capture_broken |= stream->capturing;
  if (stream->capturing || seems_captured(event)) return CAPTURE_ISOLATION;
  work_enqueue(stream, (struct work){.kind = WORK_WAIT, .after = event->point});
  return OK;
}

int event_destroy(uintptr_t handle) {
  struct event* event = event_find(handle);
  if (event == NULL) return INVALID_HANDLE;
  *event_link(handle) = event->next;
  free(event);
  machine.counters[FAKEGPU_LIVE_EVENTS]--;
  return OK;
}

void streams_reset(const struct context* context) {
  for (struct stream* stream = all_streams; stream != NULL; stream = stream->next) {
    if (stream->context != context) continue;
    work_drop(stream);
    stream->destroyed = true;
  }
  for (struct event *event = events, *next; event != NULL; event = next) {
    next = event->next;
    if (event->context == context) event_destroy(event->handle);
  }
}
