package wait

import (
	"testing"

	"arrowdev/abi"
)

func TestOnlyItsOwnCancellationWakesASleeper(t *testing.T) {
	for ending := range 4 {
		scopes := [3]Scope{{Canceller: new(Canceller)}, {Canceller: new(Canceller)}, {Canceller: new(Canceller)}}
		wakes := 0
		s := Sleeper{Wake: func() { wakes++ }}
		if left := s.Begin(scopes[0].Wait(Forever).CancelledWith(scopes[1].Wait(Forever))); left != Forever || s.Check() != nil {
			t.Fatalf("the wait has %v left, or is cancelled already", left)
		}
		scopes[2].Close()
		if scope := &scopes[ending%2]; ending < 2 {
			scope.Close()
		} else {
			scope.Canceller.Cancel()
		}
		if err := s.End(s.Check()); abi.StatusOf(err) != abi.StatusCancelled || wakes != 1 || sleepers.count.Load() != 0 {
			t.Errorf("ending %d gave %v after %d wakes", ending, err, wakes)
		}
	}
}
