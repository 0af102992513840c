package wait

import (
	"testing"
	"time"
)

func TestOnlyABusyThreadYieldsAndThenWithinEveryTenMilliseconds(t *testing.T) {
	for _, c := range []struct {
		callEvery   time.Duration
		least, most int
	}{{time.Microsecond, 110, 125}, {200 * time.Microsecond, 110, 125}, {2 * time.Millisecond, 0, 0}} {
		var endpoints [3]Yielder
		yieldedAt.Store(0)
		yields := 0
		for now := yieldEvery; now < yieldEvery+time.Second; now += c.callEvery {
			for i := range endpoints {
				y := &endpoints[i]
				y.calls++
				if y.calls >= y.readAt && y.dueAt(now) {
					yields++
				}
			}
		}
		if yields < c.least || yields > c.most {
			t.Errorf("with a call every %v there were %d yields in a second", c.callEvery, yields)
		}
	}
}
