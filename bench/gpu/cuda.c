// The runtime over CUDA's driver API.
#include "../../backends/cuda/cuda_api.h"
#include "gpu.h"

typedef struct CUmod_st* cuda_module;
typedef struct CUfunc_st* cuda_function;

// What the backend has no use for, and the fake driver therefore lacks.
#define KERNEL_FUNCTIONS(F)                                                                                    \
  F(cuModuleLoadData, "", (cuda_module*, const void*))                                                         \
  F(cuModuleGetFunction, "", (cuda_function*, cuda_module, const char*))                                       \
  F(cuLaunchKernel, "",                                                                                        \
    (cuda_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, cuda_stream, void**, \
     void**))                                                                                                  \
  F(cuStreamSynchronize, "", (cuda_stream))

#define DEFINE_CONSTANT(name, value) name = value,
enum { CUDA_CONSTANTS(DEFINE_CONSTANT) };
enum { BLOCK_THREADS = 256, MAX_BLOCKS = 1024 };

static const char ptx[] =
#include "gpu_kernels.inc"
    ;

#define DECLARE(name, suffix, parameters) unsigned(*name) parameters;
static struct {
  CUDA_FUNCTIONS(DECLARE)
  KERNEL_FUNCTIONS(DECLARE)
} api;

static bool fake;
static cuda_function kernels[KERNELS];
static cuda_event marker;

static void check(const char* call, unsigned result) {
  if (result == 0) return;
  const char* name = NULL;
  api.cuGetErrorName(result, &name);
  fail("%s gave %s (%u)", call, name != NULL ? name : "an unknown error", result);
}

#define CU(name, ...) check(#name, api.name(__VA_ARGS__))
#define LOAD(name, suffix, parameters) api.name = load_symbol(driver, #name suffix);

static bool open_device(int64_t id, const arrowdev_device_handles* handles) {
  (void)id;
  void* driver = load_driver("ARROWDEV_CUDA_DRIVER", "libcuda.so.1");
  CUDA_FUNCTIONS(LOAD)
  CU(cuCtxPushCurrent, (cuda_context)handles->context);
  CU(cuEventCreate, &marker, CU_EVENT_DISABLE_TIMING);
  fake = fake_open(driver);
  if (fake) return false;

  KERNEL_FUNCTIONS(LOAD)
  cuda_module module;
  CU(cuModuleLoadData, &module, ptx);
  CU(cuModuleGetFunction, &kernels[PRODUCE], module, "produce");
  CU(cuModuleGetFunction, &kernels[CHECKSUM], module, "checksum");
  return true;
}

static void close_device(void) {
  cuda_context context;
  CU(cuEventDestroy, marker);
  CU(cuCtxPopCurrent, &context);
  if (fake) fake_close();
}

static uint64_t new_stream(void) {
  cuda_stream stream;
  CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  return (uint64_t)stream;
}

static void* allocate(size_t size) {
  cuda_address address;
  CU(cuMemAlloc, &address, size);
  return (void*)address;
}

static void free_device(void* address) { CU(cuMemFree, (cuda_address)address); }

static void* allocate_host(size_t size) {
  void* address;
  CU(cuMemHostAlloc, &address, size, CU_MEMHOSTALLOC_PORTABLE);
  return address;
}

static void free_host(void* address) { CU(cuMemFreeHost, address); }

static void copy(uint64_t stream, enum direction direction, void* to, const void* from, size_t size) {
  if (direction == TO_DEVICE) {
    CU(cuMemcpyHtoDAsync, (cuda_address)to, from, size, (cuda_stream)stream);
  } else if (direction == TO_HOST) {
    CU(cuMemcpyDtoHAsync, to, (cuda_address)from, size, (cuda_stream)stream);
  } else {
    CU(cuMemcpyDtoDAsync, (cuda_address)to, (cuda_address)from, size, (cuda_stream)stream);
  }
}

static void follow(uint64_t stream, uint64_t leader) {
  CU(cuEventRecord, marker, (cuda_stream)leader);
  CU(cuStreamWaitEvent, (cuda_stream)stream, marker, 0);
}

static void finish(uint64_t stream) {
  if (fake) {
    fake_finish();
  } else {
    CU(cuStreamSynchronize, (cuda_stream)stream);
  }
}

static void launch_kernel(uint64_t stream, enum kernel kernel, struct launch launch) {
  if (fake) {
    fake_launch(stream, kernel, launch);
    return;
  }
  unsigned blocks = (launch.words + BLOCK_THREADS - 1) / BLOCK_THREADS;
  void* parameters[] = {&launch.to, &launch.from, &launch.words, &launch.stamp};
  CU(cuLaunchKernel, kernels[kernel], blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS, 1, 1, BLOCK_THREADS, 1, 1, 0,
     (cuda_stream)stream, parameters, NULL);
}

const struct runtime cuda_runtime = {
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
    .upload_name = "cuMemcpyHtoDAsync",
};
