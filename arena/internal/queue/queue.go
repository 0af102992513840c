// Package queue moves units through one lane, and their space back. It never
// waits or makes a system call, so it works as well on a plain slice as on a mapping.
//
// Three single stores change a unit's state, and a process may die before or
// after any of them: the entry's stamp commits it, the lane's Taken count takes
// it, and its bit in the Returned bitmap returns it.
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

// Slot is the unit's place in the lane's table.
func (t Ticket) Slot() int { return int(t >> 1) }

// Return gives a unit's space back. Any thread of any process may call it.
func Return(lane *format.Lane, t Ticket) {
	slot := t.Slot()
	if t&1 == 1 {
		lane.Returned[slot/64].Set(1 << (slot % 64))
	} else {
		lane.Returned[slot/64].Clear(1 << (slot % 64))
	}
	if line := slot / format.SlotsPerLine; line > 0 {
		lane.Changed[line/64].Set(1 << (line % 64))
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

func returnedBit(lane *format.Lane, slot int) uint64 {
	return lane.Returned[slot/64].Load() >> (slot % 64) & 1
}

// liveUnit reports whether a slot's unit has yet to be returned. It may also
// have yet to be committed, which its sequence tells.
func liveUnit(lane *format.Lane, slot int) (sequence uint64, ticket Ticket, live bool) {
	state := lane.Records[slot].State.Load()
	return state>>1 - 1, Ticket(slot<<1) | Ticket(state&1), state&1 != returnedBit(lane, slot)
}

// committedFrom counts the committed units, given that the first taken were.
func committedFrom(lane *format.Lane, taken uint64) uint64 {
	next := taken
	for isStamped(entryAt(lane, next).Stamp.Load(), next) {
		next++
	}
	return next
}

func slotsUsed(lane *format.Lane) int {
	return int(min(lane.SlotsUsed.Load(), uint64(len(lane.Records))))
}

// Usage says what a lane's space is being used for.
type Usage struct {
	UnreadUnits, UnreadBytes int64
	HeldUnits, HeldBytes     int64
	Committed                uint64
}

// Measure reads a lane's table. It is exact only for a lane at rest.
func Measure(lane *format.Lane) Usage {
	taken := lane.Taken.Load()
	usage := Usage{Committed: committedFrom(lane, taken)}
	steps := len(lane.Extents)
	for slot := range slotsUsed(lane) {
		sequence, _, live := liveUnit(lane, slot)
		if !live || sequence >= usage.Committed {
			continue
		}
		record := &lane.Records[slot]
		size := int64(record.Reserved.Load())
		for link := record.Link.Load(); link-1 < uint64(len(lane.Extents)) && steps > 0; steps-- {
			size += int64(lane.Extents[link-1].Reserved.Load())
			link = lane.Extents[link-1].Link.Load()
		}
		if sequence < taken {
			usage.HeldUnits++
			usage.HeldBytes += size
		} else {
			usage.UnreadUnits++
			usage.UnreadBytes += size
		}
	}
	return usage
}
