//go:build opencl

#include "calls.h"

#define FUNCTIONS(X)                    \
  X(clGetPlatformIDs)                   \
  X(clGetDeviceIDs)                     \
  X(clGetDeviceInfo)                    \
  X(clGetCommandQueueInfo)              \
  X(clGetEventInfo)                     \
  X(clCreateContext)                    \
  X(clGetContextInfo)                   \
  X(clRetainContext)                    \
  X(clRetainCommandQueue)               \
  X(clReleaseCommandQueue)              \
  X(clReleaseContext)                   \
  X(clCreateCommandQueueWithProperties) \
  X(clFlush)                            \
  X(clSVMAlloc)                         \
  X(clSVMFree)                          \
  X(clEnqueueSVMMemcpy)                 \
  X(clEnqueueMarkerWithWaitList)        \
  X(clEnqueueBarrierWithWaitList)       \
  X(clReleaseEvent)

#define NAME(name) #name,
#define INDEX(name) INDEX_##name,
static const char* const names[] = {FUNCTIONS(NAME) NULL};
enum { FUNCTIONS(INDEX) FUNCTION_COUNT };
static uintptr_t bound[FUNCTION_COUNT];

/* Each call takes its prototype from the Khronos header. */
#define CALL(name) ((__typeof__(name)*)bound[INDEX_##name])

const char* adcl_function_name(int index) { return names[index]; }

void adcl_bind(int index, uintptr_t address) { bound[index] = address; }

cl_int adcl_platforms(cl_uint capacity, uintptr_t* platforms, cl_uint* count) {
  return CALL(clGetPlatformIDs)(capacity, (cl_platform_id*)platforms, count);
}

cl_int adcl_devices(uintptr_t platform, cl_uint capacity, uintptr_t* devices, cl_uint* count) {
  return CALL(clGetDeviceIDs)((cl_platform_id)platform, CL_DEVICE_TYPE_ALL, capacity, (cl_device_id*)devices, count);
}

cl_int adcl_device_info(uintptr_t device, cl_uint what, size_t size, void* out) {
  return CALL(clGetDeviceInfo)((cl_device_id)device, what, size, out, NULL);
}

cl_int adcl_queue_info(uintptr_t queue, cl_uint what, size_t size, void* out) {
  return CALL(clGetCommandQueueInfo)((cl_command_queue)queue, what, size, out, NULL);
}

cl_int adcl_event_info(uintptr_t event, cl_uint what, size_t size, void* out) {
  return CALL(clGetEventInfo)((cl_event)event, what, size, out, NULL);
}

cl_int adcl_new_context(uintptr_t platform, uintptr_t device, uintptr_t* context) {
  cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
  cl_device_id id = (cl_device_id)device;
  cl_int code;
  *context = (uintptr_t)CALL(clCreateContext)(properties, 1, &id, NULL, NULL, &code);
  return code;
}

cl_int adcl_context_devices(uintptr_t context, size_t capacity, uintptr_t* devices) {
  return CALL(clGetContextInfo)((cl_context)context, CL_CONTEXT_DEVICES, capacity * sizeof *devices, devices, NULL);
}

void adcl_retain_context(uintptr_t context) { CALL(clRetainContext)((cl_context)context); }

void adcl_retain_queue(uintptr_t queue) { CALL(clRetainCommandQueue)((cl_command_queue)queue); }

void adcl_release_queue(uintptr_t queue) { CALL(clReleaseCommandQueue)((cl_command_queue)queue); }

void adcl_release_context(uintptr_t context) { CALL(clReleaseContext)((cl_context)context); }

cl_int adcl_new_queue(uintptr_t context, uintptr_t device, uintptr_t* queue) {
  cl_int code;
  *queue = (uintptr_t)CALL(clCreateCommandQueueWithProperties)((cl_context)context, (cl_device_id)device, NULL, &code);
  return code;
}

cl_int adcl_flush(uintptr_t queue) { return CALL(clFlush)((cl_command_queue)queue); }

uintptr_t adcl_allocate(uintptr_t context, size_t size, cl_uint alignment) {
  return (uintptr_t)CALL(clSVMAlloc)((cl_context)context, CL_MEM_READ_WRITE, size, alignment);
}

void adcl_free(uintptr_t context, uintptr_t address) { CALL(clSVMFree)((cl_context)context, (void*)address); }

cl_int adcl_copy(uintptr_t queue, uintptr_t to, uintptr_t from, size_t size, uintptr_t* event) {
  return CALL(clEnqueueSVMMemcpy)((cl_command_queue)queue, CL_FALSE, (void*)to, (const void*)from, size, 0, NULL,
                                  (cl_event*)event);
}

cl_int adcl_mark(uintptr_t queue, uintptr_t* event) {
  return CALL(clEnqueueMarkerWithWaitList)((cl_command_queue)queue, 0, NULL, (cl_event*)event);
}

cl_int adcl_wait(uintptr_t queue, uintptr_t awaited, uintptr_t* event) {
  cl_event list[] = {(cl_event)awaited};
  return CALL(clEnqueueBarrierWithWaitList)((cl_command_queue)queue, 1, list, (cl_event*)event);
}

void adcl_release_event(uintptr_t event) { CALL(clReleaseEvent)((cl_event)event); }
