package queue

import (
	"cmp"
	"slices"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/space"
)

// piece is an extent of the open unit, which shared memory knows nothing of
// until it is committed. Sizes are multiples of the alignment.
type piece struct {
	block              space.Block
	offset, size, used int64
	continues          bool
}

// Reserved is how much of the lane the open unit takes.
func (p *Producer) Reserved() int64 { return p.reserved }

// Room is how many more bytes fit in the open unit's last extent.
func (p *Producer) Room() int64 {
	if len(p.pieces) == 0 {
		return 0
	}
	last := &p.pieces[len(p.pieces)-1]
	return last.size - format.Align(last.used, format.Alignment)
}

// Place uses the next n bytes of Room and returns their offset.
func (p *Producer) Place(n int64) int64 {
	if n == 0 && p.Room() == 0 {
		return p.lane.Base
	}
	last := &p.pieces[len(p.pieces)-1]
	start := format.Align(last.used, format.Alignment)
	if n > 0 {
		last.used = start + n
	}
	return last.offset + start
}

// Contains reports whether the bytes lie in what the open unit has used.
func (p *Producer) Contains(offset, n int64) bool {
	for i := len(p.pieces) - 1; i >= 0; i-- {
		if own := &p.pieces[i]; offset >= own.offset && n >= 0 && n <= own.used && offset-own.offset <= own.used-n {
			return true
		}
	}
	return false
}

// Extend makes size bytes of Room, in place if it can.
func (p *Producer) Extend(size int64) bool {
	if n := len(p.pieces); n > 0 {
		if by := size - p.Room(); p.space.Grow(p.pieces[n-1].block, by) {
			p.pieces[n-1].size += by
			p.account(by)
			return true
		}
	}
	return p.AddExtent(size)
}

// AddExtent makes size bytes of Room in an extent of their own.
func (p *Producer) AddExtent(size int64) bool {
	if len(p.pieces) > len(p.freeLinks) {
		return false
	}
	block := p.space.Take(size)
	if block == 0 {
		return false
	}
	p.pieces = append(p.pieces, piece{block: block, offset: p.space.Offset(block), size: size})
	p.account(size)
	return true
}

// Scatter places n bytes in as many extents as it takes, and returns those.
func (p *Producer) Scatter(n int64) []Extent {
	size := format.Align(n, format.Alignment)
	if p.space.FreeBytes() < size {
		return nil
	}
	var placed []Extent
	before := len(p.pieces)
	for left := n; left > 0; {
		if len(p.pieces) > len(p.freeLinks) {
			p.dropFrom(before)
			return nil
		}
		block, got := p.space.TakeUpTo(format.Align(left, format.Alignment))
		extent := Extent{p.space.Offset(block), min(got, left)}
		p.pieces = append(p.pieces, piece{block, extent.Offset, got, extent.Size, left < n})
		placed = append(placed, extent)
		left -= extent.Size
	}
	p.account(size)
	return placed
}

// LongestRun is the most that Extend could ever give, were every other unit
// returned: the open unit's own extents may stand in the way.
func (p *Producer) LongestRun() int64 {
	pieces := p.pieces
	if len(pieces) > 1 {
		pieces = slices.SortedFunc(slices.Values(pieces), func(a, b piece) int { return cmp.Compare(a.offset, b.offset) })
	}
	longest, from := int64(0), p.lane.Base
	for _, own := range pieces {
		longest, from = max(longest, own.offset-from), own.offset+own.size
		if own.block == p.pieces[len(pieces)-1].block {
			from -= p.Room()
		}
	}
	return max(longest, p.lane.Base+p.lane.Capacity-from)
}

// Alone reports whether the open unit is all that the lane holds, so that
// waiting cannot help it.
func (p *Producer) Alone() bool { return len(p.freeSlots) == len(p.slots) }

// Abort frees the open unit's space.
func (p *Producer) Abort() {
	p.dropFrom(0)
	p.forget()
}

func (p *Producer) dropFrom(first int) {
	for _, own := range slices.Backward(p.pieces[first:]) {
		p.space.Free(own.block)
	}
	p.pieces = p.pieces[:first]
}

func (p *Producer) forget() {
	p.pieces, p.reserved = p.pieces[:0], 0
	p.lane.OpenBytes.Put(0)
}

func (p *Producer) account(size int64) {
	p.reserved += size
	p.lane.OpenBytes.Put(uint64(p.reserved))
	if used := p.lane.Capacity - p.space.FreeBytes(); used > p.highWater {
		p.highWater = used
		p.lane.HighWater.Put(uint64(used))
	}
}
