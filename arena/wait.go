package arena

import (
	"sync/atomic"
	"time"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

const (
	// A sleep is bounded, because a peer that dies makes no wake call. Each wake
	// sets Go's scheduler polling for a while, so the bound grows as a wait goes
	// on, as far as still lets a death be noticed within a second.
	firstSleep   = 100 * time.Millisecond
	longestSleep = 500 * time.Millisecond
	// healthCheckPeriod is how often a busy endpoint makes sure of its peers and the arena.
	healthCheckPeriod = 90 * time.Millisecond

	// A spin outlasts the copy of a unit of a few MiB, so that a writer of such units has nobody to wake.
	longestSpin = 200 * time.Microsecond
	// A spin offers its core to other threads at each reading of the clock, after this long. But an offer
	// is a system call, which delays an arrival and slows the core's other hardware thread. So once
	// this many in a row have not been taken, one is made only each time that the wait has doubled.
	firstOffer, firstRareOffer = 2 * time.Microsecond, 8 * time.Microsecond
	mostRefusals               = 32
	// Readings that are further apart show that another thread has run on the core.
	handoverGap = 3 * time.Microsecond
	// Up to this gap, that thread had no work either. Two readers that await one unit then go on
	// spinning, where sleeping would cost their writer a wake call and, often, its own core.
	idleGap = 8 * time.Microsecond
	// Handing the core to a peer that shares it is cheaper than a sleep and a wake, but not without end.
	mostHandovers = 12
	// A spin that took this long gave its core to a thread that kept it, and has failed. A writer on
	// the same core gives it back sooner, with a lane full of units that needed no wake call.
	timeSlice = time.Millisecond
	// This many sleeps take long enough for one failed spin among them not to matter.
	mostSkips = 511
	// The clock is read once in this many spins.
	spinsPerReading = 16
)

var (
	clockOrigin = time.Now()
	// clockOffset lets a test move the clock on, and so not wait.
	clockOffset atomic.Int64
)

// now reads the monotonic clock, which takes no system call.
func now() time.Duration { return time.Since(clockOrigin) + time.Duration(clockOffset.Load()) }

// sleepAfter bounds the next sleep of an endpoint that has been idle for some time.
func sleepAfter(idle time.Duration) time.Duration { return min(max(idle, firstSleep), longestSleep) }

// ring wakes whoever sleeps on a bell.
//
// Store-load (bell): the caller has just published its change with an atomic write, and now
// reads the bell. A sleeper does the reverse in arm, so one of the two sees the other.
func ring(bell *atomic.Uint32) {
	if bell.Load() != 0 && bell.Swap(0) != 0 {
		platform.Wake(bell)
	}
}

// bell is a sleeper's use of a shared word.
type bell struct {
	*atomic.Uint32
	// token is zero for a bell with one sleeper. Where there are several, each sets
	// a value of its own, or one could set again the value that another is about
	// to sleep on, and hide a ring.
	token uint32
}

// arm sets the bell, and returns the value to sleep on.
//
// Store-load (bell): the caller must look once more, with atomic reads, before it sleeps.
func (b *bell) arm() uint32 {
	if b.token == 0 {
		b.Store(1)
		return 1
	}
	for {
		if value := b.Load(); value != 0 {
			return value
		}
		b.token += 2 * format.MaxReaders
		if b.CompareAndSwap(0, b.token) {
			return b.token
		}
	}
}

// disarm spares the other side a wake call, unless another sleeper may need it.
func (b *bell) disarm() {
	if b.token == 0 {
		b.Store(0)
	}
}

// waiter paces an endpoint's waits. Its user looks for what it wants, calls
// pause, and looks again, until pause fails or the look succeeds.
type waiter struct {
	bell      bell
	cancelled atomic.Bool
	// check, if set, may end a wait that is about to sleep.
	check func() error
	// spin is how long a wait spins before it sleeps. A spin fails if the peer is slow, or if the
	// core is wanted by another thread, of any process. The next waits then skip theirs, and each
	// failure doubles their number, which is the penalty.
	spin           time.Duration
	skips, penalty int

	timeout, start, counted time.Duration
	// clock is the latest reading.
	clock time.Duration
	spins int
	slept bool
	// handovers counts the times in this wait that another thread worked on the core, and shared says that the last offer was taken.
	handovers int
	shared    bool
	// refusals counts the offers since the last that was taken, and offered is how far into this wait the last was made.
	refusals int
	offered  time.Duration
	// armed is the bell's value, or zero.
	armed uint32
	// idleSince outlasts a timeout, so that waiting in slices counts as one wait.
	idleSince time.Duration
	expired   bool
	// stalled, if set, shows other processes that a wait sleeps during a standstill.
	stalled    *format.Word
	standstill *standstill
}

// showStallsIn first clears what an earlier reader or writer may have left there.
func (w *waiter) showStallsIn(word *format.Word, a *Arena) {
	w.stalled, w.standstill = word, &a.standstill
	word.Store(0)
}

func (w *waiter) showStall() {
	switch {
	case w.stalled == nil:
	case w.standstill.holds():
		w.stalled.Store(1)
	default:
		w.stalled.Store(0)
	}
}

func (w *waiter) init(word *atomic.Uint32) { w.bell.Uint32, w.spin = word, longestSpin }

func (w *waiter) begin(timeout time.Duration) {
	w.clock = now()
	w.timeout, w.start, w.counted = timeout, w.clock, w.clock
	if !w.expired {
		w.idleSince = w.clock
	}
	w.spins, w.handovers, w.offered, w.slept, w.expired = 0, 0, 0, false, false
}

func (w *waiter) nextSleep() time.Duration { return sleepAfter(w.clock - w.idleSince) }

func (w *waiter) pause() (expired bool, err error) {
	waited := w.clock - w.start
	switch {
	case w.timeout != 0 && w.cancelled.Load():
		w.cancelled.Store(false)
		return false, errCancelled
	case w.timeout >= 0 && waited >= w.timeout:
		w.expired = true
	case waited < w.spin && !w.crowded():
		w.spinOnce()
	case w.armed == 0:
		w.armed = w.bell.arm()
	default:
		if w.check != nil {
			if err := w.check(); err != nil {
				return false, err
			}
		}
		w.showStall()
		platform.Sleep(w.bell.Uint32, w.armed, w.within(w.nextSleep()), waited)
		w.clock, w.slept = now(), true
		if w.bell.Load() != w.armed {
			w.armed = 0
		}
	}
	return w.expired, nil
}

func (w *waiter) spinOnce() {
	platform.Relax()
	w.spins++
	if w.spins%spinsPerReading != 0 && !w.shared {
		return
	}
	last := w.clock
	if waited := last - w.start; w.shared || waited >= w.nextOffer() {
		platform.OfferCore()
		w.refusals, w.offered = min(w.refusals+1, mostRefusals), waited
	}
	w.clock = now()
	w.shared = w.clock-last > handoverGap
	if w.shared {
		w.refusals = 0
	}
	if w.clock-last > idleGap {
		w.handovers++
	}
}

func (w *waiter) nextOffer() time.Duration {
	if w.refusals < mostRefusals {
		return firstOffer
	}
	return max(firstRareOffer, 2*w.offered)
}

// crowded reports whether spinning costs other threads more than a sleep would.
func (w *waiter) crowded() bool { return w.handovers > mostHandovers }

// within cuts a length down to what is left of the wait.
func (w *waiter) within(length time.Duration) time.Duration {
	if w.timeout < 0 {
		return length
	}
	return max(0, min(length, w.start+w.timeout-w.clock))
}

// blocked returns the time waited since it was last asked.
func (w *waiter) blocked() uint64 {
	elapsed := w.clock - w.counted
	w.counted = w.clock
	return uint64(elapsed)
}

func (w *waiter) end() {
	if w.slept && w.stalled != nil {
		if w.stalled.Store(0); !w.expired {
			w.standstill.end()
		}
	}
	if w.armed != 0 {
		w.bell.disarm()
		w.armed = 0
	}
	switch {
	case w.clock == w.start && w.spins == 0:
		// It did not have to wait.
	case w.spin == 0:
		w.skips--
		if w.skips == 0 {
			w.spin = longestSpin
		}
	case w.slept || w.crowded() || w.clock-w.start > timeSlice:
		w.penalty = min(2*w.penalty+1, mostSkips)
		w.spin, w.skips = 0, w.penalty
	case w.spins > 0:
		w.penalty /= 2
	}
}

func (w *waiter) cancel(a *Arena) {
	w.cancelled.Store(true)
	w.wake(a)
}

// wake may be called from any goroutine.
func (w *waiter) wake(a *Arena) {
	if a.tryRetain() {
		defer a.Release()
		ring(w.bell.Uint32)
	}
}

// healthTimer schedules the checks that cost a system call.
type healthTimer struct{ last time.Duration }

func newHealthTimer() healthTimer { return healthTimer{last: now() - time.Hour} }

func (t *healthTimer) due(clock time.Duration) bool { return clock-t.last >= healthCheckPeriod }

// start reports whether the last health check was so recent that progress since then
// shows a peer to be alive.
func (t *healthTimer) start(clock time.Duration) (recent bool) {
	recent, t.last = clock-t.last < 3*healthCheckPeriod, clock
	return recent
}
