// The part of CUDA's driver API that the backend uses, as lists that
// conformance/fakes/gpu/check-headers.sh compares with NVIDIA's header.
// An enumeration is passed as unsigned, which is its type in the ABI.
#ifndef ARROWDEV_CUDA_API_H
#define ARROWDEV_CUDA_API_H

#include <stddef.h>

typedef struct CUctx_st* cuda_context;
typedef struct CUstream_st* cuda_stream;
typedef struct CUevent_st* cuda_event;
typedef unsigned long long cuda_address;

// Name, the suffix of its symbol, and parameters. The bare symbol of a function
// that has a suffix is an older one, with 32-bit sizes.
#define CUDA_FUNCTIONS(F)                                                                                 \
  F(cuInit, "", (unsigned))                                                                               \
  F(cuDriverGetVersion, "", (int*))                                                                       \
  F(cuGetErrorName, "", (unsigned, const char**))                                                         \
  F(cuDeviceGetCount, "", (int*))                                                                         \
  F(cuDeviceGet, "", (int*, int))                                                                         \
  F(cuDeviceGetName, "", (char*, int, int))                                                               \
  F(cuDeviceTotalMem, "_v2", (size_t*, int))                                                              \
  F(cuDeviceGetAttribute, "", (int*, unsigned, int))                                                      \
  F(cuDeviceCanAccessPeer, "", (int*, int, int))                                                          \
  F(cuDevicePrimaryCtxRetain, "", (cuda_context*, int))                                                   \
  F(cuCtxPushCurrent, "_v2", (cuda_context))                                                              \
  F(cuCtxPopCurrent, "_v2", (cuda_context*))                                                              \
  F(cuCtxGetDevice, "", (int*))                                                                           \
  F(cuCtxSynchronize, "", (void))                                                                         \
  F(cuCtxEnablePeerAccess, "", (cuda_context, unsigned))                                                  \
  F(cuThreadExchangeStreamCaptureMode, "", (unsigned*))                                                   \
  F(cuMemAlloc, "_v2", (cuda_address*, size_t))                                                           \
  F(cuMemAllocManaged, "", (cuda_address*, size_t, unsigned))                                             \
  F(cuMemFree, "_v2", (cuda_address))                                                                     \
  F(cuMemHostAlloc, "", (void**, size_t, unsigned))                                                       \
  F(cuMemFreeHost, "", (void*))                                                                           \
  F(cuMemHostRegister, "_v2", (void*, size_t, unsigned))                                                  \
  F(cuMemHostUnregister, "", (void*))                                                                     \
  F(cuPointerGetAttribute, "", (void*, unsigned, cuda_address))                                           \
  F(cuPointerGetAttributes, "", (unsigned, unsigned*, void**, cuda_address))                              \
  F(cuMemcpyHtoDAsync, "_v2", (cuda_address, const void*, size_t, cuda_stream))                           \
  F(cuMemcpyDtoHAsync, "_v2", (void*, cuda_address, size_t, cuda_stream))                                 \
  F(cuMemcpyDtoDAsync, "_v2", (cuda_address, cuda_address, size_t, cuda_stream))                          \
  F(cuMemcpyPeerAsync, "", (cuda_address, cuda_context, cuda_address, cuda_context, size_t, cuda_stream)) \
  F(cuStreamCreate, "", (cuda_stream*, unsigned))                                                         \
  F(cuStreamDestroy, "_v2", (cuda_stream))                                                                \
  F(cuStreamQuery, "", (cuda_stream))                                                                     \
  F(cuStreamGetCtx, "", (cuda_stream, cuda_context*))                                                     \
  F(cuStreamIsCapturing, "", (cuda_stream, unsigned*))                                                    \
  F(cuStreamWaitEvent, "", (cuda_stream, cuda_event, unsigned))                                           \
  F(cuEventCreate, "", (cuda_event*, unsigned))                                                           \
  F(cuEventRecord, "", (cuda_event, cuda_stream))                                                         \
  F(cuEventQuery, "", (cuda_event))                                                                       \
  F(cuEventDestroy, "_v2", (cuda_event))

// Older drivers lack these.
#define CUDA_OPTIONAL_FUNCTIONS(F) F(cuCtxRecordEvent, "", (cuda_context, cuda_event))

#define CUDA_CONSTANTS(K)                              \
  K(CUDA_ERROR_STUB_LIBRARY, 34)                       \
  K(CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER, 36)         \
  K(CUDA_ERROR_OPERATING_SYSTEM, 304)                  \
  K(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 89) \
  K(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                 \
  K(CU_STREAM_NON_BLOCKING, 1)                         \
  K(CU_EVENT_DISABLE_TIMING, 2)                        \
  K(CU_MEM_ATTACH_GLOBAL, 1)                           \
  K(CU_MEMHOSTALLOC_PORTABLE, 1)                       \
  K(CU_MEMHOSTALLOC_DEVICEMAP, 2)                      \
  K(CU_MEMHOSTREGISTER_PORTABLE, 1)                    \
  K(CU_MEMHOSTREGISTER_READ_ONLY, 8)                   \
  K(CU_MEMORYTYPE_HOST, 1)                             \
  K(CU_MEMORYTYPE_DEVICE, 2)                           \
  K(CU_POINTER_ATTRIBUTE_CONTEXT, 1)                   \
  K(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)               \
  K(CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                 \
  K(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                \
  K(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)            \
  K(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)         \
  K(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)

// The errors after which a context is unusable, or its memory untrustworthy.
#define CUDA_FATAL_ERRORS(K)               \
  K(CUDA_ERROR_DEINITIALIZED, 4)           \
  K(CUDA_ERROR_ECC_UNCORRECTABLE, 214)     \
  K(CUDA_ERROR_NVLINK_UNCORRECTABLE, 220)  \
  K(CUDA_ERROR_CONTAINED, 226)             \
  K(CUDA_ERROR_ILLEGAL_ADDRESS, 700)       \
  K(CUDA_ERROR_LAUNCH_TIMEOUT, 702)        \
  K(CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)  \
  K(CUDA_ERROR_ASSERT, 710)                \
  K(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)  \
  K(CUDA_ERROR_ILLEGAL_INSTRUCTION, 715)   \
  K(CUDA_ERROR_MISALIGNED_ADDRESS, 716)    \
  K(CUDA_ERROR_INVALID_ADDRESS_SPACE, 717) \
  K(CUDA_ERROR_INVALID_PC, 718)            \
  K(CUDA_ERROR_LAUNCH_FAILED, 719)         \
  K(CUDA_ERROR_TENSOR_MEMORY_LEAK, 721)    \
  K(CUDA_ERROR_MPS_CLIENT_TERMINATED, 810) \
  K(CUDA_ERROR_EXTERNAL_DEVICE, 911)

#endif
