package queue

import (
	"cmp"
	"math"
	"math/bits"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/space"
)

// run is a block of the lane's capacity or of its steps.
type run struct {
	block space.Block
	spare bool
}

// owned is the writer's private note of a record, so that freeing
// a unit trusts nothing in shared memory.
type owned struct {
	run
	// first is set in the slot of a unit's first extent.
	live, first bool
	sequence    uint64
}

// Producer is the writer's end of a lane.
//
// Collect, CollectAll and Trim share nothing with Commit and the methods that only
// place bytes, so another goroutine may call them while it excludes the rest.
type Producer struct {
	lane *format.Lane
	own  *space.Allocator
	steps
	// used counts the bytes of every live run, which bound limits.
	used, bound int64
	highWater   int64
	// recent has free runs of the size that was last asked for, which the allocators
	// have yet to get back. Units of one size then never split or merge a run.
	recent     []run
	recentSize int64

	// slots has every slot that has ever been used.
	slots     []owned
	freeSlots []uint32
	// units counts the live ones.
	units uint64
	// seen is the Returned bitmap as far as it has been acted on.
	seen []uint64
	// begun is the sequence of the latest unit to be opened.
	begun uint64

	// mayGrow lets an attempt take new memory, and refusal is why it got none.
	mayGrow bool
	refusal error
	// wantsTakes is whether the last attempt might succeed once more units are taken.
	wantsTakes bool

	next    uint64
	backlog backlog
	// The open unit has pieces for its extents.
	open     bool
	pieces   []piece
	reserved int64
	// found is the piece that Find found last.
	found int
	// latest is for KeepLatestSteps.
	latest latest
}

// NewProducer takes a lane over, with whatever its earlier writers committed. The
// caller must be the only one to manage the lane's space. mostBytes is the bytes
// that may lie unread.
func NewProducer(lane *format.Lane, memory Memory, mostBytes int64) (*Producer, error) {
	for kind := range format.TableKinds {
		if err := lane.Reach(kind, lane.Ready(kind)); err != nil {
			return nil, err
		}
	}
	p := &Producer{
		lane:      lane,
		own:       space.New(),
		steps:     steps{lane: lane, memory: memory, spare: space.New()},
		bound:     cmp.Or(lane.Capacity, math.MaxInt64),
		highWater: int64(lane.HighWater.Load()),
		slots:     make([]owned, slotsUsed(lane)),
		backlog:   backlog{mostBytes: mostBytes, mostUnits: lane.MaxUnits, taken: lane.Oldest(), before: make([]int64, len(lane.Queue))},
		pieces:    make([]piece, 0, 8),
	}
	p.next, p.seen = committedFrom(lane, p.backlog.taken), make([]uint64, (len(p.slots)+63)/64)
	if err := p.rebuild(); err != nil {
		return nil, err
	}
	lane.Committed.Store(p.next)
	lane.OpenBytes.Put(0)
	return p, nil
}

func pop(stack *[]uint32) uint32 {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}

// Committed is the sequence of the next unit.
func (p *Producer) Committed() uint64 { return p.next }

// LastEpoch is the epoch of the lane's latest unit, or zero.
func (p *Producer) LastEpoch() uint64 {
	if p.next == 0 {
		return 0
	}
	return entryAt(p.lane, p.next-1).Epoch.Load() & format.MaxEpoch
}

// TryGrowing makes an attempt at Begin or Extend that may take new memory.
// It should follow a Collect. The error says why memory was refused, if it was.
func (p *Producer) TryGrowing(attempt func() bool) (bool, error) {
	p.mayGrow, p.refusal, p.wantsTakes = true, nil, false
	done := attempt()
	p.mayGrow = false
	return done, p.refusal
}

// WantsTakes reports whether a failed TryGrowing might succeed once more units have
// been taken, though none were returned.
func (p *Producer) WantsTakes() bool { return p.wantsTakes }

// HasSlot reports whether the lane's limits allow another unit.
func (p *Producer) HasSlot() bool { return p.units < p.lane.MaxLive && !p.isTableFull() }

func (p *Producer) isTableFull() bool {
	return len(p.freeSlots) == 0 && int64(len(p.slots)) == p.lane.Length(format.BySlot)
}

func (p *Producer) findSlot() bool {
	if len(p.freeSlots) > 0 {
		return true
	}
	if p.mayGrow && p.isTableFull() {
		p.refusal = abi.Errorf(abi.StatusLimit, "lane %d has its limit of %d units and extents", p.lane.Index, len(p.slots))
	}
	slot := len(p.slots)
	if p.isTableFull() || !p.findTables(format.BySlot, int64(slot)+1) {
		return false
	}
	p.slots, p.freeSlots = append(p.slots, owned{}), append(p.freeSlots, uint32(slot))
	if slot%64 == 0 {
		p.seen = append(p.seen, 0)
	}
	// Release (tables).
	p.lane.SlotsUsed.Store(uint64(slot + 1))
	return true
}

// findTables reports whether some length of one kind of table has memory.
func (p *Producer) findTables(kind int, length int64) bool {
	if length <= p.ready[kind] {
		return true
	}
	if !p.mayGrow {
		return false
	}
	if p.refusal = p.lengthen(kind, length); p.refusal != nil && p.Trim(0) {
		p.refusal = p.lengthen(kind, length)
	}
	return p.refusal == nil
}

// allocate takes a run from the lane's capacity, or else from its steps.
//
// A fixed lane turns to steps only if it has the bytes but its readers' units leave
// no run that long, and so little is unread that they are about to wait for this one.
func (p *Producer) allocate(size int64) run {
	if size > p.bound-p.used {
		return run{}
	}
	if last := len(p.recent) - 1; last >= 0 && size == p.recentSize {
		reused := p.recent[last]
		p.recent, p.used = p.recent[:last], p.used+size
		return reused
	}
	p.mergeRecent()
	p.recentSize = size
	if p.lane.Capacity > 0 {
		if block := p.own.Take(size); block != 0 {
			p.used += size
			return run{block: block}
		}
		if !p.mayGrow || p.lane.Spare == 0 {
			return run{}
		}
		if p.wantsTakes = p.next-p.lane.Oldest() > 1; p.wantsTakes {
			return run{}
		}
	}
	block := p.spare.TakeSnug(size)
	if block == 0 && p.mayGrow {
		if p.refusal = p.grow(size, p.used); p.refusal == nil {
			block = p.spare.TakeSnug(size)
		}
	}
	if block != 0 {
		p.used += size
	}
	return run{block, true}
}

func (p *Producer) allocatorOf(r run) *space.Allocator {
	if r.spare {
		return p.spare
	}
	return p.own
}

func (p *Producer) offsetOf(r run) int64 {
	if r.block == 0 {
		return p.lane.Base
	}
	return p.allocatorOf(r).Offset(r.block)
}

func (p *Producer) release(r *run) {
	if r.block == 0 {
		return
	}
	size := p.allocatorOf(*r).Size(r.block)
	// A fixed lane leaves its steps as soon as it can.
	if size == p.recentSize && r.spare == (p.lane.Capacity == 0) {
		p.recent = append(p.recent, *r)
	} else {
		p.merge(*r)
	}
	p.used -= size
	*r = run{}
}

func (p *Producer) merge(r run) {
	from := p.allocatorOf(r)
	if r.spare {
		p.touch(from.Offset(r.block), from.Size(r.block))
	}
	from.Free(r.block)
}

func (p *Producer) mergeRecent() {
	for _, r := range p.recent {
		p.merge(r)
	}
	p.recent = p.recent[:0]
}

// Trim gives back the memory that has been free for some time, and reports whether there was any.
func (p *Producer) Trim(idle time.Duration) bool {
	p.mergeRecent()
	return p.trim(idle)
}

// Collect frees the space of the units that have been returned.
func (p *Producer) Collect() error {
	if err := p.collectLines(0, math.MaxInt32); err != nil || len(p.slots) <= format.SlotsPerLine {
		return err
	}
	for i := range p.lane.Changed {
		if p.lane.Changed[i].Load() == 0 {
			continue
		}
		// Acquire (hint). The hint is cleared before the bits are read, so a later return sets it again.
		for lines := p.lane.Changed[i].Swap(0); lines != 0; lines &= lines - 1 {
			if err := p.collectLines(i*64+bits.TrailingZeros64(lines), format.HintedLines); err != nil {
				return err
			}
		}
	}
	return nil
}

// CollectAll also finds the units whose reader died before it left the hint.
func (p *Producer) CollectAll() error { return p.collectLines(0, 1) }

func (p *Producer) collectLines(first, stride int) error {
	const words = format.SlotsPerLine / 64
	for line := first; line*words < len(p.seen); line += stride {
		for word := line * words; word < min((line+1)*words, len(p.seen)); word++ {
			for fresh := returnedByAll(p.lane.Slots().Groups, word, p.seen[word]); fresh != 0; fresh &= fresh - 1 {
				slot := word*64 + bits.TrailingZeros64(fresh)
				if !p.isCommitted(slot) {
					return Damaged(p.lane, "a returned unit that was never committed")
				}
				p.seen[word] ^= 1 << (slot % 64)
				p.free(slot)
			}
		}
	}
	return nil
}

func returnedByAll(groups []format.Group, word int, seen uint64) uint64 {
	// Acquire (return), from every group.
	fresh := groups[0].Returned[word].Load() ^ seen
	for i := 1; i < len(groups) && fresh != 0; i++ {
		fresh &= groups[i].Returned[word].Load() ^ seen
	}
	return fresh
}

// isCommitted asks the queue about the latest unit, since Commit may be running.
// Acquire (commit): after the stamp, Commit is done with the slot.
func (p *Producer) isCommitted(slot int) bool {
	return slot < len(p.slots) && p.slots[slot].live &&
		(p.slots[slot].sequence != p.begun || isStamped(entryAt(p.lane, p.begun).Stamp.Load(), p.begun))
}

func (p *Producer) free(slot int) {
	p.freeSlots = append(p.freeSlots, uint32(slot))
	owner := &p.slots[slot]
	if owner.live = false; owner.first {
		p.units--
	}
	p.release(&owner.run)
}

// Progress is a copy of what a producer has seen of its readers. It is not tied
// to the producer's goroutine. The zero value never changes.
type Progress struct {
	lane *format.Lane
	seen []uint64
	// taken matters only if the producer wanted takes.
	taken      uint64
	wantsTakes bool
}

// NoteProgress fills r, and reuses its memory. Taken is the lane's oldest
// sequence from before the last attempt.
func (p *Producer) NoteProgress(r *Progress, taken uint64) {
	*r = Progress{p.lane, append(r.seen[:0], p.seen...), taken, p.wantsTakes}
}

// Changed reports whether another attempt is worth making.
func (r *Progress) Changed() bool {
	for i, seen := range r.seen {
		if returnedByAll(r.lane.Slots().Groups, i, seen) != 0 {
			return true
		}
	}
	return r.wantsTakes && r.lane.Oldest() != r.taken
}
