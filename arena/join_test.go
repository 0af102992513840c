package arena

import (
	"sync/atomic"
	"testing"

	"arrowdev/arena/internal/format"
)

// A reader may start the next epoch as soon as it sees the lane open. A writer that
// then began its join again would send the old epoch's units in the new one.
func TestLaneStaysOpenWhileOtherWritersJoin(t *testing.T) {
	a := create(t, Config{Lanes: 1})
	for range 300 {
		before := a.lanes[0].LoadStatus()
		var joined atomic.Bool
		watching, wentBack := make(chan struct{}), make(chan bool)
		go func() {
			close(watching)
			opened, back := false, false
			for !joined.Load() {
				a.changeGate(format.Gate.Changed)
				open := a.lanes[0].LoadStatus() != before
				opened, back = opened || open, back || opened && !open
			}
			wentBack <- back
		}()
		<-watching
		w, err := a.OpenWriter(0)
		joined.Store(true)
		equal(t, "whether the lane went back", <-wentBack, false)
		equal(t, "the error of the join", err, nil)
		equal(t, "the error of the close", w.Close(), nil)
	}
}
