package queue

import "arrowdev/arena/internal/format"

// SeparateSize is the least that gets an extent to itself.
const SeparateSize = 64 << 10

// piece is an extent of the open unit, which shared memory knows nothing of
// until it is committed. Sizes are multiples of the lane's grain.
type piece struct {
	offset, size, used int64
	ticket             Ticket
	// full pieces take no more bytes, whatever their padding.
	full bool
	// continues is only set by Restore.
	continues bool
}

// Begin opens a unit with size bytes of Room, and reports whether it could.
func (p *Producer) Begin(size int64) bool {
	if p.units >= p.lane.MaxLive || !p.admits(size) || len(p.freeSlots) == 0 && !p.findSlot() {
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
	// The first extent cannot return early, so without a size it is left empty.
	p.addPiece(run, size)
	p.open = true
	p.account(size)
	return true
}

// Reserved is how much of the lane the open unit takes.
func (p *Producer) Reserved() int64 { return p.reserved }

// Room is how many more bytes fit in the open unit's last extent.
func (p *Producer) Room() int64 {
	last := &p.pieces[len(p.pieces)-1]
	if last.full {
		return 0
	}
	return last.size - format.Align(last.used, format.Alignment)
}

// Advance uses the next n bytes of Room and returns their offset.
func (p *Producer) Advance(n int64) int64 {
	if n == 0 && p.Room() == 0 {
		return p.lane.Base
	}
	last := &p.pieces[len(p.pieces)-1]
	start := format.Align(last.used, format.Alignment)
	if n > 0 {
		last.full = last.used == 0 && n >= SeparateSize && len(p.pieces) > 1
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
	if n := len(p.pieces); !p.pieces[n-1].full && size < SeparateSize {
		p.mergeRecent()
		by, run := format.Align(size-p.Room(), p.lane.Grain), p.slots[p.pieces[n-1].ticket.Slot()].run
		if run.block != 0 && p.used+by <= p.bound && p.allocatorOf(run).Grow(run.block, by) {
			p.used += by
			p.pieces[n-1].size += by
			p.account(by)
			return true
		}
	}
	if !p.findSlot() {
		return false
	}
	size = format.Align(size, p.lane.Grain)
	run := p.allocate(size)
	if run.block == 0 {
		return false
	}
	p.noteLatest(run)
	p.addPiece(run, size)
	p.account(size)
	return true
}

// addPiece needs a free slot.
func (p *Producer) addPiece(run run, size int64) *piece {
	slot, n := pop(&p.freeSlots), len(p.pieces)
	owner := &p.slots[slot]
	owner.run, owner.live, owner.first, owner.sequence = run, true, n == 0, p.begun
	if p.pieces = append(p.pieces, piece{}); n == 0 {
		p.units++
	}
	own := &p.pieces[n]
	own.offset, own.size, own.ticket = p.offsetOf(run), size, Ticket(slot<<1)|Ticket(^p.seen[slot/64]>>(slot%64)&1)
	return own
}

// IsOnlyUnit reports whether the open unit is all that the lane holds, so that no release can help it.
func (p *Producer) IsOnlyUnit() bool { return p.open && p.units == 1 }

// Abort frees the space of the open unit, if there is one.
func (p *Producer) Abort() {
	for i := len(p.pieces) - 1; i >= 0; i-- {
		p.free(p.pieces[i].ticket.Slot())
	}
	p.forget()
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

// Commit publishes the open unit and returns its span. A caller that filled the payload with
// non-temporal stores, or on other threads, must have fenced or joined them first.
func (p *Producer) Commit(label *Label) (span int64) {
	first, link := &p.pieces[0], uint64(0)
	for i := len(p.pieces) - 1; i > 0; i-- {
		// An extension that was cancelled has no bytes. Its slot must return all the same.
		own := &p.pieces[i]
		own.used = max(own.used, 1)
		p.record(own, format.NewLinks(uint64(first.ticket.Slot())+1, link))
		span, link = span+format.Align(own.used, format.Alignment), uint64(own.ticket.Slot())+1
	}
	span += format.Align(first.used, format.Alignment)
	p.record(first, 0)
	p.backlog.add(p.next, p.reserved)
	for i := 0; p.lane.Shared && i < p.lane.Groups; i++ {
		p.lane.Slots().Groups[i].Claims[first.ticket.Slot()].Put(p.next << 32)
	}

	// The reader is polling the entry's line, so everything is worked out
	// first and the line is written in one burst.
	place, origin := link<<32|uint64(first.ticket), label.Incarnation<<32|uint64(uint32(label.Restarts))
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
	// Release (commit): this publishes the payload and every Put above.
	e.Stamp.Store(stamp)

	p.next++
	// Release (count): Consumer.Check relies on seeing the stamp once it has seen this count.
	p.lane.Committed.Publish(p.next)
	p.forget()
	return span
}

func (p *Producer) record(from *piece, links format.Links) {
	record, used := &p.lane.Slots().Records[from.ticket.Slot()], uint64(from.used)<<1
	if from.continues {
		used |= 1
	}
	record.Offset.Put(uint64(from.offset))
	record.Reserved.Put(uint64(from.size))
	record.Used.Put(used)
	record.Links.Put(uint64(links))
	record.State.Put((p.next+1)<<1 | uint64(from.ticket&1))
}
