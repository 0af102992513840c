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
	"arrowdev/internal/host/wait"
)

// Exports holds a reference for each C array and tensor that a consumer has yet to release.
var Exports = handle.NewTable("export", func(a **Array) { (*a).Retain() })

// ExportOn adds an export whose consumer works on a stream, and with order makes that stream,
// or else the host, wait for the array. A stream that may be destroyed before the export ends
// is not remembered, since a driver would crash on it.
//
// Exports of the same memory on the same stream share one wait, and one event at their end.
func (a *Array) ExportOn(stream Stream, lasting, order bool, w wait.Wait) (abi.Handle, error) {
	d := a.Location.Device
	key := deviceStream{d, stream.Handle}
	tracked := stream.Set && (lasting || stream.Handle <= device.LegacyStream) && stream.Handle != device.PerThreadStream &&
		d != nil && !a.Location.OnHost() && d.Fences()
	if order && (!tracked || !a.root.reads.isOrdered(key, a.Ready)) {
		if err := a.WaitOn(stream, w); err != nil {
			return 0, err
		}
	}
	alias := a.Alias()
	if tracked {
		alias.reader = stream
	}
	id, err := Exports.Add(alias)
	if err != nil {
		alias.Release()
	} else if tracked {
		a.root.reads.begin(key, a.Ready, order)
	}
	return id, err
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

// fenceReader keeps the memory until the work so far on the consumer's stream is
// done, if it can. It includes the default stream, where a framework goes on to use
// a tensor that it took on a side stream.
func (a *Array) fenceReader() bool {
	d, stream := a.Location.Device, a.reader.Handle
	if !a.reader.Set {
		return false
	}
	if !a.root.reads.end(deviceStream{d, stream}) {
		return true
	}
	return a.root.reads.record(d, device.LegacyStream) && (stream <= device.LegacyStream || a.root.reads.record(d, stream))
}

// reads holds, for each stream that consumers named, an event after their last work on the memory.
type reads struct {
	mu     sync.Mutex
	events map[deviceStream]*device.Event
	open   map[deviceStream]openExports
}

// openExports describes the exports on one stream that have not ended.
type openExports struct {
	count int
	// waitedFor is the event that the stream was last made to wait for.
	waitedFor *device.Event
}

type deviceStream struct {
	device *device.Device
	stream backends.Stream
}

func (r *reads) isOrdered(key deviceStream, ready *device.Event) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return ready != nil && r.open[key].waitedFor == ready
}

func (r *reads) begin(key deviceStream, ready *device.Event, ordered bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open == nil {
		r.open = map[deviceStream]openExports{}
	}
	open := r.open[key]
	if open.count++; ordered {
		open.waitedFor = ready
	}
	r.open[key] = open
}

// end reports whether that was the stream's last export.
func (r *reads) end(key deviceStream) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	open := r.open[key]
	if open.count--; open.count > 0 {
		r.open[key] = open
		return false
	}
	delete(r.open, key)
	return true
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
