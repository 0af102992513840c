//go:build vulkan

package vulkan

// #include "calls.h"
import "C"

import (
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/driverlib"
	"arrowdev/backends/internal/hoststream"
	"arrowdev/backends/internal/spans"
)

type device struct {
	info               backends.Info
	instance, physical C.uintptr_t
	traits             *C.struct_advk_physical
	queues             C.struct_advk_queues
	// staged says that the host does not map this device's buffers.
	staged bool

	*hoststream.Streams
	gate    driverlib.Gate
	handle  C.uintptr_t
	buffers spans.Table[C.struct_advk_buffer]
	// allocations counts the VkDeviceMemory objects that we hold.
	allocations atomic.Int64
	consumer    consumerQueue
	staging     stagingQueue
}

func (d *device) Describe() backends.Info { return d.info }

func (d *device) check(call string, result C.VkResult) error {
	switch result {
	case C.VK_SUCCESS:
		return nil
	case C.VK_ERROR_DEVICE_LOST:
		return abi.Errorf(abi.StatusDeviceLost, "vulkan:%d was lost (%s returned VK_ERROR_DEVICE_LOST); restart the process", d.info.ID, call)
	case C.VK_ERROR_OUT_OF_DEVICE_MEMORY, C.VK_ERROR_OUT_OF_HOST_MEMORY, C.VK_ERROR_TOO_MANY_OBJECTS:
		return abi.Errorf(abi.StatusNoMemory, "%s ran out of memory on vulkan:%d (VkResult %d); release arrays or send smaller batches", call, d.info.ID, result)
	default:
		return abi.Errorf(abi.StatusDeviceError, "%s failed on vulkan:%d with VkResult %d", call, d.info.ID, result)
	}
}

func (d *device) Open() (backends.Native, error) {
	err := driverlib.Start(func() error {
		if err := d.check("vkCreateDevice", C.advk_new_device(d.physical, d.queues, &d.handle)); err != nil {
			return err
		}
		err := d.consumer.open(d)
		if err == nil && d.staged {
			err = d.staging.open(d)
		}
		if err != nil {
			d.consumer.destroy(d)
			d.staging.destroy(d)
			C.advk_destroy_device(d.handle)
		}
		return err
	})
	if err != nil {
		return backends.Native{}, err
	}
	if d.consumer.handle == d.staging.handle {
		d.consumer.handle = 0 // The only queue is in use from our own threads.
	}
	d.Streams = hoststream.New(&d.gate, &d.consumer)
	return backends.Native{
		Context:     uintptr(d.handle),
		Device:      uintptr(d.physical),
		Instance:    uintptr(d.instance),
		Stream:      uintptr(d.consumer.handle),
		QueueFamily: uint32(d.queues.consumer_family),
	}, nil
}

// reached waits up to timeout for a timeline semaphore to reach value.
func (d *device) reached(timeline, value, timeoutNanoseconds C.uint64_t) (done bool, err error) {
	err = d.gate.Call(func() error {
		result := C.advk_wait(d.handle, timeline, value, timeoutNanoseconds)
		if result == C.VK_TIMEOUT {
			return nil
		}
		done = result == C.VK_SUCCESS
		return d.check("vkWaitSemaphores", result)
	})
	return done, err
}
