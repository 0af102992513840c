package wire

import (
	"arrowdev/arena"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// bounds is the memory that a description may refer to.
type bounds struct {
	extents []arena.Extent
	// data is where their offsets count from.
	data uintptr
	// last is the extent that was found last. Parts come in order, so the next is near.
	last int
}

// holds reports whether a span lies in one extent. Nobody reads an empty one.
func (b *bounds) holds(span layout.Span) bool {
	if span.Size <= 0 {
		return span.Size == 0
	}
	for range b.extents {
		extent := b.extents[b.last]
		if offset := span.Address - b.data - uintptr(extent.Offset); offset < uintptr(extent.Size) {
			return span.Size <= extent.Size-int64(offset)
		}
		b.last = (b.last + 1) % len(b.extents)
	}
	return false
}

// words returns a description of some length at an offset, or nil if there can be none.
func (b *bounds) words(offset, count int64) []int64 {
	at := b.data + uintptr(offset)
	if offset%8 != 0 || count < headerWords || count > layout.MaxBytes || !b.holds(layout.Span{Address: at, Size: 8 * count}) {
		return nil
	}
	return address.Slice[int64](at, count)
}
