package channel

import (
	"cmp"
	"time"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memcopy"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/telemetry/trace"
	"arrowdev/internal/transfer"
	"arrowdev/internal/wire"
)

// Writer is an arena's writer that any thread may call.
type Writer struct {
	endpoint
	lane *arena.Writer
	// reader is the incarnation that has been given the definitions.
	reader    uint64
	encoder   wire.Encoder
	chooser   memcopy.Chooser
	streams   openStreams
	downloads transfer.Downloads
	// apart has the parts of the open unit that get extents of their own.
	apart []separatePart
	// shortOfMemory is set from when such parts were refused memory until a message has had room for all.
	shortOfMemory bool
	unitStats     unitStats
	// prepared is the note of the open unit, once that has been described.
	prepared arena.Note
	// next is the unit that is committed next.
	next trace.Unit
}

// OpenWriter claims a lane, or any with -1.
func (a *Arena) OpenWriter(lane int) (*Writer, error) {
	if err := trace.FromEnvironment(); err != nil {
		return nil, err
	}
	opened, err := a.Arena.OpenWriter(lane)
	if err != nil {
		return nil, err
	}
	wr := &Writer{lane: opened, reader: opened.ReaderIncarnation()}
	wr.init(a)
	wr.sleepsIn(opened)
	opened.CopyWith(wr.chooser.Copy)
	opened.OnUnclaimed(0, a.noticeUnclaimedPlace)
	// A damaged lane is reported by the first send.
	stats, _ := a.LaneStats(opened.Lane())
	wr.next = trace.Unit{Arena: wr.identity, Lane: int32(opened.Lane()), Sequence: uint64(stats.CommittedUnits)}
	wr.encoder.Init(wr.offsetOf)
	wr.encoder.SelfContained = wr.severalReaders()
	return wr, nil
}

func (a *Arena) noticeUnclaimedPlace(place int) {
	telemetry.Notify(abi.NoticeUnclaimedPlace, 0, -1, abi.Errorf(abi.StatusTimeout,
		"reader %d has never received, and a send is still waiting for it; %s", place,
		cmp.Or(a.Suspect(), "check that its process is running, and that the channel's number of readers is right")))
}

// Lane returns the lane's number.
func (wr *Writer) Lane() int { return wr.lane.Lane() }

// Wait starts a wait that Cancel and Close end.
func (wr *Writer) Wait(timeout time.Duration) wait.Wait { return wr.waits.Wait(timeout) }

// Begin opens a unit; a negative size is unknown.
func (wr *Writer) Begin(size int64, w wait.Wait) error {
	return wr.inTurn(w, func() error { return wr.begin(size, w) })
}

func (wr *Writer) begin(size int64, w wait.Wait) error {
	if err := wr.streams.takeCancellation(); err != nil {
		return err
	}
	if wr.streams.failure != "" && !wr.lane.IsOpen() {
		if err := wr.sendFailure(w); err != nil {
			return err
		}
	}
	return wr.takeSpace(size, w)
}

func (wr *Writer) takeSpace(size int64, w wait.Wait) error {
	if err := wr.downloads.Drain(w); err != nil {
		return err
	}
	start := trace.Now()
	err := wr.sleeper.End(wr.lane.Begin(size, wr.sleeper.Begin(w)))
	if err == nil {
		wr.unitStats, wr.prepared = unitStats{start: start, gotSpace: trace.Now()}, arena.Note{}
		return nil
	}
	if abi.StatusOf(err) == abi.StatusCancelled && abi.AsError(err).Lane >= 0 {
		// Only the end of an epoch names the lane. The reader wants no more of that epoch's streams.
		wr.streams.forget()
	}
	if w.Timeout() != 0 {
		trace.Record(trace.Event{Kind: trace.WriterWait, Start: start, Unit: wr.next})
	}
	return err
}

// Write copies bytes into the open unit, and returns their offset.
func (wr *Writer) Write(from uintptr, size int64, w wait.Wait) (offset int64, err error) {
	err = wr.inTurn(w, func() (err error) {
		if err = wr.checkUnprepared(); err == nil {
			offset, err = wr.write(from, size, w)
		}
		return err
	})
	return offset, err
}

func (wr *Writer) write(from uintptr, size int64, w wait.Wait) (offset int64, err error) {
	offset, err = wr.lane.Write(address.Bytes(from, size), wr.sleeper.Begin(w))
	if err = wr.sleeper.End(err); err == nil {
		telemetry.HostCopy(size)
		wr.unitStats.copied += size
	}
	return offset, err
}

// Reserve takes bytes of the open unit, and returns their address and offset.
func (wr *Writer) Reserve(size int64, w wait.Wait) (at uintptr, offset int64, err error) {
	err = wr.inTurn(w, func() (err error) {
		at, offset, err = wr.reserve(size, w)
		return err
	})
	return at, offset, err
}

func (wr *Writer) reserve(size int64, w wait.Wait) (at uintptr, offset int64, err error) {
	if err := wr.checkUnprepared(); err != nil {
		return 0, 0, err
	}
	offset, err = wr.lane.Reserve(size, wr.sleeper.Begin(w))
	if err = wr.sleeper.End(err); err != nil {
		return 0, 0, err
	}
	wr.unitStats.inPlace += size
	return address.Of(wr.lane.Bytes(offset, size)), offset, nil
}

// Lend is Reserve, but gives a view whose one part is the bytes, which keeps them addressable.
func (wr *Writer) Lend(size int64, w wait.Wait) (v *View, err error) {
	err = wr.inTurn(w, func() error {
		at, offset, err := wr.reserve(size, w)
		if err != nil {
			return err
		}
		span := layout.Span{Address: at, Size: size}
		lent := array.New(bytesData(span), device.Host(), nil, array.Memory{Owner: array.Callback(wr.lane.Lend(offset, size).Release)})
		lent.Slab, v = span, newView()
		v.Origin, v.whole.copied, v.Add().Span = Origin{Lane: wr.Lane()}, lent, span
		return nil
	})
	return v, err
}

// Commit makes the open unit readable, and returns its span. Bytes that are still lent get a copy first.
func (wr *Writer) Commit(tag uint64) (span int64, err error) {
	err = wr.inTurnBounded(func() (err error) {
		if err = wr.lane.CopyLoans(); err != nil {
			return err
		}
		if wr.checkUnprepared() != nil {
			span, err = wr.commitPrepared()
		} else {
			span, err = wr.commit(arena.Note{Tag: tag, Index: wire.RawIndex})
		}
		return err
	})
	return span, err
}

// Do makes, in its turn, a call on the lane that neither waits nor commits.
func (wr *Writer) Do(call func(*arena.Writer) error) error {
	return wr.inTurnBounded(func() error { return call(wr.lane) })
}
