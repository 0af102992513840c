//go:build (cuda || rocm) && linux

package gpu

// #include "calls.h"
import "C"

import (
	"sync"

	"arrowdev/backends"
)

// HIP answers a query of an event by looking at the stream that recorded it.
// If that stream has since begun a graph capture, the query invalidates the
// capture. We poll in the background, at moments that nobody chooses. So an
// event of another's stream is relayed: a stream of ours waits for it and
// records a second one, and only that is ever queried.

// maxRelays bounds a device's relay streams; past it, events queue behind each other.
const maxRelays = 32

// unknownStream stands for the stream of a borrowed event. Like it, the
// per-thread handle may mean another stream each time.
const unknownStream backends.Stream = C.GPU_LAST_DEFAULT_STREAM

type relays struct {
	mutex   sync.Mutex
	streams []relayStream
	shared  int
}

// relayStream is a stream of ours, and the stream whose event it last waited for.
type relayStream struct{ own, source backends.Stream }

// needsRelay reports whether a stream might capture. Ours and the default one never do.
func (d *device) needsRelay(stream backends.Stream) bool {
	if !d.driver.RelaysEvents || stream < unknownStream {
		return false
	}
	_, ours := d.streams.Load(stream)
	return !ours
}

func (d *device) relay(first *event, source backends.Stream) (*event, error) {
	d.relays.mutex.Lock()
	defer d.relays.mutex.Unlock()
	stream, err := d.relayFor(source)
	if err != nil {
		return nil, err
	}
	stream.source = source
	if err := d.StreamWait(stream.own, first); err != nil {
		return nil, err
	}
	return d.record(stream.own)
}

// relayFor picks a stream on which the event will not wait behind an unrelated one.
func (d *device) relayFor(source backends.Stream) (*relayStream, error) {
	r := &d.relays
	for k := range r.streams {
		if source != unknownStream && r.streams[k].source == source {
			return &r.streams[k], nil
		}
	}
	for k, stream := range r.streams {
		if d.call(func() result { return C.gpu_query_stream(d.c, C.uintptr_t(stream.own)) }).code == 0 {
			return &r.streams[k], nil
		}
	}
	if len(r.streams) == maxRelays {
		r.shared++
		return &r.streams[r.shared%maxRelays], nil
	}
	own, err := d.NewStream()
	if err != nil {
		return nil, err
	}
	r.streams = append(r.streams, relayStream{own: own})
	return &r.streams[len(r.streams)-1], nil
}

func (e *event) doneByRelay() (bool, error) {
	if e.relayed.Load() == nil {
		relayed, err := e.device.relay(e, unknownStream)
		if err != nil {
			return false, err
		}
		if !e.relayed.CompareAndSwap(nil, relayed) {
			defer relayed.Close()
		}
	}
	return e.relayed.Load().Done()
}
