//go:build opencl

package opencl

// #include "calls.h"
import "C"

import (
	"slices"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/backends"
)

// Adopt takes a reference to the context and the queue, until Close.
func (d *device) Adopt(native backends.Native, id int64) (backends.Adopted, error) {
	context, queue, wanted := C.uintptr_t(native.Context), C.uintptr_t(native.Stream), C.uintptr_t(native.Device)
	var members [maxListed]C.uintptr_t
	if code := C.adcl_context_devices(context, maxListed, &members[0]); code != C.CL_SUCCESS {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "%#x is not an OpenCL context (error %d)", context, code)
	}
	if queue != 0 {
		var served C.uintptr_t
		if !runsInOrder(queue, context) || C.adcl_queue_info(queue, C.CL_QUEUE_DEVICE, C.sizeof_uintptr_t, unsafe.Pointer(&served)) != C.CL_SUCCESS ||
			wanted != 0 && wanted != served {
			return nil, abi.Errorf(abi.StatusInvalidArgument, "stream %#x is not an in-order command queue of that context and device", queue)
		}
		wanted = served
	}
	if wanted != 0 && wanted != d.id || !slices.Contains(members[:], d.id) {
		return nil, nil
	}
	adopted := &device{info: d.info, platform: d.platform, id: d.id, largest: d.largest, context: context, shared: backends.Stream(queue)}
	adopted.info.ID = id
	C.adcl_retain_context(context)
	if queue != 0 {
		C.adcl_retain_queue(queue)
		adopted.queues.Store(queue, true)
	}
	return adopted, nil
}

func (d *device) Close() error {
	d.gate.Lose(abi.Errorf(abi.StatusDeviceLost, "opencl:%d was disowned", d.info.ID))
	d.gate.Release(func() {
		d.retired.sweep()
		for queue := range d.queues.Range {
			C.adcl_release_queue(queue.(C.uintptr_t))
		}
		C.adcl_release_context(d.context)
	})
	return nil
}
