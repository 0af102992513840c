package device

import (
	"slices"
	"sync"
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/internal/host/wait"
)

// firstAdoptedID is above the ordinal of any hardware.
const firstAdoptedID = 1000

var adoptions struct {
	mu   sync.Mutex
	made int64
	// devices is replaced, never changed, so that a lookup takes no lock.
	devices atomic.Pointer[[]*Device]
}

func adoptedDevices() []*Device {
	if devices := adoptions.devices.Load(); devices != nil {
		return *devices
	}
	return nil
}

func enlist(d *Device) {
	d.adopted = true
	devices := append(slices.Clone(adoptedDevices()), d)
	adoptions.devices.Store(&devices)
}

// Adopt makes a new device of a caller's context. Ids are not used again.
func Adopt(t abi.DeviceType, native backends.Native) (*Device, error) {
	if native.Context == 0 {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "there is nothing to adopt: give a context, or a function that reads the device")
	}
	first, err := Resolve(t, AnyID)
	if err != nil {
		return nil, err
	}
	b := first.Device.Backend
	if _, ok := first.Device.driver.(backends.Adopter); !ok {
		return nil, abi.Errorf(abi.StatusUnsupported, "%s cannot work in a caller's context; share the one that arrowdev_device_open gives", b.Name)
	}
	adoptions.mu.Lock()
	defer adoptions.mu.Unlock()
	found, _ := b.Devices()
	for _, parent := range found {
		driver, err := parent.driver.(backends.Adopter).Adopt(native, firstAdoptedID+adoptions.made)
		if err != nil {
			return nil, err
		}
		if driver == nil {
			continue
		}
		adoptions.made++
		d := newDevice(b, driver)
		d.Ordinal = parent.ID
		if err := d.Ready(); err != nil {
			_ = driver.Close() // The first failure is the one to report.
			return nil, err
		}
		enlist(d)
		return d, nil
	}
	return nil, abi.Errorf(abi.StatusNoDevice, "context %#x is of none of the %d %s devices that arrowdev can use", native.Context, len(found), b.Name)
}

// Disown undoes an adoption, once the releases that wait on the device have run.
func (d *Device) Disown(w wait.Wait) error {
	if !d.adopted {
		return abi.Errorf(abi.StatusInvalidArgument, "%v was not adopted", d)
	}
	err := w.Until("work on "+d.String(), func() (bool, error) {
		if err := d.TrimPool(w); err != nil || d.awaited() {
			return false, err
		}
		if live := d.Counters[abi.CounterLiveArrays].Load(); live > 0 {
			return false, abi.Errorf(abi.StatusBusy, "%v still has %d live arrays; close their handles, exports, streams and readers first", d, live)
		}
		return d.Counters[abi.CounterPooledBytes].Load() == 0, nil
	})
	if err != nil {
		return err
	}
	adoptions.mu.Lock()
	defer adoptions.mu.Unlock()
	if !slices.Contains(adoptedDevices(), d) {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(adoptedDevices()), func(other *Device) bool { return other == d })
	adoptions.devices.Store(&others)
	d.loss.Store(abi.Errorf(abi.StatusDeviceLost, "%v was disowned", d).Because(abi.ReasonDeviceLost))
	if err := d.driver.(backends.Adopted).Close(); err != nil && abi.StatusOf(err) != abi.StatusDeviceLost {
		d.Location(d.Type).ReleaseFailed(err)
	}
	return nil
}

// InContext returns the device that works in a context on d's hardware, or nil.
func (d *Device) InContext(context uintptr) *Device {
	if d.Ready() == nil && d.native.Context == context {
		return d
	}
	for _, other := range adoptedDevices() {
		if other.SameHardware(d) && other.native.Context == context {
			return other
		}
	}
	return nil
}

// SameHardware reports whether two devices differ at most in their context.
func (d *Device) SameHardware(other *Device) bool {
	return d.Backend == other.Backend && d.Ordinal == other.Ordinal
}

// PeerID is the location's id for other libraries. CUDA's must be an ordinal, and
// an address tells its context. Only the id can tell that of OpenCL's memory.
func (p Location) PeerID() int64 {
	if p.Device == nil || p.Type == abi.DeviceOpenCL {
		return p.ID
	}
	return p.Device.Ordinal
}

// MayBeAdopted reports whether memory that is said to be at a location may be in an adopted context.
func (p Location) MayBeAdopted() bool {
	return p.Device != nil && !p.Device.adopted && slices.ContainsFunc(adoptedDevices(), p.Device.SameHardware)
}

// Owning returns the location of the adopted context that owns an address, or that
// of a sync_event where the driver cannot tell. With no such context it returns p.
func (p Location) Owning(address, syncEvent uintptr) Location {
	for _, d := range adoptedDevices() {
		if !d.SameHardware(p.Device) {
			continue
		}
		at, known, _ := d.Locate(address) // A failure shows again at the first use.
		if !known {
			event := d.Location(p.Type).Borrow(syncEvent)
			at.Context = event.Context()
			event.Release()
		}
		// An engine may have adopted the very context that we use.
		if at.Context == d.native.Context && (!p.Device.opened.Load() || at.Context != p.Device.native.Context) {
			return d.Location(p.Type)
		}
	}
	return p
}
