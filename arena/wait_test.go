package arena

import (
	"sync/atomic"
	"testing"
	"time"
)

func TestSpinningStopsWhileItKeepsThePeerOffTheCore(t *testing.T) {
	var w waiter
	w.init(new(atomic.Uint32), 2)
	// The peer shares the core, so it answers only once the waiter sleeps.
	const waits, switchCost = 100000, 3 * time.Microsecond
	var wasted time.Duration
	for range waits {
		wasted += w.spin
		w.clock, w.slept = w.start+w.spin+switchCost, true
		w.end()
	}
	if wasted > waits*switchCost/20 {
		t.Fatalf("%v of spinning is over 5%% of the %v that the switches cost", wasted, waits*switchCost)
	}
	// With a core each, the peer answers within a microsecond.
	for range latestRetry + 1 {
		w.clock, w.slept, w.spins = w.start+time.Microsecond, w.spin <= time.Microsecond, 1
		w.end()
	}
	equal(t, "the spin once it pays again", w.spin, longestSpin)
}
