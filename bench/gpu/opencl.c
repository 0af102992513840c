// The runtime over OpenCL's shared virtual memory.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdlib.h>

#include "gpu.h"

#define FUNCTIONS(F)                    \
  F(clBuildProgram)                     \
  F(clCreateCommandQueueWithProperties) \
  F(clCreateKernel)                     \
  F(clCreateProgramWithSource)          \
  F(clEnqueueBarrierWithWaitList)       \
  F(clEnqueueMarkerWithWaitList)        \
  F(clEnqueueNDRangeKernel)             \
  F(clEnqueueSVMMemcpy)                 \
  F(clFinish)                           \
  F(clFlush)                            \
  F(clGetProgramBuildInfo)              \
  F(clReleaseEvent)                     \
  F(clReleaseKernel)                    \
  F(clReleaseProgram)                   \
  F(clSetKernelArg)                     \
  F(clSetKernelArgSVMPointer)           \
  F(clSVMAlloc)                         \
  F(clSVMFree)

// A group takes one tile, which is coalesced on a GPU and stays in a CPU's cache.
#define GROUP 64
#define TILE 4096

static const char* source = SOURCE(
    kernel void produce(global uint* to, global const uint* from, uint words, uint stamp) {
      uint start = get_group_id(0) * TILE, end = min(start + TILE, words);
      for (uint i = start + get_local_id(0); i < end; i += GROUP) to[i] = from[i] + stamp;
    }

    kernel void checksum(global uint* to, global const uint* from, uint words, uint stamp) {
      local uint sums[GROUP];
      uint start = get_group_id(0) * TILE, end = min(start + TILE, words), sum = 0;
      for (uint i = start + get_local_id(0); i < end; i += GROUP) sum += from[i] * (2 * i + 1);
      sums[get_local_id(0)] = sum;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (get_local_id(0) == 0) {
        for (uint i = 1; i < GROUP; i++) sum += sums[i];
        atomic_add(to, sum);
      }
    });

#define DECLARE(name) __typeof__(name)* name;
static struct {
  FUNCTIONS(DECLARE)
} api;

static cl_context context;
static cl_device_id device;
static cl_kernel kernels[KERNELS];

static void check(const char* call, cl_int code) {
  if (code != CL_SUCCESS) fail("%s gave OpenCL error %d", call, code);
}

#define CL(name, ...) check(#name, api.name(__VA_ARGS__))
#define LOAD(name) api.name = load_symbol(driver, #name);

static bool open_device(int64_t id, const arrowdev_device_handles* handles) {
  (void)id;
  void* driver = load_driver("ARROWDEV_OPENCL_DRIVER", "libOpenCL.so.1");
  FUNCTIONS(LOAD)
  context = (cl_context)handles->context;
  device = (cl_device_id)handles->device;

  cl_int code;
  cl_program program = api.clCreateProgramWithSource(context, 1, &source, NULL, &code);
  check("clCreateProgramWithSource", code);
  if (api.clBuildProgram(program, 1, &device, "", NULL, NULL) != CL_SUCCESS) {
    static char log[1 << 16];
    api.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log - 1, log, NULL);
    fail("the kernels do not compile: %s", log);
  }
  const char* names[KERNELS] = {[PRODUCE] = "produce", [CHECKSUM] = "checksum"};
  for (int i = 0; i < KERNELS; i++) {
    kernels[i] = api.clCreateKernel(program, names[i], &code);
    check("clCreateKernel", code);
  }
  CL(clReleaseProgram, program);
  return true;
}

static void close_device(void) {
  for (int i = 0; i < KERNELS; i++) CL(clReleaseKernel, kernels[i]);
}

static uint64_t new_stream(void) {
  cl_int code;
  cl_command_queue queue = api.clCreateCommandQueueWithProperties(context, device, NULL, &code);
  check("clCreateCommandQueueWithProperties", code);
  return (uint64_t)queue;
}

static void* allocate(size_t size) {
  void* address = api.clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
  if (address == NULL) fail("clSVMAlloc refused %zu bytes", size);
  return address;
}

static void free_device(void* address) { api.clSVMFree(context, address); }

// OpenCL has no call that pins.
static void* allocate_host(size_t size) {
  void* address;
  if (posix_memalign(&address, 4096, size) != 0) fail("no memory for %zu bytes", size);
  return address;
}

static void copy(uint64_t stream, enum direction direction, void* to, const void* from, size_t size) {
  (void)direction;
  CL(clEnqueueSVMMemcpy, (cl_command_queue)stream, CL_FALSE, to, from, size, 0, NULL, NULL);
}

static void launch_kernel(uint64_t stream, enum kernel kernel, struct launch launch) {
  size_t group = GROUP, threads = (launch.words + TILE - 1) / TILE * group;
  CL(clSetKernelArgSVMPointer, kernels[kernel], 0, launch.to);
  CL(clSetKernelArgSVMPointer, kernels[kernel], 1, launch.from);
  CL(clSetKernelArg, kernels[kernel], 2, sizeof launch.words, &launch.words);
  CL(clSetKernelArg, kernels[kernel], 3, sizeof launch.stamp, &launch.stamp);
  CL(clEnqueueNDRangeKernel, (cl_command_queue)stream, kernels[kernel], 1, NULL, &threads, &group, 0, NULL, NULL);
}

static void follow(uint64_t stream, uint64_t leader) {
  cl_event marker;
  CL(clEnqueueMarkerWithWaitList, (cl_command_queue)leader, 0, NULL, &marker);
  CL(clFlush, (cl_command_queue)leader);
  CL(clEnqueueBarrierWithWaitList, (cl_command_queue)stream, 1, &marker, NULL);
  CL(clReleaseEvent, marker);
}

static void finish(uint64_t stream) { CL(clFinish, (cl_command_queue)stream); }

const struct runtime opencl_runtime = {
    .open = open_device,
    .close = close_device,
    .new_stream = new_stream,
    .allocate = allocate,
    .free = free_device,
    .allocate_host = allocate_host,
    .free_host = free,
    .copy = copy,
    .launch = launch_kernel,
    .follow = follow,
    .finish = finish,
    .upload_name = "clEnqueueSVMMemcpy",
};
