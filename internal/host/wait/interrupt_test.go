package wait

import (
	"testing"
	"time"

	"arrowdev/abi"
)

func TestALongWaitSleepsUntilItsOwnCancellationInterruptsIt(t *testing.T) {
	for ending := range 4 {
		scopes := [3]Scope{{Canceller: new(Canceller)}, {Canceller: new(Canceller)}, {Canceller: new(Canceller)}}
		w := scopes[0].Wait(Forever).CancelledWith(scopes[1].Wait(Forever))
		interrupted, attempts := make(interruption, 1), 0
		err := w.Interruptibly(interrupted, func(timeout time.Duration) error {
			attempts++
			if attempts > 1 {
				scopes[2].Close()
				if timeout != longSlice || len(interrupted) != 0 {
					t.Errorf("the attempt has %v, and another scope interrupted it %d times", timeout, len(interrupted))
				}
				if scope := &scopes[ending%2]; ending < 2 {
					scope.Close()
				} else {
					scope.Canceller.Cancel()
				}
			}
			return w.Expired("it")
		})
		if abi.StatusOf(err) != abi.StatusCancelled || attempts != 2 || len(interrupted) != 1 || sleepers.count.Load() != 0 {
			t.Errorf("ending %d gave %v after %d attempts and %d interruptions", ending, err, attempts, len(interrupted))
		}
	}
}
