// libamdhip64.so, of the version FAKEGPU_HIP_MAJOR. check-headers.sh compiles
// this after AMD's header, so that a prototype or a constant that differs from
// the real one is an error.
#include "machine.h"

#define CONSTANTS(K)              \
  K(hipMemcpyHostToDevice, 1)     \
  K(hipMemcpyDeviceToHost, 2)     \
  K(hipMemcpyDeviceToDevice, 3)   \
  K(hipMemoryTypeUnregistered, 0) \
  K(hipMemoryTypeHost, 1)         \
  K(hipMemoryTypeDevice, 2)       \
  K(hipMemoryTypeManaged, 3)      \
  K(HIP_POINTER_ATTRIBUTE_BUFFER_ID, 7)

#ifdef HIP_VERSION
#define CHECK_CONSTANT(name, value) _Static_assert((int)name == (int)value, #name);
#define CHECK_RESULT(name, value, cuda, hip) CHECK_CONSTANT(hip, value)
CONSTANTS(CHECK_CONSTANT)
RESULTS(CHECK_RESULT)
CHECK_CONSTANT(hipStreamNonBlocking, NON_BLOCKING)
CHECK_CONSTANT(hipStreamCaptureModeRelaxed, CAPTURE_RELAXED)
#else
#define DEFINE_CONSTANT(name, value) name = value,
enum { CONSTANTS(DEFINE_CONSTANT) };
typedef unsigned hipError_t, hipMemcpyKind, hipPointer_attribute;
typedef unsigned hipStreamCaptureMode, hipStreamCaptureStatus;
typedef struct ihipStream_t* hipStream_t;
typedef struct ihipEvent_t* hipEvent_t;
typedef struct ihipGraph* hipGraph_t;
typedef struct {
  unsigned type;
  int device;
  void *devicePointer, *hostPointer;
  int isManaged;
  unsigned allocationFlags;
} hipPointerAttribute_t;
#endif

_Static_assert(sizeof(hipPointerAttribute_t) == 32 && offsetof(hipPointerAttribute_t, device) == 4 &&
                   offsetof(hipPointerAttribute_t, isManaged) == 24,
               "hipPointerAttribute_t");

const bool face_is_runtime = true;

static _Thread_local int last_error;

// From version 7 an error stays the last one through later successes.
static hipError_t call_end(int code) {
  unlock();
  if (code != OK || FAKEGPU_HIP_MAJOR < 7) last_error = code;
  return (hipError_t)code;
}

EXPORT hipError_t hipPeekAtLastError(void) { return (hipError_t)last_error; }

EXPORT hipError_t hipGetLastError(void) {
  int error = last_error;
  last_error = OK;
  return (hipError_t)error;
}

EXPORT const char* hipGetErrorName(hipError_t error) {
#define NAME_RESULT(ours, value, cuda, hip) (int)error == value ? #hip:
  return RESULTS(NAME_RESULT) "hipErrorUnknown";
}

EXPORT hipError_t hipRuntimeGetVersion(int* version) {
  DRIVER_CALL(0, store_int(version, FAKEGPU_HIP_MAJOR * 10000000 + 100000));
}

EXPORT hipError_t hipGetDeviceCount(int* count) { DRIVER_CALL(0, store_int(count, FAKEGPU_DEVICES)); }

EXPORT hipError_t hipDeviceGet(int* device, int ordinal) { DRIVER_CALL(0, check_device(*device = ordinal)); }

EXPORT hipError_t hipDeviceGetName(char* name, int size, int device) {
  DRIVER_CALL(0, device_name(name, size, device));
}

EXPORT hipError_t hipDeviceTotalMem(size_t* bytes, int device) { DRIVER_CALL(0, device_bytes(bytes, device)); }

EXPORT hipError_t hipGetDevice(int* device) { DRIVER_CALL(0, store_int(device, current_context()->device)); }

static int select_device(int device) {
  if (check_device(device) == OK) fakegpu_context_select(device);
  return check_device(device);
}

EXPORT hipError_t hipSetDevice(int device) { DRIVER_CALL(RESTORES, select_device(device)); }

EXPORT hipError_t hipDeviceSynchronize(void) { DRIVER_CALL(SEES_LOSS, context_synchronize()); }

EXPORT hipError_t hipDeviceCanAccessPeer(int* possible, int device, int peer) {
  DRIVER_CALL(0, can_access_peer(possible, device, peer));
}

EXPORT hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  DRIVER_CALL(SEES_LOSS, flags != 0 ? INVALID_VALUE : enable_peer_access(peer));
}

EXPORT hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  DRIVER_CALL(RESTORES, exchange_capture_mode((unsigned*)mode));
}

// All of HIP's host memory is portable.
static int allocate(void** address, int memory, size_t size) {
  return memory_allocate(current_context(), memory, size, true, (uintptr_t*)address);
}

EXPORT hipError_t hipMalloc(void** address, size_t size) {
  DRIVER_CALL(SEES_LOSS | UNSAFE_IN_CAPTURE, allocate(address, FAKEGPU_DEVICE_MEMORY, size));
}

EXPORT hipError_t hipFree(void* address) {
  DRIVER_CALL(FREES | UNSAFE_IN_CAPTURE, memory_free((uintptr_t)address, false));
}

EXPORT hipError_t hipHostMalloc(void** address, size_t size, unsigned flags) {
  (void)flags;
  DRIVER_CALL(SEES_LOSS | UNSAFE_IN_CAPTURE, allocate(address, FAKEGPU_PINNED_MEMORY, size));
}

EXPORT hipError_t hipHostFree(void* address) {
  DRIVER_CALL(FREES | UNSAFE_IN_CAPTURE, memory_free((uintptr_t)address, true));
}

EXPORT hipError_t hipHostRegister(void* address, size_t size, unsigned flags) {
  (void)flags;
  DRIVER_CALL(SEES_LOSS | UNSAFE_IN_CAPTURE, memory_pin((uintptr_t)address, size, true));
}

EXPORT hipError_t hipHostUnregister(void* address) {
  DRIVER_CALL(FREES | UNSAFE_IN_CAPTURE, memory_unpin((uintptr_t)address));
}

static int attribute_of(const struct region* region, int attribute, void* out) {
  if (region == NULL || attribute != HIP_POINTER_ATTRIBUTE_BUFFER_ID) return INVALID_VALUE;
  *(uint32_t*)out = (uint32_t)region->id;
  return OK;
}

EXPORT hipError_t hipPointerGetAttribute(void* out, hipPointer_attribute attribute, void* address) {
  DRIVER_CALL(0, attribute_of(region_at((uintptr_t)address), (int)attribute, out));
}

// An unknown address is an error by the documentation, and unregistered memory
// by the enumeration. Each version of the fake shows one of the two.
static int attributes_of(const struct region* region, hipPointerAttribute_t* out) {
  *out = (hipPointerAttribute_t){.type = hipMemoryTypeUnregistered};
  if (region == NULL) return FAKEGPU_HIP_MAJOR < 7 ? INVALID_VALUE : OK;
  out->isManaged = region->memory == FAKEGPU_MANAGED_MEMORY;
  out->type = out->isManaged                            ? hipMemoryTypeManaged
              : region->memory == FAKEGPU_DEVICE_MEMORY ? hipMemoryTypeDevice
                                                        : hipMemoryTypeHost;
  out->device = region->context->device;
  return OK;
}

EXPORT hipError_t hipPointerGetAttributes(hipPointerAttribute_t* out, const void* address) {
  DRIVER_CALL(0, attributes_of(region_at((uintptr_t)address), out));
}

EXPORT hipError_t hipMemcpyAsync(void* to, const void* from, size_t size, hipMemcpyKind kind, hipStream_t stream) {
  enum direction direction = kind == hipMemcpyHostToDevice   ? TO_DEVICE
                             : kind == hipMemcpyDeviceToHost ? TO_HOST
                                                             : ON_DEVICE;
  DRIVER_CALL(SEES_LOSS, direction == ON_DEVICE && kind != hipMemcpyDeviceToDevice
                             ? misuse(INVALID_VALUE, "a copy of kind %u", kind)
                             : stream_copy((uintptr_t)stream, direction, (uintptr_t)to, (uintptr_t)from, size));
}

EXPORT hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t size,
                                     hipStream_t stream) {
  DRIVER_CALL(SEES_LOSS,
              stream_copy_peer((uintptr_t)stream, (uintptr_t)to, to_device, (uintptr_t)from, from_device, size));
}

EXPORT hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  DRIVER_CALL(SEES_LOSS, stream_create(current_context(), flags, (uintptr_t*)stream));
}

EXPORT hipError_t hipStreamDestroy(hipStream_t stream) { DRIVER_CALL(FREES, stream_destroy((uintptr_t)stream)); }

EXPORT hipError_t hipStreamQuery(hipStream_t stream) {
  DRIVER_CALL(SEES_LOSS | UNSAFE_IN_CAPTURE, stream_query((uintptr_t)stream));
}

static int device_of_stream(const struct stream* stream, int* device) {
  return stream == NULL ? INVALID_HANDLE : store_int(device, stream->context->device);
}

EXPORT hipError_t hipStreamGetDevice(hipStream_t stream, int* device) {
  DRIVER_CALL(0, device_of_stream(stream_find((uintptr_t)stream), device));
}

EXPORT hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  DRIVER_CALL(SEES_LOSS, stream_capture_status((uintptr_t)stream, (unsigned*)status));
}

// Every mode is as strict as the global one.
EXPORT hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
  (void)mode;
  DRIVER_CALL(SEES_LOSS, stream_capture_begin((uintptr_t)stream));
}

EXPORT hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  *graph = NULL;
  DRIVER_CALL(SEES_LOSS, stream_capture_end((uintptr_t)stream));
}

EXPORT hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  DRIVER_CALL(SEES_LOSS, flags != 0 ? INVALID_VALUE : stream_wait((uintptr_t)stream, (uintptr_t)event));
}

EXPORT hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  (void)flags;
  DRIVER_CALL(SEES_LOSS, event_create(current_context(), (uintptr_t*)event));
}

EXPORT hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  DRIVER_CALL(SEES_LOSS, event_record((uintptr_t)event, (uintptr_t)stream));
}

EXPORT hipError_t hipEventQuery(hipEvent_t event) {
  DRIVER_CALL(SEES_LOSS | UNSAFE_IN_CAPTURE, event_query((uintptr_t)event));
}

EXPORT hipError_t hipEventDestroy(hipEvent_t event) { DRIVER_CALL(FREES, event_destroy((uintptr_t)event)); }
