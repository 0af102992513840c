// Package queue moves units through one lane, and their space back. It never
// waits, and leaves system calls to a Memory, so it works as well on a plain slice
// as on a mapping.
//
// Three single stores change a unit's state, and a process may die before or
// after any of them: the entry's stamp commits it, the Taken count takes it (or
// among several readers its claim does), and its bit in the Returned bitmap returns it.
//
// # Memory ordering
//
// Payloads, and words written with Word.Put, are plain accesses, which arm64 may reorder. A release
// is an atomic write that makes the thread's earlier accesses visible to whoever reads its value with
// an acquire, which is an atomic read. Both ends of each pair carry its name, here and in package arena.
//
//	Pair     Word                Released by   What the acquiring side may then do
//	commit   Entry.Stamp         the writer    read the payload, entry, records and claims
//	count    Control.Committed   the writer    rely on the stamps below the count
//	take     Cursor.Taken        a reader      overwrite the entry, or rely on the claim
//	return   Group.Returned      a reader      overwrite or free the payload, and reuse the slot
//	hint     Control.Changed     a reader      find the returned bit
//	tables   Lengths, SlotsUsed  the writer    touch those rows, which have memory
//	trim     Control.Trims       the writer    see which granules have gone
//	status   Control.Status      the writer    take an empty queue for the end of that writer's units
//	outcome  Header.Candidates   a candidate   read its note
//
// The bells and the gate need more. There each side writes one word and then reads the other's, and
// one of them must see the other's write. Release and acquire do not give that, but Go's atomics are
// sequentially consistent, which does. Those places are labelled "Store-load".
//
// A successor sees all that a dead or closed endpoint wrote, Put included, because it first finds that
// endpoint's file lock free, and the kernel orders the two.
package queue

import (
	"arrowdev/abi"
	"arrowdev/arena/internal/format"
)

// Label is what a writer says about a unit.
type Label struct {
	Incarnation, Restarts, Epoch uint64
	Tag                          uint64
	Index                        int64
}

// Ticket returns a unit. It is the unit's slot above its parity.
type Ticket uint32

// Slot is the unit's row in the lane's table.
func (t Ticket) Slot() int { return int(t >> 1) }

// Return gives a slot back for one group. Any thread of any process may call it.
func Return(lane *format.Lane, group int, t Ticket) {
	slot := t.Slot()
	// Release (return): the reader's last access to the payload comes before the writer's reuse of it.
	if word := &lane.Slots().Groups[group].Returned[slot/64]; t&1 == 1 {
		word.Set(1 << (slot % 64))
	} else {
		word.Clear(1 << (slot % 64))
	}
	if line := slot / format.SlotsPerLine; line > 0 {
		// Release (hint).
		lane.Changed[line%format.HintedLines/64].Set(1 << (line % 64))
	}
}

// Damaged is the error for a lane whose shared state makes no sense.
func Damaged(lane *format.Lane, what string) error {
	return abi.Errorf(abi.StatusDamaged, "the arena is damaged: lane %d has %s; create the arena again",
		lane.Index, what).InLane(lane.Index)
}

func entryAt(lane *format.Lane, sequence uint64) *format.Entry {
	return &lane.Queue[sequence&uint64(len(lane.Queue)-1)]
}

func isStamped(stamp, sequence uint64) bool { return uint32(stamp) == uint32(sequence+1) && stamp != 0 }

// stampOf keeps its multiplications independent, since it is on the path of
// every hand-over. The top bit keeps a stamp from ever being zero.
func stampOf(sequence, slot, origin, epoch, offset, used, tag, index uint64) uint64 {
	sum := format.Mix(slot, origin<<1) + 3*format.Mix(epoch<<32, offset) + 5*format.Mix(0, used) +
		7*format.Mix(1, tag) + 9*format.Mix(2, index)
	return 1<<63 | sum&^(1<<32-1) | uint64(uint32(sequence+1))
}

// anyGroup stands for all of a lane's groups.
const anyGroup = -1

// liveSlot reports whether a group has yet to return a slot. Its unit may also
// have yet to be committed, which its sequence tells.
func liveSlot(lane *format.Lane, slot, group int) (sequence uint64, ticket Ticket, live bool) {
	slots := lane.Slots()
	state, groups := slots.Records[slot].State.Load(), slots.Groups
	if group != anyGroup {
		groups = groups[group : group+1]
	}
	for i := 0; i < len(groups) && !live; i++ {
		// Acquire (return). The record is written with Put, so the caller trusts it only for a
		// sequence that it has already seen committed or taken.
		live = groups[i].Returned[slot/64].Load()>>(slot%64)&1 != state&1
	}
	return state>>1 - 1, Ticket(slot<<1) | Ticket(state&1), live
}

// unitSlot returns the slot of the first extent of the unit that a slot belongs to.
func unitSlot(lane *format.Lane, slot int) int {
	if link := format.Links(lane.Slots().Records[slot].Links.Load()).First(); link-1 < uint64(slotsUsed(lane)) {
		return int(link - 1)
	}
	return slot
}

// holderOf names the reader of a group that took the unit in a slot.
func holderOf(lane *format.Lane, group, slot int) uint32 {
	return uint32(lane.Slots().Groups[group].Claims[slot].Load())
}

// committedFrom counts the committed units, given that the first taken were.
func committedFrom(lane *format.Lane, taken uint64) uint64 {
	next := taken
	// Acquire (commit).
	for isStamped(entryAt(lane, next).Stamp.Load(), next) {
		next++
	}
	return next
}

// Unread counts the units that some group has yet to take. It may be one short.
func Unread(lane *format.Lane) int64 {
	oldest := lane.Oldest()
	return max(int64(lane.Committed.Load()-oldest), 0)
}

func slotsUsed(lane *format.Lane) int {
	// Acquire (tables).
	return int(min(lane.SlotsUsed.Load(), uint64(lane.Usable(format.BySlot))))
}
