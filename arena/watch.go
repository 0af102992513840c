package arena

import (
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/queue"
)

const (
	defaultDeadlockGrace = 2 * time.Second
	// A blocked writer, or a reader that waits in slices, shows itself at least
	// this often; a longer silence ends a stall.
	stallSilence = 2 * longestSleep
	// A reader that patrols often takes its many lanes in turns, within its second.
	probesPerPatrol = 48
)

// watch is what the reader remembers from patrol to patrol, across calls, to
// find the reasons why a wait would never end.
type watch struct {
	patrol patrol
	round  int
	// inherited is whether earlier readers may still hold units.
	inherited   bool
	vacantSince time.Duration

	// A stall lasts while progress, a count of takes and releases, stands still
	// and the writers keep showing that they are blocked.
	progress           uint64
	stalledAt, stallOn time.Duration

	// alarm is for the next wait on alarmFor that finds no unit.
	alarm    error
	alarmFor int
}

// patrol runs while the reader finds some lane empty: about every 100 ms, and
// after each longer sleep.
func (r *Reader) patrol(lane int, clock time.Duration) {
	w := &r.watch
	recent := w.patrol.start(clock)
	w.inherited = false
	w.round++
	stride := 1 + (len(r.lanes)-1)/probesPerPatrol
	var progress uint64
	for i := range r.lanes {
		l := &r.lanes[i]
		taken := l.queue.Taken()
		if (!recent || taken == l.takenThen && (i+w.round)%stride == 0) && !l.queue.Pending() {
			l.probe()
		}
		if l.inherited {
			l.returnOrphans()
			w.inherited = w.inherited || l.inherited
		}
		l.takenThen = taken
		progress += 2*taken - uint64(l.refs.Load())
	}
	if progress != w.progress || clock-w.stallOn > stallSilence {
		w.progress, w.stalledAt = progress, clock
	}
	w.alarmFor = lane
	if w.alarm = r.checkDamage(); w.alarm == nil {
		w.alarm = r.checkMissing(lane, clock)
	}
	if w.alarm == nil {
		w.alarm = r.checkStall(lane, clock)
	}
}

// takeAlarm reports what the last patrol found, if that still holds, and gives
// the trouble its full time again before the next report.
func (r *Reader) takeAlarm(lane int) error {
	w := &r.watch
	if w.alarm == nil || w.alarmFor != lane {
		return nil
	}
	clock := now()
	r.patrol(lane, clock)
	alarm := w.alarm
	w.alarm = nil
	if abi.StatusOf(alarm) == abi.StatusWriterMissing {
		w.vacantSince = clock
	} else {
		w.stalledAt = clock
	}
	return alarm
}

func (r *Reader) checkDamage() error {
	if err := r.arena.checkHeader(); err != nil {
		return err
	}
	if r.arena.header.Epoch.Load() != r.epoch {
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
		if verdict != idle || starved == 0 || l.inherited {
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
	grace := r.config.DeadlockGrace
	if grace == 0 {
		grace = defaultDeadlockGrace
	}
	// The writer must have been seen to try again after the grace had run out.
	if blocked == nil || grace < 0 || blocked.starvedAt-w.stalledAt < grace {
		return nil
	}
	if blocked.refs.Load() == 1 {
		return queue.Damaged(blocked.Lane, "space that nobody holds and that never returns")
	}
	usage := queue.Measure(blocked.Lane)
	return abi.Errorf(abi.StatusDeadlock,
		"writer %d is waiting for space, but this reader holds %s of the lane's %s in %d units and is waiting for that writer; "+
			"release some views, receive by copy, or raise the capacity",
		blocked.Index, Bytes(usage.HeldBytes), Bytes(blocked.Capacity), usage.HeldUnits).InLane(blocked.Index)
}
