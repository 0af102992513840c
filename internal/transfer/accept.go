package transfer

import (
	"cmp"
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
)

// Consumer states what it can use.
type Consumer struct {
	// Devices are in order of preference. None means every reachable one.
	Devices []abi.AcceptedDevice
	// Context is the consumer's own, or 0 for ours.
	Context                              uintptr
	Pinned, Managed, NoEvents, AllowCopy bool
}

// Accept gives the array in a form that the consumer can use.
func (c *Consumer) Accept(a *array.Array, w wait.Wait) (*array.Array, error) {
	if err := a.Usable(); err != nil {
		return nil, err
	}
	why, err := c.objection(a)
	if err != nil {
		return nil, err
	}
	var accepted *array.Array
	switch {
	case why == nil:
		accepted = a.Alias()
	case why.Reason == abi.ReasonDeviceUnsupported && a.Location.OnHost() && c.lists(device.Host()) && !a.Memory().Borrowed:
		accepted, err = share(a, device.Host(), w)
		why = nil
	case !c.AllowCopy:
		return nil, why
	default:
		accepted, why, err = c.copy(a, why, w)
	}
	if err != nil {
		return nil, err
	}
	if accepted.Ready != nil && (c.NoEvents || c.eventIsForeign(accepted)) {
		pending := accepted
		defer pending.Release()
		if err := pending.Wait(w); err != nil {
			return nil, err
		}
		accepted = pending.After(nil)
		if why == nil {
			why = abi.Errorf(abi.StatusOK, "the consumer cannot wait on the event, so the host waited").Because(abi.ReasonEventNotUsable)
		}
	}
	accepted.Reason = abi.ReasonNone
	if why != nil {
		accepted.Reason = why.Reason
		a.FellBack(why)
	}
	return accepted, nil
}

// names reports whether one of the consumer's devices is a location, in any context.
func names(want abi.AcceptedDevice, location device.Location) bool {
	if want.DeviceType != location.Type {
		return false
	}
	named, err := device.Resolve(want.DeviceType, want.DeviceID)
	return want.DeviceID == device.AnyID || err == nil && named.Device.SameHardware(location.Device)
}

func (c *Consumer) lists(location device.Location) bool {
	if len(c.Devices) == 0 {
		return !location.Device.ReadOnly
	}
	return slices.ContainsFunc(c.Devices, func(want abi.AcceptedDevice) bool { return names(want, location) })
}

func (c *Consumer) takes(location device.Location) bool {
	d := location.Device
	return c.lists(location) || (c.Pinned && location.Type == d.Pinned || c.Managed && location.Type == d.Managed) && c.lists(d.Location(d.Type))
}

// objection returns why the array cannot be shared as it is, or nil.
func (c *Consumer) objection(a *array.Array) (*abi.Error, error) {
	if _, err := a.Ready.Done(); err != nil {
		return nil, err
	}
	if !c.takes(a.Location) {
		return abi.Errorf(abi.StatusCopyRequired, "the consumer does not accept memory on %v", a.Location).Because(abi.ReasonDeviceUnsupported), nil
	}
	if a.Memory().Borrowed {
		return errBorrowed(), nil
	}
	if a.Location.OnHost() {
		return nil, nil
	}
	return c.contextObjection(a)
}

// contextOn returns the consumer's context on a device's hardware: the one that it
// gave, or else that of the device as it lists it.
func (c *Consumer) contextOn(d *device.Device) uintptr {
	if c.Context != 0 {
		return c.Context
	}
	listed := d
	for _, want := range c.Devices {
		if want.DeviceID == d.ID && want.DeviceType == d.Type {
			listed = d
			break
		}
		if want.DeviceID != device.AnyID && names(want, d.Location(d.Type)) {
			location, _ := device.Resolve(want.DeviceType, want.DeviceID)
			listed = location.Device
		}
	}
	if listed.Ready() != nil {
		return 0
	}
	return listed.Native().Context
}

// eventIsForeign reports whether the consumer's streams would reject the array's event.
func (c *Consumer) eventIsForeign(a *array.Array) bool {
	context := a.Ready.Context()
	return context != 0 && !a.Location.OnHost() && context != c.contextOn(a.Location.Device)
}

// contextObjection asks the driver about each allocation, since an equal
// device id does not make memory usable. Where it cannot tell, the event does.
func (c *Consumer) contextObjection(a *array.Array) (*abi.Error, error) {
	d, theirs := a.Location.Device, c.contextOn(a.Location.Device)
	var base, size uintptr
	for i := range a.Nodes {
		for buffer := range a.Buffers(i) {
			if buffer.Size == 0 || buffer.Address == 0 || a.Nodes[i].Length == 0 || buffer.Address-base < size {
				continue
			}
			at, known, err := d.Locate(buffer.Address)
			switch {
			case err != nil:
				return nil, err
			case !known:
				if owner := cmp.Or(a.Ready.Context(), d.Native().Context); owner != theirs {
					return abi.Errorf(abi.StatusCopyRequired, "the array belongs to context %#x of %v, but the consumer's is %#x", owner, d, theirs).
						Because(abi.ReasonContextMismatch), nil
				}
				return nil, nil
			case at.Memory == 0 && buffer.Size < 0:
				// The data of strings that are all empty may point anywhere.
			case at.Memory == 0:
				return nil, abi.AsError(a.Layout.Errorf(i, "a buffer is not memory that %v knows", d)).Because(abi.ReasonContextMismatch)
			case at.Memory == d.Type && at.ID != d.ID && at.ID != d.Ordinal || at.Context != 0 && at.Context != theirs:
				return abi.Errorf(abi.StatusCopyRequired, "field %s belongs to context %#x of device %d, but the consumer's is %#x of %v",
					a.Layout.Path(i), at.Context, at.ID, theirs, d).Because(abi.ReasonContextMismatch), nil
			}
			base, size = at.Base, uintptr(at.Size)
		}
	}
	return nil, nil
}

// copy tries the consumer's devices in turn.
func (c *Consumer) copy(a *array.Array, why *abi.Error, w wait.Wait) (*array.Array, *abi.Error, error) {
	wanted := c.Devices
	if len(wanted) == 0 {
		wanted = []abi.AcceptedDevice{{DeviceType: a.Location.Type, DeviceID: a.Location.ID}, {DeviceType: abi.DeviceCPU}}
	}
	var err error
	for _, want := range wanted {
		var location device.Location
		if location, err = c.allocatable(want); err == nil {
			var copied *array.Array
			if copied, err = (job{source: a, to: Target{Location: location}, finish: c.NoEvents, w: w}).copy(); err == nil {
				return copied, why, nil
			}
		}
		if why = abi.AsError(err); why.Reason == abi.ReasonNone {
			break
		}
	}
	return nil, nil, err
}

// allocatable finds where we can allocate for one of the consumer's devices.
func (c *Consumer) allocatable(want abi.AcceptedDevice) (device.Location, error) {
	location, err := device.Resolve(want.DeviceType, want.DeviceID)
	if err != nil || location.OnHost() {
		return location, err
	}
	d := location.Device
	if err := d.Ready(); err != nil || c.Context == 0 {
		return location, err
	}
	switch theirs := d.InContext(c.Context); {
	case theirs != nil:
		return theirs.Location(location.Type), nil
	case c.Managed && d.Managed != 0:
		return d.Location(d.Managed), nil
	case c.Pinned && d.Pinned != 0:
		return d.Location(d.Pinned), nil
	default:
		return location, abi.Errorf(abi.StatusUnsupported, "we cannot allocate in the consumer's context on %v; "+
			"adopt it with arrowdev_device_adopt, or accept pinned or managed memory or the CPU", d).Because(abi.ReasonContextMismatch)
	}
}
