package array

import (
	"maps"
	"slices"
	"sync"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/internal/device"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/handle"
)

// Exports holds a reference for each C array and tensor that a consumer has yet to release.
var Exports = handle.NewTable("export", func(a **Array) { (*a).Retain() })

// ReadOn is Alias for an export whose consumer works on a stream. One that may be
// destroyed before the export ends is not remembered, since a driver would crash on it.
func (a *Array) ReadOn(stream Stream, lasting bool) *Array {
	alias := a.Alias()
	if lasting || stream.Handle <= legacyStream {
		alias.reader = stream
	}
	return alias
}

// EndExport is the Go side of a consumer's release callback or deleter.
func EndExport(id abi.Handle) {
	a, err := Exports.Remove(id)
	if err != nil {
		return
	}
	// Those have no way to report, and a panic must not unwind into C.
	foreign.Contain(func() {
		if !a.fenceReader() {
			a.MarkInUse()
		}
		a.Release()
	})
}

// The handles of CUDA's and HIP's default streams. The last means another stream on each thread.
const legacyStream, perThreadStream backends.Stream = 1, 2

// fenceReader keeps the memory until the work so far on the consumer's stream is
// done, if it can. It includes the default stream, where a framework goes on to use
// a tensor that it took on a side stream.
func (a *Array) fenceReader() bool {
	d, stream := a.Place.Device, a.reader.Handle
	if !a.reader.Set || stream == perThreadStream || d == nil || a.Place.OnHost() || !d.Fences() {
		return false
	}
	return a.root.reads.record(d, legacyStream) && (stream <= legacyStream || a.root.reads.record(d, stream))
}

// reads holds, for each stream that consumers named, an event after their last work on the memory.
type reads struct {
	mu     sync.Mutex
	events map[deviceStream]*device.Event
}

type deviceStream struct {
	device *device.Device
	stream backends.Stream
}

func (r *reads) record(d *device.Device, stream backends.Stream) bool {
	// Recording under the lock makes the event that is kept the later one.
	r.mu.Lock()
	defer r.mu.Unlock()
	event, err := d.RecordSoon(stream)
	if err != nil {
		return false
	}
	if r.events == nil {
		r.events = map[deviceStream]*device.Event{}
	}
	key := deviceStream{d, stream}
	r.events[key].Release()
	r.events[key] = event
	return true
}

// all gives the caller a reference to each event.
func (r *reads) all() []*device.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range r.events {
		event.Retain()
	}
	return slices.Collect(maps.Values(r.events))
}

// takeOne needs no lock, since the array has no user left.
func (r *reads) takeOne() *device.Event {
	if r.events == nil {
		return nil
	}
	for key, event := range r.events {
		delete(r.events, key)
		return event
	}
	return nil
}
