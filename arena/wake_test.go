package arena

import (
	"sync/atomic"
	"testing"

	"arrowdev/abi"
)

func TestAWakeEndsAWaitOnlyIfItsCheckSaysSo(t *testing.T) {
	a, w, r := pair(t, Config{MaxUnits: 1})
	var stop atomic.Bool
	check := func() error {
		if stop.Load() {
			return errCancelled
		}
		return nil
	}
	w.BeforeSleep(check)
	r.BeforeSleep(check)
	ok(t, send(w, 64, 1, 0))
	result := background(func() error { return send(w, 64, 2, -1) })
	untilBlocked(t, a, 0)
	w.Wake()
	receive(t, r, 1)
	ok(t, <-result)

	result = background(func() error { return w.Begin(64, -1) })
	untilBlocked(t, a, 0)
	stop.Store(true)
	w.Wake()
	fails(t, <-result, abi.StatusCancelled)
	receive(t, r, 2)
	fails(t, errOf(r.Next(anyLane, -1)), abi.StatusCancelled)
}
