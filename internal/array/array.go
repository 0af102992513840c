// Package array keeps an array's buffers alive for as long as anything uses
// them, and knows where they are and when they may be read.
package array

import (
	"sync"
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry/trace"
)

// Owner frees buffers. maybeInUse says that a consumer let go of them without
// saying when its work on the device ends.
type Owner interface{ Release(maybeInUse bool) }

// Memory says who frees an array's buffers and what may be done with them.
type Memory struct {
	// Owner may be nil.
	Owner Owner
	// Borrowed memory is valid only while the caller uses its handles.
	Borrowed bool
	// Exclusive memory is held by nobody outside the library.
	Exclusive bool
	// Recycled says that the array's nodes came from layout.Empty. They and the
	// array are reused, so only those who hold a reference may touch them.
	Recycled bool
	// Resident, if it has a Region, holds every buffer outside the shared dictionaries.
	Resident device.Resident
}

// Dictionary is a dictionary whose memory several arrays share.
type Dictionary struct {
	// Node is the dictionary's own, which follows the field that it encodes.
	Node   int
	Values *Array
}

// Array is reference-counted, and does not change once it is shared.
type Array struct {
	layout.Data
	Location device.Location
	// Ready fires when the buffers may be read. The array holds a reference.
	Ready  *device.Event
	Reason abi.Reason
	// Slab, if its size is not 0, holds the array's rows and little else,
	// outside the Dictionaries. Copying it copies the array.
	Slab layout.Span
	// Dictionaries are in order of node. The root holds their references.
	Dictionaries []Dictionary

	refs atomic.Int64
	// root is the array that holds the memory, which may be this one.
	root       *Array
	memory     Memory
	maybeInUse atomic.Bool
	// superseded says that another array of the root waits for Ready, or for a later event.
	superseded atomic.Bool
	copies     copies
	// reader is the stream that the consumer of this export named.
	reader Stream
	reads  reads
}

var spares = sync.Pool{New: func() any { return new(Array) }}

// New makes an array with one reference. It takes over the owner and ready.
func New(data layout.Data, location device.Location, ready *device.Event, memory Memory) *Array {
	a := spares.Get().(*Array)
	a.Data, a.Location, a.Ready, a.memory, a.root = data, location, ready, memory, a
	return a.born()
}

func (a *Array) born() *Array {
	a.refs.Store(1)
	a.Location.Counters().Add(abi.CounterLiveArrays, 1)
	return a
}

// Derive makes an array of other rows or columns of the same memory.
func (a *Array) Derive(data layout.Data) *Array {
	derived := &Array{Data: data, Location: a.Location, Ready: a.Ready.Retain(), Reason: a.Reason, root: a.root.Retain()}
	return derived.born()
}

// Alias makes an array of the same rows, whose event, reason and null counts
// may be changed before it is shared.
func (a *Array) Alias() *Array {
	alias := a.Derive(a.Data)
	alias.Slab, alias.Dictionaries = a.Slab, a.Dictionaries
	return alias
}

// After is Alias with another event, which it takes over.
func (a *Array) After(ready *device.Event) *Array {
	alias := a.Alias()
	alias.Ready.Release()
	alias.Ready = ready
	return alias
}

// At is Alias for memory that is also valid as another location's.
func (a *Array) At(location device.Location) *Array {
	alias := a.Alias()
	alias.Location.Counters().Add(abi.CounterLiveArrays, -1)
	alias.Location = location
	return alias.born()
}

// Memory returns what is known of the buffers.
func (a *Array) Memory() *Memory { return &a.root.memory }

// Retain adds a reference, and returns a.
func (a *Array) Retain() *Array {
	a.refs.Add(1)
	return a
}

// MarkInUse notes that work which we cannot see may still be reading the buffers.
func (a *Array) MarkInUse() {
	if a.Location.Type != abi.DeviceCPU || a.root.Location.Type != abi.DeviceCPU {
		a.root.maybeInUse.Store(true)
	}
}

// Release drops a reference. After the last, the memory goes once our own
// work on it is done.
func (a *Array) Release() {
	if a.refs.Add(-1) > 0 {
		return
	}
	a.Location.Counters().Add(abi.CounterLiveArrays, -1)
	if (a.root == a || a.Ready != a.root.Ready && !a.superseded.Load()) && a.Ready.DelaysRelease() {
		a.freeAfter(a.Ready, a.free)
		return
	}
	a.free()
}

// freeAfter runs a step of the array's release once an event has fired.
func (a *Array) freeAfter(e *device.Event, step func()) {
	var bytes int64
	if a.Location.Type != abi.DeviceCPU {
		bytes = max(a.knownSize(), 1)
	}
	device.FreeAfter(e, device.Dropped, bytes, step)
}

func (a *Array) free() {
	if read := a.reads.takeOne(); read != nil {
		a.freeAfter(read, a.free)
		read.Release()
		return
	}
	a.copies.drop()
	a.Ready.Release()
	if a.root != a {
		a.root.Release()
		return
	}
	maybeInUse := a.maybeInUse.Load()
	for _, dictionary := range a.Dictionaries {
		if maybeInUse {
			dictionary.Values.MarkInUse()
		}
		dictionary.Values.Release()
	}
	if a.memory.Owner != nil {
		a.memory.Owner.Release(maybeInUse)
	}
	if a.memory.Recycled {
		a.Recycle()
		*a = Array{}
		spares.Put(a)
	}
}

// Usable returns why nothing can be done with the buffers, or nil.
func (a *Array) Usable() error {
	if a.Location.Device == nil {
		return a.Location.Unreachable()
	}
	return a.Location.Device.Lost()
}

// Wait blocks until the buffers may be read.
func (a *Array) Wait(w wait.Wait) error {
	if d := a.Location.Device; d != nil && d.Lost() != nil {
		return d.Lost()
	}
	if trace.On() && w.Timeout() != 0 && a.Ready.InFlight() {
		defer a.traceWait(trace.Now())
	}
	if err := a.Ready.Wait(w); err != nil || a.Location.Device == nil {
		return err
	}
	return a.Location.Device.Intact()
}

// Slice returns some of the rows.
func (a *Array) Slice(offset, length int64) (*Array, error) {
	if offset == 0 && length == a.Nodes[0].Length {
		return a.Alias(), nil
	}
	data, err := a.Data.Slice(offset, length)
	if err != nil {
		return nil, err
	}
	slice := a.Derive(data)
	slice.Dictionaries = a.Dictionaries
	return slice, nil
}

// Select returns a struct of some of the columns.
func (a *Array) Select(columns []int64) (*Array, error) {
	data, err := a.Data.Select(columns)
	if err != nil {
		return nil, err
	}
	return a.Derive(data), nil
}
