package device

import (
	"slices"
	"sync"
	"sync/atomic"

	"arrowdev/backends"
	"arrowdev/internal/host/wait"
)

// maxSideStreams bounds a device's side streams; past it, work shares them.
const maxSideStreams = 32

// SideStream is a stream for work that waits on an event. The event may never
// fire, and then unrelated work must not be queued behind it.
type SideStream struct {
	Handle backends.Stream
	users  atomic.Int32
	// leader, if not nil, is the caller's stream that the work on this one waits for.
	leader *backends.Stream
}

type sideStreams struct {
	mu  sync.Mutex
	all []*SideStream
}

// SideStream gives a stream of a device that is Ready, idle if possible. Work that
// is to wait for the same leader, which may be nil, shares one, and so runs in order.
func (d *Device) SideStream(leader *backends.Stream) (*SideStream, error) {
	d.side.mu.Lock()
	defer d.side.mu.Unlock()
	for _, s := range d.side.all {
		if leader != nil && s.leader != nil && *s.leader == *leader {
			s.users.Add(1)
			return s, nil
		}
	}
	idle := func(s *SideStream) bool { return s.users.Load() == 0 }
	if len(d.side.all) < maxSideStreams && !slices.ContainsFunc(d.side.all, idle) {
		handle, err := d.driver.NewStream()
		if err != nil {
			return nil, d.check(err)
		}
		d.side.all = append(d.side.all, &SideStream{Handle: handle})
	}
	s := slices.MinFunc(d.side.all, func(a, b *SideStream) int { return int(a.users.Load() - b.users.Load()) })
	s.users.Add(1)
	s.leader = leader
	return s, nil
}

// Release says that the user's work on the stream, which may be nil, is done.
func (s *SideStream) Release() {
	if s != nil {
		s.users.Add(-1)
	}
}

// Merge makes an event that fires after all of some others.
func (d *Device) Merge(events []*Event, w wait.Wait) (*Event, error) {
	if err := d.Ready(); err != nil {
		return nil, err
	}
	side, err := d.SideStream(nil)
	if err != nil {
		return nil, err
	}
	for _, event := range events {
		if err = d.Order(side.Handle, event, w); err != nil {
			break
		}
	}
	d.afterWork(side.Handle, 0, side.Release)
	if err != nil {
		return nil, err
	}
	return d.Record(side.Handle)
}
