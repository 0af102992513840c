package channel

import (
	"cmp"
	"slices"

	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
)

// backing is a reference to the memory that received parts lie in: a unit, or a
// copy on any device. The zero backing holds nothing.
type backing struct {
	unit  *arena.Unit
	arena *Arena
	// extentRef, if set, holds the unit, and is what the reference is to.
	extentRef *extentRef
	copied    *array.Array
}

func (b *backing) isSet() bool { return b.unit != nil || b.copied != nil }

// resident says where in the arena the unit is, if there is a unit.
func (b *backing) resident() device.Resident {
	if b.unit == nil {
		return device.Resident{}
	}
	return device.Resident{Region: &b.arena.region, Locator: (*unitLocator)(b.unit)}
}

func (b *backing) location() device.Location {
	if b.copied != nil {
		return b.copied.Location
	}
	return device.Host()
}

// retain returns another reference.
func (b *backing) retain() backing {
	switch {
	case b.extentRef != nil:
		b.extentRef.refs.Add(1)
	case b.unit != nil:
		b.unit.Retain()
	case b.copied != nil:
		b.copied.Retain()
	}
	return *b
}

func (b *backing) release() {
	if b.isSet() {
		b.owner().Release(false)
		*b = backing{}
	}
}

// owner returns what releases the reference.
func (b *backing) owner() array.Owner {
	switch {
	case b.extentRef != nil:
		return b.extentRef
	case b.unit != nil:
		return (*unitOwner)(b.unit)
	}
	return copyOwner{b.copied}
}

type unitOwner arena.Unit

func (u *unitOwner) Release(bool) { (*arena.Unit)(u).Release() }

// bytes makes a uint8 array that keeps the memory alive.
func (b *backing) bytes(span layout.Span) *array.Array {
	data := bytesData(span)
	var a *array.Array
	if b.copied != nil {
		a = b.copied.Derive(data)
	} else {
		b.retain()
		a = array.New(data, device.Host(), nil, array.Memory{Owner: b.owner(), Resident: b.resident()})
	}
	a.Slab = span
	return a
}

func bytesData(span layout.Span) layout.Data {
	return layout.Data{Layout: layout.Bytes, Nodes: []layout.Node{{Length: span.Size, Buffers: [3]uintptr{1: span.Address}}}}
}

// pieces lists the contiguous pieces of the memory, in order of address.
func (b *backing) pieces() []layout.Span {
	if b.copied != nil {
		return []layout.Span{b.copied.Slab}
	}
	if b.extentRef != nil {
		return b.extentRef.extentCounts.extents
	}
	var pieces []layout.Span
	for _, extent := range b.unit.Mapped() {
		pieces = append(pieces, layout.Span{Address: extent.Address, Size: extent.Size})
	}
	slices.SortFunc(pieces, byAddress)
	return pieces
}

func byAddress(x, y layout.Span) int { return cmp.Compare(x.Address, y.Address) }

// find returns which of some ordered spans holds an address, or -1.
func find(spans []layout.Span, at uintptr) int {
	k, exact := slices.BinarySearchFunc(spans, layout.Span{Address: at}, byAddress)
	if !exact {
		k--
	}
	if k < 0 || at-spans[k].Address >= uintptr(spans[k].Size) {
		return -1
	}
	return k
}
