package wait

import (
	"sync/atomic"
	"time"
)

// Go's monitor thread takes the processor from a goroutine that has not been
// rescheduled for 10 ms, and then polls every 20 µs for a while. A host thread
// is never rescheduled of itself, so a busy one would keep the monitor waking
// thousands of times a second. A yield within each 10 ms keeps it asleep.
const (
	yieldEvery = 8 * time.Millisecond
	// With fewer calls in that time, a yield would not win back its own two thread switches.
	leastCalls = 12
	// The clock is read about this often in that time, however many the calls.
	readings = 16
)

// yieldedAt is shared, so that a thread with many endpoints yields no more often.
var yieldedAt atomic.Int64

// Yielder follows the calls on one endpoint. Its zero value is ready.
type Yielder struct {
	// calls have been made since start, and the clock is next read when they reach readAt.
	calls, readAt, stride int
	start                 time.Duration
}

// Due counts a call, and reports whether to call runtime.Gosched. It is for one thread at a time.
func (y *Yielder) Due() bool {
	y.calls++
	return y.calls >= y.readAt && y.dueAt(time.Since(origin))
}

func (y *Yielder) dueAt(now time.Duration) bool {
	elapsed := now - y.start
	if elapsed < yieldEvery {
		y.readAt = y.calls + y.stride
		return false
	}
	calls := int(int64(y.calls) * int64(yieldEvery) / int64(elapsed))
	*y = Yielder{stride: calls / readings, start: now}
	last := yieldedAt.Load()
	return calls >= leastCalls && now-time.Duration(last) >= yieldEvery && yieldedAt.CompareAndSwap(last, int64(now))
}
