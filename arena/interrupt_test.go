package arena

import (
	"testing"

	"arrowdev/abi"
)

func TestInterruptMakesOneWaitTimeOut(t *testing.T) {
	a, w, r := pair(t, Config{Capacity: 64})
	r.Interrupt()
	fails(t, errOf(r.Next(anyLane, -1)), abi.StatusTimeout)
	ok(t, send(w, 64, 1, 0))
	result := background(func() error { return w.Begin(64, -1) })
	untilBlocked(t, a, 0)
	w.Interrupt()
	fails(t, <-result, abi.StatusTimeout)

	result = background(func() error { return w.Begin(64, -1) })
	untilBlocked(t, a, 0)
	receive(t, r, 1)
	ok(t, <-result)
}
