package channel

import (
	"cmp"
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
	pinned device.Location
	// taken is the units that have left the arena's queue and have yet to be delivered; see taken.go.
	taken stream.Lookahead[*View]
	// hasCurrent says that the first of them is the one that the calls are about.
	hasCurrent bool
	// quick is set during a receive that may copy only a little.
	quick bool
	// followed is the lane that the descriptor follows: that of the last wait to time out.
	followed int
	// epochs counts the calls of NextEpoch.
	epochs atomic.Uint64
	// droppedEnds counts the streams' ends among the units that were dropped unread.
	droppedEnds int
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
	r.refs.Store(1)
	var err error
	r.lanes, err = a.Arena.OpenReader(arena.ReaderConfig{
		Rotate: rotate, AttachDeadline: attachDeadline, Dropped: r.readDefinitions, Returned: traceReturn,
		Unclaimed: a.noticeUnclaimedLane,
		// Units that an upload holds will return with no help from the reader.
		Releasing: device.Busy,
	})
	if err != nil {
		return nil, err
	}
	r.sleepsIn(r.lanes)
	return r, nil
}

func (a *Arena) noticeUnclaimedLane(lane int) {
	telemetry.Notify(abi.NoticeUnclaimedLane, 0, -1, abi.Errorf(abi.StatusWriterMissing,
		"no writer has ever claimed lane %d, and the receiver is still waiting for it; %s", lane,
		cmp.Or(a.Suspect(), "check that its worker started, and that the channel's number of writers is right")).InLane(lane))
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
	r.dropWaiting(-1)
	r.decoder.Close()
	return r.lanes.Close()
}

// take is peek, but passes over the end of a stream and reports its failure.
func (r *Reader) take(lane int, tagsAsMarks bool, w wait.Wait) error {
	for {
		if err := r.peek(lane, w); err != nil {
			return err
		}
		if tagsAsMarks {
			r.markByTag(r.current())
		}
		switch r.current().Mark {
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
	lane, why := r.current().Lane, r.current().Parts[0].Span
	return abi.Errorf(abi.StatusWriterFailed, "writer %d broke off its stream: %s", lane, address.Bytes(why.Address, min(why.Size, longestReason))).InLane(lane)
}

// Descriptor is the arena reader's, and is also readable while a unit that was taken is still to be received.
func (r *Reader) Descriptor() (descriptor int, err error) {
	err = r.inTurnBounded(func() (err error) {
		if descriptor, err = r.lanes.Descriptor(); err == nil {
			r.leaving = r.announceTaken
		}
		return err
	})
	return descriptor, err
}

func (r *Reader) announceTaken() {
	followed := func(taken stream.Taken[*View]) bool { return isIn(taken, r.followed) }
	if slices.ContainsFunc(r.taken, followed) {
		r.lanes.Announce()
	}
}

// Discard drops the unread units of a lane, or of all with -1.
func (r *Reader) Discard(lane int) (dropped int, err error) {
	err = r.inTurnBounded(func() (err error) {
		r.decodeLast()
		r.droppedEnds = 0
		dropped, err = r.lanes.Discard(lane)
		dropped += r.dropWaiting(lane)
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
	return r.inTurnBounded(func() error {
		r.end()
		r.decodeLast()
		err := call()
		r.dropWaitingIf(func(v *View) bool { return r.lanes.IsDiscarded(v.Lane, v.Sequence) })
		return err
	})
}
