package queue

import "arrowdev/arena/internal/format"

// Amount is some units and their space.
type Amount struct{ Units, Bytes int64 }

// Add adds another amount to a.
func (a *Amount) Add(other Amount) { a.Units, a.Bytes = a.Units+other.Units, a.Bytes+other.Bytes }

// Usage says what a lane's space is being used for. A unit is unread until every group has taken it.
type Usage struct {
	Unread, Held Amount
	Committed    uint64
}

// Measure reads a lane's table. It is exact only for a lane at rest.
func Measure(lane *format.Lane) Usage {
	taken := lane.Oldest()
	usage := Usage{Committed: max(committedFrom(lane, taken), taken)}
	for slot := range slotsUsed(lane) {
		switch sequence, _, live := liveSlot(lane, slot, anyGroup); {
		case !live:
		case sequence < taken:
			usage.Held.Add(amountOf(lane, slot))
		case sequence < usage.Committed:
			usage.Unread.Add(amountOf(lane, slot))
		}
	}
	return usage
}

// Holdings adds what each holder of a group has to held.
func Holdings(lane *format.Lane, group int, held map[uint32]Amount) {
	taken := lane.TakenBy(group).Load()
	for slot := range slotsUsed(lane) {
		if sequence, _, live := liveSlot(lane, slot, group); live && sequence < taken {
			holder := holderOf(lane, group, unitSlot(lane, slot))
			amount := held[holder]
			amount.Add(amountOf(lane, slot))
			held[holder] = amount
		}
	}
}

func amountOf(lane *format.Lane, slot int) Amount {
	record := &lane.Slots().Records[slot]
	if record.Links.Load() != 0 {
		return Amount{Bytes: int64(record.Reserved.Load())}
	}
	return Amount{1, int64(record.Reserved.Load())}
}

// Fingerprint changes, but for accidents, whenever a unit is committed or returned.
func Fingerprint(lane *format.Lane) uint64 {
	sum := lane.Committed.Load()
	words := (slotsUsed(lane) + 63) / 64
	for _, group := range lane.Slots().Groups {
		for i := range words {
			sum = format.Mix(sum, group.Returned[i].Load())
		}
	}
	return sum
}

// ReturnOrphans returns a group's units whose holders have gone, counts them in their
// places' cursors, and reports whether there were any. Gone must not change its mind.
//
// Only one process at a time may do this for a lane, since a late second return
// would hit the slot's next unit.
func ReturnOrphans(lane *format.Lane, group int, gone func(holder uint32) bool) (returned bool) {
	taken := lane.TakenBy(group).Load()
	var units []int
	giveBack := func(slot int) bool {
		// The holder may have returned the slot just before it went, and the
		// writer may have used it again.
		sequence, ticket, live := liveSlot(lane, slot, group)
		if live && sequence < taken {
			Return(lane, group, ticket)
			returned = true
		}
		return live && sequence < taken
	}
	for slot := range slotsUsed(lane) {
		if sequence, _, live := liveSlot(lane, slot, group); !live || sequence >= taken {
			continue
		}
		switch unit := unitSlot(lane, slot); {
		case !gone(holderOf(lane, group, unit)):
		case unit == slot:
			units = append(units, slot)
		default:
			giveBack(slot)
		}
	}
	// A unit's slot names the holder of its other extents, so it goes last.
	for _, slot := range units {
		place := PlaceOf(lane, holderOf(lane, group, slot))
		if giveBack(slot) {
			lane.Cursors[place].Orphans.Add(1)
		}
	}
	return returned
}

// PlaceOf returns the place of the reader with a holder number.
func PlaceOf(lane *format.Lane, holder uint32) int {
	return min(int(holder%(1<<format.PlaceBits)), len(lane.Cursors)-1)
}
