package channel

import (
	"slices"
	"sync"
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/transfer"
	"arrowdev/internal/wire"
)

// Part is one part of a message, to send or received.
type Part struct {
	wire.Part
	// Array is set in an array, whatever the Type.
	Array *array.Array
	// Resident, in a tensor to send, is its bytes if they are not simply on the CPU.
	Resident *array.Array
	// Handle is the array's, if the C API has listed it.
	Handle abi.Handle

	// backing is set once the part no longer depends on its view's whole.
	backing  backing
	released bool
}

// source returns the array, if any, that a part to send is read from.
func (p *Part) source() *array.Array {
	if p.Array != nil {
		return p.Array
	}
	return p.Resident
}

// ReleaseParts drops the references that parts to send have to their arrays.
func ReleaseParts(parts []Part) {
	for k := range parts {
		if a := parts[k].source(); a != nil {
			a.Release()
		}
	}
}

// isInline reports whether a part is all in its message's description.
func (p *Part) isInline() bool { return p.Type >= abi.PartTypeText }

// buffers yields the memory that a part has to itself.
func (p *Part) buffers(yield func(layout.Span) bool) {
	if p.Array == nil {
		yield(p.Span)
		return
	}
	for i := range wire.OwnNodes(p.Array.Layout, p.Array.Dictionaries, func(d array.Dictionary) int { return d.Node }) {
		for buffer := range p.Array.Buffers(i) {
			if !yield(buffer) {
				return
			}
		}
	}
}

func (p *Part) release() {
	if p.Array != nil {
		p.Array.Release()
	}
	p.backing.release()
}

// Origin says which unit a view is of.
type Origin struct {
	Lane                 int
	Tag, Sequence, Epoch uint64
	Span                 int64
	// writer is the incarnation of the lane's writer.
	writer uint64
}

// View keeps a unit's parts alive: in the arena, or in copies on any device.
type View struct {
	Origin
	wire.Head
	// Parts holds a reference to each array.
	Parts []Part
	// Reason says why the parts are not on the device that was asked for.
	Reason abi.Reason

	// others counts the references beyond the first, so that a view with one owner needs no atomic write.
	others atomic.Int32
	// mu orders the release of a part with what reads the parts, once the view is a user's.
	mu sync.Mutex
	// undecoded is set, and has the reference, until the view gets its parts.
	undecoded *arena.Unit
	// whole holds the parts that have no backing of their own.
	whole backing
	// copy is the extent that whole is a copy of, if the unit was copied as it was taken.
	copy [1]arena.MappedExtent
	// shared says that another view, or an upload, may use bytes of the unit which none of these parts has.
	shared bool
	// ahead is the message on its way to a device, for a receive with the same Target.
	ahead   *View
	aheadTo *Target
}

var views = sync.Pool{New: func() any { return new(View) }}

func newView() *View { return views.Get().(*View) }

// Retain adds a reference.
func (v *View) Retain() { v.others.Add(1) }

// Release drops a reference.
func (v *View) Release() {
	if v.others.Load() > 0 {
		if v.others.Add(-1) >= 0 {
			return
		}
		v.others.Store(0)
	}
	v.dropAhead()
	for k := range v.Parts {
		v.Parts[k].release()
		v.Parts[k] = Part{}
	}
	v.whole.release()
	v.Parts, v.Head, v.Reason, v.shared = v.Parts[:0], wire.Head{}, abi.ReasonNone, false
	if cap(v.Parts) <= 64 {
		views.Put(v)
	}
}

func (v *View) dropAhead() {
	if v.ahead != nil {
		v.ahead.Release()
		v.ahead, v.aheadTo = nil, nil
	}
}

// Add is part of wire.Sink.
func (v *View) Add() *wire.Part {
	// Release leaves the parts zero.
	n := len(v.Parts)
	v.Parts = slices.Grow(v.Parts, 1)[:n+1]
	return &v.Parts[n].Part
}

// SetArray is part of wire.Sink.
func (v *View) SetArray(data layout.Data, shared []wire.Shared, slab layout.Span, selfContained bool) {
	v.whole.retain()
	a := array.New(data, device.Host(), nil, array.Memory{Owner: v.whole.owner(), Exclusive: selfContained, Recycled: true, Resident: v.whole.resident()})
	a.Slab = slab
	for _, s := range shared {
		a.Dictionaries = append(a.Dictionaries, array.Dictionary{Node: s.Node, Values: (*array.Array)(s.Values.(*dictionary)).Retain()})
	}
	v.Parts[len(v.Parts)-1].Array = a
}

// Keep is part of wire.Sink.
func (*View) Keep(data layout.Data, slab layout.Span) (wire.Values, error) {
	inUnit := array.New(data, device.Host(), nil, array.Memory{Recycled: true})
	defer inUnit.Release()
	inUnit.Slab = slab
	values, err := transfer.Copy(inUnit, transfer.Target{Location: device.Host()}, wait.Wait{})
	return (*dictionary)(values), err
}

// dictionary is an array as wire.Values.
type dictionary array.Array

func (d *dictionary) Contents() *layout.Data { return &d.Data }
func (d *dictionary) Size() int64            { return d.Slab.Size }
func (d *dictionary) Retain()                { (*array.Array)(d).Retain() }
func (d *dictionary) Release()               { (*array.Array)(d).Release() }

func (v *View) backingOf(p *Part) *backing {
	if p.backing.isSet() {
		return &p.backing
	}
	return &v.whole
}

// LocationOf returns where a part is.
func (v *View) LocationOf(p *Part) device.Location { return v.backingOf(p).location() }

// Expose notes that the user has the parts' addresses, and may start work on them.
func (v *View) Expose() {
	for k := range v.Parts {
		if copied := v.Parts[k].backing.copied; copied != nil {
			copied.MarkInUse()
		}
	}
}

// WaitOn makes a stream, or else the host, wait for the parts that are on their way to a device.
func (v *View) WaitOn(stream array.Stream, w wait.Wait) error {
	var last *device.Event
	for k := range v.Parts {
		// The parts of one upload have one event.
		if copied := v.Parts[k].backing.copied; copied != nil && copied.Location.Type != abi.DeviceCPU && copied.Ready != last {
			if err := copied.WaitOn(stream, w); err != nil {
				return err
			}
			last = copied.Ready
		}
	}
	return nil
}

// Locked runs a call that reads the parts of a view that other threads may have too.
func (v *View) Locked(call func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	call()
}

func (v *View) part(k int64) (*Part, error) {
	switch {
	case k < 0 || k >= int64(len(v.Parts)):
		return nil, abi.Errorf(abi.StatusInvalidArgument, "there is no part %d among %d", k, len(v.Parts))
	case v.Parts[k].released:
		return nil, abi.Errorf(abi.StatusWrongState, "part %d has been released", k)
	}
	return &v.Parts[k], nil
}

// Array gives the caller a reference to one part as an array. Bytes and a tensor's values are uint8.
func (v *View) Array(k int64) (*array.Array, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	p, err := v.part(k)
	switch {
	case err != nil:
		return nil, err
	case p.Array != nil:
		return p.Array.Alias(), nil
	case !v.backingOf(p).isSet():
		return nil, abi.Errorf(abi.StatusInvalidArgument, "part %d is text or a scalar, which has no array", k)
	}
	a := v.backingOf(p).bytes(p.Span)
	a.Reason = v.Reason
	return a, nil
}

// ReleasePart is done with one part's memory. It returns the part's Handle.
func (v *View) ReleasePart(k int64) (abi.Handle, error) {
	var old Part
	var err error
	v.Locked(func() {
		var p *Part
		if p, err = v.part(k); err == nil {
			old, *p = *p, Part{released: true}
		}
	})
	// Freeing a copy may run the user's allocator.
	old.release()
	return old.Handle, err
}

// TakeHandles returns the parts' Handles, and leaves them none.
func (v *View) TakeHandles() (handles []abi.Handle) {
	if v.others.Load() > 0 {
		v.mu.Lock()
		defer v.mu.Unlock()
	}
	for k := range v.Parts {
		if p := &v.Parts[k]; p.Handle != 0 {
			handles, p.Handle = append(handles, p.Handle), 0
		}
	}
	return handles
}

// alias makes another view of some of the same parts.
func (v *View) alias(parts []Part) *View {
	other := newView()
	other.Origin, other.Head, other.whole, other.shared = v.Origin, v.Head, v.whole.retain(), true
	for _, part := range parts {
		if part.Array != nil {
			part.Array = part.Array.Alias()
		}
		part.backing, part.Handle = part.backing.retain(), 0
		other.Parts = append(other.Parts, part)
	}
	return other
}
