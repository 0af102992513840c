//go:build vulkan

package vulkan

// #include "calls.h"
import "C"

import (
	"math"
	"slices"
	"strings"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/driverlib"
	"arrowdev/internal/host/foreign"
)

const maxListed = 64

func init() { backends.Register(backends.Backend{Name: "vulkan", Discover: discover}) }

func discover() (devices []backends.Device, err error) {
	err = driverlib.Start(func() error {
		instance, err := newInstance()
		if err != nil {
			return err
		}
		if devices, err = list(instance); err != nil {
			C.advk_destroy_instance(instance)
		}
		return err
	})
	return devices, err
}

func newInstance() (C.uintptr_t, error) {
	library, err := driverlib.Load("vulkan", "libvulkan.so.1", "install the Vulkan loader and your device's Vulkan driver")
	if err != nil {
		return 0, err
	}
	entry, err := library.Symbol("vkGetInstanceProcAddr")
	if err != nil {
		return 0, err
	}
	var instance C.uintptr_t
	if result := C.advk_new_instance(C.uintptr_t(entry), &instance); result != C.VK_SUCCESS {
		return 0, abi.Errorf(abi.StatusNoDevice, "the Vulkan loader found no Vulkan 1.2 driver (VkResult %d); install your device's Vulkan driver", result)
	}
	return instance, nil
}

func list(instance C.uintptr_t) ([]backends.Device, error) {
	var physicals [maxListed]C.uintptr_t
	count := C.uint32_t(maxListed)
	if result := C.advk_list(instance, &count, &physicals[0]); result < 0 || count == 0 {
		return nil, abi.Errorf(abi.StatusNoDevice, "no Vulkan driver found a device (VkResult %d)", result)
	}
	var devices []backends.Device
	var unfit []string
	for _, physical := range physicals[:count] {
		d := &device{instance: instance, physical: physical, traits: new(C.struct_advk_physical)}
		C.advk_describe(physical, d.traits)
		d.describe(len(devices))
		if d.traits.has_features != 0 && d.chooseQueues() {
			devices = append(devices, d)
		} else {
			unfit = append(unfit, d.info.Model)
		}
	}
	if len(devices) == 0 {
		return nil, abi.Errorf(abi.StatusNoDevice,
			"no Vulkan device has Vulkan 1.2 with compute, timeline semaphores and buffer device addresses (found %s); update the driver",
			strings.Join(unfit, ", "))
	}
	return devices, nil
}

func (d *device) describe(ordinal int) {
	properties, memory := &d.traits.properties, &d.traits.memory
	d.info = backends.Info{
		Type:           abi.DeviceVulkan,
		ID:             int64(ordinal),
		Model:          C.GoString(&properties.deviceName[0]),
		Driver:         C.GoString(&d.traits.driver_name[0]) + " " + C.GoString(&d.traits.driver_info[0]),
		Alignment:      max(64, int64(properties.limits.minStorageBufferOffsetAlignment)),
		Software:       properties.deviceType == C.VK_PHYSICAL_DEVICE_TYPE_CPU,
		CopiesPageable: true,
	}
	for _, heap := range memory.memoryHeaps[:memory.memoryHeapCount] {
		if heap.flags&C.VK_MEMORY_HEAP_DEVICE_LOCAL_BIT != 0 {
			d.info.MemoryBytes = max(d.info.MemoryBytes, int64(heap.size))
		}
	}
	// A discrete card may let the host map its memory, but reading it is slow.
	_, mappable := d.memoryType(math.MaxUint32, deviceLocal|hostVisible)
	d.staged = !mappable || properties.deviceType == C.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ||
		foreign.Getenv("ARROWDEV_VULKAN_STAGING") == "1"
	d.info.StagesCopies = d.staged
}

// chooseQueues gives consumers the first compute queue. Staged copies take a
// copy engine if there is one, else any other queue, else that same one.
func (d *device) chooseQueues() bool {
	const shading = C.VK_QUEUE_COMPUTE_BIT | C.VK_QUEUE_GRAPHICS_BIT
	families := d.traits.families[:d.traits.family_count]
	consumer := slices.IndexFunc(families, func(f C.VkQueueFamilyProperties) bool { return f.queueFlags&C.VK_QUEUE_COMPUTE_BIT != 0 })
	if consumer < 0 {
		return false
	}
	d.queues = C.struct_advk_queues{consumer_family: C.uint32_t(consumer), staging_family: C.uint32_t(consumer)}
	if !d.staged {
		return true
	}
	for index, family := range families {
		if index == consumer || family.queueFlags&(shading|C.VK_QUEUE_TRANSFER_BIT) == 0 {
			continue
		}
		d.queues.staging_family = C.uint32_t(index)
		if family.queueFlags&shading == 0 {
			break
		}
	}
	if d.queues.staging_family == d.queues.consumer_family && families[consumer].queueCount > 1 {
		d.queues.staging_index = 1
	}
	return true
}
