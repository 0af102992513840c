// Package device does, once for every backend, what surrounds a driver call:
// finding devices, pooling memory, waiting on events, counting, and knowing
// when a device is lost.
package device

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"arrowdev/abi"
	"arrowdev/backends"
	_ "arrowdev/backends/cpu" // Every build has the CPU.
)

// Backend is a backend that arrowdev knows of, built in or not.
type Backend struct {
	Name    string
	types   []abi.DeviceType
	devices func() ([]*Device, error)
}

// known is in order of preference, after the CPU.
var known = []*Backend{
	newBackend("cpu", abi.DeviceCPU),
	newBackend("cuda", abi.DeviceCUDA, abi.DeviceCUDAHost, abi.DeviceCUDAManaged),
	newBackend("rocm", abi.DeviceROCm, abi.DeviceROCmHost),
	newBackend("metal", abi.DeviceMetal),
	newBackend("opencl", abi.DeviceOpenCL),
	newBackend("vulkan", abi.DeviceVulkan),
}

// suffixes name a backend's types, by their position.
var suffixes = []string{"", "_host", "_managed"}

func newBackend(name string, types ...abi.DeviceType) *Backend {
	b := &Backend{Name: name, types: types}
	b.devices = sync.OnceValues(b.discover)
	return b
}

// Backends lists every backend.
func Backends() []*Backend { return known }

// BuiltIn reports whether this build has the backend.
func (b *Backend) BuiltIn() bool {
	_, ok := backends.Lookup(b.Name)
	return ok
}

// Devices loads the driver, and returns its devices or why there is none.
func (b *Backend) Devices() ([]*Device, error) { return b.devices() }

func (b *Backend) discover() ([]*Device, error) {
	backend, ok := backends.Lookup(b.Name)
	if !ok {
		return nil, abi.Errorf(abi.StatusNoDevice, "%s is not built in; build with the tag %[1]s", b.Name).Because(abi.ReasonDeviceUnsupported)
	}
	drivers, err := backend.Discover()
	if err != nil {
		return nil, abi.Errorf(abi.StatusNoDevice, "%s is not available: %v", b.Name, err).Because(abi.ReasonDriverMissing)
	}
	devices := make([]*Device, len(drivers))
	for i, driver := range drivers {
		devices[i] = newDevice(b, driver)
	}
	return devices, nil
}

// All lists the devices present, starting with the CPU.
func All() (all []*Device) {
	for _, b := range known {
		devices, _ := b.Devices()
		all = append(all, devices...)
	}
	return append(all, adoptedDevices()...)
}

// Host returns the CPU's memory.
var Host = sync.OnceValue(func() Location {
	devices, _ := known[0].Devices()
	return devices[0].Location(abi.DeviceCPU)
})

// Location is one kind of memory of one device.
type Location struct {
	Type abi.DeviceType
	ID   int64
	// Device is nil where no backend reaches the memory.
	Device *Device
}

func backendOf(t abi.DeviceType) (*Backend, string) {
	for _, b := range known {
		for i, served := range b.types {
			if served == t {
				return b, b.Name + suffixes[i]
			}
		}
	}
	return nil, fmt.Sprintf("device type %d", t)
}

func (p Location) String() string {
	_, name := backendOf(p.Type)
	if p.ID == AnyID {
		return name
	}
	return fmt.Sprintf("%s:%d", name, p.ID)
}

// OnHost reports whether host code may read the memory, once it is ready.
func (p Location) OnHost() bool {
	return p.Type == abi.DeviceCPU || p.Device != nil && p.Type != p.Device.Type
}

// Unreachable returns why no backend reaches the memory, or nil if one does.
func (p Location) Unreachable() error {
	if p.Device != nil {
		return nil
	}
	if _, err := Resolve(p.Type, p.ID); err != nil {
		return err
	}
	return abi.Errorf(abi.StatusNoDevice, "the array was imported before %v was adopted; import it again", p).Because(abi.ReasonDeviceUnsupported)
}

// AnyID stands for the calling thread's current device, or else the first.
const AnyID = -1

// Resolve finds a device's memory. If it fails, the Location has no Device.
func Resolve(t abi.DeviceType, id int64) (Location, error) {
	if t == abi.DeviceCPU {
		return Host(), nil
	}
	for _, d := range adoptedDevices() {
		if d.has(t) && (d.ID == id || d.ReadOnly && id == AnyID) {
			return d.Location(t), nil
		}
	}
	location := Location{Type: t, ID: id}
	b, _ := backendOf(t)
	if b == nil {
		return location, abi.Errorf(abi.StatusNoDevice, "no backend serves device type %d; its producer can adopt it, and supply the copy to the CPU", t).Because(abi.ReasonDeviceUnsupported)
	}
	devices, err := b.Devices()
	if err != nil {
		return location, err
	}
	var found *Device
	for _, d := range devices {
		if d.ID == id || id == AnyID && (found == nil || d.current()) {
			found = d
		}
	}
	if found == nil || !found.has(t) {
		return location, abi.Errorf(abi.StatusNoDevice, "there is no %v among the %d %s devices", location, len(devices), b.Name).Because(abi.ReasonDriverMissing)
	}
	return found.Location(t), nil
}

func (d *Device) has(t abi.DeviceType) bool {
	return t != 0 && (t == d.Type || t == d.Pinned || t == d.Managed)
}

// Best returns the first hardware device, or else the CPU and why.
func Best() (Location, *abi.Error) {
	why, notes := abi.ReasonDeviceUnsupported, []string(nil)
	for _, b := range known[1:] {
		if !b.BuiltIn() {
			continue
		}
		why = abi.ReasonDriverMissing
		location, err := Resolve(b.types[0], AnyID)
		if err != nil {
			notes = append(notes, err.Error())
			continue
		}
		devices, _ := b.Devices()
		for _, d := range append([]*Device{location.Device}, devices...) {
			if !d.Software && d.Lost() == nil {
				return d.Location(d.Type), nil
			}
		}
		notes = append(notes, fmt.Sprintf("%s has only software drivers or lost devices", b.Name))
	}
	if notes == nil {
		notes = []string{"this build has no GPU backend"}
	}
	return Host(), abi.Errorf(abi.StatusNoDevice, "no GPU: %s", strings.Join(notes, "; ")).Because(why)
}

// Find resolves a name such as "cuda_host:1", in any letter case.
func Find(name string) (Location, error) {
	kind, number, numbered := strings.Cut(strings.ToLower(name), ":")
	id, err := strconv.ParseInt(number, 10, 64)
	if !numbered {
		id, err = AnyID, nil
	}
	var names []string
	for _, b := range known {
		for i, t := range b.types {
			names = append(names, b.Name+suffixes[i])
			if kind == b.Name+suffixes[i] && err == nil {
				return Resolve(t, id)
			}
		}
	}
	return Location{}, abi.Errorf(abi.StatusInvalidArgument, "%.64q is not a device; use best, or one of %s with an optional :id", name, strings.Join(names, ", "))
}
