package device

import (
	"slices"
	"sync"
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/backends"
)

// Region is long-lived shared memory, such as an arena, that devices copy to
// and from where it lies.
//
// A driver knows pinned memory by its address, and copies from it after the
// call has returned. A user's own asynchronous copy of a received tensor would
// then race with the next writer. So what is pinned is a second mapping of the
// same pages, which only our transfers use.
type Region struct {
	// StepOf gives the step that holds an offset in use. It may call EndStep.
	StepOf func(offset int64) Step
	// Map makes the second mapping of a step, and gives 0 if it cannot.
	Map func(Step) (address uintptr, unmap func())

	mu      sync.Mutex
	windows map[windowKey]*window
}

// Resident is some memory in a region. The zero value is in none.
type Resident struct {
	Region *Region
	Locator
}

// Locator knows where in its region some memory lies.
type Locator interface {
	// Hold reports whether the region's pages have the memory's bytes. If so they keep them until Unhold.
	Hold() bool
	Unhold()
	OffsetOf(at uintptr, size int64) (offset int64, found bool)
	// Mapping gives the addresses that the memory lies among, if those last as long as the region. Its size is 0 if not.
	Mapping() (address uintptr, size int64)
}

// Step is a run of a region's pages that is pinned as one.
type Step struct {
	Offset, Size int64
	// ID tells it from the steps that had other pages at the same offsets.
	ID uint64
}

// windowKey names a window. Devices that share registrations share windows.
type windowKey struct {
	step Step
	// inPlace is the address of a window that is a user's own mapping.
	inPlace uintptr
	// One of these is set.
	backend *Backend
	adopted *Device
}

// window is a mapping of one step, for devices to pin.
type window struct {
	// address is 0 if the step could not be mapped.
	address uintptr
	size    int64
	// unmap is nil unless the mapping is the window's own.
	unmap func()
	// users counts the region, while the step lasts, and each copy in flight.
	users atomic.Int32

	mu sync.Mutex
	// refusals has nil for each device that has pinned the window. Asking again would cost as much.
	refusals map[*Device]*abi.Error
}

// Pins keeps memory pinned under a copy.
type Pins struct {
	windows []*window
	held    Locator
}

// Release says that the copy is over. It accepts nil.
func (p *Pins) Release() {
	if p != nil {
		releaseAll(p.windows)
		p.held.Unhold()
	}
}

func releaseAll(windows []*window) {
	for _, w := range windows {
		w.release()
	}
}

// Pin changes the host side of some copies to pinned addresses of the same
// bytes, for a device that is Ready. It changes nothing, and gives nil, unless
// it can do so for them all.
func (m Resident) Pin(d *Device, direction backends.Direction, ranges []backends.Range) *Pins {
	r := m.Region
	if _, ok := d.driver.(backends.Pinner); r == nil || !ok || len(ranges) == 0 || !m.Hold() {
		return nil
	}
	pins, changed := &Pins{held: m.Locator}, slices.Clone(ranges)
	for k := range changed {
		at := &changed[k].From
		if direction == backends.DeviceToHost {
			at = &changed[k].To
		}
		var step Step
		offset, found := m.OffsetOf(*at, changed[k].Size)
		if found {
			step = r.StepOf(offset)
		}
		if !found || offset < step.Offset || offset+changed[k].Size > step.Offset+step.Size {
			pins.Release()
			return nil
		}
		w, made := r.window(d, step, 0)
		pins.windows = append(pins.windows, w)
		// Had the step ended just before its window was made, nothing would end that.
		if made && r.StepOf(offset) != step {
			r.EndStep(step)
		}
		if refusal := w.pin(d); refusal != nil {
			if d.Lost() == nil {
				d.Location(d.Type).FellBack(refusal, changed[k].Size)
			}
			pins.Release()
			return nil
		}
		*at = w.address + uintptr(offset-step.Offset)
	}
	copy(ranges, changed)
	return pins
}

// SharedWith reports whether a device can use some bytes of the memory where they lie.
func (m Resident) SharedWith(d *Device, at uintptr, size int64) bool {
	if sharer, ok := d.driver.(backends.Sharer); !ok || !sharer.Shares() {
		return false
	}
	return m.pinInPlace(d, at, size) == nil
}

// PinInPlace reports whether it could pin the user's own mapping of some bytes, for a device that is Ready.
func (m Resident) PinInPlace(d *Device, at uintptr, size int64) bool {
	refusal := m.pinInPlace(d, at, size)
	if refusal != nil && d.Lost() == nil {
		d.Location(d.Type).FellBack(refusal, size)
	}
	return refusal == nil
}

func (m Resident) pinInPlace(d *Device, at uintptr, size int64) *abi.Error {
	if _, ok := d.driver.(backends.Pinner); !ok || m.Region == nil {
		return errNotPinned("it is not in an arena that " + d.String() + " can pin")
	}
	start, length := m.Mapping()
	if at-start >= uintptr(length) || size > length-int64(at-start) {
		return errNotPinned("its mapping does not last as long as the arena")
	}
	w, _ := m.Region.window(d, Step{Size: length}, start)
	defer w.release()
	return w.pin(d)
}

func errNotPinned(why string) *abi.Error {
	return abi.Errorf(abi.StatusUnsupported, "shared memory cannot be pinned, so its bytes take an extra copy on the host: %s", why).
		Because(abi.ReasonPinningRefused)
}

// window gives the caller a use of a step's window, which it makes if need be.
func (r *Region) window(d *Device, step Step, inPlace uintptr) (w *window, made bool) {
	key := windowKey{step: step, inPlace: inPlace, backend: d.Backend}
	if d.adopted {
		key.backend, key.adopted = nil, d
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	w = r.windows[key]
	made = w == nil
	if made {
		w = &window{address: inPlace, size: step.Size, refusals: map[*Device]*abi.Error{}}
		if inPlace == 0 {
			w.address, w.unmap = r.Map(step)
		}
		w.users.Store(1)
		if r.windows == nil {
			r.windows = map[windowKey]*window{}
		}
		r.windows[key] = w
	}
	w.users.Add(1)
	return w, made
}

// pin returns why the device cannot have the window pinned, or nil.
func (w *window) pin(d *Device) *abi.Error {
	w.mu.Lock()
	defer w.mu.Unlock()
	refusal, asked := w.refusals[d]
	if asked {
		return refusal
	}
	if w.address == 0 {
		refusal = errNotPinned("there are no addresses for a second mapping")
	} else if err := d.check(d.driver.(backends.Pinner).Pin(w.address, w.size)); err != nil {
		refusal = errNotPinned(err.Error())
	}
	w.refusals[d] = refusal
	return refusal
}

func (w *window) release() {
	if w.users.Add(-1) > 0 {
		return
	}
	for d, refusal := range w.refusals {
		if refusal == nil {
			d.released(d.driver.(backends.Pinner).Unpin(w.address))
		}
	}
	if w.unmap != nil {
		w.unmap()
	}
}

// EndStep unpins a step whose pages were given back, once the copies in flight are over.
// It does not wait, although a driver may.
func (r *Region) EndStep(step Step) {
	if windows := r.take(func(s Step) bool { return s == step }); windows != nil {
		Spawn(func() { releaseAll(windows) })
	}
}

// Unpin ends every step. It must come before the memory is unmapped.
func (r *Region) Unpin() { releaseAll(r.take(func(Step) bool { return true })) }

func (r *Region) take(ended func(Step) bool) (windows []*window) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, w := range r.windows {
		if ended(key.step) {
			windows = append(windows, w)
			delete(r.windows, key)
		}
	}
	return windows
}
