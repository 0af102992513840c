// The machine behind both faces. One lock guards all of it, and every function
// here but those that take it is called with it held.
#ifndef FAKEGPU_MACHINE_H
#define FAKEGPU_MACHINE_H

#include <pthread.h>
#include <stdbool.h>

#include "fakegpu.h"

#define EXPORT __attribute__((visibility("default")))

// Our name, the value, and the names in CUDA and HIP.
#define RESULTS(R)                                                                                       \
  R(OK, 0, CUDA_SUCCESS, hipSuccess)                                                                     \
  R(INVALID_VALUE, 1, CUDA_ERROR_INVALID_VALUE, hipErrorInvalidValue)                                    \
  R(OUT_OF_MEMORY, 2, CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory)                                     \
  R(NOT_INITIALIZED, 3, CUDA_ERROR_NOT_INITIALIZED, hipErrorNotInitialized)                              \
  R(DEINITIALIZED, 4, CUDA_ERROR_DEINITIALIZED, hipErrorDeinitialized)                                   \
  R(NO_DEVICE, 100, CUDA_ERROR_NO_DEVICE, hipErrorNoDevice)                                              \
  R(INVALID_DEVICE, 101, CUDA_ERROR_INVALID_DEVICE, hipErrorInvalidDevice)                               \
  R(INVALID_CONTEXT, 201, CUDA_ERROR_INVALID_CONTEXT, hipErrorInvalidContext)                            \
  R(NO_PEER_ACCESS, 217, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, hipErrorPeerAccessUnsupported)              \
  R(INVALID_HANDLE, 400, CUDA_ERROR_INVALID_HANDLE, hipErrorInvalidHandle)                               \
  R(NOT_READY, 600, CUDA_ERROR_NOT_READY, hipErrorNotReady)                                              \
  R(ILLEGAL_ADDRESS, 700, CUDA_ERROR_ILLEGAL_ADDRESS, hipErrorIllegalAddress)                            \
  R(PEER_ENABLED, 704, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, hipErrorPeerAccessAlreadyEnabled)         \
  R(ALREADY_PINNED, 712, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, hipErrorHostMemoryAlreadyRegistered) \
  R(NOT_PINNED, 713, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, hipErrorHostMemoryNotRegistered)             \
  R(NOT_SUPPORTED, 801, CUDA_ERROR_NOT_SUPPORTED, hipErrorNotSupported)                                  \
  R(CAPTURE_UNSUPPORTED, 900, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, hipErrorStreamCaptureUnsupported)   \
  R(CAPTURE_INVALIDATED, 901, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, hipErrorStreamCaptureInvalidated)   \
  R(CAPTURE_ISOLATION, 905, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, hipErrorStreamCaptureIsolation)         \
  R(CAPTURED_EVENT, 907, CUDA_ERROR_CAPTURED_EVENT, hipErrorCapturedEvent)                               \
  R(CAPTURE_IMPLICIT, 906, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, hipErrorStreamCaptureImplicit)            \
  R(UNKNOWN, 999, CUDA_ERROR_UNKNOWN, hipErrorUnknown)

#define DEFINE_RESULT(name, value, cuda, hip) name = value,
enum { RESULTS(DEFINE_RESULT) };

enum { MAX_CONTEXTS = 64, MAX_CONTEXT_DEPTH = 16, CAPTURE_RELAXED = 2, NON_BLOCKING = 1 };
enum { REGISTERED_MEMORY = FAKEGPU_MANAGED_MEMORY + 1 };
enum direction { TO_DEVICE, TO_HOST, ON_DEVICE };

struct context {
  int device;
  bool capturing, capture_broken, destroyed;
  bool reaches[FAKEGPU_DEVICES];
};

struct device {
  int sticky_error;
  bool stalled;
  int64_t used_bytes, limit_bytes;
};

// An allocation, or a range of the host's that is pinned.
struct region {
  struct region* next;
  struct context* context;
  int memory;
  bool portable;
  uint64_t id;
  uintptr_t base;
  size_t size;
  // Where the bytes are. For device memory that is not base.
  char* bytes;
};

struct machine {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  bool started, forked, exiting, no_peer_access, no_pinning, watches_pages;
  int64_t counters[FAKEGPU_COUNTERS];
  int64_t calls_until_failure, latency_ns, linger_ns;
  int failure_code;
  // Handles, ids and the order of work. None is used twice.
  uint64_t serial;
  struct device devices[FAKEGPU_DEVICES];
  struct context contexts[MAX_CONTEXTS];
  int context_count;
};

struct thread_state {
  struct context* stack[MAX_CONTEXT_DEPTH];
  int depth;
  unsigned capture_mode;
};

extern struct machine machine;
extern _Thread_local struct thread_state this_thread;

// What a driver call needs and how it may fail.
enum {
  NEEDS_START = 1,
  NEEDS_CONTEXT = 2 | NEEDS_START,
  // It gives the sticky error of the current context's device.
  SEES_LOSS = 4 | NEEDS_CONTEXT,
  // It breaks a graph capture, unless the thread's mode is relaxed.
  UNSAFE_IN_CAPTURE = 8,
  FREES = 16 | SEES_LOSS,
  RESTORES = 32,
};

// Takes the lock. Returns whether to do the call's work, and in *code its error so far.
bool call_begin(const char* name, int traits, int* code);

// The body of a driver call. Each face defines call_end, which gives up the lock.
#define DRIVER_CALL(traits, work)            \
  int code;                                  \
  if (call_begin(__func__, traits, &code)) { \
    int outcome = (work);                    \
    if (code == OK) code = outcome;          \
  }                                          \
  return call_end(code)

void lock(void);
void unlock(void);
// Returns the code, for the caller to pass on.
int misuse(int code, const char* format, ...) __attribute__((format(printf, 2, 3)));
// The fake has no use in going on without host memory.
void* zeroed(size_t size);
struct context* current_context(void);
struct device* device_of(const struct context*);
void device_lose(int device, int code);
// Gives the result code that a call which stores the value should give.
int store_int(int* out, int value);
int check_device(int device);
int device_name(char* name, int size, int device);
int device_bytes(size_t* bytes, int device);
int can_access_peer(int* possible, int device, int peer);
int enable_peer_access(int peer);
int exchange_capture_mode(unsigned* mode);

// Whether the face starts in its first call, and gives a new thread device 0.
extern const bool face_is_runtime;

// memory.c

struct region* region_at(uintptr_t address);
// Where size bytes at the address are kept, or NULL unless one region holds them all.
char* region_bytes(uintptr_t address, size_t size);
int memory_allocate(struct context*, int memory, size_t size, bool portable, uintptr_t* address);
int memory_free(uintptr_t address, bool pinned);
int memory_pin(uintptr_t address, size_t size, bool portable);
// Whether pinned bytes are still in the pages that were pinned, as far as that is watched.
bool memory_kept_its_pages(uintptr_t address, size_t size);
int memory_unpin(uintptr_t address);
void memory_reset(const struct context*);

// work.c

// The work that was enqueued on a stream, or else in a context, up to a serial.
struct point {
  struct stream* stream;
  struct context* context;
  uint64_t serial;
};

struct operand {
  uintptr_t address;
  // The region that held it when the work was enqueued, or 0 for plain host memory.
  uint64_t region_id;
};

struct work {
  struct work* next;
  enum { WORK_MARK, WORK_WAIT, WORK_COPY, WORK_FILL } kind;
  uint64_t serial;
  int64_t due_ns;
  struct point after;
  struct operand to, from;
  size_t size;
  int byte;
  // A copy of pageable memory, freed with the work.
  void* staged;
};

// Never freed, since points outlive a reset.
struct stream {
  struct stream* next;
  struct context* context;
  uintptr_t handle;
  // Nonzero for a default stream: 1 for the context's, or the id of its thread.
  uintptr_t default_of;
  bool stalled, destroyed, capturing, capture_broken;
  struct work *first, *last;
};

extern struct stream* all_streams;

struct operand operand_at(uintptr_t address);
struct point work_enqueue(struct stream*, struct work);
bool point_reached(struct point);
// These two give up the lock while they wait.
void point_wait(struct point);
void work_settle(void);
void work_drop(struct stream*);

// streams.c

struct stream* stream_default(struct context*);
// Takes the handles of the default streams too. NULL is a misuse, already reported.
struct stream* stream_find(uintptr_t handle);
int stream_create(struct context*, unsigned flags, uintptr_t* handle);
int stream_destroy(uintptr_t handle);
int stream_query(uintptr_t handle);
int stream_capture_status(uintptr_t handle, unsigned* status);
int stream_capture_begin(uintptr_t handle);
int stream_capture_end(uintptr_t handle);
int stream_wait(uintptr_t handle, uintptr_t event);
int stream_copy(uintptr_t handle, enum direction, uintptr_t to, uintptr_t from, size_t size);
int stream_copy_peer(uintptr_t handle, uintptr_t to, int to_device, uintptr_t from, int from_device, size_t size);
int event_create(struct context*, uintptr_t* handle);
int event_record(uintptr_t handle, uintptr_t stream);
int event_record_context(uintptr_t handle, struct context*);
bool event_exists(uintptr_t handle);
int event_query(uintptr_t handle);
int event_destroy(uintptr_t handle);
int context_synchronize(void);
void streams_reset(const struct context*);

#endif
