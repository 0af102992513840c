package channel

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/transfer"
)

// Origin says which unit a view is of.
type Origin struct {
	Lane                 int
	Tag, Sequence, Epoch uint64
	Span                 int64
}

// View keeps a unit's parts alive: in the arena, or in a copy on any device.
type View struct {
	Origin
	// Parts holds a reference to each array.
	Parts []Part

	refs atomic.Int32
	// Exactly one of unit and copied is set.
	unit   *arena.Unit
	region *device.Region
	copied *array.Array
}

var views = sync.Pool{New: func() any { return new(View) }}

func newView(origin Origin) *View {
	v := views.Get().(*View)
	v.Origin = origin
	v.refs.Store(1)
	return v
}

// viewOf takes over a reference to a unit.
func viewOf(unit *arena.Unit, region *device.Region) *View {
	v := newView(Origin{unit.Lane, unit.Note.Tag, unit.Sequence, unit.Epoch, unit.Span})
	v.unit, v.region = unit, region
	return v
}

func (v *View) addBytes(at uintptr, size int64) {
	v.Parts = append(v.Parts, Part{Span: layout.Span{Address: at, Size: size}})
}

// Retain adds a reference.
func (v *View) Retain() { v.refs.Add(1) }

// Release drops a reference.
func (v *View) Release() {
	if v.refs.Add(-1) > 0 {
		return
	}
	for _, part := range v.Parts {
		if part.Array != nil {
			part.Array.Release()
		}
	}
	if v.unit != nil {
		v.unit.Release()
	} else {
		v.copied.Release()
	}
	clear(v.Parts)
	v.Parts, v.unit, v.region, v.copied = v.Parts[:0], nil, nil, nil
	views.Put(v)
}

// Expose notes that the user has the parts' addresses, and may start work on them.
func (v *View) Expose() {
	if v.copied != nil {
		v.copied.MarkInUse()
	}
}

// bytes makes a uint8 array that keeps the view's memory alive.
func (v *View) bytes(span layout.Span) *array.Array {
	data := layout.Data{Layout: layout.Bytes, Nodes: []layout.Node{{Length: span.Size, Buffers: [3]uintptr{1: span.Address}}}}
	var a *array.Array
	if v.copied != nil {
		a = v.copied.Derive(data)
	} else {
		v.unit.Retain()
		a = array.New(data, device.Host(), nil, array.Memory{Owner: (*unitOwner)(v.unit), Region: v.region})
	}
	a.Slab = span
	return a
}

// Array gives the caller a reference to one part as an array.
func (v *View) Array(part int64) (*array.Array, error) {
	if part < 0 || part >= int64(len(v.Parts)) {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "there is no part %d among %d", part, len(v.Parts))
	}
	if a := v.Parts[part].Array; a != nil {
		return a.Alias(), nil
	}
	return v.bytes(v.Parts[part].Span), nil
}

// Move gives the view at the requested place.
func (v *View) Move(request *transfer.Request, w wait.Wait) (moved *View, err error) {
	var reason abi.Reason
	reason, err = request.Try(func(to transfer.Target) (err error) {
		if !request.AlwaysCopy && (v.copied == nil && to.Place == device.Host() || v.copied != nil && to.Place == v.copied.Place) {
			moved = v.alias()
			return nil
		}
		moved, err = v.copyTo(to, w)
		return err
	})
	if err == nil {
		for _, part := range moved.Parts {
			if part.Array != nil {
				part.Array.Reason = reason
			}
		}
	}
	return moved, err
}

// empty makes a view of the same memory with no parts.
func (v *View) empty() *View {
	other := newView(v.Origin)
	if other.unit, other.region, other.copied = v.unit, v.region, v.copied; v.unit != nil {
		v.unit.Retain()
	} else {
		v.copied.Retain()
	}
	return other
}

func (v *View) alias() *View {
	other := v.empty()
	for _, part := range v.Parts {
		if part.Array != nil {
			part.Array = part.Array.Alias()
		}
		other.Parts = append(other.Parts, part)
	}
	return other
}

// usedSpans covers the parts with one span for each contiguous piece of the memory, in order of address.
func (v *View) usedSpans() []layout.Span {
	var pieces []layout.Span
	if v.unit == nil {
		pieces = []layout.Span{v.copied.Slab}
	} else {
		for _, extent := range v.unit.Extents() {
			pieces = append(pieces, layout.Span{Address: v.region.Address + uintptr(extent.Offset), Size: extent.Size})
		}
		slices.SortFunc(pieces, func(a, b layout.Span) int { return int(a.Address - b.Address) })
	}
	hulls := make([]hull, len(pieces))
	include := func(span layout.Span) {
		if k := find(pieces, span.Address); k >= 0 {
			hulls[k].include(span)
		}
	}
	for _, part := range v.Parts {
		if include(part.Span); part.Array != nil {
			for i := range ownNodes(part.Array.Layout, part.Array.Dictionaries) {
				for buffer := range part.Array.Buffers(i) {
					include(buffer)
				}
			}
		}
	}
	var used []layout.Span
	for _, h := range hulls {
		if h.to != 0 {
			used = append(used, h.span())
		}
	}
	return used
}

// find returns which of some ordered spans holds an address, or -1.
func find(spans []layout.Span, at uintptr) int {
	k := sort.Search(len(spans), func(k int) bool { return spans[k].Address > at }) - 1
	if k < 0 || at-spans[k].Address >= uintptr(spans[k].Size) {
		return -1
	}
	return k
}

// holder returns an array for a copy of the view to hold while it reads. A
// lone array can be leased, so it has to know of that reader.
func (v *View) holder() *array.Array {
	if len(v.Parts) == 1 && v.Parts[0].Array != nil {
		return v.Parts[0].Array.Retain()
	}
	return v.bytes(layout.Span{})
}

func (v *View) copyTo(to transfer.Target, w wait.Wait) (*View, error) {
	source, spans := v.holder(), v.usedSpans()
	defer source.Release()
	copied, err := transfer.Spans(source, spans, to, w)
	if err != nil {
		return nil, err
	}
	move := func(at uintptr) uintptr {
		if k := find(spans, at); k >= 0 {
			return copied.Spans[k].Address + at - spans[k].Address
		}
		return copied.Slab.Address
	}
	moved := newView(v.Origin)
	moved.copied = copied
	for _, part := range v.Parts {
		if part.Array == nil {
			moved.addBytes(move(part.Address), part.Size)
			continue
		}
		a, err := relocated(part.Array, copied, move, to, w)
		if err != nil {
			moved.Release()
			return nil, err
		}
		moved.Parts = append(moved.Parts, Part{Array: a})
	}
	return moved, nil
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
	moved := array.New(data, copied.Place, copied.Ready.Retain(), array.Memory{Owner: copyOwner{copied.Retain()}, Exclusive: a.Memory().Exclusive})
	if a.Slab.Size > 0 {
		moved.Slab = layout.Span{Address: move(a.Slab.Address), Size: a.Slab.Size}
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
