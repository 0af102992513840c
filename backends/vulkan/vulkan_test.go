//go:build vulkan

package vulkan

import (
	"testing"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/contract"
)

const errorDeviceLost = -4

func open(t *testing.T) contract.Subject {
	s := contract.Open(t, "vulkan")
	d := s.Device.(*device)
	var release func()
	s.Stall = func(t *testing.T) func() {
		var err error
		release, err = d.consumer.Hold(backends.Stream(s.Native.Stream))
		contract.Must(t, err)
		return release
	}
	// No driver loses a device on request, so the result is handed in.
	s.Lose = func(t *testing.T) {
		contract.Fails(t, d.gate.Call(func() error { return d.check("vkQueueSubmit", errorDeviceLost) }), abi.StatusDeviceLost)
		release()
	}
	return s
}

func TestContract(t *testing.T) { contract.Run(t, open) }

func TestContractWithStagedCopies(t *testing.T) {
	t.Setenv("ARROWDEV_VULKAN_STAGING", "1")
	contract.Run(t, open)
}

func TestAMissingDriverIsNamed(t *testing.T) {
	contract.MissingDriver(t, "vulkan", "ARROWDEV_VULKAN_DRIVER")
}

func TestACopyOutsideOurBuffersIsRefused(t *testing.T) {
	s := open(t)
	_, host := contract.Host(t, 4096)
	for _, to := range []uintptr{host, s.Buffer(t, 64)} {
		_, err := s.Copy(s.Stream(t), backends.HostToDevice, []backends.Range{{To: to, From: host, Size: 4096}})
		contract.Fails(t, err, abi.StatusDeviceError)
	}
}

func TestAnUnknownQueueIsRefused(t *testing.T) {
	s := open(t)
	for _, stream := range []uintptr{0, 1, s.Native.Context} {
		_, err := s.Record(backends.Stream(stream))
		contract.Fails(t, err, abi.StatusInvalidArgument)
	}
}

func TestAllocationsStopAtTheDriversLimit(t *testing.T) {
	d := open(t).Device.(*device)
	d.traits.properties.limits.maxMemoryAllocationCount = 3
	var held []uintptr
	for d.allocations.Load() < 3 {
		address, err := d.Allocate(abi.DeviceVulkan, 1)
		contract.Must(t, err)
		held = append(held, address)
	}
	_, err := d.Allocate(abi.DeviceVulkan, 1)
	contract.Fails(t, err, abi.StatusNoMemory)
	contract.Must(t, d.Free(abi.DeviceVulkan, held[0]))
	held[0], err = d.Allocate(abi.DeviceVulkan, 1)
	contract.Must(t, err)
	for _, address := range held {
		contract.Must(t, d.Free(abi.DeviceVulkan, address))
	}
}
