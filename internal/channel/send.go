package channel

import (
	"errors"
	"slices"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memcopy"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/wire"
)

// outgoing is one unit to send.
type outgoing struct {
	head  wire.Head
	parts []Part
	tag   uint64
	// limit, if not 0, refuses parts that are bigger together.
	limit int64
	// inPlace says that the caller opened the unit, and apart that its large parts get extents of their own.
	inPlace, apart bool
	// uncommitted leaves the open unit for Commit.
	uncommitted bool
}

var errOverLimit = abi.Errorf(abi.StatusTooLarge, "the rows are to be split")

// Send sends unnamed bytes and arrays as one plain unit: the open one, if there is one.
func (wr *Writer) Send(parts []Part, tag uint64, w wait.Wait) error {
	return wr.send(outgoing{head: wire.Head{Plain: true}, parts: parts, tag: tag}, w)
}

// SendMessage is Send for parts with names and types.
func (wr *Writer) SendMessage(mark abi.Mark, parts []Part, tag uint64, w wait.Wait) error {
	return wr.sendMessage(mark, outgoing{parts: parts, tag: tag}, w)
}

// PrepareMessage is SendMessage for the open unit, but leaves it for Commit.
func (wr *Writer) PrepareMessage(mark abi.Mark, parts []Part, tag uint64, w wait.Wait) error {
	return wr.sendMessage(mark, outgoing{parts: parts, tag: tag, uncommitted: true}, w)
}

func (wr *Writer) sendMessage(mark abi.Mark, out outgoing, w wait.Wait) error {
	parts := out.parts
	switch mark {
	case abi.MarkNone:
	case abi.MarkBatch:
		// The stream that it was received in does not come with it.
		mark = abi.MarkNone
	case abi.MarkTable:
		unlike := func(p Part) bool { return p.Array == nil || !p.Array.Layout.Equal(parts[0].Array.Layout) }
		if len(parts) == 0 || slices.ContainsFunc(parts, unlike) {
			return abi.Errorf(abi.StatusInvalidArgument, "a table's parts must be one or more arrays of one layout")
		}
	case abi.MarkFailure:
		if len(parts) != 1 || parts[0].Type != abi.PartTypeText {
			return abi.Errorf(abi.StatusInvalidArgument, "a failure must have one part, which is text")
		}
		return wr.FailStreams(parts[0].Text)
	default:
		return abi.Errorf(abi.StatusInvalidArgument, "there is no mark %d", mark)
	}
	out.head.Mark = mark
	return wr.send(out, w)
}

func (wr *Writer) send(out outgoing, w wait.Wait) error {
	if err := wr.enter(w); err != nil {
		return err
	}
	defer wr.leave()
	if err := wr.checkUnprepared(); err != nil {
		return err
	}
	if out.uncommitted && !wr.lane.IsOpen() {
		return abi.Errorf(abi.StatusWrongState, "only an open unit can be left uncommitted; begin one first")
	}
	if len(out.parts) == 1 && out.parts[0].source() == nil && !wr.lane.IsOpen() {
		part := &out.parts[0].Part
		if index, ok := wire.BytesIndex(out.head, part); ok {
			return wr.sendBytes(part, arena.Note{Tag: out.tag, Index: index}, w)
		}
	}
	out.inPlace = wr.lane.IsOpen()
	if wr.capacity == 0 && !out.inPlace && areWorthSeparating(out) {
		if err := wr.sendApart(out, w); !errors.Is(err, errNoRoomNow) {
			return err
		}
	}
	return wr.sendDescribed(out, w)
}

func (wr *Writer) sendDescribed(out outgoing, w wait.Wait) error {
	defer wr.downloads.Reset()
	size, err := wr.describe(out, w)
	if err != nil {
		return err
	}
	return wr.deliver(size, &out, w)
}

func (wr *Writer) sendBytes(part *wire.Part, note arena.Note, w wait.Wait) error {
	if err := wr.begin(part.Size, w); err != nil {
		return err
	}
	defer wr.rollBack()
	_, err := wr.write(part.Address, part.Size, wait.Wait{})
	if err == nil {
		_, err = wr.commit(note)
	}
	return err
}

// rollBack aborts a unit of our own that an error or a bad pointer kept from being committed.
func (wr *Writer) rollBack() {
	if wr.lane.IsOpen() {
		_ = wr.lane.Abort()
	}
}

func (wr *Writer) inOpenUnit(at uintptr, size int64) bool {
	_, found := wr.lane.OffsetOf(at, size)
	return found
}

func (wr *Writer) offsetOf(at uintptr) int64 {
	offset, _ := wr.lane.OffsetOf(at, 1)
	return offset
}

// describe plans the unit and encodes its description. It returns the size of both.
func (wr *Writer) describe(out outgoing, w wait.Wait) (int64, error) {
	e := &wr.encoder
	if reader := wr.lane.ReaderIncarnation(); reader != wr.reader {
		e.Clear()
		wr.reader = reader
	}
	var inPlace func(uintptr, int64) bool
	if out.inPlace {
		inPlace = wr.inOpenUnit
	}
	e.Begin(out.head, inPlace)
	for k := range out.parts {
		if err := wr.add(&out.parts[k], &out, w); err != nil {
			return 0, err
		}
	}
	if out.limit > 0 && e.PartsSize() > out.limit {
		return 0, errOverLimit
	}
	return e.End(), nil
}

func (wr *Writer) add(part *Part, out *outgoing, w wait.Wait) (err error) {
	e, a := &wr.encoder, part.Array
	if a == nil {
		var planned uintptr
		if part.Resident != nil {
			planned, err = wr.downloads.AddBytes(&e.Plan, part.Resident, part.Span, w)
		} else if out.apart && part.Size >= arena.SeparateSize {
			wr.planApart().AddBytes(part.Address, part.Size, false)
			planned, err = wr.placeApart()
		} else if !part.isInline() {
			planned = e.Plan.AddBytes(part.Address, part.Size, false)
		}
		e.Add(&part.Part, planned)
		return err
	}
	var constant func(node int) wire.Values
	if len(a.Layout.Dictionaries) > 0 && a.Location.OnHost() && !out.inPlace {
		if err := a.Wait(w); err != nil {
			return err
		}
		constant = func(node int) wire.Values { return constantAt(a, node) }
	}
	plan := func(skip []int) (layout.Data, error) {
		if out.apart && a.Location.OnHost() {
			own := wr.planApart()
			packed, err := wr.downloads.Add(own, a, skip, w)
			if err == nil && own.Size() >= arena.SeparateSize {
				base, err := wr.placeApart()
				packed.Relocate(0, len(packed.Nodes), func(planned uintptr) uintptr { return pack.Bind(planned, base) })
				return packed, err
			}
			wr.apart = wr.apart[:len(wr.apart)-1]
		}
		return wr.downloads.Add(&e.Plan, a, skip, w)
	}
	return e.AddArray(&part.Part, &a.Data, plan, constant)
}

// constantAt returns an array's dictionary at a node if that is the library's own, which nobody changes.
func constantAt(a *array.Array, node int) wire.Values {
	for _, shared := range a.Dictionaries {
		if shared.Node == node {
			return (*dictionary)(shared.Values)
		}
	}
	return nil
}

// deliver takes space for the plan and the description, fills it and commits.
func (wr *Writer) deliver(size int64, out *outgoing, w wait.Wait) error {
	forRoom := w
	if !wr.lane.IsOpen() {
		if err := wr.begin(size, w); err != nil {
			return err
		}
		defer wr.rollBack()
		// It has the room, and a poll reads no clock.
		forRoom = wait.Wait{}
	}
	plan := &wr.encoder.Plan
	slab, at, err := wr.annex(size, out.apart, forRoom)
	if err != nil {
		return err
	}
	// Nothing is copied until all has its space.
	for k := range wr.apart {
		wr.fill(&wr.apart[k].plan, wr.apart[k].at)
	}
	wr.fill(plan, at)
	if err := wr.downloads.Run(plan, at, device.Resident{Region: &wr.arena.region, Locator: openUnitLocator{wr.lane}}, w); err != nil {
		// The device may still write it, so not even a unit that the caller opened can be committed.
		wr.rollBack()
		return err
	}
	wr.prepared = arena.Note{Tag: out.tag, Index: wr.encoder.Store(slab, at)}
	if out.uncommitted {
		return nil
	}
	_, err = wr.commitPrepared()
	return err
}

func (wr *Writer) commitPrepared() (span int64, err error) {
	if span, err = wr.commit(wr.prepared); err == nil {
		wr.encoder.Committed()
	}
	return span, err
}

// checkUnprepared keeps anything from being added to a message that only awaits its commit.
func (wr *Writer) checkUnprepared() error {
	if wr.prepared != (arena.Note{}) && wr.lane.IsOpen() {
		return abi.Errorf(abi.StatusWrongState, "the open unit is a whole message; commit or abort it first")
	}
	return nil
}

// annex adds size bytes to the open unit, and returns their offset and address. A unit that is sent apart does not wait for them.
func (wr *Writer) annex(size int64, apart bool, w wait.Wait) (offset int64, at uintptr, err error) {
	if apart {
		w = wait.Wait{}
	}
	offset, err = wr.lane.Annex(size, wr.sleeper.Begin(w))
	if err = wr.sleeper.End(err); apart && abi.StatusOf(err) == abi.StatusTimeout {
		err = errNoRoomNow
	}
	if err != nil {
		return 0, 0, err
	}
	return offset, address.Of(wr.lane.Bytes(offset, size)), nil
}

// fill runs a plan's ops on the host.
func (wr *Writer) fill(plan *pack.Plan, at uintptr) {
	written := plan.Written()
	wr.chooser.Run(written, func(job memcopy.Job) { plan.FillBy(job, at) })
	telemetry.HostCopy(written)
	for i := range plan.Ops {
		wr.unitStats.copied += plan.Ops[i].Size
	}
}
