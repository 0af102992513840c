package channel

import (
	"slices"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
	"arrowdev/internal/telemetry/trace"
	"arrowdev/internal/wire"
)

// A unit that has been taken from the arena waits in Reader.taken until it is delivered. It may have been
// taken ahead, or for a receive that then failed or wanted another lane. Each lane's units stay in order.
//
// A unit is decoded at its first use. It may need what the one before it defined, so only the last
// can be undecoded, and that is decoded before another is taken.

// current returns the unit that the calls are about, or nil.
func (r *Reader) current() *View {
	if !r.hasCurrent {
		return nil
	}
	return r.taken[0].Item
}

// removeCurrent gives the caller the reference to the current unit.
func (r *Reader) removeCurrent() *View {
	r.hasCurrent = false
	return r.taken.Remove(0).Item
}

// end drops the current unit, if there is one.
func (r *Reader) end() {
	if r.hasCurrent {
		r.removeCurrent().Release()
	}
}

func isIn(taken stream.Taken[*View], lane int) bool {
	switch {
	case lane == -1:
		return true
	case taken.Err != nil:
		return abi.AsError(taken.Err).Lane == lane
	}
	return taken.Item.Lane == lane
}

// peek makes a lane's oldest unit current, whatever its mark.
func (r *Reader) peek(lane int, w wait.Wait) error {
	k := slices.IndexFunc(r.taken, func(taken stream.Taken[*View]) bool { return isIn(taken, lane) })
	if k < 0 {
		if err := r.decodeInTime(); err != nil {
			return err
		}
		r.hasCurrent = false
		unit, err := r.next(lane, w)
		if err != nil {
			return err
		}
		k = r.add(unit)
	}
	if err := r.decodeInTime(); err != nil {
		return err
	}
	if r.hasCurrent = r.taken[k].Err == nil; !r.hasCurrent {
		return r.taken.Remove(k).Err
	}
	r.taken.MoveToFront(k)
	return nil
}

// next takes a unit from the arena.
func (r *Reader) next(lane int, w wait.Wait) (*arena.Unit, error) {
	start := trace.Now()
	unit, err := r.lanes.Next(lane, r.sleeper.Begin(w))
	switch err = r.sleeper.End(err); {
	case err != nil:
		if abi.StatusOf(err) == abi.StatusTimeout {
			r.followed = lane
		}
		if w.Timeout() != 0 {
			trace.Record(trace.Event{Kind: trace.ReaderWait, Start: start, Unit: trace.Unit{Arena: r.identity}})
		}
	case start != 0:
		unit.Watched = true
		traced := trace.Unit{Arena: r.identity, Lane: int32(unit.Lane), Sequence: unit.Sequence}
		trace.Record(trace.Event{Kind: trace.Receive, Start: start, Middle: trace.Now(), Bytes: unit.Span, Unit: traced, Object: objectOf(unit)})
	}
	return unit, err
}

// add queues a unit, undecoded, and returns its position.
func (r *Reader) add(unit *arena.Unit) int {
	r.taken = append(r.taken, stream.Taken[*View]{Item: undecodedView(unit)})
	return len(r.taken) - 1
}

// takeAhead returns a decoded unit, for the caller to queue.
func (r *Reader) takeAhead(lane int, w wait.Wait) (*View, error) {
	r.decodeLast()
	unit, err := r.next(lane, w)
	if err != nil {
		return nil, err
	}
	return r.decode(undecodedView(unit))
}

func undecodedView(unit *arena.Unit) *View {
	// The fields are set one by one, since copying a struct that was just filled stalls the processor.
	v := newView()
	v.Lane, v.Tag, v.Sequence, v.Epoch, v.Span, v.writer = unit.Lane, unit.Note.Tag, unit.Sequence, unit.Epoch, unit.Span, unit.Incarnation
	v.undecoded = unit
	return v
}

// undecodedLast returns the last unit, if that is still to be decoded.
func (r *Reader) undecodedLast() *arena.Unit {
	if n := len(r.taken); n > 0 && r.taken[n-1].Item != nil {
		return r.taken[n-1].Item.undecoded
	}
	return nil
}

func (r *Reader) decodeLast() {
	if r.undecodedLast() != nil {
		last := &r.taken[len(r.taken)-1]
		last.Item, last.Err = r.decode(last.Item)
	}
}

// decodeInTime is decodeLast, unless a quick receive would have to copy large definitions.
func (r *Reader) decodeInTime() error {
	if unit := r.undecodedLast(); unit != nil && r.quick && unit.Span > quickSize && r.decoder.Defines(unit) {
		return errNotQuick
	}
	r.decodeLast()
	return nil
}

// decode gives a view its parts, or else releases it.
func (r *Reader) decode(v *View) (_ *View, err error) {
	unit := v.undecoded
	extents := unit.Mapped()
	if v.undecoded = nil; r.isCopiedOut(unit) {
		defer unit.Release()
		extents, err = v.copy[:], v.copyOut(unit)
	} else {
		v.whole.unit, v.whole.arena = unit, r.arena
	}
	if err == nil {
		v.Head, err = r.decoder.Decode(unit, extents, v)
	}
	if err != nil {
		err = abi.AsError(err).InLane(unit.Lane)
		v.Release()
		return nil, err
	}
	return v, nil
}

// markByTag gives a plain unit of a stored arena the mark that its tag stands for.
func (r *Reader) markByTag(v *View) {
	if v.Plain && r.format.MayBeMark(v.Tag) {
		v.Mark = wire.StoredMark(v.Tag, len(v.Parts), !slices.ContainsFunc(v.Parts, func(p Part) bool { return p.Array == nil }))
	}
}

// readDefinitions keeps the definitions of a unit that nobody will read.
func (r *Reader) readDefinitions(unit *arena.Unit) {
	unit.Retain()
	// If it is damaged, the units that need its definitions will say so.
	if v, err := r.decode(undecodedView(unit)); err == nil {
		r.drop(v)
	}
}

func (r *Reader) drop(v *View) {
	if v.Mark == wire.MarkEnd {
		r.droppedEnds++
	}
	v.Release()
}

// dropWaiting drops a lane's units but the current one. It keeps the failures, which are still to be reported.
func (r *Reader) dropWaiting(lane int) int {
	return r.dropWaitingIf(func(v *View) bool { return lane == -1 || v.Lane == lane })
}

func (r *Reader) dropWaitingIf(chosen func(*View) bool) (dropped int) {
	r.decodeLast()
	current := r.current()
	r.taken = slices.DeleteFunc(r.taken, func(taken stream.Taken[*View]) bool {
		drop := taken.Err == nil && taken.Item != current && chosen(taken.Item)
		if drop {
			r.drop(taken.Item)
			dropped++
		}
		return drop
	})
	return dropped
}
