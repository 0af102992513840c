// What a CUDA-like driver supplies. Every function returns the driver's own
// result code, which is 0 for success, or one of the negative codes below.
#ifndef ARROWDEV_GPU_DRIVER_H
#define ARROWDEV_GPU_DRIVER_H

#include <stddef.h>
#include <stdint.h>

// The codes that both drivers number alike.
#define GPU_SHARED_CODES(CODE)                                                                                \
  CODE(GPU_INVALID_VALUE, 1, CUDA_ERROR_INVALID_VALUE, hipErrorInvalidValue)                                  \
  CODE(GPU_OUT_OF_MEMORY, 2, CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory)                                   \
  CODE(GPU_NOT_STARTED, 3, CUDA_ERROR_NOT_INITIALIZED, hipErrorNotInitialized)                                \
  CODE(GPU_NO_DEVICE, 100, CUDA_ERROR_NO_DEVICE, hipErrorNoDevice)                                            \
  CODE(GPU_NO_CONTEXT, 201, CUDA_ERROR_INVALID_CONTEXT, hipErrorInvalidContext)                               \
  CODE(GPU_NOT_READY, 600, CUDA_ERROR_NOT_READY, hipErrorNotReady)                                            \
  CODE(GPU_PEER_ENABLED, 704, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, hipErrorPeerAccessAlreadyEnabled)       \
  CODE(GPU_CONTEXT_DESTROYED, 709, CUDA_ERROR_CONTEXT_IS_DESTROYED, hipErrorContextIsDestroyed)               \
  CODE(GPU_NOT_SUPPORTED, 801, CUDA_ERROR_NOT_SUPPORTED, hipErrorNotSupported)                                \
  CODE(GPU_CAPTURE_UNSUPPORTED, 900, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, hipErrorStreamCaptureUnsupported) \
  CODE(GPU_CAPTURE_ISOLATION, 905, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, hipErrorStreamCaptureIsolation)       \
  CODE(GPU_CAPTURE_IMPLICIT, 906, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, hipErrorStreamCaptureImplicit)

#define GPU_DEFINE_CODE(name, value, cuda, hip) name = value,
enum {
  GPU_SHARED_CODES(GPU_DEFINE_CODE) GPU_WAS_RESET = -1,
  GPU_FOREIGN_STREAM = -2,
  GPU_NO_PEER_ACCESS = -3,
  GPU_CAPTURING = -4,
  // The process is exiting, or the context was given back.
  GPU_CLOSED = -5,
};

// Stream handles up to this one name a default stream of the current device.
#define GPU_LAST_DEFAULT_STREAM 2

enum { GPU_MEMORY_UNKNOWN, GPU_MEMORY_DEVICE, GPU_MEMORY_PINNED, GPU_MEMORY_MANAGED };

// In the order of backends.Direction.
enum { GPU_HOST_TO_DEVICE, GPU_DEVICE_TO_HOST, GPU_DEVICE_TO_DEVICE };

// Laid out as backends.Range.
struct gpu_range {
  uintptr_t to, from;
  int64_t size;
};

struct gpu_description {
  char name[256];
  size_t bytes;
  int managed;
};

struct gpu_location {
  int memory, ordinal;
  uintptr_t context, base;
  size_t size;
};

// The calling thread's driver state, as enter found it.
struct gpu_saved {
  int device;
  unsigned capture_mode, last_error;
};

// Written while the device is opened, and only read afterwards.
struct gpu_device {
  const struct gpu_driver* driver;
  int ordinal, handle;
  uintptr_t context;
  // An idle stream, whose status is that of the context alone.
  uintptr_t probe;
  // A small allocation and its id, which the driver never gives out again.
  uintptr_t witness;
  unsigned long long witness_id;
};

struct gpu_driver {
  // Returns the name of a function that the library lacks, or NULL.
  const char* (*bind)(void* library);
  const char* (*error_name)(int code);
  // Whether the code means that a context can never work again.
  int (*is_fatal)(int code);
  int (*version)(int* major, int* minor);
  int (*start)(int* devices);
  int (*describe)(struct gpu_device*, struct gpu_description*);
  int (*is_current)(const struct gpu_device*);
  int (*retain)(struct gpu_device*);
  // Gives the handle of the context's device, or GPU_NOT_SUPPORTED where a device has one context.
  int (*context_device)(uintptr_t context, int* handle);

  // The functions after these two run between them, on the same thread. When
  // enter fails it has changed nothing.
  int (*enter)(const struct gpu_device*, struct gpu_saved*);
  void (*leave)(const struct gpu_device*, struct gpu_saved*);

  int (*allocate)(int memory, size_t size, uintptr_t* address);
  int (*deallocate)(int memory, uintptr_t address);
  int (*allocation_id)(uintptr_t address, unsigned long long* id);
  int (*locate)(uintptr_t address, struct gpu_location*);
  int (*pin)(uintptr_t address, size_t size);
  int (*unpin)(uintptr_t address);

  int (*create_stream)(uintptr_t* stream);
  int (*destroy_stream)(uintptr_t stream);
  int (*query_stream)(uintptr_t stream);
  // Gives GPU_FOREIGN_STREAM for a stream of another context or device.
  int (*check_stream)(const struct gpu_device*, uintptr_t stream);
  int (*copy)(int direction, const struct gpu_range*, uintptr_t stream);
  int (*enable_peer)(const struct gpu_device* to, const struct gpu_device* from);
  int (*copy_peer)(const struct gpu_device* to, const struct gpu_device* from, const struct gpu_range*,
                   uintptr_t stream);

  int (*create_event)(uintptr_t* event);
  int (*record_event)(uintptr_t event, uintptr_t stream);
  int (*query_event)(uintptr_t event);
  int (*destroy_event)(uintptr_t event);
  int (*wait_event)(uintptr_t stream, uintptr_t event);

  // Gives GPU_CAPTURING while the stream is capturing a graph or, for the default
  // stream, GPU_CAPTURE_IMPLICIT while any blocking one is.
  int (*check_capture)(uintptr_t stream);
  // Gives GPU_NOT_SUPPORTED where only synchronize can tell that work is done.
  int (*record_context)(const struct gpu_device*, uintptr_t event);
  int (*synchronize)(void);
};

// The table of the functions named prefix_bind, prefix_start and so on.
#define GPU_DRIVER(prefix)                       \
  {                                              \
      .bind = prefix##_bind,                     \
      .error_name = prefix##_error_name,         \
      .is_fatal = prefix##_is_fatal,             \
      .version = prefix##_version,               \
      .start = prefix##_start,                   \
      .describe = prefix##_describe,             \
      .is_current = prefix##_is_current,         \
      .retain = prefix##_retain,                 \
      .context_device = prefix##_context_device, \
      .enter = prefix##_enter,                   \
      .leave = prefix##_leave,                   \
      .allocate = prefix##_allocate,             \
      .deallocate = prefix##_deallocate,         \
      .allocation_id = prefix##_allocation_id,   \
      .locate = prefix##_locate,                 \
      .pin = prefix##_pin,                       \
      .unpin = prefix##_unpin,                   \
      .create_stream = prefix##_create_stream,   \
      .destroy_stream = prefix##_destroy_stream, \
      .query_stream = prefix##_query_stream,     \
      .check_stream = prefix##_check_stream,     \
      .copy = prefix##_copy,                     \
      .enable_peer = prefix##_enable_peer,       \
      .copy_peer = prefix##_copy_peer,           \
      .create_event = prefix##_create_event,     \
      .record_event = prefix##_record_event,     \
      .query_event = prefix##_query_event,       \
      .destroy_event = prefix##_destroy_event,   \
      .wait_event = prefix##_wait_event,         \
      .check_capture = prefix##_check_capture,   \
      .record_context = prefix##_record_context, \
      .synchronize = prefix##_synchronize,       \
  }

#endif
