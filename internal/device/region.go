package device

import (
	"slices"
	"sync"
	"sync/atomic"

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
	Address uintptr
	Size    int64
	// StepOf gives the step that holds an offset in use. It may call EndStep.
	StepOf func(offset int64) Step

	// shared and private are set in a region that CopyOnWrite made.
	shared  *Region
	private func() (address uintptr, unchanged bool)

	mu      sync.Mutex
	windows map[windowKey]*window
}

// CopyOnWrite returns the region as also seen through a private mapping. private
// gives that mapping's address, and whether the bytes in question are still the region's.
func (r *Region) CopyOnWrite(private func() (address uintptr, unchanged bool)) *Region {
	return &Region{shared: r, private: private}
}

// Step is a run of a region's pages that is pinned as one.
type Step struct {
	Offset, Size int64
	// ID tells it from the steps that had other pages at the same offsets.
	ID uint64
	// Lasting says that the pages stay until the region goes.
	Lasting bool
}

// windowKey names a window. Devices that share registrations share windows.
type windowKey struct {
	step Step
	// One of these is set.
	backend *Backend
	adopted *Device
}

// window is a mapping of one step, for devices to pin.
type window struct {
	// address is 0 if the step could not be mapped.
	address uintptr
	size    int64
	inPlace bool
	// users counts the region, while the step lasts, and each copy in flight.
	users atomic.Int32

	mu sync.Mutex
	// pinned also remembers a refusal, since asking again costs as much.
	pinned map[*Device]bool
}

// Pins keeps memory pinned under a copy.
type Pins []*window

// Release says that the copy is over.
func (p Pins) Release() {
	for _, w := range p {
		w.release()
	}
}

// Pin changes the host side of some copies to pinned addresses of the same
// bytes, for a device that is Ready. It changes nothing, and gives nil, unless
// it can do so for them all. The region may be nil.
func (r *Region) Pin(d *Device, direction backends.Direction, ranges []backends.Range) (pins Pins) {
	if _, ok := d.driver.(backends.Pinner); r == nil || !ok {
		return nil
	}
	var private uintptr
	if r.shared != nil {
		if address, unchanged := r.private(); unchanged {
			private = address
		}
		r = r.shared
	}
	changed := slices.Clone(ranges)
	for k := range changed {
		at := &changed[k].From
		if direction == backends.DeviceToHost {
			at = &changed[k].To
		}
		if private != 0 && *at-private < uintptr(r.Size) {
			*at += r.Address - private
		}
		step, ok := r.stepHolding(*at, changed[k].Size)
		if !ok {
			pins.Release()
			return nil
		}
		w, made := r.window(d, step, false)
		pins = append(pins, w)
		// Had the step ended just before its window was made, nothing would end that.
		if made && r.StepOf(int64(*at-r.Address)) != step {
			r.EndStep(step)
		}
		if !w.pin(d) {
			pins.Release()
			return nil
		}
		*at += w.address - r.Address - uintptr(step.Offset)
	}
	copy(ranges, changed)
	return pins
}

// SharedWith reports whether a device can use some bytes of the region where they lie.
func (r *Region) SharedWith(d *Device, at uintptr, size int64) bool {
	if sharer, ok := d.driver.(backends.Sharer); !ok || !sharer.Shares() {
		return false
	}
	step, ok := r.stepHolding(at, size)
	if !ok || !step.Lasting {
		return false
	}
	w, _ := r.window(d, step, true)
	defer w.release()
	return w.pin(d)
}

func (r *Region) stepHolding(at uintptr, size int64) (step Step, ok bool) {
	if at-r.Address >= uintptr(r.Size) {
		return step, false
	}
	offset := int64(at - r.Address)
	step = r.StepOf(offset)
	return step, offset >= step.Offset && size <= step.Offset+step.Size-offset
}

// window gives the caller a use of a step's window, which it makes if need be.
func (r *Region) window(d *Device, step Step, inPlace bool) (w *window, made bool) {
	key := windowKey{step: step, backend: d.Backend}
	if d.adopted {
		key = windowKey{step: step, adopted: d}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	w = r.windows[key]
	made = w == nil
	if made {
		w = &window{address: r.Address + uintptr(step.Offset), size: step.Size, inPlace: inPlace, pinned: map[*Device]bool{}}
		if !inPlace {
			w.address = mapAgain(w.address, w.size)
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

func (w *window) pin(d *Device) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, asked := w.pinned[d]; !asked && w.address != 0 {
		w.pinned[d] = d.check(d.driver.(backends.Pinner).Pin(w.address, w.size)) == nil
	}
	return w.pinned[d]
}

func (w *window) release() {
	if w.users.Add(-1) > 0 {
		return
	}
	for d, pinned := range w.pinned {
		if pinned {
			d.released(d.driver.(backends.Pinner).Unpin(w.address))
		}
	}
	if w.address != 0 && !w.inPlace {
		unmap(w.address, w.size)
	}
}

// EndStep unpins a step whose pages were given back, once the copies in flight are over.
// It does not wait, although a driver may.
func (r *Region) EndStep(step Step) {
	if windows := r.take(func(s Step) bool { return s == step }); windows != nil {
		Spawn(windows.Release)
	}
}

// Unpin ends every step. It must come before the memory is unmapped.
func (r *Region) Unpin() { r.take(func(Step) bool { return true }).Release() }

func (r *Region) take(ended func(Step) bool) (windows Pins) {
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
