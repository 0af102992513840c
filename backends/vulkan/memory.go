//go:build vulkan

package vulkan

// #include "calls.h"
import "C"

import (
	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/spans"
)

const (
	deviceLocal = C.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
	hostVisible = C.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | C.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
)

// memoryType picks an allowed type with the wanted properties. Vulkan lists
// the plainest first; memory that the host reads should also be cached.
func (d *device) memoryType(allowed C.uint32_t, wanted C.VkMemoryPropertyFlags) (C.uint32_t, bool) {
	best := wanted
	if wanted&hostVisible != 0 {
		best |= C.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
	}
	for _, flags := range []C.VkMemoryPropertyFlags{best, wanted} {
		for index := range d.traits.memory.memoryTypeCount {
			if allowed>>index&1 != 0 && d.traits.memory.memoryTypes[index].propertyFlags&flags == flags {
				return index, true
			}
		}
	}
	return 0, false
}

func (d *device) newBuffer(size int64, wanted C.VkMemoryPropertyFlags) (buffer C.struct_advk_buffer, err error) {
	defer func() {
		if err != nil {
			d.allocations.Add(-1)
		}
	}()
	// Many drivers allow only 4096, and what they do past that is undefined.
	if limit := int64(d.traits.properties.limits.maxMemoryAllocationCount); d.allocations.Add(1) > limit {
		return buffer, abi.Errorf(abi.StatusNoMemory, "vulkan:%d allows only %d allocations; release arrays or send larger batches", d.info.ID, limit)
	}
	var needs C.VkMemoryRequirements
	if err := d.check("vkCreateBuffer", C.advk_new_buffer(d.handle, d.queues, C.VkDeviceSize(size), &buffer, &needs)); err != nil {
		return buffer, err
	}
	if index, found := d.memoryType(needs.memoryTypeBits, wanted); found {
		err = d.check("vkAllocateMemory", C.advk_back_buffer(d.handle, needs.size, index, C.int(wanted&hostVisible), &buffer))
	} else {
		err = abi.Errorf(abi.StatusDeviceError, "vulkan:%d has no memory with properties %#x for buffers; try ARROWDEV_VULKAN_STAGING=1", d.info.ID, wanted)
	}
	if err != nil {
		C.advk_destroy_buffer(d.handle, buffer)
		return C.struct_advk_buffer{}, err
	}
	return buffer, nil
}

func (d *device) aligned(address uintptr) uintptr {
	mask := uintptr(d.info.Alignment - 1)
	return (address + mask) &^ mask
}

// Allocate adds room to align the address, which Vulkan does not promise, and
// to let a shader read the last bytes as a whole word.
func (d *device) Allocate(_ abi.DeviceType, size int64) (address uintptr, err error) {
	err = d.gate.Call(func() error {
		largest := int64(min(uint64(d.traits.largest_allocation), uint64(d.info.MemoryBytes))) - 2*d.info.Alignment
		if size > largest {
			return abi.Errorf(abi.StatusNoMemory, "vulkan:%d cannot allocate %d bytes (its largest allocation is %d); send smaller batches", d.info.ID, size, largest)
		}
		padded := int64(d.aligned(uintptr(size))) + d.info.Alignment
		wanted := C.VkMemoryPropertyFlags(deviceLocal | hostVisible)
		if d.staged {
			wanted = deviceLocal
		}
		buffer, err := d.newBuffer(padded, wanted)
		if err != nil {
			return err
		}
		d.buffers.Add(spans.Span[C.struct_advk_buffer]{Base: uintptr(buffer.address), Size: padded, Value: buffer})
		address = d.aligned(uintptr(buffer.address))
		return nil
	})
	return address, err
}

func (d *device) Free(_ abi.DeviceType, address uintptr) error {
	span, known := d.buffers.Find(address)
	if !known || d.aligned(span.Base) != address {
		return abi.Errorf(abi.StatusDeviceError, "%#x is not an allocation of vulkan:%d", address, d.info.ID)
	}
	d.buffers.Remove(span.Base)
	d.gate.Release(func() { C.advk_destroy_buffer(d.handle, span.Value) })
	d.allocations.Add(-1)
	return nil
}

// Locate knows only our allocations. No other address is usable, because a
// copy needs its VkBuffer.
func (d *device) Locate(address uintptr) (backends.Location, error) {
	span, known := d.buffers.Find(address)
	if !known {
		return backends.Location{}, nil
	}
	return backends.Location{
		Memory: abi.DeviceVulkan, ID: d.info.ID, Context: uintptr(d.handle),
		Base: span.Base, Size: span.Size, Handle: uintptr(span.Value.buffer),
	}, nil
}
