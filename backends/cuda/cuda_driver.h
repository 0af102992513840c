// The calls of driver.h, made with CUDA. All is static, so that the archive
// adds no name to its user's program; cuda.go alone includes this file.
#include <dlfcn.h>

#include "cuda_api.h"
#include "driver.h"

#define DEFINE_CONSTANT(name, value) name = value,
enum { CUDA_CONSTANTS(DEFINE_CONSTANT) };

#define DEFINE_POINTER(name, suffix, parameters) static unsigned(*name) parameters;
CUDA_FUNCTIONS(DEFINE_POINTER)
CUDA_OPTIONAL_FUNCTIONS(DEFINE_POINTER)

static const char* cuda_bind(void* library) {
#define BIND(name, suffix, parameters) name = (unsigned(*) parameters)dlsym(library, #name suffix);
#define REQUIRE(name, suffix, parameters) \
  if (name == NULL) return #name suffix;
  CUDA_FUNCTIONS(BIND)
  CUDA_OPTIONAL_FUNCTIONS(BIND)
  CUDA_FUNCTIONS(REQUIRE)
  return NULL;
}

static const char* cuda_error_name(int code) {
  const char* name = NULL;
  return cuGetErrorName(code, &name) == 0 ? name : NULL;
}

static int cuda_is_fatal(int code) {
#define OR_EQUALS(name, value) || code == value
  return 0 CUDA_FATAL_ERRORS(OR_EQUALS);
}

static int cuda_version(int* major, int* minor) {
  int version = 0;
  int code = cuDriverGetVersion(&version);
  *major = version / 1000;
  *minor = version % 1000 / 10;
  return code;
}

static int cuda_start(int* devices) {
  int code = cuInit(0);
  return code != 0 ? code : (int)cuDeviceGetCount(devices);
}

static int cuda_describe(struct gpu_device* device, struct gpu_description* out) {
  int code = cuDeviceGet(&device->handle, device->ordinal);
  if (code == 0) code = cuDeviceGetName(out->name, sizeof out->name, device->handle);
  if (code == 0) code = cuDeviceTotalMem(&out->bytes, device->handle);
  if (code != 0) return code;
  // Without this, the host faults on managed memory whenever any kernel runs.
  return cuDeviceGetAttribute(&out->managed, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, device->handle);
}

static int cuda_is_current(const struct gpu_device* device) {
  int current;
  return cuCtxGetDevice(&current) == 0 && current == device->handle;
}

static int cuda_retain(struct gpu_device* device) {
  if (device->context != 0) return 0;
  cuda_context context;
  int code = cuDevicePrimaryCtxRetain(&context, device->handle);
  if (code == 0) device->context = (uintptr_t)context;
  return code;
}

static int cuda_context_device(uintptr_t context, int* handle) {
  int code = cuCtxPushCurrent((cuda_context)context);
  if (code != 0) return code;
  code = cuCtxGetDevice(handle);
  cuda_context popped;
  cuCtxPopCurrent(&popped);
  return code;
}

// In the default capture mode, an allocation or an event query on any thread
// would invalidate a graph that the host is capturing.
static int cuda_enter(const struct gpu_device* device, struct gpu_saved* saved) {
  int code = cuCtxPushCurrent((cuda_context)device->context);
  if (code != 0) return code;
  saved->capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  code = cuThreadExchangeStreamCaptureMode(&saved->capture_mode);
  cuda_context popped;
  if (code != 0) cuCtxPopCurrent(&popped);
  return code;
}

static void cuda_leave(const struct gpu_device* device, struct gpu_saved* saved) {
  (void)device;
  cuda_context popped;
  cuThreadExchangeStreamCaptureMode(&saved->capture_mode);
  cuCtxPopCurrent(&popped);
}

static int cuda_allocate(int memory, size_t size, uintptr_t* address) {
  int code;
  if (memory == GPU_MEMORY_PINNED) {
    void* host;
    code = cuMemHostAlloc(&host, size, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    if (code == 0) *address = (uintptr_t)host;
    return code;
  }
  cuda_address allocated;
  code = memory == GPU_MEMORY_MANAGED ? cuMemAllocManaged(&allocated, size, CU_MEM_ATTACH_GLOBAL)
                                      : cuMemAlloc(&allocated, size);
  if (code == 0) *address = allocated;
  return code;
}

static int cuda_deallocate(int memory, uintptr_t address) {
  return memory == GPU_MEMORY_PINNED ? cuMemFreeHost((void*)address) : cuMemFree(address);
}

static int cuda_allocation_id(uintptr_t address, unsigned long long* id) {
  return cuPointerGetAttribute(id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address);
}

// Memory from a stream-ordered pool or a virtual mapping has no context.
static int cuda_locate(uintptr_t address, struct gpu_location* out) {
  cuda_context context = NULL;
  cuda_address base = 0;
  unsigned type = 0, managed = 0;
  unsigned attributes[] = {CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                           CU_POINTER_ATTRIBUTE_IS_MANAGED,       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                           CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void* values[] = {&context, &type, &managed, &out->ordinal, &base, &out->size};
  int code = cuPointerGetAttributes(sizeof values / sizeof *values, attributes, values, address);
  if (code != 0) return code == GPU_INVALID_VALUE ? 0 : code;
  out->memory = managed                        ? GPU_MEMORY_MANAGED
                : type == CU_MEMORYTYPE_DEVICE ? GPU_MEMORY_DEVICE
                : type == CU_MEMORYTYPE_HOST   ? GPU_MEMORY_PINNED
                                               : GPU_MEMORY_UNKNOWN;
  out->context = (uintptr_t)context;
  out->base = base;
  return 0;
}

// A mapping that the host may not write is refused unless it is declared so.
static int cuda_pin(uintptr_t address, size_t size) {
  int code = cuMemHostRegister((void*)address, size, CU_MEMHOSTREGISTER_PORTABLE);
  if (code != GPU_INVALID_VALUE && code != CUDA_ERROR_OPERATING_SYSTEM) return code;
  return cuMemHostRegister((void*)address, size, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_READ_ONLY);
}

static int cuda_unpin(uintptr_t address) { return cuMemHostUnregister((void*)address); }

static int cuda_create_stream(uintptr_t* stream) {
  cuda_stream created;
  int code = cuStreamCreate(&created, CU_STREAM_NON_BLOCKING);
  if (code == 0) *stream = (uintptr_t)created;
  return code;
}

static int cuda_destroy_stream(uintptr_t stream) { return cuStreamDestroy((cuda_stream)stream); }

static int cuda_query_stream(uintptr_t stream) { return cuStreamQuery((cuda_stream)stream); }

static int cuda_check_stream(const struct gpu_device* device, uintptr_t stream) {
  cuda_context context;
  int code = cuStreamGetCtx((cuda_stream)stream, &context);
  return code == 0 && (uintptr_t)context != device->context ? GPU_FOREIGN_STREAM : code;
}

// The call that infers the direction would read a bad device address as the host's.
static int cuda_copy(int direction, const struct gpu_range* range, uintptr_t stream) {
  switch (direction) {
    case GPU_HOST_TO_DEVICE: return cuMemcpyHtoDAsync(range->to, (void*)range->from, range->size, (cuda_stream)stream);
    case GPU_DEVICE_TO_HOST: return cuMemcpyDtoHAsync((void*)range->to, range->from, range->size, (cuda_stream)stream);
    default: return cuMemcpyDtoDAsync(range->to, range->from, range->size, (cuda_stream)stream);
  }
}

static int cuda_enable_peer(const struct gpu_device* to, const struct gpu_device* from) {
  int possible;
  int code = cuDeviceCanAccessPeer(&possible, to->handle, from->handle);
  if (code != 0) return code;
  return possible ? (int)cuCtxEnablePeerAccess((cuda_context)from->context, 0) : GPU_NO_PEER_ACCESS;
}

static int cuda_copy_peer(const struct gpu_device* to, const struct gpu_device* from, const struct gpu_range* range,
                          uintptr_t stream) {
  return cuMemcpyPeerAsync(range->to, (cuda_context)to->context, range->from, (cuda_context)from->context, range->size,
                           (cuda_stream)stream);
}

static int cuda_create_event(uintptr_t* event) {
  cuda_event created;
  int code = cuEventCreate(&created, CU_EVENT_DISABLE_TIMING);
  if (code == 0) *event = (uintptr_t)created;
  return code;
}

static int cuda_record_event(uintptr_t event, uintptr_t stream) {
  return cuEventRecord((cuda_event)event, (cuda_stream)stream);
}

static int cuda_query_event(uintptr_t event) { return cuEventQuery((cuda_event)event); }

static int cuda_destroy_event(uintptr_t event) { return cuEventDestroy((cuda_event)event); }

static int cuda_wait_event(uintptr_t stream, uintptr_t event) {
  return cuStreamWaitEvent((cuda_stream)stream, (cuda_event)event, 0);
}

static int cuda_check_capture(uintptr_t stream) {
  unsigned status = 0;
  int code = cuStreamIsCapturing((cuda_stream)stream, &status);
  return code == 0 && status != 0 ? GPU_CAPTURING : code;
}

static int cuda_record_context(const struct gpu_device* device, uintptr_t event) {
  if (cuCtxRecordEvent == NULL) return GPU_NOT_SUPPORTED;
  int code = cuCtxRecordEvent((cuda_context)device->context, (cuda_event)event);
  return code == CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER ? GPU_NOT_SUPPORTED : code;
}

static int cuda_synchronize(void) { return cuCtxSynchronize(); }

static const struct gpu_driver* cuda_driver(void) {
  static const struct gpu_driver driver = GPU_DRIVER(cuda);
  return &driver;
}
