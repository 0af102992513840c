package queue

import (
	"sync/atomic"

	"arrowdev/arena/internal/format"
)

// Extent is a run of a unit's bytes within the data region.
type Extent struct{ Offset, Size int64 }

// Head is a checked private copy of the oldest unread entry.
type Head struct {
	Label
	Ticket Ticket
	first  Extent
	link   uint64
}

// Consumer is the reader's end of a lane.
type Consumer struct {
	lane   *format.Lane
	holder uint32
	taken  uint64
}

// NewConsumer carries on from the lane's last reader. Holder marks the units
// that this one takes.
func NewConsumer(lane *format.Lane, holder uint32) Consumer {
	return Consumer{lane: lane, holder: holder, taken: lane.Taken.Load()}
}

// Taken is the sequence of the oldest unread unit.
func (c *Consumer) Taken() uint64 { return c.taken }

// Committed is the sequence that the next unit to be committed will have.
func (c *Consumer) Committed() uint64 { return committedFrom(c.lane, c.taken) }

// Pending reports whether a unit is unread.
func (c *Consumer) Pending() bool { return isStamped(entryAt(c.lane, c.taken).Stamp.Load(), c.taken) }

// Peek copies the oldest unread entry, which must be Pending.
func (c *Consumer) Peek(head *Head) error {
	e := entryAt(c.lane, c.taken)
	slot, origin, epoch := e.Slot.Load(), e.Origin.Load(), e.Epoch.Load()
	offset, used, tag, index := e.Offset.Load(), e.Used.Load(), e.Tag.Load(), e.Index.Load()
	head.Incarnation, head.Restarts, head.Epoch = origin>>32, uint64(uint32(origin)), epoch
	head.Tag, head.Index = tag, int64(index)
	head.Ticket, head.link = Ticket(slot), slot>>32
	head.first = Extent{int64(offset), int64(used)}
	if e.Stamp.Load() != stampOf(c.taken, slot, origin, epoch, offset, used, tag, index) ||
		head.Ticket.Slot() >= len(c.lane.Records) || !c.lane.Holds(head.first.Offset, head.first.Size) {
		return Damaged(c.lane, "a unit whose description is wrong")
	}
	return nil
}

// Shape is where a unit's bytes are.
type Shape struct {
	Extents []Extent
	// Continued lists, in rising order, the extents that carry on a binary
	// from the extent before.
	Continued []int
	Span      int64
}

// Take makes the unit that Peek saw the reader's own, and describes it in
// shape, whose slices it reuses.
func (c *Consumer) Take(head *Head, shape *Shape) error {
	shape.Extents, shape.Continued, shape.Span = shape.Extents[:0], shape.Continued[:0], 0
	shape.add(head.first)
	for link, steps := head.link, 0; link != 0; steps++ {
		if link > uint64(len(c.lane.Extents)) || steps == len(c.lane.Extents) {
			return Damaged(c.lane, "a broken list of extents")
		}
		shared := &c.lane.Extents[link-1]
		used := shared.Used.Load()
		extent := Extent{int64(shared.Offset.Load()), int64(used >> 1)}
		if !c.lane.Holds(extent.Offset, extent.Size) || shape.Span+extent.Size > c.lane.Capacity {
			return Damaged(c.lane, "an extent outside its space")
		}
		if used&1 == 1 && extent.Size > 0 {
			shape.Continued = append(shape.Continued, len(shape.Extents))
		}
		shape.add(extent)
		link = shared.Link.Load()
	}
	// Only a later reader acts on these two, once this one's lock has gone, so
	// they need no order. A death that leaves only the count puts the unit down to
	// an earlier holder, and it returns once that one has gone.
	c.lane.Holders[head.Ticket.Slot()] = c.holder
	c.taken++
	c.lane.Taken.Put(c.taken)
	return nil
}

func (s *Shape) add(extent Extent) {
	if extent.Size > 0 {
		s.Extents = append(s.Extents, extent)
		s.Span += format.Align(extent.Size, format.Alignment)
	}
}

// Check finds damage that would otherwise look like an idle writer.
func (c *Consumer) Check() error {
	committed := c.lane.Committed.Load()
	// The count is written after the stamp, so it may lag by one.
	if c.lane.Taken.Load() != c.taken || committed+1 < c.taken || committed > c.taken && !c.Pending() {
		return Damaged(c.lane, "a queue that disagrees with its counts")
	}
	return nil
}

// Rewind makes head the unit that was taken last, and reports whether that may
// be taken again: it was never returned, and gone says that its holder is no more.
// If not, the consumer is of no further use. Shared memory does not change.
func (c *Consumer) Rewind(head *Head, gone func(holder uint32) bool) bool {
	c.taken--
	if !c.Pending() || c.Peek(head) != nil || !gone(atomic.LoadUint32(&c.lane.Holders[head.Ticket.Slot()])) {
		return false
	}
	sequence, _, live := liveUnit(c.lane, head.Ticket.Slot())
	return live && sequence == c.taken
}

// ReturnOrphans returns the units of earlier readers that gone says are no
// more. It reports how many it returned, and how many others are still held.
func (c *Consumer) ReturnOrphans(gone func(holder uint32) bool) (returned, held int) {
	for slot := range slotsUsed(c.lane) {
		holder := atomic.LoadUint32(&c.lane.Holders[slot])
		if sequence, _, live := liveUnit(c.lane, slot); !live || sequence >= c.taken || holder == c.holder {
			continue
		}
		if !gone(holder) {
			held++
			continue
		}
		// The holder may have returned the unit just before it went, and the
		// writer may have used the slot again.
		if sequence, ticket, live := liveUnit(c.lane, slot); live && sequence < c.taken {
			Return(c.lane, ticket)
			returned++
		}
	}
	return returned, held
}
