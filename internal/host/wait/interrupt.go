package wait

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Interrupter is something to sleep on. Interrupt makes its wait in progress,
// or else the next one, time out. It must not block.
type Interrupter interface{ Interrupt() }

// longSlice is how long an attempt lasts if a cancellation can interrupt it.
const longSlice = 5 * time.Second

// sleeper is a wait that has outlasted its first slice.
type sleeper struct {
	wait Wait
	on   Interrupter
}

// Only long waits are listed, so a busy caller never comes here.
var sleepers struct {
	count atomic.Int32
	mu    sync.Mutex
	all   []*sleeper
}

// Interruptibly is InSlices for an attempt that can be interrupted, and so need
// not wake to look for a cancellation.
func (w Wait) Interruptibly(on Interrupter, attempt func(timeout time.Duration) error) error {
	err := attempt(w.FirstSlice())
	if err == nil {
		return nil
	}
	return w.Persist(on, err, attempt)
}

// Persist is the rest of Interruptibly, after a first attempt that gave an error.
//
// It lists the wait before it looks for a cancellation, and a canceller looks
// at the list afterwards, so one of the two sees the other.
func (w Wait) Persist(on Interrupter, err error, attempt func(timeout time.Duration) error) error {
	if timedOut(err) && w.Left(longSlice) > 0 {
		s := &sleeper{w, on}
		s.list()
		defer s.unlist()
	}
	return w.repeat(err, longSlice, attempt)
}

func (s *sleeper) list() {
	sleepers.mu.Lock()
	defer sleepers.mu.Unlock()
	sleepers.all = append(sleepers.all, s)
	sleepers.count.Add(1)
}

func (s *sleeper) unlist() {
	sleepers.mu.Lock()
	defer sleepers.mu.Unlock()
	sleepers.all = slices.DeleteFunc(sleepers.all, func(other *sleeper) bool { return other == s })
	sleepers.count.Add(-1)
}

// interruptCancelled follows each cancellation.
func interruptCancelled() {
	if sleepers.count.Load() == 0 {
		return
	}
	sleepers.mu.Lock()
	defer sleepers.mu.Unlock()
	for _, s := range sleepers.all {
		if s.wait.isCancelled() {
			s.on.Interrupt()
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

// interruption is an Interrupter to select on. It has room for one.
type interruption chan struct{}

func (i interruption) Interrupt() {
	select {
	case i <- struct{}{}:
	default:
	}
}
