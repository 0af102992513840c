//go:build rocm && linux

package rocm

/*
#cgo CFLAGS: -I${SRCDIR}/../internal/gpu
#cgo LDFLAGS: -ldl
#include "hip_driver.h"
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
		Name:  "rocm",
		Title: "HIP",
		Calls: unsafe.Pointer(C.hip_driver()),
		// PyTorch bundles a runtime with no version in its name, and ROCm's
		// own folder is often not on the load path.
		Libraries: []string{
			"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so",
			"/opt/rocm/lib/libamdhip64.so.7", "/opt/rocm/lib/libamdhip64.so.6",
		},
		Variable: "ARROWDEV_ROCM_DRIVER",
		// Version 5 numbers the memory types differently.
		OldestMajor:  6,
		Memory:       abi.DeviceROCm,
		Pinned:       abi.DeviceROCmHost,
		RelaysEvents: true,
	}
	backends.Register(backends.Backend{Name: driver.Name, Discover: driver.Discover})
}
