package queue

import (
	"arrowdev/arena/internal/format"
)

// Extent is a run of a unit's bytes within the data region.
type Extent struct{ Offset, Size int64 }

// Head is a checked private copy of the oldest unread entry.
type Head struct {
	Label
	Ticket Ticket
	// First is the unit's first extent, and Link is one more than the slot of its second, or zero.
	First Extent
	Link  uint64
}

// read reports whether an entry has the unit with a sequence, and whether it passes its checksum.
func (head *Head) read(e *format.Entry, sequence uint64) (found, intact bool) {
	// Acquire (commit).
	if !isStamped(e.Stamp.Load(), sequence) {
		return false, false
	}
	slot, origin, epoch := e.Slot.Load(), e.Origin.Load(), e.Epoch.Load()
	offset, used, tag, index := e.Offset.Load(), e.Used.Load(), e.Tag.Load(), e.Index.Load()
	head.Incarnation, head.Restarts, head.Epoch = origin>>32, uint64(uint32(origin)), epoch
	head.Tag, head.Index = tag, int64(index)
	head.Ticket, head.Link = Ticket(slot), slot>>32
	head.First = Extent{int64(offset), int64(used)}
	return true, e.Stamp.Load() == stampOf(sequence, slot, origin, epoch, offset, used, tag, index)
}

// ReadEntry is for a migration, which has no lane to read from.
func ReadEntry(e *format.Entry, sequence uint64) (head Head, found, intact bool) {
	found, intact = head.read(e, sequence)
	return head, found, intact
}

// Consumer is one reader's end of a lane.
type Consumer struct {
	lane   *format.Lane
	group  int
	holder uint32
	// count is the group's count of units taken.
	count *format.Word
	// shared is whether others may take this group's units too.
	shared bool
	taken  uint64
}

// NewConsumer carries on from where a group has come to. Holder marks the units
// that this one takes.
func NewConsumer(lane *format.Lane, group int, holder uint32) Consumer {
	count := lane.TakenBy(group)
	return Consumer{lane: lane, group: group, holder: holder, count: count, shared: lane.Shared, taken: count.Load()}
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
	// Acquire (commit).
	for !isStamped(entryAt(c.lane, c.taken).Stamp.Load(), c.taken) {
		if !c.Overtaken() {
			return false
		}
	}
	return true
}

// Overtaken catches up with the group's other readers, and reports whether they had moved on.
func (c *Consumer) Overtaken() bool {
	if !c.shared {
		return false
	}
	before := c.taken
	// Acquire (take). The writer overwrites an entry only after it has seen this count move, so a
	// reader that has loaded any overwritten word sees the move too.
	c.taken = c.count.Load()
	return c.taken != before
}

// Peek copies the oldest unread entry, and reports whether there is one.
func (c *Consumer) Peek(head *Head) (bool, error) {
	for {
		found, whole := head.read(entryAt(c.lane, c.taken), c.taken)
		if !found && !c.Overtaken() {
			return false, nil
		}
		// Once another reader has taken the unit, the writer may reuse its entry.
		if !found || c.Overtaken() {
			continue
		}
		if !whole || int64(head.Ticket.Slot()) >= c.lane.Length(format.BySlot) || !c.lane.Holds(head.First.Offset, head.First.Size) {
			return false, Damaged(c.lane, "a unit whose description is wrong")
		}
		err := c.lane.Reach(format.BySlot, int64(head.Ticket.Slot())+1)
		return err == nil, err
	}
}

// Shape is where a unit's bytes are.
type Shape struct {
	Extents []Extent
	// Continued lists, in rising order, the extents that carry on a binary
	// from the extent before.
	Continued []int
	// Separate has a ticket for each extent but the unit's first. Those can return early.
	Separate []Ticket
	Span     int64
}

// Describe fills shape, whose slices it reuses, for the unit that Peek saw. Until Take
// succeeds, another reader may have taken the unit: an error then means nothing if Overtaken.
func (c *Consumer) Describe(head *Head, shape *Shape) error {
	shape.Extents, shape.Continued, shape.Separate, shape.Span = shape.Extents[:0], shape.Continued[:0], shape.Separate[:0], 0
	shape.add(head.First)
	if head.Link == 0 {
		return nil
	}
	return c.follow(head.Link, shape)
}

// Take makes the unit that Peek saw this reader's own, unless another reader takes it first.
func (c *Consumer) Take(head *Head) bool {
	claim, unclaimed := &c.lane.Slots().Groups[c.group].Claims[head.Ticket.Slot()], c.taken<<32
	if !c.shared {
		// Release (take), with no fence. The entry was read with acquires, which no later store
		// passes, and that is all that the writer needs. Only a later reader acts on the claim,
		// once this one's lock has gone. A death that leaves only the count puts the unit down to
		// an earlier holder, and it returns once that one has gone.
		c.taken++
		claim.Put(unclaimed | uint64(c.holder))
		c.count.Put(c.taken)
		return true
	}
	won := claim.CompareAndSwap(unclaimed, unclaimed|uint64(c.holder))
	// Release (take). The losers move the count on too, since the winner may die first.
	c.count.CompareAndSwap(c.taken, c.taken+1)
	if won {
		c.taken++
	}
	return won
}

func (c *Consumer) follow(link uint64, shape *Shape) error {
	if err := c.lane.Reach(format.BySlot, c.lane.Ready(format.BySlot)); err != nil {
		return err
	}
	count := slotsUsed(c.lane)
	records := c.lane.Slots().Records[:count]
	for ; link != 0; count-- {
		if link > uint64(len(records)) || count == 0 {
			return Damaged(c.lane, "a broken list of extents")
		}
		record := &records[link-1]
		used := record.Used.Load()
		extent := Extent{int64(record.Offset.Load()), int64(used >> 1)}
		if !c.lane.Holds(extent.Offset, extent.Size) || shape.Span+extent.Size > max(c.lane.Capacity, c.lane.Spare) {
			return Damaged(c.lane, "an extent outside its space")
		}
		sequence, ticket, live := liveSlot(c.lane, int(link-1), c.group)
		if !live || sequence != c.taken || extent.Size == 0 {
			return Damaged(c.lane, "an extent that is not its unit's")
		}
		if used&1 == 1 {
			shape.Continued = append(shape.Continued, len(shape.Extents))
		}
		shape.Separate = append(shape.Separate, ticket)
		shape.add(extent)
		link = format.Links(record.Links.Load()).Next()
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
		if err := c.Describe(&head, &shape); err != nil && !c.Overtaken() {
			return skipped, err
		} else if err != nil || !c.Take(&head) {
			continue
		}
		for _, ticket := range shape.Separate {
			Return(c.lane, c.group, ticket)
		}
		Return(c.lane, c.group, head.Ticket)
		skipped++
	}
}

// Check finds damage that would otherwise look like an idle writer.
func (c *Consumer) Check() error {
	c.Overtaken()
	// Acquire (count).
	committed := c.lane.Committed.Load()
	stamped := isStamped(entryAt(c.lane, c.taken).Stamp.Load(), c.taken)
	// The count is written after the stamp, so it may lag by one.
	wrong := committed+1 < c.taken || committed > c.taken && !stamped
	if moved := c.count.Load() != c.taken; moved && !c.shared || wrong && !moved {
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
	sequence, _, live := liveSlot(c.lane, head.Ticket.Slot(), c.group)
	return live && sequence == c.taken
}
