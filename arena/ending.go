package arena

import (
	"cmp"
	"unicode/utf8"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
)

// This file has how a writer ends, and how a reader comes to the end. A lane's writer goes through these phases:
//
//	            Finish, or the reader's next epoch
//	open ──▶ Active ◀─────────────────────────────▶ Resting
//	          │  │               Begin               │  │
//	          │  └── Close ──▶ Closed ◀── Close ─────┘  └── Abandon ──▶ Abandoned
//	          └───── Fail, Abandon ──▶ Failed
//
// A writer that is Active or Resting and has no lock has died.

// Finish ends the writer's epoch. Its next unit belongs to the one after. A cancellation
// has ended the epoch already, so a Finish straight after one does nothing more.
func (w *Writer) Finish() error {
	if err := w.expect(false, "finish"); err != nil {
		return err
	}
	switch {
	case w.cancelled:
		w.cancelled = false
	case w.arena.isOpen():
		w.endEpoch(w.epoch)
	default:
		w.endEpoch(w.epoch + 1)
	}
	return nil
}

// cancelEpoch moves on by exactly one epoch, however far ahead the reader is, so that a worker's
// n-th pass over its data is always the same epoch. The writers of an open arena make no passes.
func (w *Writer) cancelEpoch(readersEpoch uint64) {
	if w.cancelled = true; w.arena.isOpen() {
		w.endEpoch(readersEpoch)
	} else {
		w.endEpoch(w.epoch + 1)
	}
}

func (w *Writer) endEpoch(nextEpoch uint64) {
	phase := format.PhaseRestingFirst
	if w.hasEndedEpoch {
		phase = format.PhaseResting
	}
	w.epoch, w.hasEndedEpoch = nextEpoch, true
	w.clearStarved()
	w.publish(phase)
	w.arena.wakeReader()
}

// Fail aborts any open unit and ends the lane with a message, whose last 3,584
// bytes the reader gets after the committed units. Only Close may follow.
func (w *Writer) Fail(message string) error {
	if err := w.usable(); err != nil {
		return err
	}
	w.endWith(format.PhaseFailed, message)
	return nil
}

// Abandon is Fail, unless the writer has finished its epoch and begun no other. A failure that
// is given then matters only to a reader that waits for the lane in the next epoch. Only Close may follow.
func (w *Writer) Abandon(failure string) {
	switch {
	case w.usable() != nil:
	case w.phase == format.PhaseActive:
		w.endWith(format.PhaseFailed, cmp.Or(failure, "it was closed without finishing"))
	case failure != "" && !w.arena.isOpen():
		w.endWith(format.PhaseAbandoned, failure)
	}
}

func (w *Writer) endWith(phase format.Phase, message string) {
	w.rollBack()
	if extra := len(message) - format.MessageSize; extra > 0 {
		for message = message[extra:]; message != "" && !utf8.RuneStart(message[0]); {
			message = message[1:]
		}
	}
	messageOf(w.lane, w.label.Incarnation).Write(w.label.Incarnation, message)
	w.publish(phase)
	w.arena.wakeReader()
}

func messageOf(lane *format.Lane, incarnation uint64) *format.Message {
	return &lane.Messages[incarnation%uint64(len(lane.Messages))]
}

// Close aborts any open unit, finishes an epoch that is under way, and frees
// the lane for another writer.
func (w *Writer) Close() error {
	if w.phase == format.PhaseClosed {
		return errClosed("writer")
	}
	if w.poller != nil {
		w.poller.stop()
	}
	w.rollBack()
	if w.phase == format.PhaseActive && !w.arena.isOpen() {
		w.epoch++
	}
	if w.phase < format.PhaseClosed {
		w.publish(format.PhaseClosed)
	}
	w.phase = format.PhaseClosed
	w.space.withdraw()
	w.windows.close()
	unlock(w.lock, format.LockSpace+int64(w.lane.Index))
	// The lane is free by the time the reader wakes and starts another worker.
	unlock(w.lock, format.LockWriter+int64(w.lane.Index))
	w.arena.wakeReader()
	w.arena.writers.Add(-1)
	w.arena.countEndpoints(-1)
	w.arena.closeEndpoint(w.lock)
	return nil
}

// missedTheEnd is for a commit that raced with the shutdown of an open arena. A reader that
// is about to end looks again, so the unit is lost only if one has ended without it.
//
// Store-load (gate): the stamp comes before this change, as the status does in join.
func (w *Writer) missedTheEnd() (ended bool) {
	w.arena.changeGate(func(gate format.Gate) format.Gate {
		ended = gate.HasEnded(w.epoch)
		return gate.Changed()
	})
	return ended && w.lane.Oldest() < w.producer.Committed()
}

// closeGate ends the reader's epoch, unless a writer has changed the gate since it was read.
// Store-load (gate): this is the reader's end of what join describes.
func (r *Reader) closeGate(gate format.Gate) bool {
	return gate.HasEnded(r.epoch) || r.arena.header.Gate.CompareAndSwap(uint64(gate), uint64(gate.OpenFrom(r.epoch+1)))
}

// reasonToStop says why a reader that found no unit should not wait for one. The gate and shutDown were read
// before it looked. With again, something has changed since, and it must look once more.
func (r *Reader) reasonToStop(found finding, lane int, gate format.Gate, shutDown bool) (again bool, err error) {
	a, whole := r.arena, lane == anyLane || len(r.arena.lanes) == 1
	if found.verdict == ended || shutDown {
		// Random bytes must not pass for a clean end.
		if err := r.checkDamage(); err != nil {
			return false, err
		}
	}
	// Nothing shows that this reader is not the one that the units were kept for.
	if r.wasGivenUp {
		r.wasGivenUp = false
		return false, abi.Errorf(abi.StatusPeerDied, "this reader may have missed the first units: "+
			"a process that had the channel ended without receiving, so the writers stopped waiting for another reader")
	}
	if r.hasRefusals() && (a.isOpen() || whole && (found.verdict == ended || shutDown || r.refusedEarlier)) {
		return false, r.reportRefusals()
	}
	switch {
	case found.verdict == ended && !whole:
		return false, errEnd.InLane(lane)
	case found.verdict == ended:
		if !r.closeGate(gate) {
			return true, nil
		}
		if r.sawEnd = true; lane != anyLane {
			return false, errEnd.InLane(lane)
		}
		return false, errEnd
	case shutDown:
		return r.endAtShutdown(lane, gate)
	}
	return false, r.takeAlarm(lane)
}

// endAtShutdown is the end of an open arena. For any other it names a lane that is unfinished, if one is.
func (r *Reader) endAtShutdown(lane int, gate format.Gate) (again bool, err error) {
	for i := range r.lanes {
		r.lanes[i].probe()
	}
	if r.look(lane).verdict != idle || r.arena.isOpen() && !r.closeGate(gate) {
		return true, nil
	}
	if r.arena.isOpen() {
		return false, errEnd
	}
	s := r.arena.surveyCandidates()
	meantToSend := len(s.lost) > 0 || s.inherited+s.handed > r.arena.countUnclaimedPlaces()
	for i := range r.lanes {
		l := &r.lanes[i]
		if verdict, _ := l.inspect(r.epoch); (lane == anyLane || lane == i) && (verdict == idle || verdict == vacant && l.LoadStatus() == 0 && meantToSend) {
			return false, abi.Errorf(abi.StatusShutdown, "the arena was shut down before writer %d had finished", i).InLane(i)
		}
	}
	return false, errShutdown
}

func (r *Reader) hasRefusals() bool {
	return int64(r.arena.header.Refusals.Load()-r.lanes[0].cursor.Refusals.Load()) > 0
}

func (r *Reader) reportRefusals() error {
	all := r.arena.header.Refusals.Load()
	count := all - r.lanes[0].cursor.Refusals.Swap(all)
	r.refusedEarlier = false
	return abi.Errorf(abi.StatusWriterFailed, "%d of the senders found no lane, and what they had to send is missing; %s", count, r.arena.adviceOnLanes())
}
