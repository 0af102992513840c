package channel

import (
	"slices"
	"sync/atomic"
	"time"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/telemetry/trace"
	"arrowdev/internal/wire"
)

// Reader is an arena's reader that any thread may call.
type Reader struct {
	endpoint
	lanes     *arena.Reader
	refs      atomic.Int32
	nLanes    int
	copiesOut bool
	decoder   wire.Decoder
	// pinned, if it has a device, is the memory that ReadBinary gives.
	pinned device.Place
	// current is the unit that has been taken and not yet ended.
	current *View
	// aside holds the units that were prefetched, or were current when another lane was asked for.
	aside stream.Backlog[*View]
	// quick is set during a receive that may copy only a little. undecoded is a unit that it had to leave.
	quick     bool
	undecoded *arena.Unit
	// followed is the lane that the descriptor follows: that of the last wait to time out.
	followed int
	// epochs counts the calls of NextEpoch.
	epochs atomic.Uint64
	// droppedEnds counts the streams' ends among the units that were dropped unread.
	droppedEnds int
	// streamsEnded has a word of each lane that a work queue's readers share.
	streamsEnded []*atomic.Uint64
}

// OpenReader makes the arena's reader, with one reference.
func (a *Arena) OpenReader(rotate bool, attachDeadline time.Duration) (*Reader, error) {
	if err := trace.FromEnvironment(); err != nil {
		return nil, err
	}
	info := a.Info()
	r := &Reader{nLanes: info.Lanes, copiesOut: info.Kind == arena.Ring, followed: -1}
	r.init(a)
	r.decoder = wire.NewDecoder(r.format, info.Lanes, r.severalReaders())
	if r.workQueue {
		r.streamsEnded = make([]*atomic.Uint64, info.Lanes)
	}
	r.refs.Store(1)
	var err error
	r.lanes, err = a.Arena.OpenReader(arena.ReaderConfig{
		Rotate: rotate, AttachDeadline: attachDeadline, Dropped: r.absorb, Unclaimed: noticeUnclaimed, Returned: traceReturn,
	})
	return r, err
}

// decode makes a view of a unit, and takes over a reference to it.
func (r *Reader) decode(unit *arena.Unit) (*View, error) {
	// The fields are set one by one, since copying a struct that was just filled stalls the processor.
	v := newView()
	v.Lane, v.Tag, v.Sequence, v.Epoch, v.Span, v.writer = unit.Lane, unit.Note.Tag, unit.Sequence, unit.Epoch, unit.Span, unit.Incarnation
	var err error
	extents := unit.Mapped()
	if r.isCopiedOut(unit) {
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
	if r.workQueue {
		r.shareEnd(unit, v)
	}
	return v, nil
}

func noticeUnclaimed(lane int) {
	telemetry.Notify(abi.NoticeUnclaimedLane, 0, -1, abi.Errorf(abi.StatusWriterMissing,
		"no writer has ever claimed lane %d, and the receiver is still waiting for it; check that its worker started, and that the channel's number of writers is right", lane).InLane(lane))
}

// absorb keeps the definitions of a unit that nobody will read.
func (r *Reader) absorb(unit *arena.Unit) {
	unit.Retain()
	// If it is damaged, the units that need its definitions will say so.
	if v, err := r.decode(unit); err == nil {
		r.drop(v)
	}
}

func (r *Reader) drop(v *View) {
	if v.Mark == wire.MarkEnd {
		r.droppedEnds++
	}
	v.Release()
}

// retain adds a reference, unless another thread has just dropped the last.
func (r *Reader) retain() bool {
	for {
		if refs := r.refs.Load(); refs == 0 || r.refs.CompareAndSwap(refs, refs+1) {
			return refs > 0
		}
	}
}

// Release drops a reference, and with the last closes the reader.
func (r *Reader) Release() error {
	if r.refs.Add(-1) > 0 {
		return nil
	}
	r.shut()
	defer r.gate.Leave()
	r.end()
	r.dropAside(-1)
	r.decoder.Close()
	return r.lanes.Close()
}

func (r *Reader) end() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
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

// dropAside keeps the failures, which are still to be reported.
func (r *Reader) dropAside(lane int) (dropped int) {
	r.decodeLeftover()
	r.aside = slices.DeleteFunc(r.aside, func(taken stream.Taken[*View]) bool {
		drop := taken.Err == nil && isIn(taken, lane)
		if drop {
			r.drop(taken.Item)
			dropped++
		}
		return drop
	})
	return dropped
}

func (r *Reader) decodeLeftover() {
	if r.undecoded != nil {
		v, err := r.decode(r.undecoded)
		r.aside, r.undecoded = append(r.aside, stream.Taken[*View]{Item: v, Err: err}), nil
	}
}

// putBack makes a view the first of those set aside.
func (r *Reader) putBack(views ...stream.Taken[*View]) { r.aside = slices.Insert(r.aside, 0, views...) }

// peek makes a lane's next unit current, whatever its mark, unless one of its units is.
func (r *Reader) peek(lane int, w wait.Wait) (err error) {
	if r.undecoded != nil && r.quick {
		return errNotQuick
	}
	r.decodeLeftover()
	if r.current != nil {
		if lane == -1 || lane == r.current.Lane {
			return nil
		}
		r.putBack(stream.Taken[*View]{Item: r.current})
		r.current = nil
	}
	for k := range r.aside {
		if isIn(r.aside[k], lane) {
			taken := r.aside.Remove(k)
			r.current = taken.Item
			return taken.Err
		}
	}
	r.current, err = r.fetch(lane, w)
	return err
}

// fetch takes a unit from the arena.
func (r *Reader) fetch(lane int, w wait.Wait) (*View, error) {
	start := trace.Now()
	unit, err := r.next(lane, w)
	if err != nil {
		if w.Timeout() != 0 {
			trace.Record(trace.Event{Kind: trace.ReaderWait, Start: start, Unit: trace.Unit{Arena: r.identity}})
		}
		return nil, err
	}
	if start != 0 {
		unit.Watched = true
		traced := trace.Unit{Arena: r.identity, Lane: int32(unit.Lane), Sequence: unit.Sequence}
		defer trace.Record(trace.Event{Kind: trace.Receive, Start: start, Middle: trace.Now(), Bytes: unit.Span, Unit: traced, Object: objectOf(unit)})
	}
	return r.decodeUnlessSlow(unit)
}

// next makes its first attempt itself. The unit that ends a spin must return through every call
// above it, and the processor predicts only so many returns.
func (r *Reader) next(lane int, w wait.Wait) (*arena.Unit, error) {
	slice := w.FirstSlice()
	unit, err := r.lanes.Next(lane, slice)
	if err == nil {
		return unit, nil
	}
	err = w.Persist(r.lanes, doubtDeadlock(err, slice, w), func(slice time.Duration) (err error) {
		unit, err = r.lanes.Next(lane, slice)
		return doubtDeadlock(err, slice, w)
	})
	if r.leaving != nil && abi.StatusOf(err) == abi.StatusTimeout {
		r.followed = lane
	}
	return unit, err
}

// doubtDeadlock gives a timeout in place of a deadlock that the arena cannot be sure of.
func doubtDeadlock(err error, slice time.Duration, w wait.Wait) error {
	switch {
	case abi.StatusOf(err) != abi.StatusDeadlock:
	// The arena takes a short slice for a poll, and counts the time of earlier calls against it.
	case slice <= wait.Slice && (w.Timeout() < 0 || w.Timeout() > wait.Slice):
		return abi.Errorf(abi.StatusTimeout, "no unit arrived, and this reader's views hold the writer's space")
	case device.Busy():
		// Units that an upload holds will return with no help from the reader.
		time.Sleep(min(slice, time.Millisecond))
		return abi.Errorf(abi.StatusTimeout, "no unit arrived, and transfers in flight hold the writer's space")
	}
	return err
}

func (r *Reader) decodeUnlessSlow(unit *arena.Unit) (*View, error) {
	if r.quick && unit.Span > quickSize && r.decoder.Defines(unit) {
		r.undecoded = unit
		return nil, errNotQuick
	}
	return r.decode(unit)
}

// take is peek, but passes over the end of a stream and reports its failure.
func (r *Reader) take(lane int, tagsAsMarks bool, w wait.Wait) error {
	for {
		if err := r.peek(lane, w); err != nil {
			return err
		}
		if tagsAsMarks {
			r.markByTag(r.current)
		}
		switch r.current.Mark {
		case wire.MarkEnd:
			r.end()
		case abi.MarkFailure:
			return r.endFailure()
		default:
			return nil
		}
	}
}

// endFailure ends the current unit, which is the failure of a stream, and reports it.
func (r *Reader) endFailure() error {
	defer r.end()
	lane, why := r.current.Lane, r.current.Parts[0].Span
	return abi.Errorf(abi.StatusWriterFailed, "writer %d broke off its stream: %s", lane, address.Bytes(why.Address, min(why.Size, longestReason))).InLane(lane)
}

// Descriptor is the arena reader's, and is also readable while a unit that was taken is still to be received.
func (r *Reader) Descriptor() (descriptor int, err error) {
	err = r.promptly(func() (err error) {
		if descriptor, err = r.lanes.Descriptor(); err == nil {
			r.leaving = r.announceTaken
		}
		return err
	})
	return descriptor, err
}

func (r *Reader) announceTaken() {
	followed := func(taken stream.Taken[*View]) bool { return isIn(taken, r.followed) }
	if r.undecoded != nil || r.current != nil && followed(stream.Taken[*View]{Item: r.current}) || slices.ContainsFunc(r.aside, followed) {
		r.lanes.Interrupt()
	}
}

// Discard drops the unread units of a lane, or of all with -1.
func (r *Reader) Discard(lane int) (dropped int, err error) {
	err = r.promptly(func() (err error) {
		// Its definitions come before those of the units that are dropped.
		r.decodeLeftover()
		r.droppedEnds = 0
		dropped, err = r.lanes.Discard(lane)
		dropped += r.dropAside(lane)
		dropped -= r.droppedEnds
		return err
	})
	return dropped, err
}

// Reset ends the current unit and follows the writers' resets.
func (r *Reader) Reset() error { return r.restart(r.lanes.Reset) }

// NextEpoch ends the current unit and starts a new epoch.
func (r *Reader) NextEpoch() error {
	return r.restart(func() error {
		r.epochs.Add(1)
		return r.lanes.NextEpoch()
	})
}

func (r *Reader) restart(call func() error) error {
	return r.promptly(func() error {
		r.end()
		r.dropAside(-1)
		return call()
	})
}
