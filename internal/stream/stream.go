// Package stream is a sequence of arrays from any source: a foreign producer,
// an arena, a file, or another stream moved to a device.
package stream

import (
	"slices"
	"sync"
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
)

// Source makes a stream's arrays. Its methods are called one at a time.
type Source interface {
	Layout(w wait.Wait) (*layout.Layout, error)
	DeviceType(w wait.Wait) (abi.DeviceType, error)
	// Next gives the caller a reference, or End. After a timeout or a
	// cancellation it can be called again, and nothing is lost.
	Next(w wait.Wait) (*array.Array, error)
	// Close is called once, last.
	Close()
}

// End is the error that ends a stream cleanly.
var End = abi.Errorf(abi.StatusEnd, "the stream has ended")

// Stream shares a Source between its handle and whatever is made from it.
type Stream struct {
	wait.Canceller
	source  Source
	refs    atomic.Int32
	gate    wait.Gate
	started atomic.Bool

	mu sync.Mutex
	// unread holds arrays that were put back, the next one last.
	unread []held
}

// held is an array on its way from a source to a consumer. Its epoch is read
// after the source gave it, so that a race never drops an array of a new epoch.
type held struct {
	*array.Array
	epoch uint64
	// err stands in place of the array, for a failure that the source reports only once.
	err error
}

func (h held) drop() {
	if h.err == nil {
		h.Release()
	}
}

// New makes a stream with one reference.
func New(source Source) *Stream {
	s := &Stream{source: source}
	s.refs.Store(1)
	return s
}

// Retain adds a reference, and returns s.
func (s *Stream) Retain() *Stream {
	s.refs.Add(1)
	return s
}

// Release drops a reference, and with the last closes the source.
func (s *Stream) Release() {
	if s.refs.Add(-1) > 0 {
		return
	}
	for _, a := range s.unread {
		a.drop()
	}
	s.source.Close()
}

func inTurn[T any](s *Stream, w wait.Wait, call func(wait.Wait) (T, error)) (result T, err error) {
	if err := s.gate.Enter(w); err != nil {
		return result, err
	}
	defer s.gate.Leave()
	return call(w)
}

// Layout returns the layout of the stream's arrays.
func (s *Stream) Layout(w wait.Wait) (*layout.Layout, error) { return inTurn(s, w, s.source.Layout) }

// DeviceType returns the device type of the stream's arrays.
func (s *Stream) DeviceType(w wait.Wait) (abi.DeviceType, error) {
	return inTurn(s, w, s.source.DeviceType)
}

// Epoch changes when the source gives up all that it has not delivered.
func (s *Stream) Epoch() uint64 {
	if source, ok := s.source.(interface{ Epoch() uint64 }); ok {
		return source.Epoch()
	}
	return 0
}

// Next gives the caller a reference to the next array.
func (s *Stream) Next(w wait.Wait) (*array.Array, error) { return inTurn(s, w, s.next) }

func (s *Stream) next(w wait.Wait) (*array.Array, error) {
	for {
		unread, ok := s.takeUnread()
		if !ok {
			break
		}
		if unread.epoch == s.Epoch() {
			return unread.Array, unread.err
		}
		unread.drop()
	}
	a, err := s.source.Next(w)
	if err == nil {
		s.started.Store(true)
	}
	return a, err
}

func (s *Stream) takeUnread() (unread held, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.unread) - 1; last >= 0 {
		unread, ok = s.unread[last], true
		s.unread = slices.Delete(s.unread, last, last+1)
	}
	return unread, ok
}

// Started reports whether the source has ever given an array.
func (s *Stream) Started() bool { return s.started.Load() }

// Unread takes over a reference to an array that its user could not finish
// with, and makes it the next. It does not wait for a turn, which may never come.
func (s *Stream) Unread(a *array.Array) { s.putBack(held{Array: a, epoch: s.Epoch()}) }

func (s *Stream) putBack(h held) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unread = append(s.unread, h)
}

// Convert gives the next array as convert returns it. If that fails, the array stays the next.
func (s *Stream) Convert(w wait.Wait, convert func(*array.Array) (*array.Array, error)) (*array.Array, error) {
	return inTurn(s, w, func(w wait.Wait) (*array.Array, error) {
		a, err := s.next(w)
		if err != nil {
			return nil, err
		}
		converted, err := convert(a)
		if err != nil {
			s.Unread(a)
			return nil, err
		}
		a.Release()
		return converted, nil
	})
}
