package queue

import (
	"cmp"
	"math/bits"
	"slices"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/space"
)

// owned is the writer's private note of a record or an extent, so that freeing
// a unit trusts nothing in shared memory.
type owned struct {
	block space.Block
	link  uint32
	live  bool
}

// Producer is the writer's end of a lane.
type Producer struct {
	lane  *format.Lane
	space *space.Allocator
	next  uint64

	slots, extents       []owned
	freeSlots, freeLinks []uint32
	// seen is the Returned bitmap as far as it has been acted on.
	seen      []uint64
	slotsUsed uint32
	highWater int64

	// pieces are the extents of the open unit.
	pieces   []piece
	reserved int64
}

// NewProducer takes a lane over, with whatever its earlier writers committed.
// The caller must be the lane's only writer.
func NewProducer(lane *format.Lane) (*Producer, error) {
	p := &Producer{
		lane:      lane,
		space:     space.New(lane.Base, lane.Capacity),
		next:      committedFrom(lane, lane.Taken.Load()),
		slots:     make([]owned, len(lane.Records)),
		extents:   make([]owned, len(lane.Extents)),
		seen:      make([]uint64, len(lane.Returned)),
		slotsUsed: uint32(slotsUsed(lane)),
		highWater: int64(lane.HighWater.Load()),
		pieces:    make([]piece, 0, 8),
	}
	if err := p.rebuild(); err != nil {
		return nil, err
	}
	p.freeSlots, p.freeLinks = unused(p.slots), unused(p.extents)
	lane.Committed.Store(p.next)
	lane.OpenBytes.Put(0)
	return p, nil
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

func pop(stack *[]uint32) uint32 {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}

func (p *Producer) rebuild() error {
	type claim struct {
		offset, size int64
		owner        *owned
	}
	var claims []claim
	for slot := range int(p.slotsUsed) {
		sequence, ticket, live := liveUnit(p.lane, slot)
		record, parity := &p.lane.Records[slot], uint64(ticket&1)
		if live {
			parity ^= 1
		}
		p.seen[slot/64] |= parity << (slot % 64)
		if live && sequence >= p.next {
			// The last writer died between this record and its stamp.
			record.State.Store(parity)
			continue
		}
		owner, offset, size, link := &p.slots[slot], &record.Offset, &record.Reserved, &record.Link
		for live {
			next := link.Load()
			if owner.live || next > uint64(len(p.extents)) {
				return Damaged(p.lane, "a broken list of extents")
			}
			*owner = owned{link: uint32(next), live: true}
			claims = append(claims, claim{int64(offset.Load()), int64(size.Load()), owner})
			if next == 0 {
				break
			}
			extent := &p.lane.Extents[next-1]
			owner, offset, size, link = &p.extents[next-1], &extent.Offset, &extent.Reserved, &extent.Link
		}
	}
	slices.SortFunc(claims, func(a, b claim) int { return cmp.Compare(a.offset, b.offset) })
	for _, c := range claims {
		if !p.lane.Holds(c.offset, c.size) || c.size%format.Alignment != 0 {
			return Damaged(p.lane, "an extent outside its space")
		}
		if c.size > 0 {
			if c.owner.block = p.space.TakeAt(c.offset, c.size); c.owner.block == 0 {
				return Damaged(p.lane, "two units in the same space")
			}
		}
	}
	return nil
}

// Committed is the sequence of the next unit.
func (p *Producer) Committed() uint64 { return p.next }

// LastEpoch is the epoch of the lane's latest unit, or zero.
func (p *Producer) LastEpoch() uint64 {
	return entryAt(p.lane, p.next-1).Epoch.Load() & format.MaxEpoch
}

// HasSlot reports whether the table has room for another unit.
func (p *Producer) HasSlot() bool { return len(p.freeSlots) > 0 }

// Collect frees the space of the units that have been returned.
func (p *Producer) Collect() error {
	if err := p.collectLine(0); err != nil || p.slotsUsed <= format.SlotsPerLine {
		return err
	}
	for i := range p.lane.Changed {
		if p.lane.Changed[i].Load() == 0 {
			continue
		}
		for lines := p.lane.Changed[i].Swap(0); lines != 0; lines &= lines - 1 {
			if err := p.collectLine(i*64 + bits.TrailingZeros64(lines)); err != nil {
				return err
			}
		}
	}
	return nil
}

// CollectAll also finds the units whose reader died before it left the hint.
func (p *Producer) CollectAll() error {
	for line := 0; line*format.SlotsPerLine < int(p.slotsUsed); line++ {
		if err := p.collectLine(line); err != nil {
			return err
		}
	}
	return nil
}

// Returns is a copy of which units a producer has seen returned. It is not tied
// to the producer's goroutine. The zero value never changes.
type Returns struct {
	shared []format.Word
	seen   []uint64
}

// NoteReturns fills r, and reuses its memory.
func (p *Producer) NoteReturns(r *Returns) {
	r.shared, r.seen = p.lane.Returned, append(r.seen[:0], p.seen[:(p.slotsUsed+63)/64]...)
}

// Changed reports whether another unit has been returned.
func (r *Returns) Changed() bool {
	for i, seen := range r.seen {
		if r.shared[i].Load() != seen {
			return true
		}
	}
	return false
}

func (p *Producer) collectLine(line int) error {
	const words = format.SlotsPerLine / 64
	for word := line * words; word < min((line+1)*words, int(p.slotsUsed+63)/64); word++ {
		for fresh := p.lane.Returned[word].Load() ^ p.seen[word]; fresh != 0; fresh &= fresh - 1 {
			slot := word*64 + bits.TrailingZeros64(fresh)
			if slot >= len(p.slots) || !p.slots[slot].live {
				return Damaged(p.lane, "a returned unit that was never committed")
			}
			p.seen[word] ^= 1 << (slot % 64)
			p.free(slot)
		}
	}
	return nil
}

func (p *Producer) free(slot int) {
	p.freeSlots = append(p.freeSlots, uint32(slot))
	for owner := &p.slots[slot]; ; owner = &p.extents[owner.link-1] {
		owner.live = false
		if owner.block != 0 {
			p.space.Free(owner.block)
		}
		if owner.link == 0 {
			return
		}
		p.freeLinks = append(p.freeLinks, owner.link-1)
	}
}

// Commit publishes the open unit, for which HasSlot must hold, and returns its
// span. The stamp's store publishes the payload and every Put before it.
func (p *Producer) Commit(label *Label) (span int64) {
	first, link := piece{offset: p.lane.Base}, uint32(0)
	for i := len(p.pieces) - 1; i >= 0; i-- {
		first = p.pieces[i]
		span += format.Align(first.used, format.Alignment)
		if i > 0 {
			link = p.recordExtent(&p.pieces[i], link)
		}
	}
	slot := pop(&p.freeSlots)
	p.slots[slot] = owned{block: first.block, link: link, live: true}
	if slot >= p.slotsUsed {
		p.slotsUsed = slot + 1
		p.lane.SlotsUsed.Store(uint64(p.slotsUsed))
	}
	parity := ^p.seen[slot/64] >> (slot % 64) & 1
	record := &p.lane.Records[slot]
	record.Offset.Put(uint64(first.offset))
	record.Reserved.Put(uint64(first.size))
	record.Link.Put(uint64(link))
	record.State.Put((p.next+1)<<1 | parity)

	// The reader is polling the entry's line, so everything is worked out
	// first and the line is written in one burst.
	place, origin := uint64(link)<<32|uint64(slot)<<1|parity, label.Incarnation<<32|uint64(uint32(label.Restarts))
	offset, used := uint64(first.offset), uint64(first.used)
	stamp := stampOf(p.next, place, origin, label.Epoch, offset, used, label.Tag, uint64(label.Index))
	e := entryAt(p.lane, p.next)
	e.Slot.Put(place)
	e.Origin.Put(origin)
	e.Epoch.Put(label.Epoch)
	e.Offset.Put(offset)
	e.Used.Put(used)
	e.Tag.Put(label.Tag)
	e.Index.Put(uint64(label.Index))
	e.Stamp.Store(stamp)

	p.next++
	// Consumer.Check relies on seeing the stamp once it has seen this count.
	p.lane.Committed.Store(p.next)
	p.forget()
	return span
}

func (p *Producer) recordExtent(from *piece, link uint32) uint32 {
	index := pop(&p.freeLinks)
	p.extents[index] = owned{block: from.block, link: link, live: true}
	used := uint64(from.used) << 1
	if from.continues {
		used |= 1
	}
	extent := &p.lane.Extents[index]
	extent.Offset.Put(uint64(from.offset))
	extent.Reserved.Put(uint64(from.size))
	extent.Used.Put(used)
	extent.Link.Put(uint64(link))
	return index + 1
}
