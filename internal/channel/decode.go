package channel

import (
	"slices"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/transfer"
)

// kept is what one incarnation of a lane's writer has defined.
type kept struct {
	incarnation  uint64
	layouts      map[int64]*layout.Layout
	dictionaries map[int64]keptDictionary
	// memos counts the memos written for the lane, by any reader.
	memos int64
}

type keptDictionary struct {
	values *array.Array
	// It is dictionary k of a schema.
	schema, k int64
}

func (k *kept) start(incarnation uint64) {
	k.clear()
	k.incarnation, k.layouts, k.dictionaries = incarnation, map[int64]*layout.Layout{}, map[int64]keptDictionary{}
}

func (k *kept) forget(id int64) {
	if values := k.dictionaries[id].values; values != nil {
		values.Release()
	}
	delete(k.dictionaries, id)
	delete(k.layouts, id)
}

func (k *kept) clear() {
	for id := range k.dictionaries {
		k.forget(id)
	}
}

// incoming is a unit being decoded or, with no unit, a copy of a memo.
type incoming struct {
	decoder
	unit   *arena.Unit
	memo   []byte
	kept   *kept
	region *device.Region
}

// decode adds the unit's parts to a view, and updates what is kept for its lane.
func (r *Reader) decode(unit *arena.Unit, v *View) error {
	in := incoming{unit: unit, kept: &r.kept[unit.Lane], region: &r.arena.region}
	in.data = in.region.Address
	extents := unit.Extents()
	switch index := unit.Note.Index; {
	case index == rawUnit:
		for _, extent := range extents {
			v.addBytes(in.data+uintptr(extent.Offset), extent.Size)
		}
		return nil
	case index == onePart:
		v.addBytes(in.data, 0)
		return nil
	case index < 0:
		if size := onePart - index; len(extents) != 1 || size < 0 || size > extents[0].Size {
			return damaged("it claims %d bytes", size)
		}
		v.addBytes(in.data+uintptr(extents[0].Offset), onePart-index)
		return nil
	}
	if err := r.copyDescription(unit); err != nil {
		return err
	}
	if in.kept.layouts == nil {
		in.kept.recall(unit.Memo())
	}
	if in.kept.incarnation != unit.Incarnation {
		in.kept.start(unit.Incarnation)
	}
	in.words, in.slab = r.words[wordDefinitions:], r.words[wordSlab]
	err := in.read(v)
	if r.words[wordDefinitions] > 0 {
		in.kept.remember(unit.Memo())
	}
	return err
}

// copyDescription takes the description out of shared memory before it trusts any of it.
func (r *Reader) copyDescription(unit *arena.Unit) error {
	head, err := unit.Bytes(unit.Note.Index, 8*headerWords)
	if err != nil {
		return damaged("it is outside the unit")
	}
	count := address.Recast[int64](head)[wordCount]
	if count < headerWords || count > unit.Span/8 {
		return damaged("it claims %d words", count)
	}
	whole, err := unit.Bytes(unit.Note.Index, 8*count)
	if err != nil {
		return damaged("it claims %d words", count)
	}
	r.words = append(r.words[:0], address.Recast[int64](whole)...)
	if r.words[wordChecksum] != checksum(r.words) {
		return damaged("its checksum is wrong")
	}
	return nil
}

func (in *incoming) read(v *View) error {
	definitions, parts, forgotten := in.count(), in.count(), in.count()
	if in.failed || parts > MaxParts || forgotten > int64(len(in.words)) {
		return damaged("its counts pass its end")
	}
	// The unit's own parts may be the last users of what it forgets.
	defer func(ids []int64) {
		for _, id := range ids {
			in.kept.forget(id)
		}
	}(in.words[int64(len(in.words))-forgotten:])
	for range definitions {
		if err := in.definition(); err != nil {
			return err
		}
	}
	for range parts {
		if size := in.word(); size != arrayPart {
			at := in.buffer()
			if in.failed || !in.holds(layout.Span{Address: at, Size: size}) {
				return damaged("a part is outside the unit")
			}
			v.addBytes(at, size)
			continue
		}
		a, err := in.arrayPart(parts == 1)
		if err != nil {
			return err
		}
		v.Parts = append(v.Parts, Part{Array: a})
	}
	return nil
}

func (in *incoming) holds(span layout.Span) bool {
	if offset, size := span.Address-in.data, int64(len(in.memo)); in.unit == nil {
		return offset <= uintptr(size) && span.Size >= 0 && span.Size <= size-int64(offset)
	}
	bytes, err := in.unit.Bytes(int64(span.Address-in.data), span.Size)
	// A binary that a ring split is given as a joined copy, elsewhere.
	return err == nil && (span.Size == 0 || address.Of(bytes) == span.Address)
}

func errUndefined() error {
	return abi.Errorf(abi.StatusDamaged, "a unit is dropped because its schema or dictionary was in a damaged unit, or was too big for an earlier reader to leave behind; raise the arena's memo_size")
}

func (in *incoming) definition() error {
	kind, id := in.word(), in.word()
	in.kept.forget(id)
	if kind == definesSchema {
		l, err := layout.Decode(in.text())
		if err != nil {
			return damaged("%v", err)
		}
		in.kept.layouts[id] = l
		return nil
	}
	schema, k := in.word(), in.word()
	l := in.kept.layouts[schema]
	if l == nil {
		return errUndefined()
	}
	if kind != definesDictionary || k < 0 || k >= int64(len(l.Dictionaries)) {
		return damaged("it defines nothing known")
	}
	inUnit, err := in.array(l.Subtree(l.Dictionaries[k]+1), nil, false)
	if err != nil {
		return err
	}
	defer inUnit.Release()
	// It is copied out, since it outlives the unit by far.
	values, err := transfer.Copy(inUnit, transfer.Target{Place: device.Host()}, wait.Wait{})
	if err == nil {
		in.kept.dictionaries[id] = keptDictionary{values, schema, k}
	}
	return err
}

func (in *incoming) arrayPart(alone bool) (*array.Array, error) {
	l := in.kept.layouts[in.word()]
	if l == nil {
		return nil, errUndefined()
	}
	var shared []array.Dictionary
	for _, field := range l.Dictionaries {
		if id := in.word(); id != 0 {
			values := in.kept.dictionaries[id].values
			if values == nil || !values.Layout.Equal(l.Subtree(field+1)) {
				return nil, errUndefined()
			}
			shared = append(shared, array.Dictionary{Node: field + 1, Values: values})
		}
	}
	return in.array(l, shared, alone)
}

type unitOwner arena.Unit

func (u *unitOwner) Release(bool) { (*arena.Unit)(u).Release() }

// array reads nodes, and checks that each buffer is in the unit.
func (in *incoming) array(l *layout.Layout, shared []array.Dictionary, exclusive bool) (*array.Array, error) {
	data := layout.Empty(l)
	for i := range ownNodes(l, shared) {
		in.node(&data, i)
	}
	for _, dictionary := range shared {
		data.Graft(dictionary.Node, &dictionary.Values.Data)
	}
	if in.failed {
		return nil, damaged("it ends inside an array")
	}
	if err := data.Check(); err != nil {
		return nil, damaged("%v", err)
	}
	var slab hull
	for i := range ownNodes(l, shared) {
		for buffer := range data.Buffers(i) {
			if buffer != (layout.Span{}) && !in.holds(buffer) {
				return nil, damaged("a buffer of field %s is outside the unit", l.Path(i))
			}
			slab.include(buffer)
		}
	}
	memory := array.Memory{Exclusive: exclusive, Recycled: true, Region: in.region}
	if in.unit != nil {
		in.unit.Retain()
		memory.Owner = (*unitOwner)(in.unit)
	}
	a := array.New(data, device.Host(), nil, memory)
	if a.Dictionaries = slices.Clip(shared); in.holds(slab.span()) {
		a.Slab = slab.span()
	}
	for _, dictionary := range shared {
		dictionary.Values.Retain()
	}
	return a, nil
}

// ownNodes yields the nodes that are outside the shared dictionaries.
func ownNodes(l *layout.Layout, shared []array.Dictionary) func(func(int) bool) {
	return func(yield func(int) bool) {
		rest := shared
		for i := 0; i < len(l.Fields); i++ {
			if len(rest) > 0 && rest[0].Node == i {
				i, rest = l.Fields[i].End-1, rest[1:]
			} else if !yield(i) {
				return
			}
		}
	}
}

// hull is the least span that covers some others, from an aligned start.
type hull struct{ from, to uintptr }

func (h *hull) include(span layout.Span) {
	if span.Size == 0 {
		return
	}
	if from := span.Address &^ 63; h.to == 0 || from < h.from {
		h.from = from
	}
	h.to = max(h.to, span.Address+uintptr(span.Size))
}

func (h hull) span() layout.Span { return layout.Span{Address: h.from, Size: int64(h.to - h.from)} }
