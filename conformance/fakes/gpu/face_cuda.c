// libcuda.so.1. check-headers.sh compiles this after NVIDIA's header, so that
// a prototype or a constant that differs from the real one is an error.
#include "machine.h"

#define CONSTANTS(K)                                   \
  K(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 89) \
  K(CU_MEM_ATTACH_GLOBAL, 1)                           \
  K(CU_MEMHOSTALLOC_PORTABLE, 1)                       \
  K(CU_MEMHOSTREGISTER_PORTABLE, 1)                    \
  K(CU_MEMORYTYPE_HOST, 1)                             \
  K(CU_MEMORYTYPE_DEVICE, 2)                           \
  K(CU_POINTER_ATTRIBUTE_CONTEXT, 1)                   \
  K(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)               \
  K(CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                 \
  K(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                \
  K(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)            \
  K(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)         \
  K(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)

#ifdef CUDA_VERSION
#define CHECK_CONSTANT(name, value) _Static_assert((int)name == (int)value, #name);
#define CHECK_RESULT(name, value, cuda, hip) CHECK_CONSTANT(cuda, value)
CONSTANTS(CHECK_CONSTANT)
RESULTS(CHECK_RESULT)
CHECK_CONSTANT(CU_STREAM_NON_BLOCKING, NON_BLOCKING)
CHECK_CONSTANT(CU_STREAM_CAPTURE_MODE_RELAXED, CAPTURE_RELAXED)
#else
#define DEFINE_CONSTANT(name, value) name = value,
enum { CONSTANTS(DEFINE_CONSTANT) };
typedef unsigned CUresult, CUdevice_attribute, CUpointer_attribute;
typedef unsigned CUstreamCaptureMode, CUstreamCaptureStatus;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st* CUcontext;
typedef struct CUstream_st* CUstream;
typedef struct CUevent_st* CUevent;
typedef struct CUgraph_st* CUgraph;
#endif

const bool face_is_runtime = false;

static CUresult call_end(int code) {
  unlock();
  return (CUresult)code;
}

static struct context* context_find(CUcontext handle) {
  for (int i = 0; i < machine.context_count; i++) {
    struct context* context = &machine.contexts[i];
    if ((void*)handle == context && !context->destroyed) return context;
  }
  misuse(OK, "%p is not a context", (void*)handle);
  return NULL;
}

EXPORT CUresult cuInit(unsigned flags) { DRIVER_CALL(0, (machine.started = flags == 0) ? OK : INVALID_VALUE); }

EXPORT CUresult cuDriverGetVersion(int* version) { DRIVER_CALL(0, store_int(version, 12080)); }

EXPORT CUresult cuGetErrorName(CUresult error, const char** name) {
#define NAME_RESULT(ours, value, cuda, hip) (int)error == value ? #cuda:
  *name = RESULTS(NAME_RESULT) NULL;
  return (CUresult)(*name != NULL ? OK : INVALID_VALUE);
}

EXPORT CUresult cuDeviceGetCount(int* count) { DRIVER_CALL(NEEDS_START, store_int(count, FAKEGPU_DEVICES)); }

EXPORT CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  DRIVER_CALL(NEEDS_START, check_device(*device = ordinal));
}

EXPORT CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  DRIVER_CALL(NEEDS_START, device_name(name, size, device));
}

EXPORT CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) {
  DRIVER_CALL(NEEDS_START, device_bytes(bytes, device));
}

EXPORT CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  *value = 1;
  DRIVER_CALL(NEEDS_START,
              attribute == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS ? check_device(device) : INVALID_VALUE);
}

EXPORT CUresult cuDeviceCanAccessPeer(int* possible, CUdevice device, CUdevice peer) {
  DRIVER_CALL(NEEDS_START, can_access_peer(possible, device, peer));
}

static int retain(CUcontext* context, int device) {
  if (check_device(device) == OK) *context = (CUcontext)&machine.contexts[device];
  return check_device(device);
}

EXPORT CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  DRIVER_CALL(NEEDS_START, retain(context, device));
}

static int push(struct context* context) {
  if (context == NULL) return INVALID_CONTEXT;
  if (this_thread.depth == MAX_CONTEXT_DEPTH) return misuse(UNKNOWN, "contexts are never popped");
  this_thread.stack[this_thread.depth++] = context;
  return OK;
}

EXPORT CUresult cuCtxPushCurrent_v2(CUcontext context) { DRIVER_CALL(NEEDS_START, push(context_find(context))); }

// The header of CUDA 13 declares only a later form, but every driver still has this one.
EXPORT CUresult cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice device);

CUresult cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice device) {
  (void)flags;
  *context = (CUcontext)fakegpu_context_handle(fakegpu_context_create(device));
  return cuCtxPushCurrent_v2(*context);
}

EXPORT CUresult cuCtxDestroy_v2(CUcontext handle) {
  struct context* context = (struct context*)handle;
  if (current_context() == context) this_thread.depth--;
  fakegpu_context_destroy((int)(context - machine.contexts));
  return (CUresult)OK;
}

static int pop(CUcontext* context) {
  if (this_thread.depth == 0) return misuse(INVALID_CONTEXT, "a pop with no current context");
  *context = (CUcontext)this_thread.stack[--this_thread.depth];
  return OK;
}

EXPORT CUresult cuCtxPopCurrent_v2(CUcontext* context) { DRIVER_CALL(RESTORES, pop(context)); }

EXPORT CUresult cuCtxGetDevice(CUdevice* device) {
  const struct context* context = current_context();
  DRIVER_CALL(NEEDS_START, context == NULL ? INVALID_CONTEXT : store_int(device, context->device));
}

EXPORT CUresult cuCtxSynchronize(void) { DRIVER_CALL(SEES_LOSS, context_synchronize()); }

EXPORT CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  DRIVER_CALL(SEES_LOSS, event_record_context((uintptr_t)event, context_find(context)));
}

static int device_of_handle(CUcontext handle) {
  const struct context* context = context_find(handle);
  return context != NULL ? context->device : -1;
}

EXPORT CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  DRIVER_CALL(SEES_LOSS, flags != 0 ? INVALID_VALUE : enable_peer_access(device_of_handle(peer)));
}

EXPORT CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  DRIVER_CALL(RESTORES, exchange_capture_mode((unsigned*)mode));
}

static int allocate(CUdeviceptr* out, int memory, size_t size) {
  uintptr_t address = 0;
  int code = memory_allocate(current_context(), memory, size, true, &address);
  *out = address;
  return code;
}

EXPORT CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t size) {
  DRIVER_CALL(SEES_LOSS | UNSAFE_IN_CAPTURE, allocate(address, FAKEGPU_DEVICE_MEMORY, size));
}

EXPORT CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned flags) {
  DRIVER_CALL(SEES_LOSS | UNSAFE_IN_CAPTURE,
              flags == CU_MEM_ATTACH_GLOBAL ? allocate(address, FAKEGPU_MANAGED_MEMORY, size) : INVALID_VALUE);
}

EXPORT CUresult cuMemFree_v2(CUdeviceptr address) {
  DRIVER_CALL(FREES | UNSAFE_IN_CAPTURE, memory_free(address, false));
}

EXPORT CUresult cuMemHostAlloc(void** address, size_t size, unsigned flags) {
  DRIVER_CALL(SEES_LOSS | UNSAFE_IN_CAPTURE, memory_allocate(current_context(), FAKEGPU_PINNED_MEMORY, size,
                                                             flags & CU_MEMHOSTALLOC_PORTABLE, (uintptr_t*)address));
}

EXPORT CUresult cuMemFreeHost(void* address) {
  DRIVER_CALL(FREES | UNSAFE_IN_CAPTURE, memory_free((uintptr_t)address, true));
}

EXPORT CUresult cuMemHostRegister_v2(void* address, size_t size, unsigned flags) {
  DRIVER_CALL(SEES_LOSS | UNSAFE_IN_CAPTURE, memory_pin((uintptr_t)address, size, flags & CU_MEMHOSTREGISTER_PORTABLE));
}

EXPORT CUresult cuMemHostUnregister(void* address) {
  DRIVER_CALL(FREES | UNSAFE_IN_CAPTURE, memory_unpin((uintptr_t)address));
}

static int attribute_of(const struct region* region, int attribute, void* out) {
  bool managed = region->memory == FAKEGPU_MANAGED_MEMORY;
  bool on_device = managed || region->memory == FAKEGPU_DEVICE_MEMORY;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: *(CUcontext*)out = (CUcontext)region->context; return OK;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return store_int(out, on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: *(unsigned long long*)out = region->id; return OK;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return store_int(out, managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return store_int(out, region->context->device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr*)out = region->base; return OK;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t*)out = region->size; return OK;
    default: return INVALID_VALUE;
  }
}

EXPORT CUresult cuPointerGetAttribute(void* out, CUpointer_attribute attribute, CUdeviceptr address) {
  DRIVER_CALL(NEEDS_START,
              region_at(address) == NULL ? INVALID_VALUE : attribute_of(region_at(address), (int)attribute, out));
}

// This form succeeds for an address that the driver does not know.
static int attributes_of(const struct region* region, unsigned count, const CUpointer_attribute* attributes,
                         void** out) {
  int code = OK;
  for (unsigned i = 0; i < count && code == OK && region != NULL; i++) {
    code = attribute_of(region, (int)attributes[i], out[i]);
  }
  return code;
}

EXPORT CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** out,
                                       CUdeviceptr address) {
  DRIVER_CALL(NEEDS_START, attributes_of(region_at(address), count, attributes, out));
}

EXPORT CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  DRIVER_CALL(SEES_LOSS, stream_copy((uintptr_t)stream, TO_DEVICE, to, (uintptr_t)from, size));
}

EXPORT CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  DRIVER_CALL(SEES_LOSS, stream_copy((uintptr_t)stream, TO_HOST, (uintptr_t)to, from, size));
}

EXPORT CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  DRIVER_CALL(SEES_LOSS, stream_copy((uintptr_t)stream, ON_DEVICE, to, from, size));
}

EXPORT CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                                  size_t size, CUstream stream) {
  DRIVER_CALL(SEES_LOSS, stream_copy_peer((uintptr_t)stream, to, device_of_handle(to_context), from,
                                          device_of_handle(from_context), size));
}

EXPORT CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  DRIVER_CALL(SEES_LOSS, stream_create(current_context(), flags, (uintptr_t*)stream));
}

EXPORT CUresult cuStreamDestroy_v2(CUstream stream) { DRIVER_CALL(FREES, stream_destroy((uintptr_t)stream)); }

EXPORT CUresult cuStreamQuery(CUstream stream) {
  DRIVER_CALL(SEES_LOSS | UNSAFE_IN_CAPTURE, stream_query((uintptr_t)stream));
}

static int context_of_stream(const struct stream* stream, CUcontext* context) {
  if (stream == NULL) return INVALID_HANDLE;
  *context = (CUcontext)stream->context;
  return OK;
}

EXPORT CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  DRIVER_CALL(NEEDS_START, context_of_stream(stream_find((uintptr_t)stream), context));
}

EXPORT CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  DRIVER_CALL(SEES_LOSS, stream_capture_status((uintptr_t)stream, (unsigned*)status));
}

// Every mode is as strict as the global one.
EXPORT CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  (void)mode;
  DRIVER_CALL(SEES_LOSS, stream_capture_begin((uintptr_t)stream));
}

EXPORT CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  *graph = NULL;
  DRIVER_CALL(SEES_LOSS, stream_capture_end((uintptr_t)stream));
}

EXPORT CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  DRIVER_CALL(SEES_LOSS, flags != 0 ? INVALID_VALUE : stream_wait((uintptr_t)stream, (uintptr_t)event));
}

EXPORT CUresult cuEventCreate(CUevent* event, unsigned flags) {
  (void)flags;
  DRIVER_CALL(SEES_LOSS, event_create(current_context(), (uintptr_t*)event));
}

EXPORT CUresult cuEventRecord(CUevent event, CUstream stream) {
  DRIVER_CALL(SEES_LOSS, event_record((uintptr_t)event, (uintptr_t)stream));
}

EXPORT CUresult cuEventQuery(CUevent event) {
  DRIVER_CALL(SEES_LOSS | UNSAFE_IN_CAPTURE, event_query((uintptr_t)event));
}

EXPORT CUresult cuEventDestroy_v2(CUevent event) { DRIVER_CALL(FREES, event_destroy((uintptr_t)event)); }
