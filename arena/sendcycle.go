package arena

import (
	"os"
	"slices"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A program that sends all its tasks before it reads any result waits for workers which wait for it.

// sendCycle is what a blocked writer remembers of its readers being blocked too.
type sendCycle struct {
	since, seenAt time.Duration
	// taken adds up what had been taken from the lanes of the cycle.
	taken uint64
	// starved has those lanes' Starved words as they were at first.
	starved []uint64
}

// A forked child has a runtime of its own, so this stays right.
var ownProcess = os.Getpid()

// starvedWord is never zero, changes with each call, and names the process.
func (w *Writer) starvedWord() uint64 {
	w.starvation++
	return uint64(ownProcess)<<32 | uint64(w.starvation)
}

// checkSendCycle fails a send whose readers have all, for the whole grace, waited to send to this same thread.
func (w *Writer) checkSendCycle() error {
	c, clock := &w.cycle, w.waiter.clock
	if w.waiter.timeout == 0 || clock-w.waiter.idleSince < firstSleep {
		return nil
	}
	taken, starved, found := w.findSendCycle()
	if !found || taken != c.taken || len(starved) != len(c.starved) || clock-c.seenAt > stallSilence {
		c.since, c.taken, c.starved = clock, taken, starved
	}
	c.seenAt = clock
	// A word also stays set after a timeout, so each of those writers must have been seen to try again.
	stale := slices.ContainsFunc(starved, func(word uint64) bool { return slices.Contains(c.starved, word) })
	if clock-c.since < defaultDeadlockGrace || stale || !platform.OtherThreadsAreParked() {
		return nil
	}
	c.since = clock
	return w.errorf(abi.StatusDeadlock, "lane %d is full, and its readers are this thread, or are waiting to send to it; "+
		"receive between the sends, or send from another thread", w.lane.Index)
}

func (w *Writer) findSendCycle() (taken uint64, starved []uint64, found bool) {
	readers, certain := w.arena.otherReaders()
	if !certain || len(readers) == 0 && len(w.arena.listReaders()) == 0 {
		return 0, nil, false
	}
	taken = w.lane.Oldest()
	arenas, release := retainArenas(func(a *Arena) bool { return a != w.arena })
	defer release()
	for _, a := range arenas {
		if others, certain := a.otherReaders(); certain && len(others) == 0 {
			for i := range a.usedLanes() {
				if word := a.lanes[i].Starved.Load(); readers[word>>32] {
					delete(readers, word>>32)
					taken, starved = taken+a.lanes[i].Oldest(), append(starved, word)
				}
			}
		}
	}
	return taken, starved, len(readers) == 0
}

// otherReaders returns the other processes that have a reader open. It is not certain while more may come.
func (a *Arena) otherReaders() (processes map[uint64]bool, certain bool) {
	processes, certain = map[uint64]bool{}, true
	census := a.takeCensus()
	for i := range a.places {
		if process := a.places[i].Process.Load(); census.states[i] != Open {
			s := a.surveyCandidates()
			certain = certain && !a.isNamed() && !a.isOpen() && s.inherited+s.handed == 0 && (a.isCreator || !a.isLocked(format.LockCreator))
		} else if process != uint64(ownProcess) {
			processes[process] = true
		}
	}
	return processes, certain
}
