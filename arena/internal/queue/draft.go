package queue

import (
	"cmp"
	"slices"

	"arrowdev/arena/internal/format"
)

// SeparateSize is the least that a growing lane gives an extent to itself.
const SeparateSize = 64 << 10

// piece is an extent of the open unit, which shared memory knows nothing of
// until it is committed. Sizes are multiples of the lane's grain.
type piece struct {
	offset, size, used int64
	// ticket stands for a slot, or for the later extent of a fixed lane for its index.
	ticket Ticket
	// full pieces take no more bytes, whatever their padding.
	continues, full bool
}

// Begin opens a unit with size bytes of Room, and reports whether it could.
func (p *Producer) Begin(size int64) bool {
	if p.lane.Growing && !p.admits(size) || len(p.freeSlots) == 0 && !p.findSlot() {
		return false
	}
	size = format.Align(size, p.lane.Grain)
	var run run
	if size > 0 {
		if run = p.allocate(size); run.block == 0 {
			return false
		}
		p.noteLatest(run)
	}
	p.begun = p.next
	p.ticket = p.takeSlot(run)
	// A growing lane's first extent cannot return early, so it is left empty.
	if size > 0 || p.lane.Growing {
		p.pieces = append(p.pieces, piece{offset: p.offsetOf(run), size: size, ticket: p.ticket})
	}
	p.open = true
	p.account(size)
	return true
}

// Reserved is how much of the lane the open unit takes.
func (p *Producer) Reserved() int64 { return p.reserved }

// Room is how many more bytes fit in the open unit's last extent.
func (p *Producer) Room() int64 {
	if len(p.pieces) == 0 || p.pieces[len(p.pieces)-1].full {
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
		last.full = p.lane.Growing && last.used == 0 && n >= SeparateSize && len(p.pieces) > 1
		last.used = start + n
	}
	return last.offset + start
}

// Find returns the first of the open unit's extents that matches, as far as it has been used.
func (p *Producer) Find(matches func(Extent) bool) (Extent, bool) {
	// Parts mostly come in the order of their pieces, so the search goes on from the last find.
	for step := range p.pieces {
		i := (p.found + step) % len(p.pieces)
		if used := (Extent{p.pieces[i].offset, p.pieces[i].used}); matches(used) {
			p.found = i
			return used, true
		}
	}
	return Extent{}, false
}

// Extend makes size bytes of Room, in place if it can.
func (p *Producer) Extend(size int64) bool {
	if n := len(p.pieces); n > 0 && !p.pieces[n-1].full && (!p.lane.Growing || size < SeparateSize) {
		p.mergeRecent()
		by, run := format.Align(size-p.Room(), p.lane.Grain), p.ownerOf(n-1).run
		if run.block != 0 && p.used+by <= p.bound && p.allocatorOf(run).Grow(run.block, by) {
			p.used += by
			p.pieces[n-1].size += by
			p.account(by)
			return true
		}
	}
	if !p.findExtent() {
		return false
	}
	size = format.Align(size, p.lane.Grain)
	run := p.allocate(size)
	if run.block == 0 {
		return false
	}
	p.noteLatest(run)
	p.addPiece(run, piece{size: size})
	p.account(size)
	return true
}

// findExtent reports whether the tables can describe another extent of the open unit.
func (p *Producer) findExtent() bool {
	if p.lane.Growing {
		return p.findSlot()
	}
	return len(p.pieces) == 0 || len(p.freeLinks) > 0
}

func (p *Producer) addPiece(run run, own piece) {
	switch {
	case len(p.pieces) == 0:
		own.ticket = p.ticket
		p.slots[p.ticket.Slot()].run = run
	case p.lane.Growing:
		own.ticket = p.takeSlot(run)
	default:
		index := pop(&p.freeLinks)
		own.ticket = Ticket(index << 1)
		p.extents[index] = owned{run: run, live: true}
		p.ownerOf(len(p.pieces) - 1).link = index + 1
	}
	own.offset = p.offsetOf(run)
	p.pieces = append(p.pieces, own)
}

func (p *Producer) ownerOf(piece int) *owned {
	if piece == 0 || p.lane.Growing {
		return &p.slots[p.pieces[piece].ticket.Slot()]
	}
	return &p.extents[p.pieces[piece].ticket.Slot()]
}

// Scatter places n bytes in as many extents of a fixed lane as it takes, and returns those.
func (p *Producer) Scatter(n int64) []Extent {
	size := format.Align(n, p.lane.Grain)
	if p.used+size > p.bound {
		return nil
	}
	p.mergeRecent()
	var placed []Extent
	before := len(p.pieces)
	for left := n; left > 0; {
		if !p.findExtent() {
			p.dropFrom(before)
			return nil
		}
		block, got := p.own.TakeUpTo(format.Align(left, p.lane.Grain))
		p.used += got
		p.addPiece(run{block: block}, piece{size: got, used: min(got, left), continues: left < n})
		placed = append(placed, Extent{p.own.Offset(block), min(got, left)})
		left -= got
	}
	p.account(size)
	return placed
}

// LongestRun is the most that Extend could ever give within a fixed lane's capacity,
// were every other unit returned: the open unit's own extents may stand in the way.
func (p *Producer) LongestRun() int64 {
	pieces, end := p.pieces, p.lane.Base+p.lane.Capacity
	if len(pieces) > 1 {
		pieces = slices.SortedFunc(slices.Values(pieces), func(a, b piece) int { return cmp.Compare(a.offset, b.offset) })
	}
	longest, from := int64(0), p.lane.Base
	for _, own := range pieces {
		if own.offset >= end {
			break
		}
		longest, from = max(longest, own.offset-from), own.offset+own.size
		if own.offset == p.pieces[len(pieces)-1].offset {
			from -= p.Room()
		}
	}
	return max(longest, end-from)
}

// Alone reports whether the open unit is all that a fixed lane holds, so that
// waiting cannot help it.
func (p *Producer) Alone() bool { return p.open && len(p.freeSlots) == len(p.slots)-1 }

// Abort frees the space of the open unit, if there is one.
func (p *Producer) Abort() {
	if p.open {
		p.dropFrom(min(len(p.pieces), 1))
		p.free(p.ticket.Slot())
		p.forget()
	}
}

func (p *Producer) dropFrom(first int) {
	for i := len(p.pieces) - 1; i >= first; i-- {
		switch index := p.pieces[i].ticket.Slot(); {
		case i == 0:
			p.release(&p.slots[index].run)
		case p.lane.Growing:
			p.free(index)
		default:
			p.release(&p.extents[index].run)
			p.extents[index].live, p.ownerOf(i-1).link = false, 0
			p.freeLinks = append(p.freeLinks, uint32(index))
		}
	}
	p.pieces = p.pieces[:first]
}

func (p *Producer) forget() {
	p.pieces, p.reserved, p.open = p.pieces[:0], 0, false
	p.lane.OpenBytes.Put(0)
}

func (p *Producer) account(size int64) {
	p.reserved += size
	p.lane.OpenBytes.Put(uint64(p.reserved))
	if p.used > p.highWater {
		p.highWater = p.used
		p.lane.HighWater.Put(uint64(p.used))
	}
}

// Commit publishes the open unit and returns its span. The stamp's store
// publishes the payload and every Put before it.
func (p *Producer) Commit(label *Label) (span int64) {
	first, link := piece{offset: p.lane.Base, ticket: p.ticket}, uint64(0)
	for i := len(p.pieces) - 1; i >= 0; i-- {
		first = p.pieces[i]
		span += format.Align(first.used, format.Alignment)
		if i > 0 {
			link = p.recordExtent(&p.pieces[i], link)
		}
	}
	if p.lane.Growing {
		p.record(&first, 0)
		p.backlog.add(p.next, p.reserved)
	} else {
		p.record(&first, link)
	}
	for i := 0; p.lane.Shared && i < p.lane.Groups; i++ {
		p.lane.Slots().Groups[i].Claims[p.ticket.Slot()].Put(p.next << 32)
	}

	// The reader is polling the entry's line, so everything is worked out
	// first and the line is written in one burst.
	place, origin := link<<32|uint64(p.ticket), label.Incarnation<<32|uint64(uint32(label.Restarts))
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
	p.lane.Committed.Publish(p.next)
	p.forget()
	return span
}

func (p *Producer) record(from *piece, link uint64) {
	record := &p.lane.Slots().Records[from.ticket.Slot()]
	record.Offset.Put(uint64(from.offset))
	record.Reserved.Put(uint64(from.size))
	record.Link.Put(link)
	record.State.Put((p.next+1)<<1 | uint64(from.ticket&1))
}

func (p *Producer) recordExtent(from *piece, link uint64) uint64 {
	used := uint64(from.used) << 1
	if from.continues {
		used |= 1
	}
	extent := &p.lane.Slots().Extents[from.ticket.Slot()]
	extent.Offset.Put(uint64(from.offset))
	extent.Reserved.Put(uint64(from.size))
	extent.Used.Put(used)
	extent.Link.Put(link)
	if p.lane.Growing {
		p.record(from, uint64(p.ticket.Slot())+1)
	}
	return uint64(from.ticket.Slot()) + 1
}
