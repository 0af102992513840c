// Controls of the fake GPU driver, which is built as libcuda.so.1 and as
// libamdhip64.so.6 and .7. Each file is a separate machine with two devices.
//
// The host faults when it touches device memory. Streams run late, on a thread
// of their own. What a real driver would leave undefined is a "misuse": it is
// counted and printed to stderr.
//
// The controls also play a second runtime, in the same words for every face.
// They are not driver calls, so they neither count nor fail on demand, and need
// no current context. Streams, events and addresses are the driver's own.
#ifndef FAKEGPU_H
#define FAKEGPU_H

#include <stddef.h>
#include <stdint.h>

#define FAKEGPU_DEVICES 2

enum fakegpu_memory { FAKEGPU_DEVICE_MEMORY, FAKEGPU_PINNED_MEMORY, FAKEGPU_MANAGED_MEMORY };

// Result codes worth injecting, numbered alike by CUDA and HIP.
enum { FAKEGPU_OUT_OF_MEMORY = 2, FAKEGPU_NO_DEVICE = 100, FAKEGPU_ILLEGAL_ADDRESS = 700, FAKEGPU_UNKNOWN_ERROR = 999 };

enum fakegpu_counter {
  // Copies made through the driver's API, counted when they are enqueued.
  FAKEGPU_BYTES_TO_DEVICE,
  FAKEGPU_BYTES_TO_HOST,
  FAKEGPU_BYTES_ON_DEVICE,
  FAKEGPU_COPIES_TO_DEVICE,
  FAKEGPU_COPIES_TO_HOST,
  FAKEGPU_COPIES_ON_DEVICE,
  // Those whose host side was not pinned, which may block a real driver.
  FAKEGPU_PAGEABLE_COPIES,
  FAKEGPU_CALLS,
  FAKEGPU_ALLOCATIONS,
  FAKEGPU_PINS,
  // Context-wide events and waits.
  FAKEGPU_FENCES,
  FAKEGPU_MISUSES,
  FAKEGPU_LIVE_ALLOCATIONS,
  FAKEGPU_LIVE_DEVICE_BYTES,
  FAKEGPU_LIVE_PINS,
  FAKEGPU_LIVE_PINNED_BYTES,
  FAKEGPU_LIVE_EVENTS,
  FAKEGPU_LIVE_STREAMS,
  FAKEGPU_PENDING_WORK,
  FAKEGPU_COUNTERS
};

// Each F(result, name, parameters) is exported as fakegpu_name. A context is
// an index: a device's ordinal for its primary context, or from context_create.
#define FAKEGPU_CONTROLS(F)                                                                       \
  F(int64_t, count, (int counter))                                                                \
  /* Returns the misuses so far and forgets them, for a test that provokes one. */                \
  F(int64_t, take_misuses, (void))                                                                \
                                                                                                  \
  /* The nth driver call from now gives the code; 0 disarms. Returns whether the previous one */  \
  /* was still armed. A call that frees does so all the same, as when it surfaces an earlier */   \
  /* failure. Calls that only restore a thread's state are not counted. */                        \
  /* FAKEGPU_ILLEGAL_ADDRESS also loses both devices. */                                          \
  F(int, fail_call, (int64_t nth, int code))                                                      \
  /* Device memory runs out beyond this many live bytes; -1 restores the default. */              \
  F(void, limit_memory, (int device, int64_t bytes))                                              \
  /* Drops the device's work, and makes its calls give the code until a reset. */                 \
  F(void, lose, (int device, int code))                                                           \
  /* Destroys all that the primary context holds, and leaves it usable. */                        \
  F(void, reset, (int device))                                                                    \
  F(void, allow_peer_access, (int allowed))                                                       \
  F(void, allow_pinning, (int allowed))                                                           \
  /* A driver pins pages, not addresses. With this, a copy from a range whose pages were */       \
  /* punched out since it was pinned is a misuse. Swapping would look the same. */                \
  F(void, watch_pinned_pages, (void))                                                             \
  /* How long work waits before it runs. The default is 200 microseconds. */                      \
  F(void, set_latency, (int64_t nanoseconds))                                                     \
  F(void, stall_device, (int device, int stalled))                                                \
  F(void, stall_stream, (uintptr_t stream, int stalled))                                          \
  /* Waits until no work can run. Returns how much is left, stalled or waiting for such. */       \
  F(int64_t, settle, (void))                                                                      \
                                                                                                  \
  F(int, context_create, (int device))                                                            \
  F(void, context_destroy, (int context))                                                         \
  F(uintptr_t, context_handle, (int context))                                                     \
  /* The calling thread's context, or -1. For HIP, its device. */                                 \
  F(int, context_current, (void))                                                                 \
  F(void, context_select, (int context))                                                          \
  F(void*, allocate, (int context, int memory, size_t size))                                      \
  F(void, deallocate, (void* address))                                                            \
  /* Whether the address is in a live allocation or a pinned range. */                            \
  F(int, knows, (const void* address))                                                            \
  /* Read and write any of the driver's memory at once, whatever work is pending. */              \
  F(void, peek, (void* to, const void* address, size_t size))                                     \
  F(void, poke, (void* address, const void* from, size_t size))                                   \
  F(uintptr_t, stream_create, (int context))                                                      \
  F(void, stream_destroy, (uintptr_t stream))                                                     \
  F(uintptr_t, stream_default, (int context))                                                     \
  F(void, stream_wait, (uintptr_t stream, uintptr_t event))                                       \
  /* Kernels, which run in their stream's order. The host's buffer must last until then. */       \
  F(void, kernel_fill, (uintptr_t stream, void* address, int byte, size_t size))                  \
  F(void, kernel_read, (uintptr_t stream, void* to, const void* address, size_t size))            \
  /* This one takes the host's bytes at once. */                                                  \
  F(void, kernel_write, (uintptr_t stream, void* address, const void* from, size_t size))         \
  /* The driver's asynchronous copy: it reads pinned memory late, and any other at once. */       \
  F(void, upload, (uintptr_t stream, void* address, const void* from, size_t size))               \
  F(uintptr_t, event_record, (uintptr_t stream))                                                  \
  /* Gives 1 once the event has fired, 0 before, and -1 if there is no such event. */             \
  F(int, event_state, (uintptr_t event))                                                          \
  F(void, event_destroy, (uintptr_t event))                                                       \
  /* A graph capture on a blocking stream, in the global mode. Its end tells if it survived. */   \
  F(void, capture_begin, (int context))                                                           \
  F(int, capture_end, (int context))                                                              \
  /* A capture on a non-blocking stream, as PyTorch and XLA make, which no other stream shows. */ \
  F(void, stream_capture_begin, (uintptr_t stream))                                               \
  F(int, stream_capture_end, (uintptr_t stream))                                                  \
  /* How long the driver's destructor takes, during which HIP must not be called. */              \
  F(void, linger_at_exit, (int64_t nanoseconds))

#define FAKEGPU_DECLARE(result, name, parameters) \
  __attribute__((visibility("default"))) result fakegpu_##name parameters;
FAKEGPU_CONTROLS(FAKEGPU_DECLARE)

// The controls as a table, for a program that loads several faces with dlopen
// and finds this with dlsym(library, "fakegpu_controls").
#define FAKEGPU_MEMBER(result, name, parameters) result(*name) parameters;
struct fakegpu {
  FAKEGPU_CONTROLS(FAKEGPU_MEMBER)
};
__attribute__((visibility("default"))) extern const struct fakegpu fakegpu_controls;

#endif
