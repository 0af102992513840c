//go:build cuda && linux

package cuda

/*
#cgo CFLAGS: -I${SRCDIR}/../internal/gpu
#cgo LDFLAGS: -ldl
#include "cuda_driver.h"
*/
import "C"

import (
	"unsafe"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/gpu"
)

func init() {
	driver := &gpu.Driver{
		Name:  "cuda",
		Title: "CUDA",
		Calls: unsafe.Pointer(C.cuda_driver()),
		// The name without a version may be the toolkit's stub.
		Libraries:   []string{"libcuda.so.1"},
		Variable:    "ARROWDEV_CUDA_DRIVER",
		OldestMajor: 11,
		StubCode:    C.CUDA_ERROR_STUB_LIBRARY,
		Memory:      abi.DeviceCUDA,
		Pinned:      abi.DeviceCUDAHost,
		Managed:     abi.DeviceCUDAManaged,
	}
	backends.Register(backends.Backend{Name: driver.Name, Discover: driver.Discover})
}
