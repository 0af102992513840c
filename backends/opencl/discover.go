//go:build opencl

package opencl

// #include "calls.h"
import "C"

import (
	"strings"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/driverlib"
)

const (
	maxListed = 64
	// A kernel's pointer need only be aligned for its type. Asking for more
	// than an arena gives would repack each of its batches on the host.
	alignment = 64
)

func init() { backends.Register(backends.Backend{Name: "opencl", Discover: discover}) }

func discover() (devices []backends.Device, err error) {
	err = driverlib.Start(func() error {
		if err := bind(); err != nil {
			return err
		}
		devices, err = list()
		return err
	})
	return devices, err
}

func bind() error {
	library, err := driverlib.Load("opencl", "libOpenCL.so.1", "install an OpenCL loader and your device's OpenCL driver")
	if err != nil {
		return err
	}
	for index := C.int(0); C.adcl_function_name(index) != nil; index++ {
		address, err := library.Symbol(C.GoString(C.adcl_function_name(index)))
		if err != nil {
			return err
		}
		C.adcl_bind(index, C.uintptr_t(address))
	}
	return nil
}

func list() ([]backends.Device, error) {
	var platforms, ids [maxListed]C.uintptr_t
	var count C.cl_uint
	if code := C.adcl_platforms(maxListed, &platforms[0], &count); code != C.CL_SUCCESS || count == 0 {
		return nil, abi.Errorf(abi.StatusNoDevice, "the OpenCL loader found no platform (code %d); install your device's OpenCL driver", code)
	}
	var devices []backends.Device
	var unfit []string
	for _, platform := range platforms[:min(count, maxListed)] {
		if C.adcl_devices(platform, maxListed, &ids[0], &count) != C.CL_SUCCESS {
			continue // A platform with no device reports an error.
		}
		for _, id := range ids[:min(count, maxListed)] {
			if number(id, C.CL_DEVICE_SVM_CAPABILITIES)&C.CL_DEVICE_SVM_COARSE_GRAIN_BUFFER == 0 {
				unfit = append(unfit, text(id, C.CL_DEVICE_NAME))
				continue
			}
			devices = append(devices, describe(platform, id, len(devices)))
		}
	}
	switch {
	case len(devices) > 0:
		return devices, nil
	case len(unfit) > 0:
		return nil, abi.Errorf(abi.StatusNoDevice, "no OpenCL device has shared virtual memory (found %s); use another backend", strings.Join(unfit, ", "))
	default:
		return nil, abi.Errorf(abi.StatusNoDevice, "no OpenCL platform has a device")
	}
}

func describe(platform, id C.uintptr_t, ordinal int) *device {
	return &device{
		platform: platform,
		id:       id,
		largest:  number(id, C.CL_DEVICE_MAX_MEM_ALLOC_SIZE),
		info: backends.Info{
			Type:           abi.DeviceOpenCL,
			ID:             int64(ordinal),
			Model:          text(id, C.CL_DEVICE_NAME),
			Driver:         text(id, C.CL_DEVICE_VENDOR) + " " + text(id, C.CL_DRIVER_VERSION),
			MemoryBytes:    number(id, C.CL_DEVICE_GLOBAL_MEM_SIZE),
			Alignment:      alignment,
			Software:       number(id, C.CL_DEVICE_TYPE)&C.CL_DEVICE_TYPE_CPU != 0,
			CopiesPageable: true,
			SharesStream:   true,
		},
	}
}

// number reads a 64-bit property; one that the device lacks reads as 0.
func number(id C.uintptr_t, what C.cl_uint) int64 {
	var value int64
	if C.adcl_device_info(id, what, 8, unsafe.Pointer(&value)) != C.CL_SUCCESS {
		return 0
	}
	return value
}

func text(id C.uintptr_t, what C.cl_uint) string {
	var value [1024]C.char
	if C.adcl_device_info(id, what, C.size_t(len(value)-1), unsafe.Pointer(&value)) != C.CL_SUCCESS {
		return "unknown"
	}
	return strings.TrimSpace(C.GoString(&value[0]))
}
