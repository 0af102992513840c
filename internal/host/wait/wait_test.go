package wait

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"arrowdev/abi"
)

func never() (bool, error) { return false, nil }

func TestACancellationBeforeTheWaitEndsOnlyTheNextThatBlocks(t *testing.T) {
	var c Canceller
	scope := Scope{Canceller: &c}
	c.Cancel()
	if err := scope.Wait(Forever).Until("it", func() (bool, error) { return true, nil }); err != nil {
		t.Fatalf("a wait that had no need to block gave %v", err)
	}
	for _, want := range []abi.Status{abi.StatusCancelled, abi.StatusTimeout} {
		if err := scope.Wait(time.Millisecond).Until("it", never); abi.StatusOf(err) != want {
			t.Fatalf("got %v, want status %d", err, want)
		}
	}
}

func TestOneCancellationEndsEveryWaitInProgress(t *testing.T) {
	var c Canceller
	scope := Scope{Canceller: &c}
	results := make(chan error)
	for range 4 {
		w := scope.Wait(time.Minute)
		go func() { results <- w.On("it", nil) }()
	}
	c.Cancel()
	for range 4 {
		if err := <-results; abi.StatusOf(err) != abi.StatusCancelled {
			t.Fatalf("got %v", err)
		}
	}
}

func TestATimeoutComesAfterTheWholeWaitAndSaysWhatItWasFor(t *testing.T) {
	start := time.Now()
	err := For(120*time.Millisecond).On("it", nil)
	if abi.StatusOf(err) != abi.StatusTimeout || !strings.Contains(err.Error(), "waiting for it") || time.Since(start) < 120*time.Millisecond {
		t.Fatalf("got %v after %v", err, time.Since(start))
	}
}

// The best of many attempts counts, so load cannot fail it; no attempt that
// sleeps for a millisecond can pass.
func TestAShortWaitIsNotRoundedUpToAMillisecond(t *testing.T) {
	const work, patience = 200 * time.Microsecond, 20 * time.Second
	for first := time.Now(); time.Since(first) < patience; {
		start, polls := time.Now(), 0
		err := For(Forever).Until("it", func() (bool, error) {
			if time.Since(start) > work {
				polls++
			}
			return polls == 3, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		if time.Since(start) < time.Millisecond {
			return
		}
	}
	t.Fatalf("every wait for %v of work took over a millisecond", work)
}

func TestAGateAdmitsOneAtATimeWhileOthersGiveUp(t *testing.T) {
	var g Gate
	var inside, admitted atomic.Int32
	var all sync.WaitGroup
	for patience := range 8 {
		all.Go(func() {
			for range 2000 {
				if g.Enter(For(time.Duration(patience-1)*time.Microsecond)) != nil {
					continue
				}
				admitted.Add(1)
				if inside.Add(1) != 1 {
					t.Error("two are inside")
				}
				inside.Add(-1)
				g.Leave()
			}
		})
	}
	all.Wait()
	if admitted.Load() < 2000 || !g.TryEnter() {
		t.Fatalf("%d were admitted, and the gate counts %d users", admitted.Load(), g.users.Load())
	}
}

func TestAJoinedWaitEndsWithEitherScope(t *testing.T) {
	for ending := range 4 {
		scopes := [2]Scope{{Canceller: new(Canceller)}, {Canceller: new(Canceller)}}
		w := scopes[0].Wait(Forever).CancelledWith(scopes[1].Wait(Forever))
		if err := w.Cancelled(); err != nil {
			t.Fatal(err)
		}
		if scope := &scopes[ending%2]; ending < 2 {
			scope.Close()
		} else {
			scope.Canceller.Cancel()
		}
		if err := w.Cancelled(); abi.StatusOf(err) != abi.StatusCancelled {
			t.Fatalf("ending %d gave %v", ending, err)
		}
	}
}
