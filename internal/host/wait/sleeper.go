package wait

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"arrowdev/abi"
)

// Sleeper lets a cancellation end a wait that sleeps somewhere else, so that the wait need not be cut into slices.
// It serves one call at a time: Begin, then Check before each sleep, then End.
type Sleeper struct {
	// Wake makes the sleep return. It must not block.
	Wake   func()
	wait   Wait
	listed bool
}

// Only a wait that sleeps is listed, so a busy caller never comes here.
var sleepers struct {
	count atomic.Int32
	mu    sync.Mutex
	all   []*Sleeper
}

// Begin returns the time that the wait has left, or Forever.
func (s *Sleeper) Begin(w Wait) time.Duration {
	if s.wait = w; w.timeout <= 0 {
		return w.timeout
	}
	return s.left()
}

// left is apart, so that Begin is inlined.
//
//go:noinline
func (s *Sleeper) left() time.Duration { return s.wait.Left(s.wait.timeout) }

// Check lists the wait before it looks for a cancellation, and a canceller looks
// at the list afterwards, so one of the two sees the other.
func (s *Sleeper) Check() error {
	if !s.listed {
		sleepers.mu.Lock()
		sleepers.all, s.listed = append(sleepers.all, s), true
		sleepers.count.Add(1)
		sleepers.mu.Unlock()
	}
	return s.wait.Cancelled()
}

// End takes the call's result, and returns a cancellation in place of a timeout.
func (s *Sleeper) End(err error) error {
	if err == nil && !s.listed {
		return nil
	}
	return s.end(err)
}

func (s *Sleeper) end(err error) error {
	if s.listed {
		sleepers.mu.Lock()
		sleepers.all, s.listed = slices.DeleteFunc(sleepers.all, func(other *Sleeper) bool { return other == s }), false
		sleepers.count.Add(-1)
		sleepers.mu.Unlock()
	}
	if abi.StatusOf(err) == abi.StatusTimeout {
		if cancelled := s.wait.Cancelled(); cancelled != nil {
			return cancelled
		}
	}
	return err
}

// wakeCancelled follows each cancellation.
func wakeCancelled() {
	if sleepers.count.Load() == 0 {
		return
	}
	sleepers.mu.Lock()
	defer sleepers.mu.Unlock()
	for _, s := range sleepers.all {
		if s.wait.isCancelled() {
			s.Wake()
		}
	}
}

// isCancelled is Cancelled, but uses nothing up.
func (w Wait) isCancelled() bool {
	switch s := w.scope; {
	case s == nil:
		return false
	case s.joined != nil:
		return s.joined[0].isCancelled() || s.joined[1].isCancelled()
	default:
		return s.Closed() || s.Canceller.state.Load() != w.stateAtStart
	}
}

// On waits for a signal.
func (w Wait) On(what string, signal <-chan struct{}) error {
	woken := make(chan struct{}, 1)
	s := &Sleeper{Wake: func() {
		select {
		case woken <- struct{}{}:
		default:
		}
	}}
	var expiry <-chan time.Time
	if left := s.Begin(w); left >= 0 {
		expiry = time.After(left)
	}
	for {
		select {
		case <-signal:
			return s.End(nil)
		default:
		}
		if err := s.Check(); err != nil {
			return s.End(err)
		}
		select {
		case <-signal:
			return s.End(nil)
		case <-expiry:
			return s.End(w.Expired(what))
		case <-woken:
		}
	}
}
