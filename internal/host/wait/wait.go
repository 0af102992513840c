// Package wait bounds every blocking call by a deadline and a way to cancel it.
package wait

import (
	"cmp"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
)

// Forever is the timeout that never passes.
const Forever = time.Duration(-1)

var origin = time.Now()

// Canceller ends waits. Its zero value is ready.
type Canceller struct {
	// state is twice the number of cancellations, plus pending.
	state atomic.Uint64
}

// pending is set until some wait notices the last cancellation.
const pending = 1

// Cancel ends the waits in progress or, if none notices, the next that would block.
func (c *Canceller) Cancel() {
	for {
		if state := c.state.Load(); c.state.CompareAndSwap(state, (state+2)|pending) {
			wakeCancelled()
			return
		}
	}
}

// Scope is the waits made through one handle. Its Canceller, which other scopes
// may share, ends them, and so does Close.
type Scope struct {
	Canceller *Canceller
	closed    atomic.Bool
	// joined is set in a scope that CancelledWith made.
	joined *[2]Wait
}

// Wait starts a wait in the scope.
func (s *Scope) Wait(timeout time.Duration) Wait {
	w := For(timeout)
	w.scope, w.stateAtStart = s, s.Canceller.state.Load()&^pending
	return w
}

// Close ends the scope's waits, now and from now on.
func (s *Scope) Close() {
	s.closed.Store(true)
	wakeCancelled()
}

// Closed reports whether Close has been called.
func (s *Scope) Closed() bool { return s.closed.Load() }

// Wait holds one call's deadline, and what may cancel it. The zero Wait polls.
//
// With a fifth field Go would keep it in memory and not in registers, which
// makes a small unit a sixth slower.
type Wait struct {
	timeout, deadline time.Duration
	scope             *Scope
	stateAtStart      uint64
}

// For starts a wait. A negative timeout never passes.
func For(timeout time.Duration) Wait {
	if timeout > math.MaxInt64/2 {
		timeout = Forever
	}
	w := Wait{timeout: timeout}
	if timeout > 0 {
		w.deadline = time.Since(origin) + timeout
	}
	return w
}

// CancelledWith returns w, which has a scope, ended also by whatever cancels other.
func (w Wait) CancelledWith(other Wait) Wait {
	w.scope = &Scope{Canceller: w.scope.Canceller, joined: &[2]Wait{w, other}}
	return w
}

// AtLeast returns w with no less than some time left.
func (w Wait) AtLeast(left time.Duration) Wait {
	if w.timeout >= 0 {
		w.timeout, w.deadline = max(w.timeout, left), max(w.deadline, time.Since(origin)+left)
	}
	return w
}

// Timeout returns the whole time that was allowed.
func (w Wait) Timeout() time.Duration { return w.timeout }

// Left returns the time left, up to a limit.
func (w Wait) Left(limit time.Duration) time.Duration {
	if w.timeout < 0 {
		return limit
	}
	return max(0, min(limit, w.deadline-time.Since(origin)))
}

// Cancelled returns an error if the wait has been cancelled, and uses that cancellation up.
func (w Wait) Cancelled() error {
	switch s := w.scope; {
	case s == nil:
	case s.joined != nil:
		if err := s.joined[0].Cancelled(); err != nil {
			return err
		}
		return s.joined[1].Cancelled()
	case s.Closed():
		return abi.Errorf(abi.StatusCancelled, "the handle was closed during the wait")
	case s.Canceller.state.And(^uint64(pending)) != w.stateAtStart:
		return abi.Errorf(abi.StatusCancelled, "the wait was cancelled")
	}
	return nil
}

// Expired returns the error for a wait for something that did not come in time.
func (w Wait) Expired(what string) error {
	return abi.Errorf(abi.StatusTimeout, "timed out waiting for %s", what)
}

// Until polls done, at once for a short while and then with growing sleeps.
func (w Wait) Until(what string, done func() (bool, error)) error {
	const spin, longestSleep = 50 * time.Microsecond, 2 * time.Millisecond
	for start := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := w.Cancelled(); err != nil {
			return err
		}
		left := w.Left(longestSleep)
		if left == 0 {
			return w.Expired(what)
		}
		if waited := time.Since(start); waited > spin {
			nap(min(left, waited/32))
		}
	}
}

// nap sleeps in the kernel. An idle Go runtime rounds time.Sleep up to a
// millisecond, which is longer than most uploads.
func nap(length time.Duration) {
	timeout := unix.NsecToTimeval(int64(length))
	_, _ = unix.Select(0, nil, nil, nil, &timeout) // A signal only brings the next poll forward.
}

// Slice is the longest that InSlices goes without looking for a cancellation.
const Slice = 100 * time.Millisecond

// InSlices repeats an attempt that nothing can wake, such as a poll of a descriptor, for as long as it times out.
func (w Wait) InSlices(attempt func(timeout time.Duration) error) error {
	for {
		slice := w.Left(Slice)
		if w.isCancelled() {
			slice = 0
		}
		err := attempt(slice)
		if abi.StatusOf(err) != abi.StatusTimeout {
			return err
		}
		if cancelled := w.Cancelled(); cancelled != nil || w.Left(Slice) == 0 {
			return cmp.Or(cancelled, err)
		}
	}
}
