package arena

import (
	"cmp"
	"slices"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// When the first stage of a pipeline is lost, the later stages live on as its replacements, though they only
// wait for it. A reader that has all the pipeline's arenas can see that nobody in it will ever send.

// waitCycle follows a wait to the processes that could end it, to the arenas that they wait on, and so on.
type waitCycle struct {
	// waitsOn has the arenas in which each other process's readers are stalled.
	waitsOn map[int][]*Arena
	seen    []*Arena
	// cause is a lost candidate that the reader has not been told of, and home its arena, which has a vacant lane.
	cause *lostCandidate
	home  *Arena
	told  map[format.Candidate]bool
	// hasOwnWriter is set if this process has a lane or could claim one, and the others if an arena's creator could.
	hasOwnWriter, hasOwnCreator, hasOtherCreator bool
}

// checkWaitCycle reports the lost candidate that every possible sender has been waiting for, for a whole grace.
func (r *Reader) checkWaitCycle(clock time.Duration) error {
	w := &r.watch
	since := w.cycleSince
	if w.cycleSince = 0; since == 0 && clock-r.waiter.idleSince < firstSleep {
		return nil
	}
	cause, text := r.findWaitCycle()
	if cause == nil {
		return nil
	}
	if w.cycleSince = cmp.Or(since, clock); r.isInGrace(w.cycleSince, clock) {
		return nil
	}
	if cause.Outcome() == format.Left {
		return abi.Errorf(abi.StatusWriterMissing, "every process that could send is waiting to receive, and %s; a worker with nothing to send must finish", text)
	}
	w.alarmAbout = cause.Candidate
	return abi.Errorf(statusOf(*cause), "every process that could send is waiting to receive, and %s", text)
}

func newWaitCycle(arenas []*Arena, told map[format.Candidate]bool) *waitCycle {
	c := &waitCycle{waitsOn: map[int][]*Arena{}, told: told}
	for _, a := range arenas {
		for i := range a.places {
			if process := int(a.places[i].Process.Load()); a.lanes[0].Cursors[i].Stalled.Load() != 0 && process != ownProcess {
				c.waitsOn[process] = append(c.waitsOn[process], a)
			}
		}
	}
	return c
}

func (r *Reader) findWaitCycle() (cause *lostCandidate, text string) {
	arenas, release := retainArenas(func(a *Arena) bool { return !a.isNamed() })
	defer release()
	c := newWaitCycle(arenas, r.watch.told)
	if len(c.waitsOn) == 0 || !c.isStuck(r.arena) || c.cause == nil || c.hasOtherCreator && c.countsCreators() {
		return nil, ""
	}
	if (c.hasOwnWriter || c.hasOwnCreator && c.countsCreators()) && r.mayGoOnToSend(c) {
		return nil, ""
	}
	return c.cause, c.home.describeLostCandidate(*c.cause)
}

// countsCreators follows the rule for one arena: the creator does not stand in for a worker that has crashed.
func (c *waitCycle) countsCreators() bool {
	return c.cause.Kind() == format.Inherited || c.cause.Outcome() == format.Left
}

// mayGoOnToSend reports whether this process may yet send: from another thread, between polls, or after a timeout.
// A binding's endless wait comes in slices, so a timeout counts only if nothing has failed.
func (r *Reader) mayGoOnToSend(c *waitCycle) bool {
	timeout := r.waiter.timeout
	return timeout == 0 || timeout > 0 && c.hasOwnWriter && c.cause.Outcome() == format.Left || !platform.OtherThreadsAreParked()
}

// isStuck reports whether an arena is empty, and every other process that could send on it waits on one that is stuck.
func (c *waitCycle) isStuck(a *Arena) bool {
	if slices.Contains(c.seen, a) {
		return true
	}
	if c.seen = append(c.seen, a); a.isNamed() || a.isOpen() || a.isShutDown() {
		return false
	}
	// The survey comes first, as it does for one arena.
	s := a.surveyCandidates()
	var senders []int
	vacancies := 0
	for i := range a.lanes {
		lane := &a.lanes[i]
		if lane.Oldest() < lane.Committed.Load() {
			return false
		}
		if state := a.stateOf(lane); state == Open {
			senders = append(senders, int(lane.Process.Load()))
		} else if state == Unclaimed {
			vacancies++
		}
	}
	if vacancies > 0 {
		if len(s.processes) < s.inherited+s.handed {
			return false
		}
		senders = append(senders, s.processes...)
		c.hasOwnCreator, c.hasOtherCreator = c.hasOwnCreator || s.creator && a.isCreator, c.hasOtherCreator || s.creator && !a.isCreator
		for _, x := range s.lost {
			// If too few are left, the arena's own reader sees to it. A failure is the better account.
			isHidden := vacancies <= s.replacements(x, a.countUnclaimedPlaces() > 0)
			if isHidden && !c.told[x.Candidate] && (c.cause == nil || c.cause.Outcome() == format.Left) {
				c.cause, c.home = &x, a
			}
		}
	}
	for _, process := range senders {
		if process == ownProcess {
			c.hasOwnWriter = true
		} else if c.mayGoOn(process) {
			return false
		}
	}
	return true
}

// mayGoOn reports whether another process does anything but wait on arenas that are stuck.
func (c *waitCycle) mayGoOn(process int) bool {
	waits := c.waitsOn[process]
	return len(waits) == 0 || slices.ContainsFunc(waits, func(a *Arena) bool { return !c.isStuck(a) })
}
