package wire

import (
	"cmp"
	"slices"

	"arrowdev/arena"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// bounds is the memory that a description may refer to.
//
// A description gives offsets in the data region, and its extents may be mapped far apart. So it is
// read and checked as if the region lay at one address, data, and locate then gives the true addresses.
type bounds struct {
	extents []arena.MappedExtent
	data    uintptr
	// scattered is set unless data is true for every extent.
	scattered, sorted bool
}

const (
	// fewExtents are quicker to go through than to sort.
	fewExtents = 16
	// nominalData is aligned, and neither null nor so high that an offset could overflow.
	nominalData = 1 << 32
)

func boundsOf(extents []arena.MappedExtent) bounds {
	b := bounds{extents: extents, data: nominalData}
	for i := range extents {
		data := extents[i].Address - uintptr(extents[i].Offset)
		if i > 0 && data != b.data {
			return bounds{extents: extents, data: nominalData, scattered: true}
		}
		b.data = data
	}
	return b
}

// holds reports whether a span lies in one extent. Nobody reads an empty one.
func (b *bounds) holds(span layout.Span) bool {
	if span.Size <= 0 {
		return span.Size == 0
	}
	extent, skipped := b.find(span.Address)
	return extent != nil && span.Size <= extent.Size-skipped
}

// locate gives the true address of a byte. It leaves alone an address that is in no extent.
func (b *bounds) locate(at uintptr) uintptr {
	if !b.scattered {
		return at
	}
	if extent, skipped := b.find(at); extent != nil {
		return extent.Address + uintptr(skipped)
	}
	return at
}

func (b *bounds) find(at uintptr) (extent *arena.MappedExtent, skipped int64) {
	offset := int64(at - b.data)
	near := b.near(offset)
	for i := range near {
		if skipped := offset - near[i].Offset; uint64(skipped) < uint64(near[i].Size) {
			return &near[i], skipped
		}
	}
	return nil, 0
}

// near returns the extents that may hold an offset.
func (b *bounds) near(offset int64) []arena.MappedExtent {
	if len(b.extents) <= fewExtents {
		return b.extents
	}
	if !b.sorted {
		byOffset := func(a, b arena.MappedExtent) int { return cmp.Compare(a.Offset, b.Offset) }
		b.extents, b.sorted = slices.SortedFunc(slices.Values(b.extents), byOffset), true
	}
	k, _ := slices.BinarySearchFunc(b.extents, offset, func(e arena.MappedExtent, offset int64) int { return cmp.Compare(e.Offset, offset) })
	return b.extents[max(k-1, 0):min(k+1, len(b.extents))]
}

// words returns a description of some length at an offset, or nil if there can be none.
func (b *bounds) words(offset, count int64) []int64 {
	at := b.data + uintptr(offset)
	if offset%8 != 0 || count < headerWords || count > layout.MaxBytes || !b.holds(layout.Span{Address: at, Size: 8 * count}) {
		return nil
	}
	return address.Slice[int64](b.locate(at), count)
}
