// The runtime over HIP. AMD has no portable form of a kernel, so hipRTC, which comes with the
// runtime, compiles them for the GPU at hand.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../backends/rocm/hip_api.h"
#include "gpu.h"

typedef struct ihipModule_t* hip_module;
typedef struct ihipModuleSymbol_t* hip_function;
typedef struct _hiprtcProgram* hip_program;

// What the backend has no use for, and the fake driver therefore lacks.
#define KERNEL_FUNCTIONS(F)                                                                                           \
  F(hipModuleLoadData, unsigned, (hip_module*, const void*))                                                          \
  F(hipModuleGetFunction, unsigned, (hip_function*, hip_module, const char*))                                         \
  F(hipModuleLaunchKernel, unsigned,                                                                                  \
    (hip_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, hip_stream, void**, void**)) \
  F(hipStreamSynchronize, unsigned, (hip_stream))

#define COMPILER_FUNCTIONS(F)                                                                                 \
  F(hiprtcCreateProgram, unsigned, (hip_program*, const char*, const char*, int, const char**, const char**)) \
  F(hiprtcCompileProgram, unsigned, (hip_program, int, const char**))                                         \
  F(hiprtcGetCodeSize, unsigned, (hip_program, size_t*))                                                      \
  F(hiprtcGetCode, unsigned, (hip_program, char*))                                                            \
  F(hiprtcGetProgramLogSize, unsigned, (hip_program, size_t*))                                                \
  F(hiprtcGetProgramLog, unsigned, (hip_program, char*))

#define DEFINE_CONSTANT(name, value) name = value,
enum { HIP_CONSTANTS(DEFINE_CONSTANT) };

#define BLOCK_THREADS 256
#define MAX_BLOCKS 1024

static const char* source = SOURCE(
    extern "C" __global__ void produce(unsigned* to, const unsigned* from, unsigned words, unsigned stamp) {
      unsigned first = blockIdx.x * BLOCK_THREADS + threadIdx.x, stride = gridDim.x * BLOCK_THREADS;
      for (unsigned i = first; i < words; i += stride) to[i] = from[i] + stamp;
    }

    extern "C" __global__ void checksum(unsigned* to, const unsigned* from, unsigned words, unsigned stamp) {
      unsigned first = blockIdx.x * BLOCK_THREADS + threadIdx.x, stride = gridDim.x * BLOCK_THREADS;
      unsigned sum = 0;
      for (unsigned i = first; i < words; i += stride) sum += from[i] * (2 * i + 1);
      for (int apart = warpSize / 2; apart > 0; apart /= 2) sum += __shfl_xor(sum, apart);
      if (threadIdx.x % warpSize == 0) atomicAdd(to, sum);
    });

#define DECLARE(name, result, parameters) result(*name) parameters;
static struct {
  HIP_FUNCTIONS(DECLARE)
  KERNEL_FUNCTIONS(DECLARE)
  COMPILER_FUNCTIONS(DECLARE)
} api;

static bool fake;
static hip_function kernels[KERNELS];
static hip_event marker;

static void check(const char* call, unsigned result) {
  if (result != 0) fail("%s gave error %u", call, result);
}

#define HIP(name, ...) check(#name, api.name(__VA_ARGS__))
#define LOAD(name, result, parameters) api.name = load_symbol(driver, #name);

// The runtime that arrowdev has loaded, since two would not know each other's streams.
static void* loaded_runtime(void) {
  const char* names[] = {"libamdhip64.so.7", "libamdhip64.so.6"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    void* driver = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
    if (driver != NULL) return driver;
  }
  return load_driver("ARROWDEV_ROCM_DRIVER", "libamdhip64.so");
}

// hipRTC lies beside the runtime, with the same suffix.
static void* load_compiler(void* runtime) {
  Dl_info where;
  dladdr(load_symbol(runtime, "hipGetDevice"), &where);
  const char* name = strstr(where.dli_fname, "libamdhip64");
  if (name == NULL) fail("cannot find hipRTC beside %s", where.dli_fname);
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*slibhiprtc%s", (int)(name - where.dli_fname), where.dli_fname,
           name + strlen("libamdhip64"));
  return load_driver("ARROWDEV_HIPRTC", path);
}

static char* compile(void* driver) {
  COMPILER_FUNCTIONS(LOAD)
  hip_program program;
  HIP(hiprtcCreateProgram, &program, source, "kernels", 0, NULL, NULL);
  bool compiled = api.hiprtcCompileProgram(program, 0, NULL) == 0;
  size_t size;
  check("hipRTC", (compiled ? api.hiprtcGetCodeSize : api.hiprtcGetProgramLogSize)(program, &size));
  char* result = calloc(1, size + 1);
  if (result == NULL) fail("no memory for the kernels");
  check("hipRTC", (compiled ? api.hiprtcGetCode : api.hiprtcGetProgramLog)(program, result));
  if (!compiled) fail("the kernels do not compile: %s", result);
  return result;
}

static bool open_device(int64_t id, const arrowdev_device_handles* handles) {
  (void)handles;
  void* driver = loaded_runtime();
  HIP_FUNCTIONS(LOAD)
  HIP(hipSetDevice, (int)id);
  HIP(hipEventCreateWithFlags, &marker, hipEventDisableTiming);
  fake = fake_open(driver);
  if (fake) return false;

  KERNEL_FUNCTIONS(LOAD)
  hip_module module;
  // The runtime may read the code until the process ends.
  HIP(hipModuleLoadData, &module, compile(load_compiler(driver)));
  HIP(hipModuleGetFunction, &kernels[PRODUCE], module, "produce");
  HIP(hipModuleGetFunction, &kernels[CHECKSUM], module, "checksum");
  return true;
}

static void close_device(void) {
  HIP(hipEventDestroy, marker);
  if (fake) fake_close();
}

static uint64_t new_stream(void) {
  hip_stream stream;
  HIP(hipStreamCreateWithFlags, &stream, hipStreamNonBlocking);
  return (uint64_t)stream;
}

static void* allocate(size_t size) {
  void* address;
  HIP(hipMalloc, &address, size);
  return address;
}

static void free_device(void* address) { HIP(hipFree, address); }

static void* allocate_host(size_t size) {
  void* address;
  HIP(hipHostMalloc, &address, size, hipHostMallocPortable);
  return address;
}

static void free_host(void* address) { HIP(hipHostFree, address); }

static void copy(uint64_t stream, enum direction direction, void* to, const void* from, size_t size) {
  static const unsigned kinds[] = {
      [TO_DEVICE] = hipMemcpyHostToDevice, [TO_HOST] = hipMemcpyDeviceToHost, [ON_DEVICE] = hipMemcpyDeviceToDevice};
  HIP(hipMemcpyAsync, to, from, size, kinds[direction], (hip_stream)stream);
}

static void follow(uint64_t stream, uint64_t leader) {
  HIP(hipEventRecord, marker, (hip_stream)leader);
  HIP(hipStreamWaitEvent, (hip_stream)stream, marker, 0);
}

static void finish(uint64_t stream) {
  if (fake) {
    fake_finish();
  } else {
    HIP(hipStreamSynchronize, (hip_stream)stream);
  }
}

static void launch_kernel(uint64_t stream, enum kernel kernel, struct launch launch) {
  if (fake) {
    fake_launch(stream, kernel, launch);
    return;
  }
  unsigned blocks = (launch.words + BLOCK_THREADS - 1) / BLOCK_THREADS;
  void* parameters[] = {&launch.to, &launch.from, &launch.words, &launch.stamp};
  HIP(hipModuleLaunchKernel, kernels[kernel], blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS, 1, 1, BLOCK_THREADS, 1, 1, 0,
      (hip_stream)stream, parameters, NULL);
}

const struct runtime hip_runtime = {
    .open = open_device,
    .close = close_device,
    .new_stream = new_stream,
    .allocate = allocate,
    .free = free_device,
    .allocate_host = allocate_host,
    .free_host = free_host,
    .copy = copy,
    .launch = launch_kernel,
    .follow = follow,
    .finish = finish,
    .upload_name = "hipMemcpyAsync",
};
