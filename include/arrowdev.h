// Code generated from abi/internal/spec. DO NOT EDIT.
// SPDX-License-Identifier: Apache-2.0

#ifndef ARROWDEV_H
#define ARROWDEV_H

#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

// ==== Arrow's structs ====
// They sit behind Arrow's own guards, so Arrow's or nanoarrow's header may come before or after.

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

// A field and its type. Here and below, a NULL release marks a struct that is released or moved.
struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema** children;
  struct ArrowSchema* dictionary;
  void (*release)(struct ArrowSchema*);
  void* private_data;
};

// The buffers of a field.
struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  struct ArrowArray** children;
  struct ArrowArray* dictionary;
  void (*release)(struct ArrowArray*);
  void* private_data;
};

#endif

#ifndef ARROW_C_DEVICE_DATA_INTERFACE
#define ARROW_C_DEVICE_DATA_INTERFACE

typedef int32_t ArrowDeviceType;

#define ARROW_DEVICE_CPU 1
#define ARROW_DEVICE_CUDA 2
#define ARROW_DEVICE_CUDA_HOST 3
#define ARROW_DEVICE_OPENCL 4
#define ARROW_DEVICE_VULKAN 7
#define ARROW_DEVICE_METAL 8
#define ARROW_DEVICE_VPI 9
#define ARROW_DEVICE_ROCM 10
#define ARROW_DEVICE_ROCM_HOST 11
#define ARROW_DEVICE_EXT_DEV 12
#define ARROW_DEVICE_CUDA_MANAGED 13
#define ARROW_DEVICE_ONEAPI 14
#define ARROW_DEVICE_WEBGPU 15
#define ARROW_DEVICE_HEXAGON 16

// An array whose buffers are on a device. They may be read once sync_event, if any, has fired.
struct ArrowDeviceArray {
  struct ArrowArray array;
  int64_t device_id;
  ArrowDeviceType device_type;
  void* sync_event;
  int64_t reserved[3];
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

// Arrays pulled one at a time. Callbacks return errno values, and a released array is the end.
struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream*, struct ArrowSchema* out);
  int (*get_next)(struct ArrowArrayStream*, struct ArrowArray* out);
  const char* (*get_last_error)(struct ArrowArrayStream*);
  void (*release)(struct ArrowArrayStream*);
  void* private_data;
};

#endif

#ifndef ARROW_C_DEVICE_STREAM_INTERFACE
#define ARROW_C_DEVICE_STREAM_INTERFACE

// The same, for arrays of one device type.
struct ArrowDeviceArrayStream {
  ArrowDeviceType device_type;
  int (*get_schema)(struct ArrowDeviceArrayStream* self, struct ArrowSchema* out);
  int (*get_next)(struct ArrowDeviceArrayStream* self, struct ArrowDeviceArray* out);
  const char* (*get_last_error)(struct ArrowDeviceArrayStream* self);
  void (*release)(struct ArrowDeviceArrayStream* self);
  void* private_data;
};

#endif

#ifndef ARROW_C_ASYNC_STREAM_INTERFACE
#define ARROW_C_ASYNC_STREAM_INTERFACE

// One array on offer. Extract it exactly once; a NULL out discards it.
struct ArrowAsyncTask {
  int (*extract_data)(struct ArrowAsyncTask* self, struct ArrowDeviceArray* out);
  void* private_data;
};

// How a consumer paces its producer. As in Arrow's abi.h, and unlike its prose, it has no release.
struct ArrowAsyncProducer {
  ArrowDeviceType device_type;
  void (*request)(struct ArrowAsyncProducer* self, int64_t n);
  void (*cancel)(struct ArrowAsyncProducer* self);
  const char* additional_metadata;
  void* private_data;
};

// A consumer that arrays are pushed to. A NULL task is the end, and release comes last.
struct ArrowAsyncDeviceStreamHandler {
  int (*on_schema)(struct ArrowAsyncDeviceStreamHandler* self, struct ArrowSchema* stream_schema);
  int (*on_next_task)(struct ArrowAsyncDeviceStreamHandler* self, struct ArrowAsyncTask* task,
                      const char* metadata);
  void (*on_error)(struct ArrowAsyncDeviceStreamHandler* self, int code, const char* message,
                   const char* metadata);
  void (*release)(struct ArrowAsyncDeviceStreamHandler* self);
  struct ArrowAsyncProducer* producer;
  void* private_data;
};

#endif

#define ARROWDEV_VERSION "0.3.0"

// The major changes only with a break; the minor rises when the API grows.
#define ARROWDEV_ABI_MAJOR 1
#define ARROWDEV_ABI_MINOR 2

// Checks, once at start-up, that the library suits the header that you compiled with.
#define ARROWDEV_ABI_CHECK(error)                                                         \
  arrowdev_abi_check(ARROWDEV_ABI_MAJOR, ARROWDEV_ABI_MINOR, sizeof(struct ArrowSchema),  \
                     sizeof(struct ArrowArray), sizeof(struct ArrowDeviceArray),          \
                     sizeof(struct ArrowDeviceArrayStream), sizeof(struct ArrowAsyncProducer), (error))

// Zeroes an options or info struct and sets its struct_size: ARROWDEV_INIT(&options).
#define ARROWDEV_INIT(pointer) \
  ((void)memset((pointer), 0, sizeof *(pointer)), (void)((pointer)->struct_size = sizeof *(pointer)))

// ==== Conventions ====

// A call that can fail returns ARROWDEV_OK or another status, and fills the arrowdev_error if one
// is given. A failure leaves the outputs zeroed and the inputs with the caller. Pointers are
// borrowed for the call unless its comment says that they move.
//
// Handles are closed once, by whoever received them. No call but a close consumes one, and closing
// one never invalidates anything made from it. A stale or mistyped handle is an error.
//
// A struct that starts with struct_size is set up with ARROWDEV_INIT. Zero means the default, and
// NULL options mean all defaults.
//
// timeout_ns is 0 to poll and negative to wait for ever. A "stream" field is a driver's handle
// (CUstream, hipStream_t, cl_command_queue, ...) cast to an integer; an arrowdev_stream is a
// sequence of arrays.
//
// Your callbacks, and the release callbacks of what you hand us, run on a thread that is inside a
// call to this library. In a forked child every call works, but the parent's handles fail with
// ARROWDEV_FORKED.

// The result of a call.
#define ARROWDEV_OK 0  // Success.
// An argument is NULL, out of range or has a wrong struct_size.
#define ARROWDEV_INVALID_ARGUMENT 1
#define ARROWDEV_INVALID_DATA 2  // A schema, array or file breaks Arrow's rules.
#define ARROWDEV_STALE_HANDLE 3  // The handle is zero, closed or of another kind.
#define ARROWDEV_ABI_MISMATCH 4  // The caller was compiled for another ABI.
#define ARROWDEV_UNSUPPORTED 5  // The request is valid, but not possible for this type or device.
#define ARROWDEV_LIMIT 6  // A documented limit was passed.
#define ARROWDEV_NO_MEMORY 7  // Host, shared or device memory ran out.
#define ARROWDEV_TIMEOUT 8  // The time ran out. The call can be repeated.
#define ARROWDEV_CANCELLED 9  // The wait was cancelled, or the reader left the writer's epoch.
#define ARROWDEV_WRONG_STATE 10  // The call is out of order, such as a write outside a unit.
#define ARROWDEV_BUSY 11  // The name, lane or reader's place is taken.
#define ARROWDEV_NOT_FOUND 12  // No such arena or file.
#define ARROWDEV_IO 13  // The system or a foreign producer reported an error.
// The handle is the parent process's, or this build cannot run after fork.
#define ARROWDEV_FORKED 14
#define ARROWDEV_INTERNAL 15  // A fault in arrowdev. Please report it.
#define ARROWDEV_END 16  // The clean end of a stream or a list.
#define ARROWDEV_TOO_LARGE 17  // The unit can never fit.
#define ARROWDEV_SHUTDOWN 18  // The arena was shut down.
#define ARROWDEV_PEER_DIED 19  // The process at the other end died.
#define ARROWDEV_WRITER_FAILED 20  // A writer gave up, with the message in the error.
#define ARROWDEV_WRITER_MISSING 21  // A writer did not attach in time.
#define ARROWDEV_DEADLOCK 22  // The peer that the call waits for is waiting for the caller.
#define ARROWDEV_DAMAGED 23  // The arena's contents make no sense.
#define ARROWDEV_NO_DEVICE 24  // The device is not present.
#define ARROWDEV_DEVICE_ERROR 25  // The driver refused a call.
#define ARROWDEV_DEVICE_LOST 26  // The device will not work again in this process.
#define ARROWDEV_COPY_REQUIRED 27  // Only a copy would do, and ARROWDEV_ALLOW_COPY was not given.

// Why data was copied, refused or left on the CPU.
#define ARROWDEV_REASON_NONE 0  // There was no fallback.
// The consumer does not take this device, or no backend serves it.
#define ARROWDEV_REASON_DEVICE_UNSUPPORTED 1
#define ARROWDEV_REASON_DRIVER_MISSING 2  // The driver or the device is absent.
#define ARROWDEV_REASON_CONTEXT_MISMATCH 3  // The memory belongs to another context.
#define ARROWDEV_REASON_EVENT_NOT_USABLE 4  // The consumer or the backend cannot wait on the event.
#define ARROWDEV_REASON_LIFETIME_UNPROVABLE 5  // The memory is borrowed.
#define ARROWDEV_REASON_CROSSING_PROCESS 6  // Device memory cannot leave its process.
#define ARROWDEV_REASON_OUT_OF_DEVICE_MEMORY 7  // The device is full.
#define ARROWDEV_REASON_SHARED 8  // Someone else may hold the buffers.
#define ARROWDEV_REASON_DEVICE_LOST 9  // The device was lost.
// The values start at an address that the consumer's kernels may refuse.
#define ARROWDEV_REASON_MISALIGNED 10
// The driver would not pin an arena, so an upload was copied through staging memory.
#define ARROWDEV_REASON_PINNING_REFUSED 11

// Flags in options. A function refuses those that its comment does not name.
// The stream field is set, even if it is 0. Any other stream implies this flag.
#define ARROWDEV_HAS_STREAM 0x1u
// The device_id field is set, even if it is 0. Without it, 0 means the thread's current device, or
// the first.
#define ARROWDEV_HAS_DEVICE_ID 0x2u
// Copy where sharing is not possible. Without it the policy is zero-copy only.
#define ARROWDEV_ALLOW_COPY 0x4u
#define ARROWDEV_ALWAYS_COPY 0x8u  // Copy even where sharing is possible.
#define ARROWDEV_CPU_FALLBACK 0x10u  // Use the CPU if the device is missing, full or lost.
// Wait on the host, and export a NULL sync_event and counted nulls.
#define ARROWDEV_FINISHED 0x20u
// The caller vouches that nobody else uses the buffers, so they may be written.
#define ARROWDEV_EXCLUSIVE 0x40u
#define ARROWDEV_ACCEPT_PINNED 0x80u  // Pinned host memory will do for an accepted device.
#define ARROWDEV_ACCEPT_MANAGED 0x100u  // Managed memory will do for an accepted device.
#define ARROWDEV_NO_EVENTS 0x200u  // The consumer cannot wait on events.
#define ARROWDEV_VALIDATE_FULL 0x400u  // Check the buffers' contents too.
#define ARROWDEV_NO_WAIT 0x800u  // The consumer synchronises by itself.
#define ARROWDEV_UNVERSIONED 0x1000u  // The tensor is a DLManagedTensor, from before DLPack 1.0.
// Take one unit from each lane in turn, so that a run is repeatable.
#define ARROWDEV_ROTATE 0x2000u
// Read tags 3 to 7 of a plain unit as marks, in an arena that release 0.1.0 or 0.2.0 stored.
#define ARROWDEV_TAGS_AS_MARKS 0x4000u
// Give ARROWDEV_TIMEOUT at once, and lose nothing, rather than copy more than 128 KiB. For a caller
// that holds a lock; it then calls again without this flag.
#define ARROWDEV_QUICK 0x8000u
// Write the message to the open unit, and leave that for arrowdev_writer_commit_unit.
#define ARROWDEV_NO_COMMIT 0x10000u
// Leave small bytes and tensors in the arena too. For a binding that copies them to its own
// language's memory.
#define ARROWDEV_CALLER_COPIES 0x20000u
// The options are the arguments of Python's __dlpack__, and follow its rules.
#define ARROWDEV_ARRAY_API 0x100000u
// The stream outlives the tensor, so its deleter may record an event there.
#define ARROWDEV_LASTING_STREAM 0x200000u

// What went wrong. It needs no setting up.
typedef struct arrowdev_error {
  int32_t status;  // The status that the call returned.
  int32_t reason;  // An ARROWDEV_REASON_* where a copy or a device was refused.
  int32_t lane;  // The writer that the error is about, or -1.
  char message[4084];  // NUL-terminated UTF-8; empty on success.
} arrowdev_error;

// Options of the calls that need only flags and a stream.
typedef struct arrowdev_options {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  uint32_t flags;  // See the function.
  uint64_t stream;  // With ARROWDEV_HAS_STREAM, the caller's device stream.
} arrowdev_options;

// Checks that the caller and the library agree. Call it through ARROWDEV_ABI_CHECK. The majors must
// be equal, and the library's minor at least the caller's.
//
// Does not wait. Any thread.
int32_t arrowdev_abi_check(uint32_t major, uint32_t minor, uint32_t schema_size,
    uint32_t array_size, uint32_t device_array_size, uint32_t device_stream_size,
    uint32_t async_producer_size, arrowdev_error* error);

// Returns the library's version, as a static string.
//
// Does not wait. Any thread.
const char* arrowdev_version_string(void);

// Waits for the releases that are waiting on events, and runs their callbacks. Callbacks that are
// due also run at the end of any other call.
//
// Waits until none is left. Any thread.
int32_t arrowdev_release_drain(int64_t timeout_ns, arrowdev_error* error);

// Returns a status's name in lower case, as a static string, or NULL for an unknown one.
//
// Does not wait. Any thread.
const char* arrowdev_status_name(int32_t status);

// Returns a reason's name in lower case, as a static string, or NULL for an unknown one.
//
// Does not wait. Any thread.
const char* arrowdev_reason_name(int32_t reason);

// ==== Devices ====

// A device is named by an ArrowDeviceType and an id. Drivers are loaded on first use.

// What a device can do.
#define ARROWDEV_CAN_IMPORT_EVENTS 0x1u  // Wait on another producer's sync_event.
#define ARROWDEV_CAN_WAIT_ON_STREAM 0x2u  // Make a device stream wait, rather than the host.
#define ARROWDEV_CAN_PIN 0x4u  // Pin an arena.
#define ARROWDEV_CAN_LOCATE 0x8u  // Tell which device and context an address belongs to.
#define ARROWDEV_CAN_COPY_PEER 0x10u  // Copy straight from another device of its backend.

// Copies size bytes from an address on the device to the host, and then returns 0, or else an
// errno. The address may be inside a buffer.
typedef int32_t (*arrowdev_device_read_fn)(void* context, void* to, const void* from,
    int64_t size);

// Returns at once: 0 if a sync_event has fired, EAGAIN if it has not, or another errno.
typedef int32_t (*arrowdev_device_poll_fn)(void* context, void* sync_event);

// A backend, whether or not it is built in.
typedef struct arrowdev_backend_info {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  int32_t built_in;  // 1 if this build has it.
  int64_t device_count;  // How many devices it found.
  char name[16];  // "cpu", "cuda", "rocm", "metal", "opencl" or "vulkan".
  char problem[512];  // Why it found none.
} arrowdev_backend_info;

// A device.
typedef struct arrowdev_device_info {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  int32_t device_type;  // An ArrowDeviceType.
  int64_t device_id;  // -1 for the CPU.
  int32_t pinned_type;  // The type of its pinned host memory, or 0.
  int32_t managed_type;  // The type of its managed memory, or 0.
  uint32_t capabilities;  // ARROWDEV_CAN_* bits.
  int32_t software;  // 1 if its driver runs on the CPU.
  int32_t lost;  // 1 once it is lost.
  int32_t reason;  // Why "best" is the CPU.
  int64_t memory_bytes;  // 0 where unknown.
  int64_t alignment;  // Of the buffers that we allocate on it.
  char name[48];  // As arrowdev_device_find takes it, such as "cuda:0".
  char model[128];  // The driver's name for the hardware.
  char driver[128];  // The driver and its version.
  char note[1024];  // The reason, in words.
} arrowdev_device_info;

// The driver's handles for a device, which last as long as the device. Those that its API lacks are
// 0.
typedef struct arrowdev_device_handles {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  uint32_t queue_family;  // Vulkan's queue family of stream.
  uint64_t context;  // CUcontext, cl_context, VkDevice or id<MTLDevice>.
  uint64_t device;  // cl_device_id or VkPhysicalDevice.
  uint64_t instance;  // cl_platform_id or VkInstance.
  uint64_t stream;  // A cl_command_queue, VkQueue or id<MTLCommandQueue> set aside for consumers.
} arrowdev_device_handles;

// A device of the caller's: either a context, or a way to read a device that no backend serves.
typedef struct arrowdev_adopt_options {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  int32_t device_type;
  uint64_t context;  // A CUcontext or a cl_context.
  uint64_t device;  // The cl_device_id. 0 means the queue's, or else the context's first.
  // An in-order cl_command_queue, or 0. Released memory is kept until its work so far is done.
  uint64_t stream;
  int64_t device_id;  // With read, the id that the producer's arrays carry.
  arrowdev_device_read_fn read;
  arrowdev_device_poll_fn poll;  // With NULL, an array that has a sync_event cannot be read.
  void* callback_context;
} arrowdev_adopt_options;

// Describes backend 0, 1, ... and returns ARROWDEV_END after the last.
//
// Waits while a driver loads. Any thread.
int32_t arrowdev_backend_describe(int32_t index, arrowdev_backend_info* info,
    arrowdev_error* error);

// Describes device 0 (the CPU), 1, ... and returns ARROWDEV_END after the last.
//
// Waits while a driver loads. Any thread.
int32_t arrowdev_device_describe(int32_t index, arrowdev_device_info* info, arrowdev_error* error);

// Looks up "cpu", "cuda", "cuda:1", "cuda_host", "cuda_managed", "rocm", "rocm_host", "metal",
// "opencl", "vulkan" or "best". A name with no id means the thread's current device, or the first.
// "best" is the first hardware device, or else the CPU with a reason.
//
// Waits while a driver loads. Any thread.
int32_t arrowdev_device_find(const char* name, arrowdev_device_info* info, arrowdev_error* error);

// Starts a device if need be, and gives the handles that another runtime needs to share it. They
// stay ours.
//
// Waits while the device starts. Any thread.
int32_t arrowdev_device_open(int32_t device_type, int64_t device_id,
    arrowdev_device_handles* handles, arrowdev_error* error);

// Makes a device of the caller's. A context becomes a new device with an id from 1000 up, whose
// memory, events and pool are in that context. With read, arrays of that type and id that are
// imported from now on can be copied to the CPU, and so to anywhere else.
//
// Waits while the device starts. Any thread.
int32_t arrowdev_device_adopt(const arrowdev_adopt_options* options, arrowdev_device_info* info,
    arrowdev_error* error);

// Undoes arrowdev_device_adopt, after which the context may be destroyed and the callbacks are not
// called. It gives ARROWDEV_BUSY while an array on the device is alive. No other thread may be
// using the device.
//
// Waits until the work on the device is done. Any thread.
int32_t arrowdev_device_disown(int32_t device_type, int64_t device_id, int64_t timeout_ns,
    arrowdev_error* error);

// Caps the idle memory that is kept for reuse on a device. 0 turns pooling off.
//
// Does not wait. Any thread.
int32_t arrowdev_device_limit_pool(int32_t device_type, int64_t device_id, int64_t max_idle_bytes,
    arrowdev_error* error);

// Gives a device's idle memory back to its driver.
//
// Waits until released memory is no longer being read. Any thread.
int32_t arrowdev_device_trim_pool(int32_t device_type, int64_t device_id, int64_t timeout_ns,
    arrowdev_error* error);

// ==== Layouts ====

// A parsed schema. Make it once and use it for every array of that schema.
typedef struct arrowdev_layout {
  uint64_t id;
} arrowdev_layout;

// Parses and copies a schema, which the caller still owns.
//
// Does not wait. Any thread.
int32_t arrowdev_layout_create(const struct ArrowSchema* schema, arrowdev_layout* layout,
    arrowdev_error* error);

// Writes the schema, which the caller releases.
//
// Does not wait. Any thread.
int32_t arrowdev_layout_export(arrowdev_layout layout, struct ArrowSchema* schema,
    arrowdev_error* error);

// Checks an array's structure against the layout, without importing it or touching a buffer.
//
// Does not wait. Any thread.
int32_t arrowdev_layout_check(arrowdev_layout layout, const struct ArrowArray* source,
    arrowdev_error* error);

// Closes the handle.
//
// Does not wait. Any thread.
int32_t arrowdev_layout_close(arrowdev_layout layout, arrowdev_error* error);

// ==== Arrays ====

// A record batch is a struct array. An array's nodes are numbered depth first from 0: a field, then
// its children or its dictionary. Its buffers are read-only unless a lease is open, and are freed
// after the last handle, export and transfer that uses them.

// An Arrow array on some device, with the event after which it may be read.
typedef struct arrowdev_array {
  uint64_t id;
} arrowdev_array;

// Frees wrapped buffers.
typedef void (*arrowdev_release_fn)(void* context);

// One field of an array.
typedef struct arrowdev_node {
  int64_t length;
  int64_t null_count;  // -1 if not counted.
  int64_t offset;  // In rows.
  int64_t n_buffers;  // As in ArrowArray, but without the sizes buffer of string and binary views.
} arrowdev_node;

// One buffer of a node.
typedef struct arrowdev_buffer {
  void* address;  // On the array's device. NULL for an absent validity bitmap.
  int64_t size;  // In bytes; -1 where only reading the offsets would tell.
  // Output only: the VkBuffer or id<MTLBuffer> that holds it, else its allocation's address, or 0
  // if unknown.
  uint64_t allocation;
  int64_t offset;  // Output only: bytes from the start of that allocation.
} arrowdev_buffer;

// Where wrapped buffers are and who frees them.
typedef struct arrowdev_wrap_options {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  uint32_t flags;  // ARROWDEV_HAS_DEVICE_ID, ARROWDEV_HAS_STREAM, ARROWDEV_EXCLUSIVE.
  int32_t device_type;  // 0 means the CPU.
  int32_t reserved;  // Zero.
  int64_t device_id;
  uint64_t stream;  // The stream that fills the buffers. With none they are ready now.
  // Called once, after the last use. With NULL the buffers are borrowed: they can be sent or
  // copied, but not exported. A copy of them that has begun is given at least 10 seconds, whatever
  // the timeout.
  arrowdev_release_fn release;
  void* release_context;
} arrowdev_wrap_options;

// A column that is to join a batch.
typedef struct arrowdev_column {
  const char* name;  // NULL keeps the name of the array's own field.
  arrowdev_array array;
} arrowdev_column;

// An array.
typedef struct arrowdev_array_info {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  int32_t device_type;
  int64_t device_id;  // -1 for the CPU.
  int64_t length;
  int64_t null_count;  // -1 if not counted.
  int64_t n_children;
  int64_t n_nodes;
  int32_t reason;  // The fallback that made this array, or ARROWDEV_REASON_NONE.
  int32_t leased;  // 1 while a lease is open.
} arrowdev_array_info;

// Checks the structure of anyone's array and takes it, with no copy. On success source moves: its
// release is set to NULL. An array on a device that no backend reaches can still be exported again,
// and is never read. Flags: ARROWDEV_EXCLUSIVE.
//
// Does not wait. Any thread.
int32_t arrowdev_array_import(arrowdev_layout layout, struct ArrowDeviceArray* source,
    const arrowdev_options* options, arrowdev_array* result, arrowdev_error* error);

// Like arrowdev_array_import, for a plain ArrowArray.
//
// Does not wait. Any thread.
int32_t arrowdev_array_import_cpu(arrowdev_layout layout, struct ArrowArray* source,
    const arrowdev_options* options, arrowdev_array* result, arrowdev_error* error);

// Makes an array of the caller's buffers, with no copy. buffers lists each node's in turn. On
// failure release is not called.
//
// May be NULL: buffers. Does not wait. Any thread.
int32_t arrowdev_array_wrap(arrowdev_layout layout, const arrowdev_node* nodes, int64_t n_nodes,
    const arrowdev_buffer* buffers, int64_t n_buffers, const arrowdev_wrap_options* options,
    arrowdev_array* result, arrowdev_error* error);

// Shares the array, any number of times. The consumer releases target, and schema if it asked for
// one, on any thread. Flags: ARROWDEV_HAS_STREAM records sync_event on that stream, after the data;
// ARROWDEV_FINISHED.
//
// May be NULL: schema. Waits with ARROWDEV_FINISHED, or on a device whose events Arrow cannot
// carry. Any thread.
int32_t arrowdev_array_export(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, struct ArrowSchema* schema, struct ArrowDeviceArray* target,
    arrowdev_error* error);

// Exports finished data that the host can read. reason says why it was copied, if it was. Flags:
// ARROWDEV_ALLOW_COPY.
//
// May be NULL: schema, reason. Waits until the array's event fires. Any thread.
int32_t arrowdev_array_export_cpu(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, struct ArrowSchema* schema, struct ArrowArray* target, int32_t* reason,
    arrowdev_error* error);

// Describes the array.
//
// Does not wait. Any thread.
int32_t arrowdev_array_describe(arrowdev_array array, arrowdev_array_info* info,
    arrowdev_error* error);

// Gives a new handle to the array's layout.
//
// Does not wait. Any thread.
int32_t arrowdev_array_layout(arrowdev_array array, arrowdev_layout* layout,
    arrowdev_error* error);

// Describes one node, and up to max_buffers of its buffers. The addresses last as long as the
// handle.
//
// May be NULL: buffers. Does not wait. Any thread.
int32_t arrowdev_array_node(arrowdev_array array, int64_t index, arrowdev_node* node,
    arrowdev_buffer* buffers, int64_t max_buffers, arrowdev_error* error);

// Gives some of the rows, with no copy.
//
// Does not wait. Any thread.
int32_t arrowdev_array_slice(arrowdev_array array, int64_t offset, int64_t length,
    arrowdev_array* result, arrowdev_error* error);

// Gives a struct array of the chosen columns, with no copy.
//
// May be NULL: columns. Does not wait. Any thread.
int32_t arrowdev_array_select(arrowdev_array array, const int64_t* columns, int64_t n_columns,
    arrowdev_array* result, arrowdev_error* error);

// Gives one column of a struct array, with no copy. A struct that has null rows of its own is
// refused.
//
// Does not wait. Any thread.
int32_t arrowdev_array_column(arrowdev_array array, int64_t column, arrowdev_array* result,
    arrowdev_error* error);

// Gives a batch of columns that have one length and one device, with no copy. It is ready once they
// all are. Unless batch is a zero handle, its columns and metadata come first, and a new column
// replaces the one of its name.
//
// May be NULL: columns. Waits only for events that no stream of the device can wait for. Any
// thread.
int32_t arrowdev_array_join(arrowdev_array batch, const arrowdev_column* columns, int64_t n_columns,
    int64_t timeout_ns, arrowdev_array* result, arrowdev_error* error);

// Checks the structure. With ARROWDEV_VALIDATE_FULL it also checks null counts, offsets, UTF-8,
// dictionary indices, union ids, views and run ends, reading device data back to do so. The error
// names the field.
//
// Waits with ARROWDEV_VALIDATE_FULL, until the array's event fires. Any thread.
int32_t arrowdev_array_validate(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, arrowdev_error* error);

// Closes the handle, and cancels the waits on it.
//
// Does not wait. Any thread.
int32_t arrowdev_array_close(arrowdev_array array, arrowdev_error* error);

// Closes the handle now, but keeps the buffers until the work so far on a device stream is done.
// For an array on the host, device_type and device_id say whose stream it is; otherwise pass 0 for
// both.
//
// Does not wait. Any thread.
int32_t arrowdev_array_close_after(arrowdev_array array, int32_t device_type, int64_t device_id,
    uint64_t stream, arrowdev_error* error);

// ==== Transfers, waits and leases ====

// Returns device memory, aligned as arrowdev_device_info says and usable on the given stream, or
// NULL.
typedef void* (*arrowdev_allocate_fn)(void* context, int64_t size, uint64_t stream);

// Frees what arrowdev_allocate_fn returned, once our own work on it is done.
typedef void (*arrowdev_free_fn)(void* context, void* address, int64_t size);

// Where data is to go.
typedef struct arrowdev_transfer_options {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  // ARROWDEV_HAS_DEVICE_ID, ARROWDEV_HAS_STREAM, ARROWDEV_ALWAYS_COPY, ARROWDEV_CPU_FALLBACK.
  uint32_t flags;
  int32_t device_type;  // 0 means the best device present, which may be the CPU.
  int32_t reserved;  // Zero.
  int64_t device_id;
  // The stream to copy on: one of the target device or, towards the host, of the source.
  uint64_t stream;
  arrowdev_allocate_fn allocate;  // With free, replaces our pool for the result.
  arrowdev_free_fn free;
  void* allocator_context;
} arrowdev_transfer_options;

// A device that a consumer accepts.
typedef struct arrowdev_accepted_device {
  int32_t device_type;
  int32_t reserved;  // Zero.
  int64_t device_id;  // -1 for any.
} arrowdev_accepted_device;

// What a consumer can use.
typedef struct arrowdev_accept_options {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  // ARROWDEV_ALLOW_COPY, ARROWDEV_ACCEPT_PINNED, ARROWDEV_ACCEPT_MANAGED, ARROWDEV_NO_EVENTS.
  uint32_t flags;
  const arrowdev_accepted_device* devices;  // A copy goes to the first of them that works.
  int64_t n_devices;  // 0 accepts every device that a backend reaches.
  uint64_t context;  // The consumer's context. 0 means the one that arrowdev_device_open gives.
} arrowdev_accept_options;

// Gives the array's rows on another device, or shares them if they are there already. The source
// stays alive until the copy is done. A result on a device may still be in flight: wait before
// reading it. An array from an arena goes up in one transfer.
//
// Waits for a result on the CPU, and where the host has to read data that is not ready. Any thread.
int32_t arrowdev_array_transfer(arrowdev_array array, const arrowdev_transfer_options* options,
    int64_t timeout_ns, arrowdev_array* result, arrowdev_error* error);

// Gives the array in a form that the consumer can use: shared where that is safe, and otherwise
// copied if that is allowed. The reason is in the result's arrowdev_array_info, or in the error.
//
// Waits as arrowdev_array_transfer, and with ARROWDEV_NO_EVENTS. Any thread.
int32_t arrowdev_array_accept(arrowdev_array array, const arrowdev_accept_options* options,
    int64_t timeout_ns, arrowdev_array* result, arrowdev_error* error);

// Allocates an array with the buffers' sizes, in one allocation, and opens a lease on it. Get the
// addresses from arrowdev_array_node, fill them, and end the lease. A validity bitmap of size 0 is
// absent.
//
// May be NULL: buffers. Waits when the device is full, until released memory is free. Any thread.
int32_t arrowdev_array_allocate(arrowdev_layout layout, const arrowdev_node* nodes, int64_t n_nodes,
    const arrowdev_buffer* buffers, int64_t n_buffers, const arrowdev_transfer_options* options,
    int64_t timeout_ns, arrowdev_array* result, arrowdev_error* error);

// Waits until the array may be read. After a timeout it is still valid. Flags: ARROWDEV_HAS_STREAM
// makes that stream wait instead of the host.
//
// Waits until the array's event fires. Any thread.
int32_t arrowdev_array_wait(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, arrowdev_error* error);

// Ends the waits in progress on this handle with ARROWDEV_CANCELLED or, if there is none, the next
// one.
//
// Does not wait. Any thread.
int32_t arrowdev_array_cancel(arrowdev_array array, arrowdev_error* error);

// Waits on the sync_event of anyone's array, without importing it.
//
// Waits until the array's event fires. Any thread.
int32_t arrowdev_event_wait(const struct ArrowDeviceArray* source, int64_t timeout_ns,
    arrowdev_error* error);

// Grants the right to write the array's buffers, if this handle is provably their only holder.
// Until the lease ends the array cannot be exported, sliced, sent or copied. Flags:
// ARROWDEV_ALLOW_COPY points the handle at a copy of its own where others may hold them;
// ARROWDEV_HAS_STREAM makes that stream wait for the data instead of the host.
//
// Waits until earlier writers and readers are done. Any thread.
int32_t arrowdev_lease_begin(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, arrowdev_error* error);

// Ends the lease. Flags: ARROWDEV_HAS_STREAM records a fresh event on that stream; without it the
// writes must be finished.
//
// Does not wait. Any thread.
int32_t arrowdev_lease_end(arrowdev_array array, const arrowdev_options* options,
    arrowdev_error* error);

// ==== DLPack and Python capsules ====

// A tensor is a DLManagedTensorVersioned*, passed as void* so that this header does not need
// dlpack.h.

// What holds a reference to a Python object.
#define ARROWDEV_HOLDER_CONTEXT 0  // The context of an arrowdev_release_fn.
#define ARROWDEV_HOLDER_STREAM 1  // The private_data of an ArrowArrayStream.
#define ARROWDEV_HOLDER_DEVICE_STREAM 2  // The private_data of an ArrowDeviceArrayStream.

// How to export a tensor.
typedef struct arrowdev_tensor_options {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  // ARROWDEV_HAS_STREAM, ARROWDEV_LASTING_STREAM, ARROWDEV_NO_WAIT, ARROWDEV_ALLOW_COPY,
  // ARROWDEV_ALWAYS_COPY, ARROWDEV_UNVERSIONED, ARROWDEV_ARRAY_API, and ARROWDEV_EXCLUSIVE to leave
  // out the read-only mark.
  uint32_t flags;
  uint64_t stream;  // The consumer's stream, which is made to wait. With none, the host waits.
  int32_t type_bits;  // If not 0, the bytes of a uint8 array are read as the tensor described here.
  int32_t type_code;  // A DLDataTypeCode.
  int64_t ndim;
  const int64_t* shape;
  const int64_t* strides;  // In elements. NULL means row-major.
  // If not 0, the DLDevice that the consumer wants. Pinned and managed memory are shared as the
  // CPU's, and managed memory as its GPU's; anything else is a copy.
  int32_t device_type;
  int32_t device_id;
} arrowdev_tensor_options;

// Shares a numeric, fixed-size list or fixed-shape tensor array as a tensor, whose deleter the
// consumer calls. Nulls and bit-packed booleans give ARROWDEV_UNSUPPORTED. After a timeout the call
// can be repeated.
//
// With ARROWDEV_ARRAY_API, stream is numbered as in Python's array API: -1 for no wait, 1 for
// CUDA's default stream and 0 for ROCm's, which are also what no stream means there. With no stream
// and no device, pinned and managed memory are waited for and given as the CPU's. Values on a GPU
// that are not aligned to 16 bytes, which XLA refuses, need a copy.
//
// Waits with no stream, until the array's event fires. Any thread.
int32_t arrowdev_tensor_export(arrowdev_array array, const arrowdev_tensor_options* options,
    int64_t timeout_ns, void** tensor, arrowdev_error* error);

// Takes a row-major tensor, with no copy: one dimension becomes a numeric array, and more a
// fixed-shape tensor array. On success the tensor moves. Flags: ARROWDEV_UNVERSIONED;
// ARROWDEV_HAS_STREAM records the array's event on the stream that the tensor is ready on.
//
// Does not wait. Any thread.
int32_t arrowdev_tensor_import(void* tensor, const arrowdev_options* options,
    arrowdev_array* result, arrowdev_error* error);

// For Python bindings. Returns a PyCapsule destructor for Arrow's and DLPack's capsule names, given
// the addresses of PyCapsule_GetName, PyCapsule_GetPointer and the function that frees the Arrow
// structs. It is C, so it is safe while Python exits.
//
// Does not wait. Any thread.
void* arrowdev_capsule_destructor(void* get_name, void* get_pointer, void* free_struct);

// Returns the release callback of an ARROWDEV_HOLDER_*, which drops its reference, given the
// addresses of Py_IsInitialized, PyGILState_Ensure, Py_DecRef and PyGILState_Release. Once Python
// is exiting it leaves the object alone.
//
// Does not wait. Any thread.
void* arrowdev_object_releaser(int32_t holder, void* is_running, void* lock, void* drop,
    void* unlock);

// ==== Streams ====

// Whatever is made from a stream shares its position: each array is delivered once. The source is
// released after the last of them.

// A sequence of arrays with one layout.
typedef struct arrowdev_stream {
  uint64_t id;
} arrowdev_stream;

// Takes anyone's device stream. On success source moves.
//
// Does not wait. Any thread.
int32_t arrowdev_stream_import(struct ArrowDeviceArrayStream* source, arrowdev_stream* result,
    arrowdev_error* error);

// Takes anyone's plain stream. On success source moves.
//
// Does not wait. Any thread.
int32_t arrowdev_stream_import_cpu(struct ArrowArrayStream* source, arrowdev_stream* result,
    arrowdev_error* error);

// Fills a handler to give to an asynchronous producer, and gives the stream of what that sends. At
// most depth arrays are requested ahead. The handler must stay in place until its release has run.
// Closing the stream cancels the producer.
//
// Does not wait. Any thread.
int32_t arrowdev_stream_import_async(int32_t depth, struct ArrowAsyncDeviceStreamHandler* handler,
    arrowdev_stream* result, arrowdev_error* error);

// Makes a stream of the given arrays, which have this layout and one device type. The caller keeps
// its handles.
//
// May be NULL: arrays. Does not wait. Any thread.
int32_t arrowdev_stream_create(arrowdev_layout layout, const arrowdev_array* arrays,
    int64_t n_arrays, arrowdev_stream* result, arrowdev_error* error);

// Gives the same arrays on another device. Up to prefetch transfers are started ahead of the array
// delivered. An arena or asynchronous source is only polled for them, so prefetching never delays
// an array that is ready.
//
// Does not wait. Any thread.
int32_t arrowdev_stream_transfer(arrowdev_stream stream, const arrowdev_transfer_options* options,
    int32_t prefetch, arrowdev_stream* result, arrowdev_error* error);

// Gives a new handle to the stream's layout.
//
// Waits for the source. A foreign get_next cannot be timed out. Any thread; concurrent calls take
// turns.
int32_t arrowdev_stream_layout(arrowdev_stream stream, int64_t timeout_ns, arrowdev_layout* layout,
    arrowdev_error* error);

// Gives the next array, or ARROWDEV_END.
//
// Waits for the source. A foreign get_next cannot be timed out. Any thread; concurrent calls take
// turns.
int32_t arrowdev_stream_next(arrowdev_stream stream, int64_t timeout_ns, arrowdev_array* result,
    arrowdev_error* error);

// Exports the stream; the consumer releases target. timeout_ns bounds each of its callbacks, which
// return errno values: ETIMEDOUT can be retried. Flags: ARROWDEV_FINISHED.
//
// Waits until an asynchronous source has named its device. Any thread.
int32_t arrowdev_stream_export(arrowdev_stream stream, const arrowdev_options* options,
    int64_t timeout_ns, struct ArrowDeviceArrayStream* target, arrowdev_error* error);

// Like arrowdev_stream_export, with each array as from arrowdev_array_export_cpu. Flags:
// ARROWDEV_ALLOW_COPY.
//
// Does not wait. Any thread.
int32_t arrowdev_stream_export_cpu(arrowdev_stream stream, const arrowdev_options* options,
    int64_t timeout_ns, struct ArrowArrayStream* target, arrowdev_error* error);

// Feeds a consumer's handler as it requests arrays, and ends by calling its release. The handler's
// callbacks, and the source's, run on a thread of ours. Flags: ARROWDEV_FINISHED.
//
// Does not wait. Any thread.
int32_t arrowdev_stream_export_async(arrowdev_stream stream, const arrowdev_options* options,
    struct ArrowAsyncDeviceStreamHandler* handler, arrowdev_error* error);

// Ends the waits in progress on the stream, or on its exports, with ARROWDEV_CANCELLED or, if there
// is none, the next one.
//
// Does not wait. Any thread.
int32_t arrowdev_stream_cancel(arrowdev_stream stream, arrowdev_error* error);

// Closes the handle, and cancels the waits made through it.
//
// Does not wait. Any thread.
int32_t arrowdev_stream_close(arrowdev_stream stream, arrowdev_error* error);

// ==== Arrow IPC ====

// The two forms of Arrow IPC.
#define ARROWDEV_FORM_STREAM 0
#define ARROWDEV_FORM_FILE 1  // With a footer, for random access.

// How IPC buffers are compressed.
#define ARROWDEV_COMPRESSION_NONE 0
#define ARROWDEV_COMPRESSION_LZ4 1
#define ARROWDEV_COMPRESSION_ZSTD 2

// Reads up to size bytes, sets done to their number, which is 0 only at the end, and returns
// ARROWDEV_OK. On failure it returns ARROWDEV_IO, and may put a message in error. After
// ARROWDEV_TIMEOUT or ARROWDEV_CANCELLED, the stream's next call asks again.
typedef int32_t (*arrowdev_read_fn)(void* context, void* into, int64_t size, int64_t* done,
    arrowdev_error* error);

// Writes from 1 to size bytes, which last for the call, and sets done to their number. It returns
// as arrowdev_read_fn does, but any failure ends the write.
typedef int32_t (*arrowdev_write_fn)(void* context, const void* bytes, int64_t size, int64_t* done,
    arrowdev_error* error);

// Moves as lseek does, with a whence of SEEK_SET, SEEK_CUR or SEEK_END, and sets position. It
// returns as arrowdev_write_fn does.
typedef int32_t (*arrowdev_seek_fn)(void* context, int64_t offset, int32_t whence,
    int64_t* position, arrowdev_error* error);

// How to write Arrow IPC.
typedef struct arrowdev_ipc_options {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  int32_t form;  // An ARROWDEV_FORM_*.
  int32_t compression;  // An ARROWDEV_COMPRESSION_*.
  int32_t reserved;  // Zero.
} arrowdev_ipc_options;

// Reads either form, told apart by content, as a stream of validated record batches on the CPU.
//
// Waits while it reads the file. Any thread.
int32_t arrowdev_ipc_open(const char* path, arrowdev_stream* result, arrowdev_error* error);

// Like arrowdev_ipc_open, from a file, pipe or socket. The descriptor is duplicated, so the caller
// keeps its own. A pipe or socket is first read by the stream's calls, within their timeouts.
//
// Waits while it reads a file. Any thread.
int32_t arrowdev_ipc_open_descriptor(int32_t descriptor, arrowdev_stream* result,
    arrowdev_error* error);

// Like arrowdev_ipc_open, from the caller's own input. The stream form is read in order and never
// past its end. Without seek, the input is first read by the stream's calls, and the file form goes
// through a temporary file. The callbacks run one at a time, on the thread that reads the stream,
// and cannot be timed out. On success release is called once, after the last of them.
//
// May be NULL: seek, release, context. Waits while it reads the schema, if there is a seek. Any
// thread.
int32_t arrowdev_ipc_open_callback(arrowdev_read_fn read_bytes, arrowdev_seek_fn seek,
    arrowdev_release_fn release, void* context, arrowdev_stream* result, arrowdev_error* error);

// Writes the rest of a stream of record batches, from any device. The file appears under its name
// only when it is whole.
//
// Waits for each batch, up to the timeout. Any thread.
int32_t arrowdev_ipc_write(arrowdev_stream stream, const char* path,
    const arrowdev_ipc_options* options, int64_t timeout_ns, arrowdev_error* error);

// Like arrowdev_ipc_write, to a descriptor that the caller keeps.
//
// Waits for each batch, up to the timeout. Any thread.
int32_t arrowdev_ipc_write_descriptor(arrowdev_stream stream, int32_t descriptor,
    const arrowdev_ipc_options* options, int64_t timeout_ns, arrowdev_error* error);

// Like arrowdev_ipc_write, through a callback, which runs on this thread and cannot be timed out.
//
// May be NULL: context. Waits for each batch, up to the timeout. Any thread.
int32_t arrowdev_ipc_write_callback(arrowdev_stream stream, arrowdev_write_fn write_bytes,
    void* context, const arrowdev_ipc_options* options, int64_t timeout_ns, arrowdev_error* error);

// ==== Arenas ====

// An arena is shared memory that carries units from writers, each with a lane of its own, to one
// reader or several. Any attached process may be either.

// The kinds of arena.
// The reader gets views of the shared memory. With a capacity, a unit of unknown size takes a whole
// segment.
#define ARROWDEV_KIND_POOL 0
// The reader gets copies. A unit of unknown size takes space write by write.
#define ARROWDEV_KIND_RING 1

// A number of lanes that is no number.
// Makes an open arena: writers come and go, up to 256 at once, and ARROWDEV_END comes only after
// arrowdev_arena_shutdown.
#define ARROWDEV_ANY_WRITERS -1

// The states of a lane, or of a reader's place.
#define ARROWDEV_LANE_UNCLAIMED 0
#define ARROWDEV_LANE_OPEN 1
#define ARROWDEV_LANE_FINISHED 2
#define ARROWDEV_LANE_FAILED 3
#define ARROWDEV_LANE_DEAD 4

// An arena, as mapped in this process.
typedef struct arrowdev_arena {
  uint64_t id;
} arrowdev_arena;

// The shape of a new arena.
typedef struct arrowdev_arena_options {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  int32_t kind;  // An ARROWDEV_KIND_*.
  // Bytes for each lane, reserved at once. 0 makes an arena that grows as needed and gives memory
  // back.
  int64_t capacity;
  // What a pool reserves for a unit of unknown size. 0 means the capacity. Only with a capacity.
  int64_t segment_size;
  int32_t lanes;  // How many writers a reader waits for, or ARROWDEV_ANY_WRITERS. 0 means 1.
  // For each lane. 0 chooses by the capacity. With no capacity it bounds only the unread units.
  int32_t max_units;
  // A name or path for unrelated processes to attach by. NULL makes an anonymous arena.
  const char* name;
  // For each lane. Only a reader that replaces another needs it: unread arrays reach that reader if
  // their schemas and dictionaries fit in half of this. 0 means 128 KiB, or less with several
  // readers or a small limit.
  int64_t memo_size;
  // Bytes for the whole of an arena that has no capacity. 0 leaves that to what the system has
  // free.
  int64_t limit;
  // How many may be open at once, up to 64. Each unit goes to one of them. 0 means 1.
  int32_t readers;
  int32_t broadcast;  // 1 gives each unit to every reader instead.
} arrowdev_arena_options;

// An arena.
typedef struct arrowdev_arena_info {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  int32_t kind;
  int64_t capacity;  // 0 if the arena grows.
  int64_t segment_size;
  int32_t lanes;
  int32_t max_units;
  int32_t descriptor;  // To pass to another process. It stays ours.
  int32_t format_version;
  int32_t shut_down;  // 1 after arrowdev_arena_shutdown.
  int32_t reserved;  // Zero.
  uint64_t epoch;  // The reader's, or the earliest of several readers'.
  // The lanes' capacities, with which the data region starts. NULL in an arena that grows.
  void* data;
  // A unit may lie beyond this, so use the addresses that the writer's and the reader's calls give.
  int64_t data_size;
  char token[4096];  // What arrowdev_arena_attach takes, while this handle is open.
  int64_t limit;  // 0 if none was set.
  int64_t memory_bytes;  // What the arena takes now, with its tables.
  int32_t readers;
  int32_t broadcast;
  // 1 if it was created for ARROWDEV_ANY_WRITERS. lanes is then the most at one time.
  int32_t any_writers;
  int32_t reserved_2;  // Zero.
} arrowdev_arena_info;

// A lane's figures.
typedef struct arrowdev_lane_info {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  int32_t state;  // An ARROWDEV_LANE_*.
  int64_t used_bytes;
  int64_t high_water_bytes;
  int64_t unread_units;
  int64_t held_units;  // Taken by the reader and not yet returned.
  int64_t held_bytes;
  int64_t committed_units;
  int64_t writer_blocked_ns;
  int64_t reader_blocked_ns;
} arrowdev_lane_info;

// The figures of a reader's place, over all lanes.
typedef struct arrowdev_reader_info {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  int32_t state;  // An ARROWDEV_LANE_*: FINISHED once its reader has closed, and never FAILED.
  int32_t process;  // The id of its latest reader's process, or 0.
  int32_t slowest;  // 1 for the one of several readers that most holds the writers back.
  int64_t taken_units;  // With those of the place's earlier readers.
  int64_t unread_units;  // The same for all the readers of a work queue.
  int64_t held_units;
  int64_t held_bytes;
  // Those that its readers died holding, and those that a broadcast sent past it while it was
  // empty.
  int64_t lost_units;
  int64_t blocked_ns;
} arrowdev_reader_info;

// Creates an arena and reserves the memory of any capacity, so that a shortage is an error now. It
// replaces a named arena whose creator has gone, or takes it over with its unread units if both are
// open and of one shape.
//
// Waits while the pages are reserved. Any thread.
int32_t arrowdev_arena_create(const arrowdev_arena_options* options, arrowdev_arena* arena,
    arrowdev_error* error);

// Attaches by token or by name.
//
// Waits until the named arena exists. Any thread.
int32_t arrowdev_arena_attach(const char* token_or_name, int64_t timeout_ns, arrowdev_arena* arena,
    arrowdev_error* error);

// Attaches by an inherited or passed descriptor, which the caller keeps.
//
// Does not wait. Any thread.
int32_t arrowdev_arena_attach_descriptor(int32_t descriptor, arrowdev_arena* arena,
    arrowdev_error* error);

// Gives a descriptor for one new process to attach by. The caller closes it once it has been passed
// on. If that process ends before it opens a writer or a reader, whoever would wait for it gets an
// error.
//
// Does not wait. Any thread.
int32_t arrowdev_arena_invite(arrowdev_arena arena, int32_t* descriptor, arrowdev_error* error);

// Says that this thread's next fork starts a worker: it will end by exit or after
// arrowdev_before_exit, so any other end is a death. arenas are those that it is to use. If it ends
// before it opens a writer or a reader of one, whoever would wait for it gets an error. With pooled
// set to 1, a pool ends or replaces it at will, so its end means nothing to the other arenas.
//
// May be NULL: arenas. Does not wait. Any thread.
int32_t arrowdev_declare_worker(const arrowdev_arena* arenas, int64_t n_arenas, int32_t pooled,
    arrowdev_error* error);

// Says that this thread is in a wait with no timeout on the arena, which the other processes then
// get to see. A binding that makes such a wait in slices calls it at least twice a second
// meanwhile, and at no other time. deserted is 1 if the wait is hopeless: the arena has no name and
// a count of writers, and other processes have had it, and none has it any more. With check_threads
// set to 1, both hold only if every other thread is asleep until a thread of this process wakes it.
//
// Does not wait. Any thread.
int32_t arrowdev_arena_note_endless_wait(arrowdev_arena arena, int32_t check_threads,
    int32_t* deserted, arrowdev_error* error);

// Describes the arena.
//
// Does not wait. Any thread.
int32_t arrowdev_arena_describe(arrowdev_arena arena, arrowdev_arena_info* info,
    arrowdev_error* error);

// Gives one lane's figures.
//
// Does not wait. Any thread.
int32_t arrowdev_arena_describe_lane(arrowdev_arena arena, int32_t lane, arrowdev_lane_info* info,
    arrowdev_error* error);

// Gives the figures of one reader's place. Places count from 0.
//
// Does not wait. Any thread.
int32_t arrowdev_arena_describe_reader(arrowdev_arena arena, int32_t place,
    arrowdev_reader_info* info, arrowdev_error* error);

// Wakes every process and refuses new units. Committed units stay readable. A reader's
// ARROWDEV_SHUTDOWN names a lane if its writer had not finished.
//
// Does not wait. Any thread.
int32_t arrowdev_arena_shutdown(arrowdev_arena arena, arrowdev_error* error);

// Closes the handle. The memory stays mapped while a writer, reader, view or array uses it.
//
// Does not wait. Any thread.
int32_t arrowdev_arena_close(arrowdev_arena arena, arrowdev_error* error);

// Removes a named arena's name. Attached processes carry on.
//
// Does not wait. Any thread.
int32_t arrowdev_arena_unlink(const char* name, arrowdev_error* error);

// ==== Writers ====

// Most programs send with arrowdev_writer_send_message. The calls here send plain units, of unnamed
// bytes and arrays: a whole one in one call, or step by step with begin_unit, any writes, and then
// exactly one of commit_unit and abort_unit.

// The writing end of one lane.
typedef struct arrowdev_writer {
  uint64_t id;
} arrowdev_writer;

// One part of a unit: bytes or an array.
typedef struct arrowdev_part {
  const void* data;
  int64_t size;  // In a received part, -1 marks an array, which arrowdev_view_array gives.
  arrowdev_array array;  // If set, this is sent instead of the bytes. Zero in a received part.
} arrowdev_part;

// Claims a lane, or any free one with -1. It can take over from a writer that closed or died, until
// a reader has been given the end. ARROWDEV_BUSY turns the caller away, which the readers hear of.
//
// May be NULL: claimed_lane. Does not wait. Any thread.
int32_t arrowdev_writer_open(arrowdev_arena arena, int32_t lane, arrowdev_writer* writer,
    int32_t* claimed_lane, arrowdev_error* error);

// Sends the parts as one unit, with one copy of each. Of an array only the slice's rows are copied,
// and a schema or dictionary that the reader has already is left out. Nothing of the caller's is
// kept. If a unit is open, this commits it, and buffers that lie in it are not copied. The reader
// gets the tag as it is.
//
// May be NULL: parts. Waits until there is space. Any thread; concurrent calls take turns.
int32_t arrowdev_writer_send(arrowdev_writer writer, const arrowdev_part* parts, int64_t n_parts,
    uint64_t tag, int64_t timeout_ns, arrowdev_error* error);

// Like arrowdev_writer_send, with one array and tag 0.
//
// Waits until there is space. Any thread; concurrent calls take turns.
int32_t arrowdev_writer_send_array(arrowdev_writer writer, arrowdev_array array, int64_t timeout_ns,
    arrowdev_error* error);

// Sends the rest of a stream, one array a unit, splitting by rows what would not fit. A stream with
// no arrays is sent as one empty array. After a failure the unsent rows are still in the stream, so
// the call can be repeated; if the writer finishes or closes instead, the reader gets
// ARROWDEV_WRITER_FAILED.
//
// Waits until all is sent; the timeout is for the whole call. Any thread; concurrent calls take
// turns.
int32_t arrowdev_writer_send_stream(arrowdev_writer writer, arrowdev_stream stream, uint64_t tag,
    int64_t timeout_ns, arrowdev_error* error);

// Opens a unit of size bytes, or of unknown size with -1. Each write takes a multiple of 64 bytes.
//
// Waits until there is space. Any thread; concurrent calls take turns.
int32_t arrowdev_writer_begin_unit(arrowdev_writer writer, int64_t size, int64_t timeout_ns,
    arrowdev_error* error);

// Copies nbytes into the open unit, at a 64-byte aligned offset in the data region. After a failure
// the unit is still open.
//
// May be NULL: data, offset. Waits in a ring or a growing arena, until there is space. Any thread;
// concurrent calls take turns.
int32_t arrowdev_writer_write_binary(arrowdev_writer writer, const void* data, int64_t nbytes,
    int64_t timeout_ns, int64_t* offset, arrowdev_error* error);

// Like arrowdev_writer_write_binary, but gives the bytes to fill in place, until the unit is
// committed or aborted.
//
// May be NULL: offset. Waits in a ring or a growing arena, until there is space. Any thread;
// concurrent calls take turns.
int32_t arrowdev_writer_reserve(arrowdev_writer writer, int64_t nbytes, int64_t timeout_ns,
    void** data, int64_t* offset, arrowdev_error* error);

// Makes the open unit readable, and gives its span, padding included. A message that was sent with
// ARROWDEV_NO_COMMIT keeps its own tag.
//
// May be NULL: span. Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_writer_commit_unit(arrowdev_writer writer, uint64_t tag, int64_t* span,
    arrowdev_error* error);

// Rolls back the open unit, and nothing else.
//
// Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_writer_abort_unit(arrowdev_writer writer, arrowdev_error* error);

// Starts a new epoch, or joins the reader's. It discards nothing.
//
// Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_writer_reset(arrowdev_writer writer, arrowdev_error* error);

// Ends this writer's epoch cleanly. Later units belong to the next. A send that the next epoch
// cancelled has ended it already, so a finish straight after that does nothing more.
//
// Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_writer_finish(arrowdev_writer writer, arrowdev_error* error);

// Ends the lane with a message, whose last 3,584 bytes the reader gets after the committed units.
//
// Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_writer_fail(arrowdev_writer writer, const char* message, arrowdev_error* error);

// Gives a descriptor for poll. After a send with timeout 0 has given ARROWDEV_TIMEOUT, it becomes
// readable when the send is worth trying again. Never read or close it.
//
// Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_writer_descriptor(arrowdev_writer writer, int32_t* descriptor,
    arrowdev_error* error);

// Ends the writer's waits in progress with ARROWDEV_CANCELLED or, if there is none, the next one.
//
// Does not wait. Any thread.
int32_t arrowdev_writer_cancel(arrowdev_writer writer, arrowdev_error* error);

// Cancels the writer's waits, aborts its open unit, finishes and gives up the lane.
//
// Does not wait. Any thread.
int32_t arrowdev_writer_close(arrowdev_writer writer, arrowdev_error* error);

// Like arrowdev_writer_close, for a writer that may have been cut short: unless it has finished,
// its lane fails. After a finish, a failure that is given reaches only a reader that waits for the
// lane in the next epoch, with nobody left to claim it.
//
// May be NULL: failure. Does not wait. Any thread.
int32_t arrowdev_writer_abandon(arrowdev_writer writer, const char* failure,
    arrowdev_error* error);

// Does for this process's writers and arenas what exit does, for a process that is about to call
// _exit or that knows why it fails. failure may be NULL. A forked child that has made no other call
// starts no runtime for this.
//
// May be NULL: failure. Waits for up to 3 s, while other threads are in calls. Any thread.
void arrowdev_before_exit(int32_t status, const char* failure);

// ==== Readers ====

// Most programs receive with arrowdev_reader_receive_message. The calls here receive plain units: a
// whole one in one call, or step by step with next_unit, any reads and end_unit. A lane of -1 means
// any. A wait gives ARROWDEV_END once every lane has ended and is drained. A writer's failure or
// death is reported once, after its units.

// The reading end of an arena.
typedef struct arrowdev_reader {
  uint64_t id;
} arrowdev_reader;

// Keeps a unit, or a copy of it, alive. Units return in any order.
typedef struct arrowdev_view {
  uint64_t id;
} arrowdev_view;

// How to read.
typedef struct arrowdev_reader_options {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  uint32_t flags;  // ARROWDEV_ROTATE.
  // Report a lane that is still unclaimed after this long. 0 never does.
  int64_t attach_timeout_ns;
  // If not 0, a device's pinned_type. arrowdev_reader_read_binary then gives such memory: a pool is
  // pinned where it lies, so keep a view open while a copy of yours reads it.
  int32_t pinned_type;
  int32_t reserved;  // Zero.
  int64_t pinned_id;  // That device's id.
} arrowdev_reader_options;

// A unit.
typedef struct arrowdev_unit_info {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  int32_t lane;
  uint64_t tag;  // The writer's.
  // A unit written step by step has one for each contiguous piece, padding included.
  int64_t n_parts;
  // From arrowdev_reader_receive and arrowdev_view_transfer only. The caller closes it.
  arrowdev_view view;
  int64_t span;  // Bytes taken in the arena.
  uint64_t sequence;  // Counts the lane's units.
  uint64_t epoch;
} arrowdev_unit_info;

// Becomes the arena's reader, or one of its several. It can take over from one that closed or died.
//
// Does not wait. Any thread.
int32_t arrowdev_reader_open(arrowdev_arena arena, const arrowdev_reader_options* options,
    arrowdev_reader* reader, arrowdev_error* error);

// Takes the current unit if it is of this lane, or else the next, as a view, and lists up to
// max_parts of its parts. Their bytes are the receiver's to modify. Flags: ARROWDEV_ALWAYS_COPY
// copies the unit out, so that its space returns at once.
//
// May be NULL: parts. Waits until a unit comes. Any thread; concurrent calls take turns.
int32_t arrowdev_reader_receive(arrowdev_reader reader, int32_t lane,
    const arrowdev_options* options, int64_t timeout_ns, arrowdev_unit_info* info,
    arrowdev_part* parts, int64_t max_parts, arrowdev_error* error);

// Like arrowdev_reader_receive, for a unit that holds one array. Each chunk of a table counts as
// one. The unit returns when the array and all made from it are released. Any other unit gives
// ARROWDEV_WRONG_STATE and stays current.
//
// May be NULL: info. Waits until a unit comes. Any thread; concurrent calls take turns.
int32_t arrowdev_reader_receive_array(arrowdev_reader reader, int32_t lane,
    const arrowdev_options* options, int64_t timeout_ns, arrowdev_array* result,
    arrowdev_unit_info* info, arrowdev_error* error);

// Gives all the arrays that come as one stream: lone arrays, tables' chunks and the batches of
// every writer's streams. It keeps the reader open.
//
// Does not wait. Any thread.
int32_t arrowdev_reader_stream(arrowdev_reader reader, int32_t lane,
    const arrowdev_options* options, arrowdev_stream* result, arrowdev_error* error);

// Makes the next unit current.
//
// May be NULL: info. Waits until a unit comes. Any thread; concurrent calls take turns.
int32_t arrowdev_reader_next_unit(arrowdev_reader reader, int32_t lane, int64_t timeout_ns,
    arrowdev_unit_info* info, arrowdev_error* error);

// Gives bytes of the current unit, which last until the view is closed; in a ring they are a copy.
// With no current unit, the oldest unread one becomes current; in a ring, the one that holds the
// bytes does, and those before it are dropped.
//
// Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_reader_read_binary(arrowdev_reader reader, int64_t offset, int64_t nbytes,
    void** data, arrowdev_view* view, arrowdev_error* error);

// Like arrowdev_reader_read_binary, but copies to the caller's memory.
//
// May be NULL: target. Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_reader_copy_binary(arrowdev_reader reader, int64_t offset, int64_t nbytes,
    void* target, arrowdev_error* error);

// Is done with the current unit, or else the oldest unread one. Its space returns after its last
// view.
//
// Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_reader_end_unit(arrowdev_reader reader, arrowdev_error* error);

// Drops the unread units of a lane, or of all with -1.
//
// May be NULL: dropped. Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_reader_discard(arrowdev_reader reader, int32_t lane, int64_t* dropped,
    arrowdev_error* error);

// Follows the writers' resets: drops the unread units of older epochs only.
//
// Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_reader_reset(arrowdev_reader reader, arrowdev_error* error);

// Starts a new epoch: drops what is unread, cancels the old epoch's sends and expects every lane to
// finish again. Views stay valid.
//
// Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_reader_next_epoch(arrowdev_reader reader, arrowdev_error* error);

// Gives a descriptor for poll, readable when a receive would not block. Receive with timeout 0
// until ARROWDEV_TIMEOUT, and never read or close it.
//
// Does not wait. Any thread; concurrent calls take turns.
int32_t arrowdev_reader_descriptor(arrowdev_reader reader, int32_t* descriptor,
    arrowdev_error* error);

// Ends the reader's waits in progress with ARROWDEV_CANCELLED or, if there is none, the next one. A
// stream made from the reader has its own arrowdev_stream_cancel.
//
// Does not wait. Any thread.
int32_t arrowdev_reader_cancel(arrowdev_reader reader, arrowdev_error* error);

// Closes the handle, and cancels the waits made through it.
//
// Does not wait. Any thread.
int32_t arrowdev_reader_close(arrowdev_reader reader, arrowdev_error* error);

// Lists up to max_parts of a view's parts, from the first.
//
// Does not wait. Any thread.
int32_t arrowdev_view_parts(arrowdev_view view, arrowdev_part* parts, int64_t max_parts,
    arrowdev_error* error);

// Gives one part as an array that keeps the unit alive. Bytes become a uint8 array.
//
// Does not wait. Any thread.
int32_t arrowdev_view_array(arrowdev_view view, int64_t part, arrowdev_array* result,
    arrowdev_error* error);

// Gives the whole unit on another device, in one transfer for each contiguous piece, and holds it
// until that is done. Use arrowdev_view_array to wait on the new view's parts and share them.
//
// Waits as arrowdev_array_transfer. Any thread.
int32_t arrowdev_view_transfer(arrowdev_view view, const arrowdev_transfer_options* options,
    int64_t timeout_ns, arrowdev_unit_info* info, arrowdev_error* error);

// Closes the handle.
//
// Does not wait. Any thread.
int32_t arrowdev_view_close(arrowdev_view view, arrowdev_error* error);

// ==== Messages ====

// A message is a list of parts, each with an optional name, which travels as one unit and which
// every language reads alike. The calls for units read messages too, without their names and types,
// and these calls read any unit as a message.

// What a part of a message is, and which of its fields hold it.
#define ARROWDEV_PART_BYTES 0  // data and size.
#define ARROWDEV_PART_ARRAY 1  // array: an Arrow array or record batch.
#define ARROWDEV_PART_TENSOR 2  // tensor.
#define ARROWDEV_PART_TEXT 3  // data and size, in UTF-8. Received text is followed by a NUL.
#define ARROWDEV_PART_INTEGER 4  // integer.
#define ARROWDEV_PART_REAL 5  // real.
#define ARROWDEV_PART_BOOLEAN 6  // integer, which is 0 or 1.
#define ARROWDEV_PART_NULL 7  // No value.

// What a message is as a whole. The end of a stream is not received as a message.
#define ARROWDEV_MARK_NONE 0  // A list of parts.
// A table, whose chunks are the parts: one or more arrays of one layout.
#define ARROWDEV_MARK_TABLE 1
#define ARROWDEV_MARK_BATCH 2  // One array of a stream. Sent on, it is just an array.
// Gives up every stream that the writer has not ended; its one part is the reason, as text. It is
// received as ARROWDEV_WRITER_FAILED. Sending it never waits: with no room, it goes ahead of the
// next unit, or fails the lane at its end.
#define ARROWDEV_MARK_FAILURE 3

// The bits of a part's hint that the library reads.
// The part stays on the CPU when its message is received on a device.
#define ARROWDEV_HINT_STAY 0x80000000u

// DLPack's DLTensor, for programs without dlpack.h. A pointer to either may be cast to the other.
typedef struct arrowdev_dl_tensor {
  void* data;
  int32_t device_type;  // An ARROW_DEVICE_*.
  int32_t device_id;
  int32_t ndim;  // At most 64.
  // A DLDataTypeCode: 0 signed, 1 unsigned, 2 floating point, 4 bfloat, 5 complex, 6 boolean, ...
  uint8_t code;
  uint8_t bits;  // Times lanes, a multiple of 8.
  uint16_t lanes;  // Usually 1.
  const int64_t* shape;
  const int64_t* strides;  // In elements. NULL means row-major.
  uint64_t byte_offset;
} arrowdev_dl_tensor;

// One part of a message. A part with an array or a tensor may leave its type zero; any other field
// that its type does not use must be zero.
typedef struct arrowdev_message_part {
  const char* name;  // NULL or empty for none.
  int32_t type;  // An ARROWDEV_PART_*.
  // Usually zero. A binding notes here the class of object to make of the part; see also
  // ARROWDEV_HINT_STAY.
  uint32_t hint;
  const void* data;  // On receipt, also where the values of a tensor are.
  int64_t size;  // In bytes.
  // On any device. A received one is closed with the message's view; arrowdev_view_array gives one
  // to keep.
  arrowdev_array array;
  // It arrives with no gaps, and with its dimensions in the same order in memory. On the CPU it may
  // have any strides; on a device it must have no gaps. A received one has strides, and its data is
  // an address on every device.
  const arrowdev_dl_tensor* tensor;
  int64_t integer;
  double real;
} arrowdev_message_part;

// A message to send, or one received. A received one can be sent on as it is.
typedef struct arrowdev_message {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  uint32_t flags;  // To send, ARROWDEV_HAS_STREAM and ARROWDEV_NO_COMMIT. Zero on receipt.
  uint64_t stream;  // With ARROWDEV_HAS_STREAM, the device stream on which the tensors are ready.
  // On receipt, they and all that they point to last until the view is closed.
  const arrowdev_message_part* parts;
  int64_t n_parts;
  uint64_t tag;  // Yours: it arrives as it is.
  int32_t mark;  // An ARROWDEV_MARK_*.
  int32_t lane;  // This field and those after it are set on receipt, and not read by a send.
  arrowdev_view view;  // The receiver closes it.
  // 1 if it was written with the calls for units, so that it has only unnamed bytes and arrays.
  int32_t plain;
  int32_t reason;  // An ARROWDEV_REASON_*, if it was to go to a device and stayed on the CPU.
} arrowdev_message;

// How to receive a message.
typedef struct arrowdev_receive_options {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  // ARROWDEV_ALWAYS_COPY, ARROWDEV_CALLER_COPIES, ARROWDEV_NO_WAIT, ARROWDEV_QUICK,
  // ARROWDEV_TAGS_AS_MARKS, ARROWDEV_HAS_STREAM.
  uint32_t flags;
  // With a target, how many of the messages that have arrived after this one start their transfers
  // too. A work queue's reader takes none ahead.
  int64_t prefetch;
  // The target's allocator serves the parts for which (hint & allocator_hint_mask) ==
  // allocator_hint, and our pool the others.
  uint32_t allocator_hint_mask;
  uint32_t allocator_hint;
  // The stream in whose order that allocator reuses memory, as PyTorch's does. An upload into its
  // memory waits for this stream's work so far, and this stream waits for the upload. The tensors
  // that it serves then have their address, even with ARROWDEV_NO_WAIT.
  uint64_t allocator_stream;
  // With a target and lane -1, the lanes of this message and of those that are wanted after it,
  // which prefetch then follows. Other lanes' messages wait on the host, and their failures are
  // reported at once.
  const int32_t* lane_order;
  int64_t n_lane_order;
} arrowdev_receive_options;

// Sends a message, with one copy of each part; what is on a device is downloaded. If a unit is
// open, this commits it, and parts that lie in it are not copied.
//
// Waits until there is space. Any thread; concurrent calls take turns.
int32_t arrowdev_writer_send_message(arrowdev_writer writer, const arrowdev_message* message,
    int64_t timeout_ns, arrowdev_error* error);

// Like arrowdev_writer_reserve, for bytes that other code may keep. They stay addressable until the
// view is closed. If it is still open at arrowdev_writer_commit_unit or arrowdev_writer_abort_unit,
// the caller's bytes first become a private copy, at the same address. A send that commits the unit
// makes no copy, and later units then use those bytes.
//
// Waits in a ring or a growing arena, until there is space. Any thread; concurrent calls take
// turns.
int32_t arrowdev_writer_lend(arrowdev_writer writer, int64_t nbytes, int64_t timeout_ns,
    void** data, arrowdev_view* view, arrowdev_error* error);

// Copies a batch's samples, one after another, to the size bytes at batch, such as those from
// arrowdev_writer_reserve. They must be row-major tensors on the CPU, of one type and shape, that
// fill those bytes and lie outside them. A large batch is written past the cache, which is quicker
// than a memcpy for each sample.
//
// May be NULL: batch. Does not wait. Any thread.
int32_t arrowdev_tensor_stack(const arrowdev_dl_tensor* samples, int64_t n_samples, void* batch,
    int64_t size, arrowdev_error* error);

// Takes the next message of a lane, or of any with -1. Its memory is the receiver's to modify.
// Large parts stay in the arena, and a part under 64 KiB that is less than half of its message is
// copied out, so that keeping one does not keep the others. ARROWDEV_ALWAYS_COPY copies them all.
// With a target, the arrays and tensors go to that device, and the other parts stay on the CPU. The
// target's stream, or else the host, waits for them; with ARROWDEV_NO_WAIT nothing does, and they
// are reached through array, arrowdev_view_array and arrowdev_view_tensor, not by address. After a
// failure to copy or move it, the message is still the next.
//
// Waits until a message comes. Any thread; concurrent calls take turns.
int32_t arrowdev_reader_receive_message(arrowdev_reader reader, int32_t lane,
    const arrowdev_receive_options* options, const arrowdev_transfer_options* target,
    int64_t timeout_ns, arrowdev_message* message, arrowdev_error* error);

// Gives what one writer sent next as a stream: the batches of a stream up to its end, a table's
// chunks, or one array. Any other message gives ARROWDEV_WRONG_STATE and is still the next. Flags:
// ARROWDEV_ALWAYS_COPY.
//
// Waits until a message comes. Any thread; concurrent calls take turns.
int32_t arrowdev_reader_receive_stream(arrowdev_reader reader, int32_t lane,
    const arrowdev_options* options, int64_t timeout_ns, arrowdev_stream* result,
    arrowdev_error* error);

// Shares a tensor part as a writable DLManagedTensorVersioned, which keeps that part alive until
// the consumer calls its deleter. The options are those of arrowdev_tensor_export, less the type
// and shape.
//
// Waits with no stream, until the array's event fires. Any thread.
int32_t arrowdev_view_tensor(arrowdev_view view, int64_t part,
    const arrowdev_tensor_options* options, int64_t timeout_ns, void** tensor,
    arrowdev_error* error);

// Is done with one part's memory, which returns unless an array or tensor made from it is alive.
// The other parts stay valid.
//
// Does not wait. Any thread.
int32_t arrowdev_view_release_part(arrowdev_view view, int64_t part, arrowdev_error* error);

// ==== Shared data ====

// Shared data is a list of messages, its items, that one process writes once and any process of the
// same user then reads. The machine holds one copy, which lasts while any process has it open. It
// needs Linux.

// Shared data that is awaited, being built or finished.
typedef struct arrowdev_share {
  uint64_t id;
} arrowdev_share;

// Where an item is. With it, an item that is only bytes can be read with no call.
typedef struct arrowdev_share_item {
  int64_t offset;  // From the start of the data.
  int64_t size;
  // If the item is one unnamed part of bytes, that part's hint. Otherwise negative, and the item is
  // for arrowdev_share_get.
  int64_t hint;
} arrowdev_share_item;

// Finished shared data. The pointers are to read-only memory, and last until the handle is closed.
typedef struct arrowdev_share_info {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  int32_t reserved;  // Zero.
  uint64_t tag;  // What the builder gave to arrowdev_share_finish.
  const arrowdev_share_item* items;
  int64_t n_items;
  const void* data;
  int64_t size;  // In bytes.
  char token[64];  // What another process passes to arrowdev_share_open.
} arrowdev_share_info;

// With NULL, starts new shared data for the caller to build. With a token, attaches to finished
// data. With a name, joins the processes that want the data of that name; call arrowdev_share_wait
// next.
//
// May be NULL: token_or_name. Does not wait. Any thread.
int32_t arrowdev_share_open(const char* token_or_name, arrowdev_share* share,
    arrowdev_error* error);

// Waits until the data is finished, or sets must_build to 1 if nobody has it and nobody else is
// building it. If its builder fails, this gives ARROWDEV_WRITER_FAILED. If its builder closes or
// dies, one of those who wait must build.
//
// Waits while another process builds. Any thread.
int32_t arrowdev_share_wait(arrowdev_share share, int64_t timeout_ns, int32_t* must_build,
    arrowdev_error* error);

// Copies a message to a new item, as arrowdev_writer_send_message would send it. An item has no
// tag. ARROWDEV_NO_MEMORY says that the machine or the cgroup has no room for it.
//
// Waits while it downloads what is on a device. Any thread.
int32_t arrowdev_share_append(arrowdev_share share, const arrowdev_message* message,
    int64_t timeout_ns, arrowdev_error* error);

// Ends the building, and makes the items readable. Python reads data whose tag is 0 as a sequence,
// and has its own uses for 1 to 3.
//
// Does not wait. Any thread.
int32_t arrowdev_share_finish(arrowdev_share share, uint64_t tag, arrowdev_error* error);

// Gives up the building. Those who wait get the last 3,584 bytes of the message.
//
// Does not wait. Any thread.
int32_t arrowdev_share_fail(arrowdev_share share, const char* message, arrowdev_error* error);

// Describes finished data.
//
// Does not wait. Any thread.
int32_t arrowdev_share_describe(arrowdev_share share, arrowdev_share_info* info,
    arrowdev_error* error);

// Gives an item as a received message, whose view the caller closes. Its memory is the caller's to
// modify, and no other read sees the change: an item of 64 KiB or more is mapped copy-on-write, and
// a smaller one is copied.
//
// Does not wait. Any thread.
int32_t arrowdev_share_get(arrowdev_share share, int64_t index, arrowdev_message* message,
    arrowdev_error* error);

// Finds the shared data that some memory was mapped from, so that its token and an offset can be
// sent in place of the bytes. It gives ARROWDEV_NOT_FOUND for any other memory, and for pages that
// this process has written to.
//
// Does not wait. Any thread.
int32_t arrowdev_share_locate(const void* data, int64_t size, arrowdev_share* share,
    int64_t* offset, arrowdev_error* error);

// Like arrowdev_share_get, for the bytes at an offset from arrowdev_share_locate. They last until
// the view is closed. The process keeps the mapping, and so the data, for a tenth of a second
// longer, in case it is asked for again.
//
// Does not wait. Any thread.
int32_t arrowdev_share_map(arrowdev_share share, int64_t offset, int64_t size, void** data,
    arrowdev_view* view, arrowdev_error* error);

// Cancels the handle's waits and closes it. Unfinished data is discarded. Items stay valid.
//
// Does not wait. Any thread.
int32_t arrowdev_share_close(arrowdev_share share, arrowdev_error* error);

// ==== Counters ====

// What is counted in this process. A transfer is one copy given to a driver.
#define ARROWDEV_COUNTER_BYTES_HOST_TO_HOST 0  // Into and out of arenas, packing and staging.
#define ARROWDEV_COUNTER_BYTES_HOST_TO_DEVICE 1
#define ARROWDEV_COUNTER_BYTES_DEVICE_TO_HOST 2
#define ARROWDEV_COUNTER_BYTES_DEVICE_TO_DEVICE 3
#define ARROWDEV_COUNTER_TRANSFERS_HOST_TO_HOST 4
#define ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE 5
#define ARROWDEV_COUNTER_TRANSFERS_DEVICE_TO_HOST 6
#define ARROWDEV_COUNTER_TRANSFERS_DEVICE_TO_DEVICE 7
#define ARROWDEV_COUNTER_ZERO_COPY_IMPORTS 8  // Arrays imported, wrapped or received in place.
#define ARROWDEV_COUNTER_WAITS 9  // Host waits on an event that had not fired.
#define ARROWDEV_COUNTER_WAIT_NS 10  // Time spent in them.
#define ARROWDEV_COUNTER_TIMEOUTS 11  // Those that timed out.
// Driver errors while freeing, and release callbacks that left their struct live.
#define ARROWDEV_COUNTER_RELEASE_ERRORS 12
#define ARROWDEV_COUNTER_DEVICE_LOSSES 13
#define ARROWDEV_COUNTER_LIVE_ARRAYS 14  // Arrays that a handle, an export or a transfer holds.
#define ARROWDEV_COUNTER_LIVE_BYTES 15  // Memory that we allocated and that is in use.
#define ARROWDEV_COUNTER_LIVE_EVENTS 16
#define ARROWDEV_COUNTER_LIVE_HANDLES 17  // In the total only.
#define ARROWDEV_COUNTER_POOLED_BYTES 18  // Memory that is kept for reuse.
#define ARROWDEV_COUNTER_FALLBACKS_DEVICE_UNSUPPORTED 19
#define ARROWDEV_COUNTER_FALLBACKS_DRIVER_MISSING 20
#define ARROWDEV_COUNTER_FALLBACKS_CONTEXT_MISMATCH 21
#define ARROWDEV_COUNTER_FALLBACKS_EVENT_NOT_USABLE 22
#define ARROWDEV_COUNTER_FALLBACKS_LIFETIME_UNPROVABLE 23
#define ARROWDEV_COUNTER_FALLBACKS_CROSSING_PROCESS 24
#define ARROWDEV_COUNTER_FALLBACKS_OUT_OF_DEVICE_MEMORY 25
#define ARROWDEV_COUNTER_FALLBACKS_SHARED 26
#define ARROWDEV_COUNTER_FALLBACKS_DEVICE_LOST 27
#define ARROWDEV_COUNTER_FALLBACKS_MISALIGNED 28
#define ARROWDEV_COUNTER_FALLBACKS_PINNING_REFUSED 29

// What a notice reports.
#define ARROWDEV_NOTICE_FALLBACK 1
#define ARROWDEV_NOTICE_TIMEOUT 2
#define ARROWDEV_NOTICE_DEVICE_LOST 3
#define ARROWDEV_NOTICE_RELEASE_ERROR 4
// A reader has waited 30 s for a lane that no writer has ever claimed.
#define ARROWDEV_NOTICE_UNCLAIMED_LANE 5
#define ARROWDEV_NOTICE_UNREAD_UNITS 6  // Not sent: such a loss is an error for the sender.
// A writer has waited 30 s for a reader that has never opened. Only the arena's creator, or a
// writer to several readers, reports it.
#define ARROWDEV_NOTICE_UNCLAIMED_PLACE 7
// A fork could not make some views copy-on-write, so the child has no access to them.
#define ARROWDEV_NOTICE_FORK_DENIED 8

// A callback that hears of notices.
typedef struct arrowdev_subscription {
  uint64_t id;
} arrowdev_subscription;

// Receives a notice. The message lasts for the call, and device_type is 0 where no device is
// concerned.
typedef void (*arrowdev_notice_fn)(void* context, int32_t notice, int32_t reason,
    int32_t device_type, int64_t device_id, const char* message);

// Reads a counter of one device, or the total when device_type is 0. A device's pinned and managed
// memory count as the device.
//
// Does not wait. Any thread.
int32_t arrowdev_counter_read(int32_t counter, int32_t device_type, int64_t device_id,
    int64_t* value, arrowdev_error* error);

// Adds a callback that hears of each notice, beside any others. It runs at the end of a call, and
// may call the library. release, if not NULL, is given the context once the subscription is closed
// and its last notice has been delivered.
//
// May be NULL: context. Does not wait. Any thread.
int32_t arrowdev_subscription_open(arrowdev_notice_fn callback, arrowdev_release_fn release,
    void* context, arrowdev_subscription* subscription, arrowdev_error* error);

// Ends the subscription. A notice being delivered on another thread may outlast this call, but not
// release.
//
// Does not wait. Any thread.
int32_t arrowdev_subscription_close(arrowdev_subscription subscription, arrowdev_error* error);

// Sets a callback as arrowdev_subscription_open does, in place of the one that this function last
// set; NULL removes it. A library should open a subscription of its own instead. A notice being
// delivered on another thread may outlast its removal.
//
// May be NULL: context. Does not wait. Any thread.
int32_t arrowdev_notice_subscribe(arrowdev_notice_fn callback, void* context,
    arrowdev_error* error);

// Returns a counter's name in lower case, as a static string, or NULL for an unknown one.
//
// Does not wait. Any thread.
const char* arrowdev_counter_name(int32_t counter);

// ==== Traces and reports ====

// A trace is a file for Perfetto that shows every process of a job on one time line. With
// ARROWDEV_TRACE=path in the environment, each process records from its first arena or transfer,
// and the file is written when the first of them, and again when the last, exits.

// A verdict on an arena, for a person to read.
typedef struct arrowdev_report {
  uint32_t struct_size;  // sizeof this struct, set by the caller.
  char text[2044];  // A few lines.
} arrowdev_report;

// Starts recording for a trace. Processes that start with ARROWDEV_TRACE_JOIN=path in their
// environment join it.
//
// Does not wait. Any thread.
int32_t arrowdev_trace_start(const char* path, arrowdev_error* error);

// Writes the trace, and ends it for every process.
//
// Waits while it writes the file. Any thread.
int32_t arrowdev_trace_stop(arrowdev_error* error);

// Marks the start of the caller's own work on the message that this process received last, such as
// its first kernel. The mark shows the time since that message's send. With no trace it does
// nothing.
//
// May be NULL: name. Does not wait. Any thread.
int32_t arrowdev_trace_mark(const char* name, arrowdev_error* error);

// Says which side waits for which, how many copies each byte took, and what to change.
//
// Does not wait. Any thread.
int32_t arrowdev_arena_report(arrowdev_arena arena, arrowdev_report* verdict,
    arrowdev_error* error);

// ==== Checking a producer ====

// These calls hold anyone's array or stream to each rule of Arrow's C interfaces that can be
// observed. They take and release what they are given, since releasing is among the rules, and they
// succeed whatever they find. Up to max_findings are listed, and n_findings counts them all. A rule
// is reported once for a field, however many batches break it.

// The rules that are checked.
#define ARROWDEV_RULE_SCHEMA 0  // The schema is well formed.
#define ARROWDEV_RULE_LIVE 1  // No struct is NULL or released when it is handed over.
#define ARROWDEV_RULE_BUFFER_COUNT 2  // n_buffers is what the type takes.
#define ARROWDEV_RULE_CHILDREN 3  // The children and the dictionary are the schema's.
// No length or offset is negative, and children cover their parent's rows.
#define ARROWDEV_RULE_LENGTH 4
// Only an empty buffer, or the bitmap of a field whose null_count is 0, is NULL.
#define ARROWDEV_RULE_NULL_BUFFER 5
#define ARROWDEV_RULE_NULL_COUNT 6  // null_count is -1 or right.
// Offsets, UTF-8, dictionary indices, union ids, views and run ends are valid.
#define ARROWDEV_RULE_CONTENTS 7
#define ARROWDEV_RULE_ALIGNMENT 8  // Buffers are aligned for their values.
#define ARROWDEV_RULE_RESERVED 9  // reserved is zeroed.
#define ARROWDEV_RULE_DEVICE_TYPE 10  // device_type is one of Arrow's, and the stream's.
#define ARROWDEV_RULE_DEVICE_ID 11  // device_id is -1 for the CPU, and names the device otherwise.
// sync_event is NULL on the CPU, and otherwise NULL or an event that fires.
#define ARROWDEV_RULE_EVENT 12
#define ARROWDEV_RULE_ADDRESS 13  // Buffers are wholly in the stated device's memory.
#define ARROWDEV_RULE_RELEASE 14  // release marks its struct as released.
#define ARROWDEV_RULE_RELEASE_CHILDREN 15  // release calls the children's and the dictionary's own.
#define ARROWDEV_RULE_MOVE 16  // Nothing depends on the struct's address.
#define ARROWDEV_RULE_STREAM_CALLBACKS 17  // A stream has all its callbacks.
#define ARROWDEV_RULE_STREAM_END 18  // A stream ends by giving a released array.
#define ARROWDEV_RULE_STREAM_ERROR 19  // A stream fails with an errno value.
// An asynchronous producer sets itself in the handler, sends its schema first and once, makes one
// call at a time, and after the end or a cancellation only releases.
#define ARROWDEV_RULE_ASYNC_ORDER 20
// It sends no more tasks than were requested, and none from inside request.
#define ARROWDEV_RULE_ASYNC_REQUEST 21

// The weight of a finding.
#define ARROWDEV_LEVEL_MUST 0  // A requirement is broken.
#define ARROWDEV_LEVEL_SHOULD 1  // A recommendation is not followed.
#define ARROWDEV_LEVEL_UNCHECKED 2  // The rule could not be checked here; the message says why.

// Hands the handler to an asynchronous producer, and returns 0 or an errno.
typedef int32_t (*arrowdev_async_start_fn)(void* context,
    struct ArrowAsyncDeviceStreamHandler* handler);

// One departure from a rule.
typedef struct arrowdev_finding {
  int32_t rule;  // An ARROWDEV_RULE_*.
  int32_t level;  // An ARROWDEV_LEVEL_*.
  int64_t batch;  // The first array of a stream that showed it, or -1.
  char field[256];  // A path such as "user.tags.item"; empty if it is about no field.
  char message[512];
} arrowdev_finding;

// Checks a schema and an array, which move. To see whether a producer zeroes reserved, fill the
// struct with other bytes before it exports.
//
// May be NULL: findings. Waits until the array's event fires. Any thread.
int32_t arrowdev_producer_check_array(struct ArrowSchema* schema, struct ArrowDeviceArray* source,
    int64_t timeout_ns, arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings,
    arrowdev_error* error);

// Like arrowdev_producer_check_array, for a plain ArrowArray.
//
// May be NULL: findings. Does not wait. Any thread.
int32_t arrowdev_producer_check_array_cpu(struct ArrowSchema* schema, struct ArrowArray* source,
    arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings, arrowdev_error* error);

// Checks a stream, which moves, and each of its arrays until it ends or the time is up.
//
// May be NULL: findings. Waits for the source. A foreign get_next cannot be timed out. Any thread.
int32_t arrowdev_producer_check_stream(struct ArrowDeviceArrayStream* source, int64_t timeout_ns,
    arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings, arrowdev_error* error);

// Like arrowdev_producer_check_stream, for a plain ArrowArrayStream.
//
// May be NULL: findings. Waits for the source. A foreign get_next cannot be timed out. Any thread.
int32_t arrowdev_producer_check_stream_cpu(struct ArrowArrayStream* source, int64_t timeout_ns,
    arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings, arrowdev_error* error);

// Calls start with a handler, and checks what is sent to it until the stream ends, or cancels it
// when the time is up. start may run the whole stream, but only a producer on another thread is
// seen to wait for requests.
//
// May be NULL: context, findings. Waits until the handler is released, or 5 seconds past the end.
// Any thread.
int32_t arrowdev_producer_check_async(arrowdev_async_start_fn start, void* context,
    int64_t timeout_ns, arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings,
    arrowdev_error* error);

// Returns a rule's name in lower case, as a static string, or NULL for an unknown one.
//
// Does not wait. Any thread.
const char* arrowdev_rule_name(int32_t rule);

// Returns a level's name in lower case, as a static string, or NULL for an unknown one.
//
// Does not wait. Any thread.
const char* arrowdev_level_name(int32_t level);

#ifdef __cplusplus
}
#endif

#endif
