package channel

import (
	"slices"
	"sync/atomic"

	"arrowdev/arena"
	"arrowdev/internal/columnar/layout"
)

// extentCounts gives back each extent of a unit once the parts that lie in it are done.
type extentCounts struct {
	unit *arena.Unit
	// extents are in order of address, and numbers has the unit's index of each.
	extents []layout.Span
	numbers []int
	users   []atomic.Int32
}

// extentRef is one part's claim on some extents. It holds one reference to the unit.
type extentRef struct {
	extentCounts *extentCounts
	extents      []int
	refs         atomic.Int32
}

// refcountExtents makes an extentRef of each part, all of which have a reference to the same unit.
func refcountExtents(parts []*Part) {
	from := &parts[0].backing
	t := &extentCounts{unit: from.unit, extents: from.pieces()}
	t.users, t.numbers = make([]atomic.Int32, len(t.extents)), make([]int, len(t.extents))
	for number, extent := range t.unit.Mapped() {
		// Only a damaged unit has extents that overlap.
		t.numbers[max(find(t.extents, extent.Address), 0)] = number
	}
	users := make([]extentRef, len(parts))
	for k, p := range parts {
		claim := &users[k]
		claim.extentCounts, p.backing.extentRef = t, claim
		claim.refs.Store(1)
		for buffer := range p.buffers {
			if extent := find(t.extents, buffer.Address); buffer.Size > 0 && extent >= 0 && !slices.Contains(claim.extents, extent) {
				claim.extents = append(claim.extents, extent)
				t.users[extent].Add(1)
			}
		}
		if p.Array != nil {
			claim.refs.Add(1)
			p.Array.Memory().Owner = claim
			t.unit.Release()
		}
	}
	for extent := range t.extents {
		if t.users[extent].Load() == 0 {
			t.giveBack(extent)
		}
	}
}

func (t *extentCounts) giveBack(extent int) { t.unit.GiveBack(t.numbers[extent]) }

// Release makes an extentRef an array.Owner.
func (c *extentRef) Release(bool) {
	if c.refs.Add(-1) > 0 {
		return
	}
	for _, extent := range c.extents {
		if c.extentCounts.users[extent].Add(-1) == 0 {
			c.extentCounts.giveBack(extent)
		}
	}
	c.extentCounts.unit.Release()
}
