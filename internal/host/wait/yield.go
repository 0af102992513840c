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
	yieldEvery = 9 * time.Millisecond
	// The clock is read once in this many calls.
	callsPerReading = 32
	// Rarer calls would not win back the yield's own two thread switches.
	slowestReadings = 800 * time.Microsecond
)

// yieldedAt is shared, so that a thread with many endpoints yields no more often.
var yieldedAt atomic.Int64

// Yielder follows the calls on one endpoint. Its zero value is ready.
type Yielder struct {
	calls  uint
	readAt time.Duration
}

// Due counts a call, and reports whether to call runtime.Gosched. It is for one thread at a time.
func (y *Yielder) Due() bool {
	y.calls++
	return y.calls%callsPerReading == 0 && y.dueAt(time.Since(origin))
}

func (y *Yielder) dueAt(now time.Duration) bool {
	frequent, last := now-y.readAt < slowestReadings, yieldedAt.Load()
	y.readAt = now
	return frequent && now-time.Duration(last) >= yieldEvery && yieldedAt.CompareAndSwap(last, int64(now))
}
