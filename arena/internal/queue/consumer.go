package queue

import (
	"math"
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

// Consumer is one reader's end of a lane.
type Consumer struct {
	lane   *format.Lane
	group  *format.Group
	holder uint32
	// shared is whether others may take this group's units too.
	shared bool
	taken  uint64
}

// NewConsumer carries on from where a group has come to. Holder marks the units
// that this one takes.
func NewConsumer(lane *format.Lane, group *format.Group, holder uint32) Consumer {
	return Consumer{lane: lane, group: group, holder: holder, shared: group.Claims != nil, taken: group.Taken.Load()}
}

// Taken is the sequence of the oldest unread unit, as last seen.
func (c *Consumer) Taken() uint64 { return c.taken }

// Committed is the sequence that the next unit to be committed will have.
func (c *Consumer) Committed() uint64 {
	c.Pending()
	return committedFrom(c.lane, c.taken)
}

// Pending reports whether a unit is unread.
func (c *Consumer) Pending() bool {
	for !isStamped(entryAt(c.lane, c.taken).Stamp.Load(), c.taken) {
		if !c.overtaken() {
			return false
		}
	}
	return true
}

// overtaken catches up with the group's other readers, and reports whether they had moved on.
func (c *Consumer) overtaken() bool {
	if !c.shared {
		return false
	}
	before := c.taken
	c.taken = c.group.Taken.Load()
	return c.taken != before
}

// Peek copies the oldest unread entry, and reports whether there is one.
func (c *Consumer) Peek(head *Head) (bool, error) {
	for {
		e := entryAt(c.lane, c.taken)
		if !isStamped(e.Stamp.Load(), c.taken) {
			if c.overtaken() {
				continue
			}
			return false, nil
		}
		slot, origin, epoch := e.Slot.Load(), e.Origin.Load(), e.Epoch.Load()
		offset, used, tag, index := e.Offset.Load(), e.Used.Load(), e.Tag.Load(), e.Index.Load()
		head.Incarnation, head.Restarts, head.Epoch = origin>>32, uint64(uint32(origin)), epoch
		head.Tag, head.Index = tag, int64(index)
		head.Ticket, head.link = Ticket(slot), slot>>32
		head.first = Extent{int64(offset), int64(used)}
		whole := e.Stamp.Load() == stampOf(c.taken, slot, origin, epoch, offset, used, tag, index)
		// Once another reader has taken the unit, the writer may reuse its entry.
		if c.overtaken() {
			continue
		}
		if !whole || head.Ticket.Slot() >= len(c.lane.Records) || !c.lane.Holds(head.first.Offset, head.first.Size) {
			return false, Damaged(c.lane, "a unit whose description is wrong")
		}
		return true, nil
	}
}

// Shape is where a unit's bytes are.
type Shape struct {
	Extents []Extent
	// Continued lists, in rising order, the extents that carry on a binary
	// from the extent before.
	Continued []int
	// Separate lists the extents that have slots of their own.
	Separate []Separate
	Span     int64
}

// Separate is an extent that can return before the rest of its unit.
type Separate struct {
	Extent
	// ticket is returnedTicket once it has been used.
	ticket uint32
}

const returnedTicket = math.MaxUint32

// Returned reports whether the extent has gone back. Any goroutine may ask.
func (s *Separate) Returned() bool { return atomic.LoadUint32(&s.ticket) == returnedTicket }

// Return gives the extent back, unless that has been done. Any goroutine may call it.
func (s *Separate) Return(lane *format.Lane, group *format.Group) {
	if ticket := atomic.SwapUint32(&s.ticket, returnedTicket); ticket != returnedTicket {
		Return(lane, group, Ticket(ticket))
	}
}

// Claim competes for the unit that Peek saw, and reports whether this reader won it.
func (c *Consumer) Claim(head *Head) bool { return !c.shared || c.compete(head) }

func (c *Consumer) compete(head *Head) bool {
	unclaimed := c.taken << 32
	won := c.group.Claims[head.Ticket.Slot()].CompareAndSwap(unclaimed, unclaimed|uint64(c.holder))
	// The losers move the count on too, since the winner may die first.
	c.group.Taken.CompareAndSwap(c.taken, c.taken+1)
	return won
}

// Take makes a claimed unit the reader's own, and describes it in shape, whose
// slices it reuses.
func (c *Consumer) Take(head *Head, shape *Shape) error {
	shape.Extents, shape.Continued, shape.Separate, shape.Span = shape.Extents[:0], shape.Continued[:0], shape.Separate[:0], 0
	shape.add(head.first)
	if head.link != 0 {
		if err := c.follow(head.link, shape); err != nil {
			return err
		}
	}
	c.taken++
	if !c.shared {
		// Only a later reader acts on these two, once this one's lock has gone, so
		// they need no order. A death that leaves only the count puts the unit down to
		// an earlier holder, and it returns once that one has gone.
		c.lane.Holders[head.Ticket.Slot()] = c.holder
		c.group.Taken.Put(c.taken)
	}
	return nil
}

func (c *Consumer) follow(link uint64, shape *Shape) error {
	extents := c.lane.Extents
	if c.lane.Growing {
		extents = extents[:slotsUsed(c.lane)]
	}
	for steps := 0; link != 0; steps++ {
		if link > uint64(len(extents)) || steps == len(extents) {
			return Damaged(c.lane, "a broken list of extents")
		}
		shared := &extents[link-1]
		used := shared.Used.Load()
		extent := Extent{int64(shared.Offset.Load()), int64(used >> 1)}
		if !c.lane.Holds(extent.Offset, extent.Size) || shape.Span+extent.Size > max(c.lane.Capacity, c.lane.Spare) {
			return Damaged(c.lane, "an extent outside its space")
		}
		if c.lane.Growing {
			sequence, ticket, live := liveSlot(c.lane, int(link-1), *c.group)
			if !live || sequence != c.taken || extent.Size == 0 {
				return Damaged(c.lane, "an extent that is not its unit's")
			}
			shape.Separate = append(shape.Separate, Separate{extent, uint32(ticket)})
		}
		if used&1 == 1 && extent.Size > 0 {
			shape.Continued = append(shape.Continued, len(shape.Extents))
		}
		shape.add(extent)
		link = shared.Link.Load()
	}
	return nil
}

func (s *Shape) add(extent Extent) {
	if extent.Size > 0 {
		s.Extents = append(s.Extents, extent)
		s.Span += format.Align(extent.Size, format.Alignment)
	}
}

// SkipTo takes and returns the units before a sequence, and counts them.
func (c *Consumer) SkipTo(sequence uint64) (skipped uint64, err error) {
	var head Head
	var shape Shape
	for {
		if found, err := c.Peek(&head); !found || c.taken >= sequence {
			return skipped, err
		}
		if !c.Claim(&head) {
			continue
		}
		if err := c.Take(&head, &shape); err != nil {
			return skipped, err
		}
		for i := range shape.Separate {
			shape.Separate[i].Return(c.lane, c.group)
		}
		Return(c.lane, c.group, head.Ticket)
		skipped++
	}
}

// Check finds damage that would otherwise look like an idle writer.
func (c *Consumer) Check() error {
	c.overtaken()
	committed := c.lane.Committed.Load()
	stamped := isStamped(entryAt(c.lane, c.taken).Stamp.Load(), c.taken)
	// The count is written after the stamp, so it may lag by one.
	wrong := committed+1 < c.taken || committed > c.taken && !stamped
	if moved := c.group.Taken.Load() != c.taken; moved && !c.shared || wrong && !moved {
		return Damaged(c.lane, "a queue that disagrees with its counts")
	}
	return nil
}

// Rewind makes head the unit that a sole reader took last, and reports whether that
// may be taken again: it was never returned, and gone says that its holder is no more.
// If not, the consumer is of no further use. Shared memory does not change.
func (c *Consumer) Rewind(head *Head, gone func(holder uint32) bool) bool {
	if c.taken == 0 {
		return false
	}
	c.taken--
	if found, _ := c.Peek(head); !found || !gone(holderOf(c.lane, c.group, head.Ticket.Slot())) {
		return false
	}
	sequence, _, live := liveSlot(c.lane, head.Ticket.Slot(), *c.group)
	return live && sequence == c.taken
}
