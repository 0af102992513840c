//go:build opencl

package opencl

// #include "calls.h"
import "C"

import (
	"sync"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/driverlib"
	"arrowdev/backends/internal/spans"
)

type device struct {
	info         backends.Info
	platform, id C.uintptr_t
	largest      int64

	gate    driverlib.Gate
	context C.uintptr_t
	// shared is the queue that consumers are given, and queues holds every queue that we have a reference to.
	shared      backends.Stream
	queues      sync.Map
	allocations spans.Table[struct{}]
	retired     retiredEvents
}

func (d *device) Describe() backends.Info { return d.info }

// check turns an OpenCL code into an error. The API has no code for a loss,
// except on the event of a command that the loss ended.
func (d *device) check(call string, code C.cl_int) error {
	status := abi.StatusDeviceError
	switch code {
	case C.CL_SUCCESS:
		return nil
	case C.CL_MEM_OBJECT_ALLOCATION_FAILURE, C.CL_OUT_OF_RESOURCES, C.CL_OUT_OF_HOST_MEMORY:
		status = abi.StatusNoMemory
	}
	return abi.Errorf(status, "%s failed on opencl:%d with OpenCL error %d", call, d.info.ID, code)
}

func (d *device) Open() (backends.Native, error) {
	err := driverlib.Start(func() (err error) {
		if d.context == 0 {
			err = d.check("clCreateContext", C.adcl_new_context(d.platform, d.id, &d.context))
		}
		if err == nil && d.shared == 0 {
			d.shared, err = d.NewStream()
		}
		return err
	})
	if err != nil {
		return backends.Native{}, err
	}
	return backends.Native{Context: uintptr(d.context), Device: uintptr(d.id), Instance: uintptr(d.platform), Stream: uintptr(d.shared)}, nil
}

func (d *device) Allocate(_ abi.DeviceType, size int64) (address uintptr, err error) {
	err = d.gate.Call(func() error {
		if size <= d.largest {
			address = uintptr(C.adcl_allocate(d.context, C.size_t(size), alignment))
		}
		if address == 0 {
			return abi.Errorf(abi.StatusNoMemory, "opencl:%d cannot allocate %d bytes (its largest allocation is %d); release arrays or send smaller batches", d.info.ID, size, d.largest)
		}
		d.allocations.Add(spans.Span[struct{}]{Base: address, Size: size})
		return nil
	})
	return address, err
}

func (d *device) Free(_ abi.DeviceType, address uintptr) error {
	if _, known := d.allocations.Remove(address); !known {
		return abi.Errorf(abi.StatusDeviceError, "%#x is not an allocation of opencl:%d", address, d.info.ID)
	}
	d.gate.Release(func() { C.adcl_free(d.context, C.uintptr_t(address)) })
	return nil
}

// Locate knows only our allocations: OpenCL cannot be asked about an address,
// and another runtime may have allocated it in our context.
func (d *device) Locate(address uintptr) (backends.Location, error) {
	span, known := d.allocations.Find(address)
	if !known {
		return backends.Location{}, abi.Errorf(abi.StatusUnsupported, "OpenCL cannot tell which context owns %#x", address)
	}
	return backends.Location{Memory: abi.DeviceOpenCL, ID: d.info.ID, Context: uintptr(d.context), Base: span.Base, Size: span.Size}, nil
}

func (d *device) NewStream() (backends.Stream, error) {
	var queue C.uintptr_t
	err := d.gate.Call(func() error {
		return d.check("clCreateCommandQueueWithProperties", C.adcl_new_queue(d.context, d.id, &queue))
	})
	if err == nil {
		d.queues.Store(queue, true)
	}
	return backends.Stream(queue), err
}

// runsInOrder reports whether a queue is an in-order one of a context.
func runsInOrder(queue, context C.uintptr_t) bool {
	var owner C.uintptr_t
	var properties C.cl_command_queue_properties
	return C.adcl_queue_info(queue, C.CL_QUEUE_CONTEXT, C.sizeof_uintptr_t, unsafe.Pointer(&owner)) == C.CL_SUCCESS &&
		C.adcl_queue_info(queue, C.CL_QUEUE_PROPERTIES, 8, unsafe.Pointer(&properties)) == C.CL_SUCCESS &&
		owner == context && properties&C.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
}

// enqueue runs commands on a queue that can reach our memory in order, and
// flushes it: polling an event does not start its command.
func (d *device) enqueue(stream backends.Stream, commands func(queue C.uintptr_t) error) error {
	return d.gate.Call(func() error {
		queue := C.uintptr_t(stream)
		if !runsInOrder(queue, d.context) {
			return abi.Errorf(abi.StatusInvalidArgument, "stream %#x is not an in-order command queue in the context of opencl:%d; "+
				"make it in the context that arrowdev gives out, or adopt its own", stream, d.info.ID)
		}
		err := commands(queue)
		if flushed := d.check("clFlush", C.adcl_flush(queue)); err == nil {
			err = flushed
		}
		return err
	})
}

func (d *device) Copy(stream backends.Stream, _ backends.Direction, ranges []backends.Range) (enqueued int, err error) {
	err = d.enqueue(stream, func(queue C.uintptr_t) error {
		for _, r := range ranges {
			var command C.uintptr_t
			if err := d.check("clEnqueueSVMMemcpy", C.adcl_copy(queue, C.uintptr_t(r.To), C.uintptr_t(r.From), C.size_t(r.Size), &command)); err != nil {
				return err
			}
			d.retired.add(command)
			enqueued++
		}
		return nil
	})
	return enqueued, err
}
