package arena

import (
	"math"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
)

// Discard drops the units that are unread now in one lane, or in all if lane is -1.
func (r *Reader) Discard(lane int) (dropped int, err error) {
	if err := r.enter(lane); err != nil {
		return 0, err
	}
	defer r.exit()
	for i := range r.lanes {
		if l := &r.lanes[i]; lane == anyLane || lane == i {
			n, err := l.dropBefore(l.queue.Committed(), math.MaxUint64)
			if dropped += n; err != nil {
				return dropped, err
			}
		}
	}
	return dropped, nil
}

// Reset drops the unread units that each writer
// committed before its own Reset. If the epoch is over, because its end has
// been reported or a writer has finished and reset, the next one starts.
func (r *Reader) Reset() error {
	if err := r.enter(anyLane); err != nil {
		return err
	}
	defer r.exit()
	epoch := r.epoch
	if r.sawEnd && r.look(anyLane).verdict == ended {
		epoch++
	}
	for i := range r.lanes {
		l := &r.lanes[i]
		epoch = max(epoch, l.ResetEpoch.Load())
		l.resetMark = l.ResetSequence.Load()
		if _, err := l.dropBefore(l.resetMark, math.MaxUint64); err != nil {
			return err
		}
	}
	if epoch == r.epoch {
		return nil
	}
	return r.startEpoch(epoch)
}

// IsDiscarded reports whether the last Reset or NextEpoch would have dropped a unit that had been taken before it.
func (r *Reader) IsDiscarded(lane int, sequence uint64) bool {
	return sequence < r.lanes[lane].resetMark
}

// NextEpoch gives up the present epoch at any point. Its unread units are
// dropped, its writers' next or blocked calls are cancelled, and every lane is
// awaited again. Held units stay valid.
//
// Each of several readers has its own epoch. The writers are cancelled, and a work
// queue's units dropped, once all of them have left it.
func (r *Reader) NextEpoch() error {
	if err := r.enter(anyLane); err != nil {
		return err
	}
	defer r.exit()
	return r.startEpoch(r.epoch + 1)
}

// firstWantedEpoch is the earliest whose units this reader must not drop: in a
// work queue they may be for another.
func (r *Reader) firstWantedEpoch() uint64 {
	if r.arena.geometry.Broadcast != 0 {
		return r.epoch
	}
	return min(r.epoch, r.arena.header.Epoch.Load())
}

// advanceEpoch brings the arena's epoch up to the earliest of its readers'.
// A broadcast also waits for those that have yet to start.
func (a *Arena) advanceEpoch() {
	census, earliest := a.takeCensus(), uint64(format.MaxEpoch)
	for i := range a.places {
		if state := census.states[i]; state == Open || state == Unclaimed && a.geometry.Broadcast != 0 {
			earliest = min(earliest, a.places[i].Epoch.Load())
		}
	}
	for epoch := a.header.Epoch.Load(); epoch < earliest && earliest < format.MaxEpoch; epoch = a.header.Epoch.Load() {
		if a.header.Epoch.CompareAndSwap(epoch, earliest) {
			a.forgetLostCandidates()
			a.wakeWriters()
			a.wakeReader()
		}
	}
}

// epochToJoin is that of a new writer. After an epoch has ended, or its lane has finished one, it is the
// next as soon as any reader has gone on to it.
func (a *Arena) epochToJoin(before format.Status) uint64 {
	epoch, over := a.header.Epoch.Load(), max(before.Epoch(), format.Gate(a.header.Gate.Load()).FirstOpen())
	for i := range a.places {
		epoch = max(epoch, min(a.places[i].Epoch.Load(), over))
	}
	return epoch
}

func (r *Reader) startEpoch(epoch uint64) error {
	if epoch >= format.MaxEpoch {
		return abi.Errorf(abi.StatusLimit, "the arena has had its limit of %d epochs; create it again", format.MaxEpoch)
	}
	r.epoch, r.sawEnd, r.refusedEarlier = epoch, false, r.hasRefusals()
	r.watch.vacantSince, r.watch.alarm = now(), nil
	r.setTurn(0)
	// The epoch changes before any space returns, so that a blocked writer wakes
	// to a cancellation.
	r.place.Epoch.Store(epoch)
	r.arena.advanceEpoch()
	r.arena.wakeWriters()
	for i := range r.lanes {
		l := &r.lanes[i]
		l.resetMark = math.MaxUint64
		if _, err := l.dropBefore(math.MaxUint64, r.firstWantedEpoch()); err != nil {
			return err
		}
		l.noteFinishedExit(epoch)
	}
	// No writer will ring for this change.
	ring(&r.arena.header.PollBell)
	return nil
}

// noteFinishedExit lets a worker that finished its only epoch exit without closing.
// A writer that is alive now, or has served several epochs, is expected in this one.
func (l *readerLane) noteFinishedExit(epoch uint64) {
	status := l.LoadStatus()
	if status.Phase() != format.PhaseRestingFirst || status.Epoch() > epoch {
		return
	}
	l.probe()
	if status == l.dead {
		l.exitedFinished = status
	}
}
