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

func (h *backing) isSet() bool { return h.unit != nil || h.copied != nil }

// resident says where in the arena the unit is, if there is a unit.
func (h *backing) resident() device.Resident {
	if h.unit == nil {
		return device.Resident{}
	}
	return device.Resident{Region: &h.arena.region, Locator: (*unitLocator)(h.unit)}
}

func (h *backing) location() device.Location {
	if h.copied != nil {
		return h.copied.Location
	}
	return device.Host()
}

// retain returns another reference.
func (h *backing) retain() backing {
	switch {
	case h.extentRef != nil:
		h.extentRef.refs.Add(1)
	case h.unit != nil:
		h.unit.Retain()
	case h.copied != nil:
		h.copied.Retain()
	}
	return *h
}

func (h *backing) release() {
	if h.isSet() {
		h.owner().Release(false)
		*h = backing{}
	}
}

// owner returns what releases the reference.
func (h *backing) owner() array.Owner {
	switch {
	case h.extentRef != nil:
		return h.extentRef
	case h.unit != nil:
		return (*unitOwner)(h.unit)
	}
	return copyOwner{h.copied}
}

type unitOwner arena.Unit

func (u *unitOwner) Release(bool) { (*arena.Unit)(u).Release() }

// bytes makes a uint8 array that keeps the memory alive.
func (h *backing) bytes(span layout.Span) *array.Array {
	data := bytesData(span)
	var a *array.Array
	if h.copied != nil {
		a = h.copied.Derive(data)
	} else {
		h.retain()
		a = array.New(data, device.Host(), nil, array.Memory{Owner: h.owner(), Resident: h.resident()})
	}
	a.Slab = span
	return a
}

func bytesData(span layout.Span) layout.Data {
	return layout.Data{Layout: layout.Bytes, Nodes: []layout.Node{{Length: span.Size, Buffers: [3]uintptr{1: span.Address}}}}
}

// pieces lists the contiguous pieces of the memory, in order of address.
func (h *backing) pieces() []layout.Span {
	if h.copied != nil {
		return []layout.Span{h.copied.Slab}
	}
	if h.extentRef != nil {
		return h.extentRef.extentCounts.extents
	}
	var pieces []layout.Span
	for _, extent := range h.unit.Mapped() {
		pieces = append(pieces, layout.Span{Address: extent.Address, Size: extent.Size})
	}
	slices.SortFunc(pieces, byAddress)
	return pieces
}

func byAddress(a, b layout.Span) int { return cmp.Compare(a.Address, b.Address) }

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
