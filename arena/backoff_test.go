package arena

import (
	"testing"
	"time"

	"arrowdev/abi"
)

const backlog = 32

// fullLane gives a writer that has no room, and whose next backoff is the longest.
func fullLane(t *testing.T) (*Arena, *Writer, *Reader) {
	a, w, r := pair(t, Config{MaxUnits: backlog})
	for i := range int64(backlog) {
		ok(t, send(w, 64, i, 0))
	}
	w.backoff = longestBackoff
	return a, w, r
}

func TestAWriterThatBacksOffIsRungAtHalfItsBacklog(t *testing.T) {
	for _, release := range []bool{true, false} {
		_, w, r := fullLane(t)
		w.lane.WakeAt.Store(backlog / 2)
		w.lane.WriterBell.Store(1)
		for i := range int64(backlog / 2) {
			equal(t, "the bell before half is taken", w.lane.WriterBell.Load(), 1)
			if u := holdNext(t, r, i); release {
				u.Release()
			} else {
				defer u.Release()
			}
		}
		equal(t, "the bell", w.lane.WriterBell.Load(), 0)
	}
}

func TestAReaderThatStopsShortOfHalfStillLetsTheSendThrough(t *testing.T) {
	a, w, r := fullLane(t)
	result := background(func() error { return w.Begin(64, patience) })
	untilBlocked(t, a, 0)
	holdNext(t, r, 0).Release()
	ok(t, <-result)
	equal(t, "the mark that is left", w.lane.WakeAt.Load(), 0)
}

func TestBackingOffKeepsToTheTimeout(t *testing.T) {
	_, w, _ := fullLane(t)
	w.backoff, w.waiter.spin = time.Hour, time.Hour
	start := time.Now()
	result := background(func() error { return w.Begin(64, time.Millisecond) })
	eventually(t, "the wait ends", func() bool { return len(result) == 1 })
	fails(t, <-result, abi.StatusTimeout)
	equal(t, "having waited the whole timeout", time.Since(start) >= time.Millisecond, true)
}

func TestABackoffSettlesOnTheReadersPace(t *testing.T) {
	const wanted = 16
	backoff := shortestBackoff
	for _, pace := range []time.Duration{500 * time.Microsecond, time.Microsecond, time.Second} {
		for range 20 {
			backoff = nextBackoff(backoff, min(uint64(backoff/pace), 2*wanted), wanted)
		}
		if want := min(wanted*pace, longestBackoff); backoff < want*9/10 || backoff > want*11/10 {
			t.Fatalf("at %v a unit the backoff is %v, want %v", pace, backoff, want)
		}
	}
}
