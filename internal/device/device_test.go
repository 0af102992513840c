package device

import (
	"runtime"
	"sync"
	"testing"

	"arrowdev/abi"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/telemetry"
)

func TestWhoeverSeesALossFindsItCountedAndItsNoticeQueued(t *testing.T) {
	notices := 0
	defer telemetry.Subscribe(func(abi.Notice, abi.DeviceType, int64, *abi.Error) { notices++ }, nil).Close()
	var finder sync.WaitGroup
	defer finder.Wait()
	for round := 1; round <= 2000; round++ {
		d := &Device{Counters: new(telemetry.Set)}
		finder.Go(func() { _ = d.check(abi.Errorf(abi.StatusDeviceLost, "unplugged")) })
		// Spinning sees the loss as soon as it is stored. The rare yield is for a machine with one core.
		for spins := 1; d.Lost() == nil; spins++ {
			if spins%(1<<16) == 0 {
				runtime.Gosched()
			}
		}
		counted := d.Counters[abi.CounterDeviceLosses].Load()
		if foreign.RunQueued(); counted != 1 || notices != round {
			t.Fatalf("after %d losses there are %d notices, and the last device counts %d", round, notices, counted)
		}
	}
}
