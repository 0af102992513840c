/* The OpenCL calls of the backend. Handles and addresses cross as integers. */
#ifndef ARROWDEV_OPENCL_CALLS_H
#define ARROWDEV_OPENCL_CALLS_H

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdint.h>

/* Returns the name of the index-th function needed, or NULL after the last. */
const char* adcl_function_name(int index);
void adcl_bind(int index, uintptr_t address);

cl_int adcl_platforms(cl_uint capacity, uintptr_t* platforms, cl_uint* count);
cl_int adcl_devices(uintptr_t platform, cl_uint capacity, uintptr_t* devices, cl_uint* count);
cl_int adcl_device_info(uintptr_t device, cl_uint what, size_t size, void* out);
cl_int adcl_queue_info(uintptr_t queue, cl_uint what, size_t size, void* out);
cl_int adcl_event_info(uintptr_t event, cl_uint what, size_t size, void* out);

cl_int adcl_new_context(uintptr_t platform, uintptr_t device, uintptr_t* context);
cl_int adcl_context_devices(uintptr_t context, size_t capacity, uintptr_t* devices);
void adcl_retain_context(uintptr_t context);
void adcl_retain_queue(uintptr_t queue);
void adcl_release_queue(uintptr_t queue);
void adcl_release_context(uintptr_t context);
cl_int adcl_new_queue(uintptr_t context, uintptr_t device, uintptr_t* queue);
cl_int adcl_flush(uintptr_t queue);

uintptr_t adcl_allocate(uintptr_t context, size_t size, cl_uint alignment);
void adcl_free(uintptr_t context, uintptr_t address);
cl_int adcl_copy(uintptr_t queue, uintptr_t to, uintptr_t from, size_t size, uintptr_t* event);

cl_int adcl_mark(uintptr_t queue, uintptr_t* event);
cl_int adcl_wait(uintptr_t queue, uintptr_t awaited, uintptr_t* event);
void adcl_release_event(uintptr_t event);

#endif
