package channel

import (
	"slices"
	"time"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memcopy"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/transfer"
)

// MaxParts bounds the parts of one unit.
const MaxParts = 1 << 20

// Part is an array if it has one, and otherwise bytes.
type Part struct {
	layout.Span
	Array *array.Array
}

// outgoing is one call of Send.
type outgoing struct {
	parts []Part
	tag   uint64
	// temporary says that the arrays' addresses will not be seen again.
	temporary bool
	// limit, if not 0, refuses parts that are bigger together.
	limit int64
}

// Send sends the parts as one unit: the open one, if there is one.
func (wr *Writer) Send(parts []Part, tag uint64, w wait.Wait) error {
	for k := range parts {
		if a := parts[k].Array; a != nil && (a.Ready != nil || a.Place.Type != abi.DeviceCPU) {
			return wr.sendFromDevices(slices.Clone(parts), tag, w)
		}
	}
	return wr.send(outgoing{parts: parts, tag: tag}, w)
}

func (wr *Writer) sendFromDevices(parts []Part, tag uint64, w wait.Wait) (err error) {
	out := outgoing{parts: parts, tag: tag}
	for k, part := range parts {
		if part.Array == nil {
			continue
		}
		if parts[k].Array, err = onHost(part.Array, w); err != nil {
			return err
		}
		if download := parts[k].Array; download != part.Array {
			out.temporary = true
			defer func() { doneWith(download, part.Array, err) }()
		}
	}
	return wr.send(out, w)
}

// onHost returns a itself once the host can read it, or else a new download of it.
func onHost(a *array.Array, w wait.Wait) (*array.Array, error) {
	if a.Place.OnHost() {
		return a, a.Wait(w)
	}
	return transfer.Download(a, array.Stream{}, w)
}

// doneWith releases a download, but keeps it for a send that is to be repeated.
func doneWith(download, source *array.Array, sendErr error) {
	if sendErr == nil {
		crossed(source)
	} else if abi.StatusOf(sendErr) == abi.StatusTimeout && !source.Memory().Borrowed {
		source.KeepCopy(download)
	}
	download.Release()
}

func crossed(a *array.Array) {
	a.Place.FellBack(abi.Errorf(abi.StatusOK, "an array on %v was downloaded to be sent", a.Place).Because(abi.ReasonCrossingProcess))
}

func (wr *Writer) send(out outgoing, w wait.Wait) error {
	var replaced []*dictionary
	err := wr.inTurn(w, func() error {
		if len(out.parts) == 1 && out.parts[0].Array == nil && !wr.lane.IsOpen() {
			return wr.sendBytes(out.parts[0].Span, out.tag, w)
		}
		err := wr.describe(out)
		if err == nil {
			err = wr.deliver(out.tag, w)
		}
		replaced = wr.definitions.takeReplaced()
		return err
	})
	releaseSources(replaced)
	return err
}

func (wr *Writer) sendBytes(bytes layout.Span, tag uint64, w wait.Wait) error {
	if err := wr.begin(bytes.Size, w); err != nil {
		return err
	}
	defer wr.rollBack()
	_, err := wr.write(bytes.Address, bytes.Size, wait.Wait{})
	if err == nil {
		_, err = wr.lane.Commit(arena.Note{Tag: tag, Index: onePart - bytes.Size})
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
	offset := at - wr.arena.region.Address
	return offset < uintptr(wr.arena.region.Size) && wr.lane.Contains(int64(offset), size)
}

// describe plans the unit and encodes its description.
func (wr *Writer) describe(out outgoing) error {
	defs, e := &wr.definitions, &wr.encoder
	defs.attempt++
	if reader := wr.lane.ReaderIncarnation(); reader != wr.reader {
		defs.clear()
		wr.reader = reader
	}
	if wr.plan.Reset(pack.DefaultAlignment); wr.lane.IsOpen() {
		wr.plan.InPlace, out.temporary = wr.inOpenUnit, true
	}
	e.words, wr.defined, wr.uses = append(e.words[:0], make([]int64, headerWords)...), wr.defined[:0], wr.uses[:0]
	for _, part := range out.parts {
		if part.Array != nil {
			if err := wr.defineFor(part.Array, out.temporary || part.Array.Memory().Borrowed); err != nil {
				return err
			}
		}
	}
	definitionsSize, uses := wr.plan.Size(), wr.uses
	for _, part := range out.parts {
		if part.Array == nil {
			e.put(part.Size, e.buffer(wr.plan.AddBytes(part.Address, part.Size, false)))
			continue
		}
		n := 1 + len(part.Array.Layout.Dictionaries)
		if err := wr.describeArray(part.Array, uses[:n]); err != nil {
			return err
		}
		uses = uses[n:]
	}
	if out.limit > 0 && wr.plan.Size()-definitionsSize > out.limit {
		return errOverLimit
	}
	defs.evict()
	e.put(defs.forgotten...)
	e.words[wordCount], e.words[wordDefinitions] = int64(len(e.words)), int64(len(wr.defined))
	e.words[wordParts], e.words[wordForgotten] = int64(len(out.parts)), int64(len(defs.forgotten))
	return nil
}

var errOverLimit = abi.Errorf(abi.StatusTooLarge, "the rows are to be split")

// defineFor defines what the reader lacks for an array, and notes the ids that it uses.
// A dictionary whose memory will not last gets id 0, and travels with the array.
func (wr *Writer) defineFor(a *array.Array, temporary bool) error {
	defs, e := &wr.definitions, &wr.encoder
	s := defs.schemaFor(a.Layout)
	if wr.uses = append(wr.uses, s.id); defs.needs(&s.definition) {
		wr.defined = append(wr.defined, &s.definition)
		e.put(definesSchema, s.id)
		e.text(a.Layout.Encoding())
	}
	for k := range a.Layout.Dictionaries {
		if temporary {
			wr.uses = append(wr.uses, 0)
			continue
		}
		d := defs.dictionaryFor(s, k, a)
		if wr.uses = append(wr.uses, d.id); !defs.needs(&d.definition) {
			continue
		}
		before := wr.plan.Size()
		packed, err := wr.plan.Add(contents.Reader{Data: &d.values}, nil)
		if err != nil {
			return err
		}
		size := wr.plan.Size() - before
		defs.dictionaryBytes, d.bytes = defs.dictionaryBytes-d.bytes+size, size
		wr.defined = append(wr.defined, &d.definition)
		e.put(definesDictionary, d.id, s.id, int64(k))
		e.nodes(&packed, nil)
	}
	return nil
}

func (wr *Writer) describeArray(a *array.Array, ids []int64) error {
	wr.skip = wr.skip[:0]
	for k, field := range a.Layout.Dictionaries {
		if ids[1+k] != 0 {
			wr.skip = append(wr.skip, field)
		}
	}
	packed, err := wr.plan.Add(contents.Reader{Data: &a.Data}, wr.skip)
	if err != nil {
		return err
	}
	wr.encoder.put(arrayPart)
	wr.encoder.put(ids...)
	wr.encoder.nodes(&packed, wr.skip)
	return nil
}

// deliver takes space for the plan and the description, fills it and commits.
func (wr *Writer) deliver(tag uint64, w wait.Wait) (err error) {
	words := wr.encoder.words
	size := wr.plan.Size() + 8*int64(len(words))
	if !wr.lane.IsOpen() {
		if err := wr.begin(size, w); err != nil {
			return err
		}
		defer wr.rollBack()
	}
	var slab int64
	err = w.InSlices(func(timeout time.Duration) (err error) {
		slab, err = wr.lane.Annex(size, timeout)
		return err
	})
	if err == nil {
		base, index, written := wr.arena.region.Address, slab+wr.plan.Size(), wr.plan.Written()
		wr.chooser.Run(written, func(job memcopy.Job) { wr.plan.FillBy(job, base+uintptr(slab)) })
		telemetry.HostCopy(written)
		words[wordSlab] = slab
		words[wordChecksum] = checksum(words)
		copy(address.Slice[int64](base+uintptr(index), int64(len(words))), words)
		_, err = wr.lane.Commit(arena.Note{Tag: tag, Index: index})
	}
	if err != nil {
		return err
	}
	for _, def := range wr.defined {
		def.known = true
	}
	wr.definitions.forgotten = wr.definitions.forgotten[:0]
	return nil
}
