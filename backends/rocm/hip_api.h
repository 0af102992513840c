// The part of HIP's runtime API that the backend uses, as lists that
// conformance/fakes/gpu/check-headers.sh compares with AMD's header.
// An enumeration is passed as unsigned, which is its type in the ABI.
#ifndef ARROWDEV_HIP_API_H
#define ARROWDEV_HIP_API_H

#include <stddef.h>

typedef struct ihipStream_t* hip_stream;
typedef struct ihipEvent_t* hip_event;
typedef struct hipPointerAttribute_t* hip_attributes_pointer;

// What a hip_attributes_pointer points to.
struct hip_attributes {
  unsigned type;
  int device;
  void* devicePointer;
  void* hostPointer;
  int isManaged;
  unsigned allocationFlags;
};

// Name, result and parameters.
#define HIP_FUNCTIONS(F)                                                              \
  F(hipGetErrorName, const char*, (unsigned))                                         \
  F(hipGetLastError, unsigned, (void))                                                \
  F(hipPeekAtLastError, unsigned, (void))                                             \
  F(hipRuntimeGetVersion, unsigned, (int*))                                           \
  F(hipGetDeviceCount, unsigned, (int*))                                              \
  F(hipDeviceGet, unsigned, (int*, int))                                              \
  F(hipDeviceGetName, unsigned, (char*, int, int))                                    \
  F(hipDeviceTotalMem, unsigned, (size_t*, int))                                      \
  F(hipGetDevice, unsigned, (int*))                                                   \
  F(hipSetDevice, unsigned, (int))                                                    \
  F(hipDeviceSynchronize, unsigned, (void))                                           \
  F(hipDeviceCanAccessPeer, unsigned, (int*, int, int))                               \
  F(hipDeviceEnablePeerAccess, unsigned, (int, unsigned))                             \
  F(hipThreadExchangeStreamCaptureMode, unsigned, (unsigned*))                        \
  F(hipMalloc, unsigned, (void**, size_t))                                            \
  F(hipFree, unsigned, (void*))                                                       \
  F(hipHostMalloc, unsigned, (void**, size_t, unsigned))                              \
  F(hipHostFree, unsigned, (void*))                                                   \
  F(hipHostRegister, unsigned, (void*, size_t, unsigned))                             \
  F(hipHostUnregister, unsigned, (void*))                                             \
  F(hipPointerGetAttribute, unsigned, (void*, unsigned, void*))                       \
  F(hipPointerGetAttributes, unsigned, (hip_attributes_pointer, const void*))         \
  F(hipMemcpyAsync, unsigned, (void*, const void*, size_t, unsigned, hip_stream))     \
  F(hipMemcpyPeerAsync, unsigned, (void*, int, const void*, int, size_t, hip_stream)) \
  F(hipStreamCreateWithFlags, unsigned, (hip_stream*, unsigned))                      \
  F(hipStreamDestroy, unsigned, (hip_stream))                                         \
  F(hipStreamQuery, unsigned, (hip_stream))                                           \
  F(hipStreamGetDevice, unsigned, (hip_stream, int*))                                 \
  F(hipStreamIsCapturing, unsigned, (hip_stream, unsigned*))                          \
  F(hipStreamWaitEvent, unsigned, (hip_stream, hip_event, unsigned))                  \
  F(hipEventCreateWithFlags, unsigned, (hip_event*, unsigned))                        \
  F(hipEventRecord, unsigned, (hip_event, hip_stream))                                \
  F(hipEventQuery, unsigned, (hip_event))                                             \
  F(hipEventDestroy, unsigned, (hip_event))

#define HIP_CONSTANTS(K)            \
  K(hipStreamCaptureModeRelaxed, 2) \
  K(hipStreamNonBlocking, 1)        \
  K(hipEventDisableTiming, 2)       \
  K(hipHostMallocPortable, 1)       \
  K(hipHostMallocMapped, 2)         \
  K(hipHostRegisterPortable, 1)     \
  K(hipMemcpyHostToDevice, 1)       \
  K(hipMemcpyDeviceToHost, 2)       \
  K(hipMemcpyDeviceToDevice, 3)     \
  K(hipMemoryTypeHost, 1)           \
  K(hipMemoryTypeDevice, 2)         \
  K(hipMemoryTypeManaged, 3)        \
  K(HIP_POINTER_ATTRIBUTE_BUFFER_ID, 7)

// HIP does not say which errors last; these are the ones that do in CUDA.
#define HIP_FATAL_ERRORS(K)          \
  K(hipErrorDeinitialized, 4)        \
  K(hipErrorECCNotCorrectable, 214)  \
  K(hipErrorIllegalAddress, 700)     \
  K(hipErrorLaunchTimeOut, 702)      \
  K(hipErrorContextIsDestroyed, 709) \
  K(hipErrorAssert, 710)             \
  K(hipErrorLaunchFailure, 719)

#endif
