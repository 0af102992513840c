package channel

import (
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/transfer"
)

// Move gives all of a view's memory at the requested place.
func (v *View) Move(request *transfer.Request, w wait.Wait) (*View, error) {
	return v.moved(request, func(moved *View, to transfer.Target) error {
		if !request.AlwaysCopy && !slices.ContainsFunc(moved.Parts, func(p Part) bool { return moved.backingOf(&p).isSet() && moved.LocationOf(&p) != to.Location }) {
			return nil
		}
		return moved.copyAll(to, w)
	})
}

// moved gives a new view that move has changed for the requested place or, as a fallback, for the CPU.
func (v *View) moved(request *transfer.Request, move func(*View, transfer.Target) error) (moved *View, err error) {
	reason, err := request.Try(func(to transfer.Target) error {
		v.Locked(func() { moved = v.alias(v.Parts) })
		err := move(moved, to)
		if err != nil {
			moved.Release()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	moved.setReason(reason)
	return moved, nil
}

func (v *View) setReason(reason abi.Reason) {
	v.Reason = reason
	for k := range v.Parts {
		if a := v.Parts[k].Array; a != nil {
			a.Reason = reason
		}
	}
}

// copyAll moves every part to a copy, with one transfer for each contiguous piece of their memory.
func (v *View) copyAll(to transfer.Target, w wait.Wait) error {
	var groups [][]*Part
	positions := map[backing]int{}
	for k := range v.Parts {
		p := &v.Parts[k]
		if from := *v.backingOf(p); from.isSet() && !p.released {
			if _, seen := positions[from]; !seen {
				positions[from], groups = len(groups), append(groups, nil)
			}
			groups[positions[from]] = append(groups[positions[from]], p)
		}
	}
	for _, group := range groups {
		if err := v.copyParts(group, v.backingOf(group[0]).pieces(), layout.MaxBytes, to, w); err != nil {
			return err
		}
	}
	v.whole.release()
	return nil
}

// copyParts moves parts that have one home, whose pieces are given, to one allocation.
// Bytes that lie between them go too, up to a gap, where that saves a transfer.
func (v *View) copyParts(parts []*Part, pieces []layout.Span, gap int64, to transfer.Target, w wait.Wait) error {
	spans, source := cover(parts, pieces, gap), v.sourceOf(parts)
	defer source.Release()
	copied, err := transfer.Spans(source, spans, to, w)
	if err != nil {
		return err
	}
	defer copied.Release()
	return moveToCopy(parts, spans, copied, to, w)
}

// sourceOf gives what a copy of parts holds while it reads. A lone array can be leased, so it has to know of that reader.
func (v *View) sourceOf(parts []*Part) *array.Array {
	if len(v.Parts) == 1 && parts[0].Array != nil {
		return parts[0].Array.Retain()
	}
	return v.backingOf(parts[0]).bytes(layout.Span{})
}

// moveToCopy points parts at a copy of the spans that hold them.
func moveToCopy(parts []*Part, spans []layout.Span, copied *array.Array, to transfer.Target, w wait.Wait) (err error) {
	move := func(at uintptr) uintptr {
		if k := find(spans, at); k >= 0 {
			return copied.Spans[k].Address + at - spans[k].Address
		}
		return copied.Slab.Address
	}
	for _, p := range parts {
		var moved *array.Array
		if p.Array == nil {
			p.Address = move(p.Address)
		} else if moved, err = relocated(p.Array, copied, move, to, w); err != nil {
			return err
		}
		p.release()
		p.Array, p.backing = moved, backing{copied: copied.Retain()}
	}
	return nil
}

// cover returns ordered spans that hold the parts, each from an aligned start and within one piece.
func cover(parts []*Part, pieces []layout.Span, gap int64) []layout.Span {
	var buffers []layout.Span
	for _, p := range parts {
		for buffer := range p.buffers {
			if buffer.Size > 0 {
				buffers = append(buffers, buffer)
			}
		}
	}
	slices.SortFunc(buffers, byAddress)
	spans, lastPiece := buffers[:0], -1
	for _, buffer := range buffers {
		piece, start, end := find(pieces, buffer.Address), buffer.Address&^(pack.DefaultAlignment-1), buffer.Address+uintptr(buffer.Size)
		if piece < 0 {
			// A ring's reader has joined the pieces of a binary elsewhere.
			start = buffer.Address
		}
		if n := len(spans); n > 0 && piece == lastPiece && int64(start-spans[n-1].Address)-spans[n-1].Size <= gap {
			spans[n-1].Size = max(spans[n-1].Size, int64(end-spans[n-1].Address))
		} else {
			spans = append(spans, layout.Span{Address: start, Size: int64(end - start)})
		}
		lastPiece = piece
	}
	return spans
}

type copyOwner struct{ copied *array.Array }

func (o copyOwner) Release(maybeInUse bool) {
	if maybeInUse {
		o.copied.MarkInUse()
	}
	o.copied.Release()
}

// relocated gives an array as it lies in a copy of its unit.
func relocated(a, copied *array.Array, move func(uintptr) uintptr, to transfer.Target, w wait.Wait) (*array.Array, error) {
	data := a.Clone()
	data.Relocate(0, len(data.Nodes), move)
	moved := array.New(data, copied.Location, copied.Ready.Retain(), array.Memory{Owner: copyOwner{copied.Retain()}, Exclusive: a.Memory().Exclusive})
	if a.Slab.Size > 0 {
		// The copy keeps the buffers' order, but may leave out the gaps between them.
		first, last := move(a.Slab.Address), move(a.Slab.Address+uintptr(a.Slab.Size-1))
		moved.Slab = layout.Span{Address: first, Size: int64(last-first) + 1}
	}
	for _, dictionary := range a.Dictionaries {
		values, err := transfer.Dictionary(dictionary.Values, to, w)
		if err == nil {
			moved.Graft(dictionary.Node, &values.Data)
			moved.Dictionaries = append(moved.Dictionaries, array.Dictionary{Node: dictionary.Node, Values: values})
			// The unit's event does not cover it. This waits only for a dictionary's first upload.
			err = values.Wait(w)
		}
		if err != nil {
			moved.Release()
			return nil, err
		}
	}
	return moved, nil
}
