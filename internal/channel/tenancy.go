package channel

import (
	"slices"
	"sync/atomic"

	"arrowdev/arena"
	"arrowdev/internal/columnar/layout"
)

// tenancy gives back each extent of a unit once the parts that lie in it are done.
type tenancy struct {
	unit *arena.Unit
	// extents are in order of address, and numbers has the unit's index of each.
	extents []layout.Span
	numbers []int
	tenants []atomic.Int32
}

// tenant is one part's claim on some extents. It holds one reference to the unit.
type tenant struct {
	tenancy *tenancy
	extents []int
	refs    atomic.Int32
}

// let makes a tenant of each part, all of which have a reference to the same unit.
func let(parts []*Part) {
	from := &parts[0].home
	t := &tenancy{unit: from.unit, extents: from.pieces()}
	t.tenants, t.numbers = make([]atomic.Int32, len(t.extents)), make([]int, len(t.extents))
	for number, extent := range t.unit.Mapped() {
		// Only a damaged unit has extents that overlap.
		t.numbers[max(find(t.extents, extent.Address), 0)] = number
	}
	tenants := make([]tenant, len(parts))
	for k, p := range parts {
		claim := &tenants[k]
		claim.tenancy, p.home.tenant = t, claim
		claim.refs.Store(1)
		for buffer := range p.buffers {
			if extent := find(t.extents, buffer.Address); buffer.Size > 0 && extent >= 0 && !slices.Contains(claim.extents, extent) {
				claim.extents = append(claim.extents, extent)
				t.tenants[extent].Add(1)
			}
		}
		if p.Array != nil {
			claim.refs.Add(1)
			p.Array.Memory().Owner = claim
			t.unit.Release()
		}
	}
	for extent := range t.extents {
		if t.tenants[extent].Load() == 0 {
			t.giveBack(extent)
		}
	}
}

func (t *tenancy) giveBack(extent int) { t.unit.GiveBack(t.numbers[extent]) }

// Release makes a tenant an array.Owner.
func (c *tenant) Release(bool) {
	if c.refs.Add(-1) > 0 {
		return
	}
	for _, extent := range c.extents {
		if c.tenancy.tenants[extent].Add(-1) == 0 {
			c.tenancy.giveBack(extent)
		}
	}
	c.tenancy.unit.Release()
}
