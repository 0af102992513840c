package queue

import (
	"cmp"
	"slices"
)

// liveRun is a run that a live record says is its own.
type liveRun struct {
	offset, size int64
	owner        *owned
}

// rebuild works out from the shared tables what space is in use.
func (p *Producer) rebuild() error {
	var liveRuns []liveRun
	unread := map[uint64]int64{}
	for slot := range p.slots {
		sequence, ticket, live := liveSlot(p.lane, slot, anyGroup)
		record, parity := &p.lane.Slots().Records[slot], uint64(ticket&1)
		if live {
			parity ^= 1
		}
		p.seen[slot/64] |= parity << (slot % 64)
		switch {
		case !live:
		case sequence >= p.next:
			// The last writer died between this record and its stamp.
			record.State.Store(parity)
		default:
			c := liveRun{int64(record.Offset.Load()), int64(record.Reserved.Load()), &p.slots[slot]}
			if !p.lane.Holds(c.offset, c.size) || c.size%p.lane.Grain != 0 {
				return Damaged(p.lane, "an extent outside its space")
			}
			if *c.owner = (owned{live: true, first: record.Links.Load() == 0}); c.owner.first {
				p.units++
			}
			if c.size > 0 {
				liveRuns = append(liveRuns, c)
			}
			if sequence >= p.backlog.taken {
				unread[sequence] += c.size
			}
		}
	}
	for sequence := p.backlog.taken; sequence < p.next; sequence++ {
		p.backlog.add(sequence, unread[sequence])
	}
	// The units that were found here have sequence zero, and none is the open one.
	p.begun = p.next
	p.freeSlots = unused(p.slots)
	slices.SortFunc(liveRuns, func(a, b liveRun) int { return cmp.Compare(a.offset, b.offset) })
	return p.occupy(liveRuns)
}

// occupy gives the allocators the lane's capacity and its steps, less the live runs.
func (p *Producer) occupy(liveRuns []liveRun) error {
	ranges := p.adopt()
	if p.lane.Capacity > 0 {
		ranges = slices.Insert(ranges, 0, Extent{p.lane.Base, p.lane.Capacity})
	}
	for _, r := range ranges {
		spare := r.Offset >= p.lane.SpareBase
		allocator := p.allocatorOf(run{spare: spare})
		allocator.Add(r.Offset, r.Size)
		for ; len(liveRuns) > 0 && liveRuns[0].offset < r.Offset+r.Size; liveRuns = liveRuns[1:] {
			c := liveRuns[0]
			if c.owner.run = (run{allocator.TakeAt(c.offset, c.size), spare}); c.owner.block == 0 {
				return Damaged(p.lane, "a unit in the space of another, or in none")
			}
			p.used += c.size
		}
	}
	if len(liveRuns) > 0 {
		return Damaged(p.lane, "a unit in space that has no memory")
	}
	return nil
}

// unused lists the free indices with the lowest on top.
func unused(table []owned) []uint32 {
	free := make([]uint32, 0, len(table))
	for i, entry := range slices.Backward(table) {
		if !entry.live {
			free = append(free, uint32(i))
		}
	}
	return free
}
