package arena

import (
	"slices"
	"time"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A parent often only starts its workers and joins them. They take it for a process that may yet open a writer or a
// reader, and cannot see that it waits for them. So it asks the kernel itself, in the background, and lets them know.

// checkJoins follows each round of maintenance.
func checkJoins() {
	arenas, release := retainArenas(func(a *Arena) bool { return a.forks.Load() > 0 })
	defer release()
	if !slices.ContainsFunc(arenas, (*Arena).mayBeStuck) {
		return
	}
	joined := platform.JoinedChildren()
	if len(joined) == 0 {
		return
	}
	for _, a := range arenas {
		stalled := a.stalledPeers()
		if a.isCreator && !slices.ContainsFunc(joined, func(process int) bool { return !slices.Contains(stalled, process) }) {
			a.standAside()
		}
	}
	// What the other processes are doing is read piece by piece, so it must hold for a while.
	if cause, home := findCauseOfJoin(arenas, joined); cause != nil {
		time.Sleep(threadGrace)
		if again, _ := findCauseOfJoin(arenas, joined); again != nil && *again == *cause && slices.Equal(joined, platform.JoinedChildren()) {
			home.promote(*cause, format.Needed)
		}
	}
}

// mayBeStuck is the cheap test that comes before any look at this process's threads.
func (a *Arena) mayBeStuck() bool { return len(a.stalledPeers()) > 0 && a.Suspect() != "" }

// stalledPeers lists the other processes that can do nothing until a vacant lane or place is filled.
func (a *Arena) stalledPeers() (processes []int) {
	hasVacantLane := false
	for i := range a.lanes {
		lane := &a.lanes[i]
		if lane.WriterStalled.Load() != 0 && a.awaitedPlace() >= 0 {
			processes = append(processes, int(lane.Process.Load()))
		}
		hasVacantLane = hasVacantLane || !lane.LoadStatus().Attached() && a.stateOf(lane) == Unclaimed
	}
	for i := range a.places {
		if hasVacantLane && a.lanes[0].Cursors[i].Stalled.Load() != 0 {
			processes = append(processes, int(a.places[i].Process.Load()))
		}
	}
	return slices.DeleteFunc(processes, func(process int) bool { return process == ownProcess })
}

// standAside is for a creator that joins only processes which are stalled on the arena. They then count on it no more.
func (a *Arena) standAside() {
	s := a.surveyCandidates()
	for _, x := range s.lost {
		if s.creator && x.Kind() == format.Inherited {
			a.promote(x, format.Involved)
		}
	}
}

// findCauseOfJoin finds the failed candidate that the joined processes wait for, by way of a pipeline.
func findCauseOfJoin(arenas []*Arena, joined []int) (cause *lostCandidate, home *Arena) {
	c := newWaitCycle(arenas, nil)
	if slices.ContainsFunc(joined, c.mayGoOn) || c.cause == nil || c.cause.Outcome() == format.Left || c.hasOtherCreator && c.countsCreators() {
		return nil, nil
	}
	return c.cause, c.home
}

// promote gives a lost candidate a kind that fewer others can replace.
func (a *Arena) promote(x lostCandidate, kind format.CandidateKind) {
	if x.slot != creatorsSlot && a.header.Candidates[x.slot].CompareAndSwap(uint64(x.Candidate), uint64(x.As(kind))) {
		a.wakeReader()
		a.wakeWriters()
	}
}
