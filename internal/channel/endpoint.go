package channel

import (
	"runtime"
	"time"

	"arrowdev/abi"
	"arrowdev/internal/host/wait"
)

// endpoint lets any thread call a writer or a reader.
type endpoint struct {
	wait.Canceller
	shape
	arena *Arena
	gate  wait.Gate
	waits wait.Scope
	// sleeper lets a cancellation end a wait in the arena.
	sleeper wait.Sleeper
	yielder wait.Yielder
	// leaving, if set, is the last thing that each call does in its turn.
	leaving func()
}

func (e *endpoint) init(a *Arena) {
	e.arena, e.shape, e.waits.Canceller = a, shapeOf(a.Info()), &e.Canceller
}

// sleepsIn ties the sleeper to the arena's writer or reader.
func (e *endpoint) sleepsIn(end interface {
	BeforeSleep(func() error)
	Wake()
},
) {
	e.sleeper.Wake = end.Wake
	end.BeforeSleep(e.sleeper.Check)
}

// enter starts a call once no other thread's is in progress. If it succeeds, leave must follow.
func (e *endpoint) enter(w wait.Wait) error {
	if err := e.gate.Enter(w); err != nil {
		return err
	}
	return e.entered()
}

func (e *endpoint) entered() error {
	if e.waits.Closed() {
		e.leave()
		return abi.Errorf(abi.StatusCancelled, "the handle was closed during the call")
	}
	return nil
}

// inTurn runs a call between enter and leave.
func (e *endpoint) inTurn(w wait.Wait, call func() error) error {
	if err := e.enter(w); err != nil {
		return err
	}
	defer e.leave()
	return call()
}

// inTurnBounded is inTurn for a call with no timeout of its own. It gives another
// thread's call, which may wait for ever, only so long.
func (e *endpoint) inTurnBounded(call func() error) error {
	const patience = 5 * time.Second
	if !e.gate.TryEnter() {
		return e.inTurn(wait.For(patience), call)
	}
	if err := e.entered(); err != nil {
		return err
	}
	defer e.leave()
	return call()
}

func (e *endpoint) leave() {
	if e.leaving != nil && !e.waits.Closed() {
		e.leaving()
	}
	due := e.yielder.Due()
	e.gate.Leave()
	if due {
		runtime.Gosched()
	}
}

// shut ends the waits in progress, and takes the gate for the last time.
func (e *endpoint) shut() {
	e.waits.Close()
	// With no deadline and no canceller this cannot fail, and closing has interrupted the holder.
	_ = e.gate.Enter(wait.For(wait.Forever))
}
