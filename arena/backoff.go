package arena

import (
	"time"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A writer that is ahead of its reader would otherwise take each unit's space
// as it returns: a wake call and a thread switch a unit if it sleeps, and a
// cache line taken from the reader if it spins. So with enough units unread it
// backs off until the reader has had half of them.
const (
	leastUnreadToBackOff = 8
	shortestBackoff      = 2 * time.Microsecond
	// This is the most that a send is put off by a reader that stops short of half.
	longestBackoff = 20 * time.Millisecond
)

// Even in a lane that is not full, running far ahead of a quick reader gains a writer nothing,
// and costs both the cache. So each time that this much has been sent, it may back off too.
const (
	strideBytes = 64 << 10
	// A quick reader needs no longer than this for a unit, plus a nanosecond a byte.
	quickUnit = 20 * time.Microsecond
)

// stride is what a writer has begun since it last looked at its reader.
type stride struct {
	units, bytes int64
	// taken is the oldest unread sequence at that time.
	taken uint64
	at    time.Duration
}

// paceWriter counts a request, and may wait for a reader that is quick and yet two strides behind.
// A slow or resting reader is never waited for, so a burst still has the lane's whole window.
func (w *Writer) paceWriter(want request) {
	s := &w.stride
	s.bytes += want.size
	if !want.begins {
		return
	}
	s.units++
	if s.units < leastUnreadToBackOff/2 || s.bytes < strideBytes {
		return
	}
	taken := w.lane.Oldest()
	allowed := time.Duration(taken-s.taken) * (quickUnit + time.Duration(s.bytes/s.units))
	quick, behind := w.waiter.clock-s.at < allowed, int64(w.producer.Committed()-taken) >= 2*s.units
	*s = stride{taken: taken, at: w.waiter.clock}
	if quick && behind && w.backOff() {
		w.stopWaiting()
		w.uncollected = w.collectable
	}
}

// backOff waits for the reader to take half of a long backlog, and reports whether there was one.
func (w *Writer) backOff() bool {
	taken, waiter := w.lane.Oldest(), &w.waiter
	half, start := (w.producer.Committed()-taken)/2, waiter.clock
	if 2*half < leastUnreadToBackOff || waiter.timeout == 0 || waiter.cancelled.Load() {
		return false
	}
	if w.backoff <= waiter.spin && !waiter.crowded() {
		for end := start + waiter.within(w.backoff); waiter.clock < end && !waiter.crowded(); {
			waiter.spinOnce()
		}
	} else {
		w.sleepUntilTaken(taken+half, waiter.within(min(2*w.backoff, longestBackoff)))
	}
	w.backoff = nextBackoff(waiter.clock-start, w.lane.Oldest()-taken, half)
	return true
}

func (w *Writer) sleepUntilTaken(sequence uint64, limit time.Duration) {
	w.lane.WakeAt.Store(sequence)
	w.lane.WriterBell.Store(1)
	// Store-load (WakeAt, bell). A wake that came just before the bell was set costs only the rest of the limit.
	if w.lane.Oldest() < sequence {
		platform.Sleep(&w.lane.WriterBell, 1, limit, limit)
	}
	w.lane.WriterBell.Store(0)
	w.lane.WakeAt.Store(0)
	w.waiter.clock = now()
}

// nextBackoff estimates how long the reader needs for the wanted units, from
// how many it took in the last backoff.
func nextBackoff(last time.Duration, taken, wanted uint64) time.Duration {
	growth := min(float64(wanted)/float64(taken), 2)
	return min(max(time.Duration(growth*float64(last)), shortestBackoff), longestBackoff)
}

// wakeWriter follows the return of a unit.
func wakeWriter(lane *format.Lane) {
	if lane.WriterBell.Load() != 0 && lane.WakeAt.Load() <= max(lane.Oldest(), 1) {
		ring(&lane.WriterBell)
	}
	ring(&lane.WriterPollBell)
}

// wakeWriterAfterTake follows the taking of a unit, since the reader may now hold all that it takes.
//
// Store-load (WakeAt): the reader writes its count and then reads WakeAt, and the writer does the reverse. A sole
// reader's count is a plain store, so the caller must have unlocked the reader's mutex since, which is an atomic write.
func wakeWriterAfterTake(lane *format.Lane) {
	if lane.WakeAt.Load() != 0 {
		wakeWriter(lane)
	}
}
