package wait

import (
	"testing"
	"time"
)

func TestOnlyABusyThreadYieldsAndThenWithinEveryTenMilliseconds(t *testing.T) {
	for _, c := range []struct {
		callEvery   time.Duration
		least, most int
	}{{time.Microsecond, 100, 112}, {20 * time.Microsecond, 100, 112}, {100 * time.Microsecond, 0, 0}} {
		var endpoints [3]Yielder
		yieldedAt.Store(0)
		yields := 0
		for now := yieldEvery; now < yieldEvery+time.Second; now += callsPerReading * c.callEvery {
			for i := range endpoints {
				if endpoints[i].dueAt(now) {
					yields++
				}
			}
		}
		if yields < c.least || yields > c.most {
			t.Errorf("with a call every %v there were %d yields in a second", c.callEvery, yields)
		}
	}
}
