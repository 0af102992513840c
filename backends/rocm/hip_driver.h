// The calls of driver.h, made with HIP. All is static, so that the archive
// adds no name to its user's program; rocm.go alone includes this file.
#include <dlfcn.h>

#include "driver.h"
#include "hip_api.h"

#define DEFINE_CONSTANT(name, value) name = value,
enum { HIP_CONSTANTS(DEFINE_CONSTANT) };

#define DEFINE_POINTER(name, result, parameters) static result(*name) parameters;
HIP_FUNCTIONS(DEFINE_POINTER)

static const char* hip_bind(void* library) {
#define BIND(name, result, parameters)                \
  name = (result(*) parameters)dlsym(library, #name); \
  if (name == NULL) return #name;
  HIP_FUNCTIONS(BIND)
  return NULL;
}

static const char* hip_error_name(int code) { return hipGetErrorName(code); }

static int hip_is_fatal(int code) {
#define OR_EQUALS(name, value) || code == value
  return 0 HIP_FATAL_ERRORS(OR_EQUALS);
}

static int hip_version(int* major, int* minor) {
  int version = 0;
  int code = hipRuntimeGetVersion(&version);
  *major = version / 10000000;
  *minor = version / 100000 % 100;
  return code;
}

// The runtime starts itself in its first call.
static int hip_start(int* devices) { return hipGetDeviceCount(devices); }

static int hip_describe(struct gpu_device* device, struct gpu_description* out) {
  int code = hipDeviceGet(&device->handle, device->ordinal);
  if (code == 0) code = hipDeviceGetName(out->name, sizeof out->name, device->handle);
  return code != 0 ? code : (int)hipDeviceTotalMem(&out->bytes, device->handle);
}

static int hip_is_current(const struct gpu_device* device) {
  int current;
  return hipGetDevice(&current) == 0 && current == device->ordinal;
}

// A device has one context, which always exists.
static int hip_retain(struct gpu_device* device) {
  (void)device;
  return 0;
}

static int hip_context_device(uintptr_t context, int* handle) {
  (void)context;
  (void)handle;
  return GPU_NOT_SUPPORTED;
}

// The host checks its kernel launches with hipGetLastError, and must not find
// an error of ours there.
static void hip_forget_our_error(const struct gpu_saved* saved) {
  if (saved->last_error == 0) hipGetLastError();
}

// In the default capture mode, an allocation or an event query on any thread
// would invalidate a graph that the host is capturing.
static int hip_enter(const struct gpu_device* device, struct gpu_saved* saved) {
  saved->last_error = hipPeekAtLastError();
  saved->capture_mode = hipStreamCaptureModeRelaxed;
  int code = hipThreadExchangeStreamCaptureMode(&saved->capture_mode);
  if (code == 0) {
    code = hipGetDevice(&saved->device);
    if (code == 0 && saved->device != device->ordinal) code = hipSetDevice(device->ordinal);
    if (code != 0) hipThreadExchangeStreamCaptureMode(&saved->capture_mode);
  }
  if (code != 0) hip_forget_our_error(saved);
  return code;
}

static void hip_leave(const struct gpu_device* device, struct gpu_saved* saved) {
  if (saved->device != device->ordinal) hipSetDevice(saved->device);
  hipThreadExchangeStreamCaptureMode(&saved->capture_mode);
  hip_forget_our_error(saved);
}

static int hip_allocate(int memory, size_t size, uintptr_t* address) {
  void* allocated;
  int code = memory == GPU_MEMORY_PINNED ? hipHostMalloc(&allocated, size, hipHostMallocPortable | hipHostMallocMapped)
                                         : hipMalloc(&allocated, size);
  if (code == 0) *address = (uintptr_t)allocated;
  return code;
}

static int hip_deallocate(int memory, uintptr_t address) {
  return memory == GPU_MEMORY_PINNED ? hipHostFree((void*)address) : hipFree((void*)address);
}

// The runtime may write only 32 bits, and may count from 0, which to the caller means no id.
static int hip_allocation_id(uintptr_t address, unsigned long long* id) {
  *id = 0;
  int code = hipPointerGetAttribute(id, HIP_POINTER_ATTRIBUTE_BUFFER_ID, (void*)address);
  ++*id;
  return code;
}

// Arrow has no type for HIP's managed memory, which a kernel uses as the
// device's own. No bounds are given: a buffer in a virtual mapping may span
// several of the ranges that the runtime knows.
static int hip_locate(uintptr_t address, struct gpu_location* out) {
  struct hip_attributes found = {0};
  int code = hipPointerGetAttributes((hip_attributes_pointer)&found, (void*)address);
  if (code != 0) return code == GPU_INVALID_VALUE ? 0 : code;
  if (found.isManaged || found.type == hipMemoryTypeManaged || found.type == hipMemoryTypeDevice) {
    out->memory = GPU_MEMORY_DEVICE;
  } else if (found.type == hipMemoryTypeHost) {
    out->memory = GPU_MEMORY_PINNED;
  }
  out->ordinal = found.device;
  return 0;
}

static int hip_pin(uintptr_t address, size_t size) {
  return hipHostRegister((void*)address, size, hipHostRegisterPortable);
}

static int hip_unpin(uintptr_t address) { return hipHostUnregister((void*)address); }

// Handle 1 names the default stream, as 0 does, but early runtimes of version 6
// would take it for an address.
static hip_stream hip_stream_of(uintptr_t stream) { return stream == 1 ? NULL : (hip_stream)stream; }

static int hip_create_stream(uintptr_t* stream) {
  hip_stream created;
  int code = hipStreamCreateWithFlags(&created, hipStreamNonBlocking);
  if (code == 0) *stream = (uintptr_t)created;
  return code;
}

static int hip_destroy_stream(uintptr_t stream) { return hipStreamDestroy((hip_stream)stream); }

static int hip_query_stream(uintptr_t stream) { return hipStreamQuery(hip_stream_of(stream)); }

static int hip_check_stream(const struct gpu_device* device, uintptr_t stream) {
  int owner;
  int code = hipStreamGetDevice(hip_stream_of(stream), &owner);
  return code == 0 && owner != device->handle ? GPU_FOREIGN_STREAM : code;
}

static int hip_copy(int direction, const struct gpu_range* range, uintptr_t stream) {
  unsigned kind = direction == GPU_HOST_TO_DEVICE   ? hipMemcpyHostToDevice
                  : direction == GPU_DEVICE_TO_HOST ? hipMemcpyDeviceToHost
                                                    : hipMemcpyDeviceToDevice;
  return hipMemcpyAsync((void*)range->to, (void*)range->from, range->size, kind, hip_stream_of(stream));
}

static int hip_enable_peer(const struct gpu_device* to, const struct gpu_device* from) {
  int possible;
  int code = hipDeviceCanAccessPeer(&possible, to->ordinal, from->ordinal);
  if (code != 0) return code;
  return possible ? (int)hipDeviceEnablePeerAccess(from->ordinal, 0) : GPU_NO_PEER_ACCESS;
}

static int hip_copy_peer(const struct gpu_device* to, const struct gpu_device* from, const struct gpu_range* range,
                         uintptr_t stream) {
  return hipMemcpyPeerAsync((void*)range->to, to->ordinal, (void*)range->from, from->ordinal, range->size,
                            hip_stream_of(stream));
}

static int hip_create_event(uintptr_t* event) {
  hip_event created;
  int code = hipEventCreateWithFlags(&created, hipEventDisableTiming);
  if (code == 0) *event = (uintptr_t)created;
  return code;
}

static int hip_record_event(uintptr_t event, uintptr_t stream) {
  return hipEventRecord((hip_event)event, hip_stream_of(stream));
}

static int hip_query_event(uintptr_t event) { return hipEventQuery((hip_event)event); }

static int hip_destroy_event(uintptr_t event) { return hipEventDestroy((hip_event)event); }

static int hip_wait_event(uintptr_t stream, uintptr_t event) {
  return hipStreamWaitEvent(hip_stream_of(stream), (hip_event)event, 0);
}

static int hip_check_capture(uintptr_t stream) {
  unsigned status = 0;
  int code = hipStreamIsCapturing(hip_stream_of(stream), &status);
  return code == 0 && status != 0 ? GPU_CAPTURING : code;
}

static int hip_record_context(const struct gpu_device* device, uintptr_t event) {
  (void)device;
  (void)event;
  return GPU_NOT_SUPPORTED;
}

static int hip_synchronize(void) { return hipDeviceSynchronize(); }

static const struct gpu_driver* hip_driver(void) {
  static const struct gpu_driver driver = GPU_DRIVER(hip);
  return &driver;
}
