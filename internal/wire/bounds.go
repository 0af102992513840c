package wire

import (
	"cmp"
	"slices"

	"arrowdev/arena"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// bounds is the memory that a description may refer to.
type bounds struct {
	extents []arena.Extent
	// data is where their offsets count from.
	data   uintptr
	sorted bool
}

// fewExtents are quicker to go through than to sort.
const fewExtents = 16

// holds reports whether a span lies in one extent. Nobody reads an empty one.
func (b *bounds) holds(span layout.Span) bool {
	if span.Size <= 0 {
		return span.Size == 0
	}
	at := int64(span.Address - b.data)
	for _, extent := range b.near(at) {
		if offset := at - extent.Offset; uint64(offset) < uint64(extent.Size) {
			return span.Size <= extent.Size-offset
		}
	}
	return false
}

// near returns the extents that may hold an offset.
func (b *bounds) near(offset int64) []arena.Extent {
	if len(b.extents) <= fewExtents {
		return b.extents
	}
	byOffset := func(a, b arena.Extent) int { return cmp.Compare(a.Offset, b.Offset) }
	if !b.sorted {
		b.extents, b.sorted = slices.SortedFunc(slices.Values(b.extents), byOffset), true
	}
	k, _ := slices.BinarySearchFunc(b.extents, arena.Extent{Offset: offset}, byOffset)
	return b.extents[max(k-1, 0):min(k+1, len(b.extents))]
}

// words returns a description of some length at an offset, or nil if there can be none.
func (b *bounds) words(offset, count int64) []int64 {
	at := b.data + uintptr(offset)
	if offset%8 != 0 || count < headerWords || count > layout.MaxBytes || !b.holds(layout.Span{Address: at, Size: 8 * count}) {
		return nil
	}
	return address.Slice[int64](at, count)
}
