package arena

import (
	"cmp"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/queue"
)

const (
	defaultDeadlockGrace  = 2 * time.Second
	defaultUnclaimedAfter = 30 * time.Second
	// A blocked writer, or a reader that waits in slices, shows itself at least
	// this often; a longer silence ends a stall.
	stallSilence = 2 * longestSleep
	// A reader that checks often takes its many lanes in turns, within its second.
	probesPerHealthCheck = 48
)

// watch is what the reader remembers from one health check to the next, across calls, to
// find the reasons why a wait would never end.
type watch struct {
	health healthTimer
	round  int
	// earlierHolders is whether earlier readers may still hold units.
	earlierHolders bool
	vacantSince    time.Duration

	// A stall lasts while progress, a count of takes and releases, stands still
	// and the writers keep showing that they are blocked.
	progress           uint64
	stalledAt, stallOn time.Duration

	// alarm is for the next wait on alarmFor that finds no unit.
	alarm    error
	alarmFor int
	// alarmAbout is the lost candidate that it tells of, if that is to be told only once.
	alarmAbout format.Candidate
	told       map[format.Candidate]bool
	// suspectSince is when a lost candidate that may be unrelated began to matter, or zero.
	suspectSince time.Duration
	// cycleSince is when every possible sender was first found waiting to receive, or zero.
	cycleSince time.Duration
}

// checkHealth runs while the reader finds some lane empty: about every 100 ms, and
// after each longer sleep.
func (r *Reader) checkHealth(lane int, clock time.Duration) {
	w := &r.watch
	r.countUnclaimed(lane, clock-w.health.last)
	recent := w.health.start(clock)
	if r.epoch > r.arena.header.Epoch.Load() {
		r.arena.advanceEpoch()
	}
	w.earlierHolders = false
	w.round++
	stride := 1 + (len(r.lanes)-1)/probesPerHealthCheck
	var progress uint64
	for i := range r.lanes {
		l := &r.lanes[i]
		taken := l.queue.Taken()
		if (!recent || taken == l.takenThen && (i+w.round)%stride == 0) && !l.queue.Pending() {
			l.probe()
		}
		if l.earlierHolders {
			l.returnOrphans()
			w.earlierHolders = w.earlierHolders || l.earlierHolders
		}
		l.takenThen = taken
		progress += 2*taken - uint64(l.heldUnits())
	}
	if progress != w.progress || clock-w.stallOn > stallSilence {
		w.progress, w.stalledAt = progress, clock
	}
	w.alarmFor, w.alarmAbout = lane, 0
	if w.alarm = r.checkDamage(); w.alarm == nil {
		w.alarm = r.checkLostCandidates(lane, clock)
	}
	if w.alarm == nil {
		w.alarm = r.checkWaitCycle(clock)
	}
	if w.alarm == nil {
		w.alarm = r.checkMissing(lane, clock)
	}
	if w.alarm == nil {
		w.alarm = r.checkStall(lane, clock)
	}
}

// takeAlarm reports what the last health check found, if that still holds, and gives
// the trouble its full time again before the next report.
func (r *Reader) takeAlarm(lane int) error {
	w := &r.watch
	if w.alarm == nil || w.alarmFor != lane {
		return nil
	}
	clock := now()
	r.checkHealth(lane, clock)
	alarm := w.alarm
	w.alarm = nil
	switch status := abi.StatusOf(alarm); {
	case w.alarmAbout != 0:
		w.told[w.alarmAbout] = true
	case status == abi.StatusWriterMissing:
		w.vacantSince = clock
	// Another thread may be about to release a view, so a call that is more than a
	// slice of a longer wait gives it the whole grace.
	case status == abi.StatusDeadlock && (r.waiter.timeout < 0 || r.waiter.timeout > firstSleep) && clock-r.waiter.start < r.deadlockGrace():
		return nil
	default:
		w.stalledAt = clock
	}
	return alarm
}

func (r *Reader) deadlockGrace() time.Duration {
	return cmp.Or(r.config.DeadlockGrace, defaultDeadlockGrace)
}

// countUnclaimed adds the time since the last health check to the wait for each lane that
// has never had a writer, unless the reader was away for so long that it was not waiting.
func (r *Reader) countUnclaimed(lane int, elapsed time.Duration) {
	if r.config.Unclaimed == nil || r.arena.isOpen() || elapsed > stallSilence {
		return
	}
	patience := cmp.Or(r.config.UnclaimedAfter, defaultUnclaimedAfter)
	for i := range r.lanes {
		if l := &r.lanes[i]; (lane == anyLane || lane == i) && l.neverClaimed < patience && l.LoadStatus() == 0 {
			if l.neverClaimed += elapsed; l.neverClaimed >= patience {
				r.config.Unclaimed(i)
			}
		}
	}
}

func (r *Reader) checkDamage() error {
	if err := r.arena.checkHeader(); err != nil {
		return err
	}
	if r.place.Epoch.Load() != r.epoch || !r.arena.severalReaders() && r.arena.header.Epoch.Load() > r.epoch {
		return abi.Errorf(abi.StatusDamaged, "the arena is damaged: its epoch was overwritten; create the arena again")
	}
	for i := range r.lanes {
		if err := r.lanes[i].queue.Check(); err != nil {
			return err
		}
	}
	return nil
}

// awaited yields the lanes whose writers could end a wait, with their verdicts.
func (r *Reader) awaited(lane int) func(yield func(verdict, *readerLane) bool) {
	return func(yield func(verdict, *readerLane) bool) {
		for i := range r.lanes {
			l := &r.lanes[(r.turn+i)%len(r.lanes)]
			if lane != anyLane && lane != l.Index {
				continue
			}
			if verdict, _ := l.inspect(r.epoch); verdict != ended && (!yield(verdict, l) || r.config.Rotate) {
				return
			}
		}
	}
}

func (r *Reader) checkMissing(lane int, clock time.Duration) error {
	if r.arena.isHopeless(&r.waiter) {
		if vacant := r.vacantLanes(lane); len(vacant) > 0 {
			return abi.Errorf(abi.StatusWriterMissing, "every other process has left, and nobody can claim lane %d; a worker with nothing to send must finish",
				vacant[0].Index).InLane(vacant[0].Index)
		}
	}
	deadline := r.config.AttachDeadline
	if deadline <= 0 || clock-r.watch.vacantSince < deadline {
		return nil
	}
	for verdict, l := range r.awaited(lane) {
		if verdict == vacant {
			return abi.Errorf(abi.StatusWriterMissing,
				"writer %d did not attach within %v; start it, or create the arena with fewer writers", l.Index, deadline).InLane(l.Index)
		}
	}
	return nil
}

// checkStall looks for a wait that only the reader's own releases can end.
func (r *Reader) checkStall(lane int, clock time.Duration) error {
	w := &r.watch
	var blocked *readerLane
	for verdict, l := range r.awaited(lane) {
		starved := l.Starved.Load()
		if verdict != idle || starved == 0 || l.earlierHolders || l.Capacity == 0 || r.config.Releasing != nil && r.config.Releasing() {
			w.stalledAt = clock
			return nil
		}
		if starved != l.starvedThen {
			l.starvedThen, l.starvedAt = starved, clock
		}
		if clock-l.starvedAt > stallSilence {
			w.stalledAt = clock
			return nil
		}
		blocked = l
	}
	w.stallOn = clock
	grace := r.deadlockGrace()
	// The writer must have been seen to try again after the grace had run out.
	if blocked == nil || grace < 0 || blocked.starvedAt-w.stalledAt < grace {
		return nil
	}
	usage, held := queue.Measure(blocked.Lane), blocked.heldUnits()
	if r.arena.severalReaders() && (held == 0 || held < usage.Held.Units+usage.Unread.Units) {
		// Another reader may yet make room.
		return nil
	}
	if held == 0 {
		return queue.Damaged(blocked.Lane, "space that nobody holds and that never returns")
	}
	return abi.Errorf(abi.StatusDeadlock,
		"writer %d is waiting for space, but this reader holds %s of the lane's %s in %d units and is waiting for that writer; "+
			"release some views, receive by copy, or raise the capacity",
		blocked.Index, Bytes(usage.Held.Bytes), Bytes(blocked.Capacity), usage.Held.Units).InLane(blocked.Index)
}
