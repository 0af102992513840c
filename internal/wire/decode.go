package wire

import (
	"strings"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/columnar/layout"
)

// Sink takes a unit's parts, in order. What it is given has been checked to lie in the unit.
type Sink interface {
	// Add returns a new part, which is zero, to fill in.
	Add() *Part
	// SetArray gives the last part its array, whose nodes came from layout.Empty. slab, if not
	// empty, holds the rows and little else. alone says that the unit has no other part.
	SetArray(data layout.Data, shared []Shared, slab layout.Span, selfContained bool)
	// Keep copies a dictionary, which outlives its unit by far.
	Keep(data layout.Data, slab layout.Span) (Values, error)
}

// Decoder reads one reader's units.
type Decoder struct {
	format Format
	// selfContained says that the reader is one of several, so that units define all that they use.
	selfContained bool
	lanes         []known
	// room is where the next description is copied.
	room []int64
}

// NewDecoder prepares for an arena's lanes.
func NewDecoder(format Format, lanes int, selfContained bool) Decoder {
	return Decoder{format: format, selfContained: selfContained, lanes: make([]known, lanes)}
}

// Close lets go of every definition.
func (d *Decoder) Close() {
	for lane := range d.lanes {
		d.lanes[lane].clear()
	}
	d.room = nil
}

// Known counts what is kept for a lane.
func (d *Decoder) Known(lane int) (schemas, dictionaries int) {
	return len(d.lanes[lane].layouts), len(d.lanes[lane].dictionaries)
}

// Defines reports whether a unit seems to hold definitions, which Decode would copy.
func (d *Decoder) Defines(unit *arena.Unit) bool {
	k, offset := d.format.parse(unit.Note.Index)
	in := boundsOf(unit.Mapped())
	head := in.words(offset, headerWords)
	return (k == plainDescribed || k == messageDescribed) && head != nil && head[wordDefinitions] != 0
}

// Decode gives the sink a unit's parts, and updates what is kept for its lane.
// extents says where the reader has the unit's bytes, or a copy of them.
func (d *Decoder) Decode(unit *arena.Unit, extents []arena.MappedExtent, sink Sink) (head Head, err error) {
	k, value := d.format.parse(unit.Note.Index)
	switch k {
	case plainBytes, messageBytes, streamFailure:
		bytes, ok := bytesOf(extents, k, value)
		if !ok {
			return head, damaged("it claims %d bytes", bytes.Size)
		}
		part := sink.Add()
		part.Address, part.Size, part.Hint = bytes.Address, bytes.Size, bytes.Hint
		if k == streamFailure {
			return Head{Mark: abi.MarkFailure}, nil
		}
		return Head{Plain: bytes.Plain}, nil
	case streamEnd:
		return Head{Mark: MarkEnd, Stream: value}, nil
	case plainDescribed, messageDescribed:
		in := boundsOf(extents)
		all, err := d.copyDescription(&in, value)
		if err == nil {
			return d.described(unit, &in, all, value, k == plainDescribed, sink)
		}
		// In format 1 a note that was left zero looks like a description at offset 0.
		if unit.Note.Index != 0 {
			return head, err
		}
	case raw:
	}
	for _, extent := range extents {
		sink.Add().Span = layout.Span{Address: extent.Address, Size: extent.Size}
	}
	return Head{Plain: true}, nil
}

// Bytes is the one part of a unit that has no description.
type Bytes struct {
	layout.Span
	Hint  uint32
	Plain bool
}

// Bytes does Decode's work for a sound unit of one unnamed part of bytes, and reports whether this is one.
func (f Format) Bytes(unit *arena.Unit) (Bytes, bool) {
	extents := unit.Mapped()
	switch k, value := f.parse(unit.Note.Index); {
	case k == plainBytes || k == messageBytes:
		return bytesOf(extents, k, value)
	case k == raw && len(extents) == 1:
		return bytesOf(extents, plainBytes, extents[0].Size)
	}
	return Bytes{}, false
}

func bytesOf(extents []arena.MappedExtent, k kind, value int64) (bytes Bytes, ok bool) {
	bytes = Bytes{Span: layout.Span{Address: nominalData, Size: value}, Plain: k == plainBytes}
	if k == messageBytes {
		bytes.Size, bytes.Hint = value>>hintBits, uint32(value&(1<<hintBits-1))
	}
	if bytes.Size <= 0 || len(extents) != 1 {
		return bytes, bytes.Size == 0
	}
	bytes.Address = extents[0].Address
	return bytes, bytes.Size <= extents[0].Size
}

// leastRoom lets a few small descriptions share an allocation.
const leastRoom = 128

// copyDescription takes the description out of shared memory before it trusts any of it.
func (d *Decoder) copyDescription(in *bounds, offset int64) ([]int64, error) {
	head := in.words(offset, headerWords)
	if head == nil {
		return nil, damaged("it is outside the unit")
	}
	count := head[wordCount]
	whole := in.words(offset, count)
	if whole == nil {
		return nil, damaged("it claims %d words", count)
	}
	if len(d.room) < len(whole) {
		d.room = make([]int64, max(len(whole), leastRoom))
	}
	all := d.room[:copy(d.room, whole)]
	if all[wordChecksum] != checksum(all) {
		return nil, damaged("its checksum is wrong")
	}
	return all, nil
}

// incoming is a unit, or a copy of a memo, that is being decoded.
type incoming struct {
	cursor
	within bounds
	// end is where the description ends in the unit.
	end   uintptr
	known *known
	sink  Sink
}

func (d *Decoder) described(unit *arena.Unit, within *bounds, all []int64, offset int64, plain bool, sink Sink) (Head, error) {
	data, k, memo := within.data, &d.lanes[unit.Lane], unit.Memo()
	// A message's names and shapes point into its description, so that room is not used again.
	if !plain || len(all) > mostKept {
		d.room = d.room[len(all):]
	}
	if len(d.room) == 0 {
		d.room = nil
	}
	if d.selfContained {
		memo = nil
	}
	if k.layouts == nil {
		k.recall(memo, sink)
	}
	if k.incarnation != unit.Incarnation {
		k.start(unit.Incarnation)
	}
	in := incoming{
		cursor: cursor{words: all[wordDefinitions:], slab: all[wordSlab], data: data},
		within: *within, end: data + uintptr(offset) + 8*uintptr(len(all)), known: k, sink: sink,
	}
	head, err := in.read(plain)
	if all[wordDefinitions] > 0 {
		k.remember(memo)
	}
	return head, err
}

func (in *incoming) read(plain bool) (head Head, err error) {
	definitions, parts, forgotten := in.count(), in.count(), in.count()
	if head.Plain = plain; !plain {
		head.Mark, head.Stream = abi.Mark(in.word()), in.word()
	}
	if in.failed || parts > MaxParts || forgotten > int64(len(in.words)) {
		return head, damaged("its counts pass its end")
	}
	// The unit's own parts may be the last users of what it forgets.
	defer func(ids []int64) {
		for _, id := range ids {
			in.known.forget(id)
		}
	}(in.words[int64(len(in.words))-forgotten:])
	ofArrays := head.Mark == abi.MarkTable && parts > 0 || head.Mark == abi.MarkBatch && parts == 1
	if head.Mark != abi.MarkNone && !ofArrays {
		return head, damaged("it has mark %d and %d parts", head.Mark, parts)
	}
	for range definitions {
		if err := in.definition(); err != nil {
			return head, err
		}
	}
	for range parts {
		p := in.sink.Add()
		if err := in.part(p, plain, parts == 1); err != nil {
			return head, err
		}
		if ofArrays && p.Type != abi.PartTypeArray {
			return head, damaged("a chunk is not an array")
		}
	}
	return head, nil
}

func (in *incoming) part(p *Part, plain, selfContained bool) error {
	if !plain {
		label := in.word()
		p.Type, p.Hint, p.Name = abi.PartType(int32(label)), uint32(label>>32), in.text()
	} else if len(in.words) > 0 && in.words[0] == arrayPart {
		p.Type = abi.PartTypeArray
	}
	next := in.end - 8*uintptr(len(in.words))
	switch p.Type {
	case abi.PartTypeArray:
		in.word()
		return in.arrayPart(selfContained)
	case abi.PartTypeBytes, abi.PartTypeTensor:
		if p.Type == abi.PartTypeTensor {
			p.Tensor = in.tensor()
		}
		p.Size, p.Address = in.word(), in.buffer()
		if p.Type == abi.PartTypeTensor && p.Size != p.Tensor.Size() {
			return damaged("a tensor's shape does not match its %d bytes", p.Size)
		}
	case abi.PartTypeText:
		p.Text = in.text()
		p.Span = layout.Span{Address: next + 8, Size: int64(len(p.Text))}
	case abi.PartTypeInteger, abi.PartTypeReal, abi.PartTypeBoolean, abi.PartTypeNull:
		p.Scalar, p.Span = in.word(), layout.Span{Address: next, Size: 8}
	default:
		return damaged("a part has the unknown type %d", p.Type)
	}
	if in.failed || !in.within.holds(p.Span) {
		return damaged("a part is outside the unit")
	}
	p.Address = in.within.locate(p.Address)
	return nil
}

func errUndefined() error {
	return abi.Errorf(abi.StatusDamaged, "a unit is dropped because its schema or dictionary was in a damaged unit, or was too big for an earlier reader to leave behind; raise the arena's memo_size")
}

func (in *incoming) definition() error {
	kind, id, known := in.word(), in.word(), in.known
	known.forget(id)
	if kind == definesSchema {
		if encoding := in.text(); known.latest == nil || known.latest.Encoding() != encoding {
			l, err := layout.Decode(strings.Clone(encoding))
			if err != nil {
				return damaged("%v", err)
			}
			known.latest = l
		}
		known.layouts[id] = known.latest
		return nil
	}
	schema, k := in.word(), in.word()
	l := known.layouts[schema]
	if l == nil {
		return errUndefined()
	}
	if kind != definesDictionary || k < 0 || k >= int64(len(l.Dictionaries)) {
		return damaged("it defines nothing known")
	}
	data, slab, err := in.array(l.Subtree(l.Dictionaries[k]+1), nil)
	if err != nil {
		return err
	}
	values, err := in.sink.Keep(data, slab)
	if err == nil {
		known.dictionaries[id] = knownDictionary{values, schema, k}
	}
	return err
}

func (in *incoming) arrayPart(selfContained bool) error {
	l := in.known.layouts[in.word()]
	if l == nil {
		return errUndefined()
	}
	var shared []Shared
	for _, field := range l.Dictionaries {
		if id := in.word(); id != 0 {
			values := in.known.dictionaries[id].values
			if values == nil || !values.Contents().Layout.Equal(l.Subtree(field+1)) {
				return errUndefined()
			}
			shared = append(shared, Shared{Node: field + 1, Values: values})
		}
	}
	data, slab, err := in.array(l, shared)
	if err == nil {
		in.sink.SetArray(data, shared, slab, selfContained)
	}
	return err
}

// array reads nodes, and checks that each buffer is in the unit.
func (in *incoming) array(l *layout.Layout, shared []Shared) (data layout.Data, slab layout.Span, err error) {
	data = layout.Empty(l)
	own := OwnNodes(l, shared, func(s Shared) int { return s.Node })
	for i := range own {
		in.node(&data, i)
	}
	for _, dictionary := range shared {
		data.Graft(dictionary.Node, dictionary.Values.Contents())
	}
	if in.failed {
		return data, slab, damaged("it ends inside an array")
	}
	if err := data.Check(); err != nil {
		return data, slab, damaged("%v", err)
	}
	from, to := ^uintptr(0), uintptr(0)
	for i := range own {
		for buffer := range data.Buffers(i) {
			if buffer != (layout.Span{}) && !in.within.holds(buffer) {
				return data, slab, damaged("a buffer of field %s is outside the unit", l.Path(i))
			}
			if buffer.Size > 0 {
				from, to = min(from, buffer.Address&^63), max(to, buffer.Address+uintptr(buffer.Size))
			}
		}
	}
	if hull := (layout.Span{Address: from, Size: int64(to - from)}); to != 0 && in.within.holds(hull) {
		slab = layout.Span{Address: in.within.locate(from), Size: hull.Size}
	}
	if in.within.scattered {
		for i := range own {
			data.Relocate(i, i+1, in.within.locate)
		}
	}
	return data, slab, nil
}

// OwnNodes yields the nodes that are outside some dictionaries, which are in order of node.
func OwnNodes[T any](l *layout.Layout, dictionaries []T, node func(T) int) func(func(int) bool) {
	return func(yield func(int) bool) {
		rest := dictionaries
		for i := 0; i < len(l.Fields); i++ {
			if len(rest) > 0 && node(rest[0]) == i {
				i, rest = l.Fields[i].End-1, rest[1:]
			} else if !yield(i) {
				return
			}
		}
	}
}
