package arena

import (
	"sync/atomic"
	"testing"
	"time"

	"arrowdev/abi"
)

func TestSpinningStopsWhileItKeepsThePeerOffTheCore(t *testing.T) {
	var w waiter
	w.init(new(atomic.Uint32))
	// Many threads share the core, so the peer answers only after the waiter has gone to sleep.
	const waits, switchCost = 100000, 3 * time.Microsecond
	var wasted time.Duration
	for range waits {
		spun := min(w.spin, (mostHandovers+1)*handoverGap)
		wasted += spun
		w.clock, w.slept = w.start+spun+switchCost, true
		w.end()
	}
	if wasted > waits*switchCost/20 {
		t.Fatalf("%v of spinning is over 5%% of the %v that the switches cost", wasted, waits*switchCost)
	}
	// With a core each, the peer answers within a microsecond.
	for range mostSkips + 1 {
		w.clock, w.slept, w.spins = w.start+time.Microsecond, w.spin == 0, 1
		w.end()
	}
	equal(t, "the spin once it pays again", w.spin, longestSpin)
}

func TestAnOfferFailsOnlyIfItsTakerKeepsTheCore(t *testing.T) {
	for away, spin := range map[time.Duration]time.Duration{timeSlice / 2: longestSpin, 3 * timeSlice: 0} {
		var w waiter
		w.init(new(atomic.Uint32))
		w.clock, w.spins, w.handovers = away, spinsPerReading, 1
		w.end()
		equal(t, "the spin after "+away.String(), w.spin, spin)
	}
}

// Each wake of an idle reader is a health check.
func TestIdleReaderWakesRarelyAndItsFirstWakeFindsADeath(t *testing.T) {
	a := create(t, Config{Lanes: 2 * probesPerHealthCheck})
	w, r := writerOf(t, a, 0), readerOf(t, a, ReaderConfig{})
	skipSleeps(&r.waiter)
	fails(t, errOf(r.Next(0, longestSleep)), abi.StatusTimeout)
	before := r.watch.round
	fails(t, errOf(r.Next(0, time.Second)), abi.StatusTimeout)
	if wakes := r.watch.round - before; wakes > 4 {
		t.Fatalf("the reader woke %d times in a second", wakes)
	}
	before = r.watch.round
	w.kill()
	fails(t, errOf(r.Next(0, patience)), abi.StatusPeerDied)
	// The wait may make a health check as it starts, too.
	if wakes := r.watch.round - before; wakes > 2 || r.waiter.nextSleep() >= time.Second {
		t.Fatalf("the death took %d sleeps of %v to find", wakes, r.waiter.nextSleep())
	}
}
