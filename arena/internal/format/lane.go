package format

import (
	"math"
	"sync"
	"sync/atomic"
)

// Lane is a process's view of one lane.
type Lane struct {
	*Control
	Queue []Entry
	// Memo is what a reader leaves for the next. The arena gives it no meaning.
	Memo []byte
	// Cursors has one for each place.
	Cursors []*Cursor

	Index int
	// Base and SpareBase count from DataOffset, and that from the start of the file.
	DataOffset       int64
	Base, Capacity   int64
	SpareBase, Spare int64
	Grain            int64
	// MaxUnits bounds the unread units, and MaxLive the unread, held and open ones together.
	MaxUnits, MaxLive uint64
	// Shared says that the lane has several readers, which compete for its units.
	Shared bool
	// Groups is the number of places in a broadcast, and otherwise 1.
	Groups int

	layout laneLayout
	// The tables that grow are mapped as far as they are used. A longer mapping replaces
	// a shorter one, which stays valid for whoever still has it.
	slots   atomic.Pointer[Slots]
	steps   atomic.Pointer[[]atomic.Uint32]
	mapping sync.Mutex
	mapper  Mapper
}

// Slots is the tables that have a row for each slot.
type Slots struct {
	Records []Record
	Groups  []Group
}

// Group is the readers that share out a lane's units. Every group takes every
// unit, and a unit's space is free once every group has returned it.
type Group struct {
	Returned []Word
	// Claims gives each slot the low half of its unit's sequence above the
	// holder number of the reader that took it, or zero.
	Claims []Word
}

// Slots returns the slot tables, as far as Reach or Usable has mapped them.
func (l *Lane) Slots() *Slots { return l.slots.Load() }

// Steps gives each granule of the spare addresses the number of its step, zero or Unusable,
// as far as Reach or Usable has mapped them. A step is a run of granules with the same number.
func (l *Lane) Steps() []atomic.Uint32 { return *l.steps.Load() }

// Unusable marks a granule that is gaining or losing its memory, so that one
// who finds it after a death knows to punch it out.
const Unusable = math.MaxUint32

// FirstEntries is how much of a growing lane's queue has memory from the start.
const FirstEntries = 64

// Length is the most slots, entries or granules that the lane can have.
func (l *Lane) Length(kind int) int64 { return l.layout.lengths[kind] }

// Ready is how many slots, entries or granules have memory in the tables.
func (l *Lane) Ready(kind int) int64 {
	// Acquire (tables).
	return max(l.layout.reserved[kind], int64(min(l.Lengths[kind].Load(), uint64(l.Length(kind)))))
}

// Usable maps the rows that are Ready and counts them. It counts fewer if it cannot map them.
func (l *Lane) Usable(kind int) int64 {
	ready := l.Ready(kind)
	if l.Reach(kind, ready) != nil {
		return min(ready, l.mapped(kind))
	}
	return ready
}

// Holds reports whether an aligned run of bytes lies within the lane's addresses.
func (l *Lane) Holds(offset, size int64) bool {
	return offset%Alignment == 0 && size >= 0 &&
		(within(offset, size, l.Base, l.Capacity) || l.Spare > 0 && within(offset, size, l.SpareBase, l.Spare))
}

func within(offset, size, base, length int64) bool {
	return offset >= base && size <= length && offset-base <= length-size
}

// GroupOf returns the group of a place's reader.
func (l *Lane) GroupOf(place int) int { return min(place, l.Groups-1) }

// TakenBy is the sequence of the oldest unit that a group has yet to take.
func (l *Lane) TakenBy(group int) *Word { return &l.Cursors[group].Taken }

// Oldest is the sequence of the oldest unit that some group has yet to take.
// Acquire (take): the entries before it may be overwritten.
func (l *Lane) Oldest() uint64 {
	oldest := l.Taken.Load()
	for group := 1; group < l.Groups; group++ {
		oldest = min(oldest, l.TakenBy(group).Load())
	}
	return oldest
}
