package format

import (
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// Lane is a process's view of one lane.
type Lane struct {
	*Control
	Queue   []Entry
	Records []Record
	Extents []Extent
	// Holders names, by slot, the sole reader that took the unit.
	Holders []uint32
	// Memo is what a reader leaves for the next. The arena gives it no meaning.
	Memo []byte
	// Cursors has one for each place.
	Cursors []*Cursor
	// Groups has one for each place in a broadcast, and otherwise one in all.
	Groups []Group
	// Steps gives each granule of the spare addresses the number of its step, zero
	// or Unusable. A step is a run of granules with the same number.
	Steps []atomic.Uint32

	Index int
	// Base and SpareBase count from DataOffset, and that from the start of the file.
	DataOffset       int64
	Base, Capacity   int64
	SpareBase, Spare int64
	Grain            int64
	MaxUnits         uint64
	Growing          bool

	// tables is empty unless the lane is growing.
	tables []table
}

// Group is the readers that share out a lane's units. Every group takes every
// unit, and a unit's space is free once every group has returned it.
type Group struct {
	Taken    *Word
	Returned []Word
	// Claims, which only several readers have, gives each slot the low half of
	// its unit's sequence above the holder number of the reader that took it, or zero.
	Claims []Word
}

// Unusable marks a granule that is gaining or losing its memory, so that one
// who finds it after a death knows to punch it out.
const Unusable = math.MaxUint32

// The kinds of table that a growing lane gives memory to as it needs more of them.
const (
	BySlot = iota
	ByEntry
	ByGranule
	TableKinds
	// whole tables have all their memory from the start.
	whole = TableKinds
)

// FirstEntries is how much of a growing lane's queue has memory from the start.
const FirstEntries = 64

// Range is a run of the file's bytes.
type Range struct{ Offset, Size int64 }

type table struct {
	Range
	kind int
	// bits is the size of what the table has for one slot, entry or granule.
	bits int64
}

// TablePages lists the pages that the tables of one kind need to go from one length to another.
func (l *Lane) TablePages(kind int, from, to int64) (pages []Range) {
	for _, t := range l.tables {
		start, end := Align((from*t.bits+7)/8, laneAlign), min(Align((to*t.bits+7)/8, laneAlign), t.Size)
		if t.kind == kind && start < end {
			pages = append(pages, Range{t.Offset + start, end - start})
		}
	}
	return pages
}

// FirstPages lists what a new growing lane needs.
func (l *Lane) FirstPages() []Range {
	return append(l.TablePages(whole, 0, 1), l.TablePages(ByEntry, 0, FirstEntries)...)
}

// TableBytes is the part of Backed that is not in steps.
func (l *Lane) TableBytes() int64 {
	size := SizeOf(l.TablePages(whole, 0, 1))
	for kind := range TableKinds {
		size += SizeOf(l.TablePages(kind, 0, l.Usable(kind)))
	}
	return size
}

// SizeOf adds ranges up.
func SizeOf(ranges []Range) (size int64) {
	for _, r := range ranges {
		size += r.Size
	}
	return size
}

// Length is the most slots, entries or granules that the lane can have.
func (l *Lane) Length(kind int) int64 {
	return int64([...]int{BySlot: len(l.Records), ByEntry: len(l.Queue), ByGranule: len(l.Steps)}[kind])
}

// Usable is how many slots, entries or granules have memory in the tables.
func (l *Lane) Usable(kind int) int64 {
	if !l.Growing {
		return l.Length(kind)
	}
	return int64(min(l.Ready[kind].Load(), uint64(l.Length(kind))))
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
func (l *Lane) GroupOf(place int) *Group { return &l.Groups[min(place, len(l.Groups)-1)] }

// Oldest is the sequence of the oldest unit that some group has yet to take.
func (l *Lane) Oldest() uint64 {
	oldest := l.Taken.Load()
	for i := 1; i < len(l.Groups); i++ {
		oldest = min(oldest, l.Groups[i].Taken.Load())
	}
	return oldest
}

// carver lays tables out one after another. With no memory it only measures them.
type carver struct {
	memory []byte
	at     int64
	// paged starts each table on a page, and lists it.
	paged  bool
	tables []table
}

// carve takes count values, which are a table of some kind with so many bits for each of its items.
func carve[T any](c *carver, count int64, kind int, bits int64) []T {
	var one T
	start, size := c.at, Align(int64(unsafe.Sizeof(one))*count, 128)
	if c.paged {
		size = Align(size, laneAlign)
	}
	c.at += size
	if kind == whole {
		bits = 8 * size
	}
	if c.paged {
		c.tables = append(c.tables, table{Range{start, size}, kind, bits})
	}
	if c.memory == nil || count == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&c.memory[start:c.at][0])), count)
}

func carveEach[T any](c *carver, count int64, kind int) []T {
	var one T
	return carve[T](c, count, kind, 8*int64(unsafe.Sizeof(one)))
}

// carveLane lays out the tables of format 1, and then those that format 2 adds.
func (g Geometry) carveLane(c *carver) (l Lane) {
	c.paged = g.Growing()
	slots, extents := int64(g.MaxUnits), int64(g.MaxUnits)+spareExtents
	if g.Growing() {
		slots, extents = g.Slots, g.Slots
	}
	returned := func() []Word { return carve[Word](c, Align(slots, 2*SlotsPerLine)/64, BySlot, 1) }

	control := carveEach[Control](c, 1, whole)
	l.Groups = []Group{{Returned: returned()}}
	l.Queue = carveEach[Entry](c, 1<<bits.Len32(g.MaxUnits-1), ByEntry)
	l.Records = carveEach[Record](c, slots, BySlot)
	l.Extents = carveEach[Extent](c, extents, BySlot)
	l.Holders = carveEach[uint32](c, slots, BySlot)
	l.Memo = carveEach[byte](c, g.MemoSize, whole)

	l.Steps = carveEach[atomic.Uint32](c, g.Spare/Granule, ByGranule)
	cursors := carveEach[Cursor](c, int64(g.Places()-1), whole)
	for g.Broadcast != 0 && len(l.Groups) < g.Places() {
		l.Groups = append(l.Groups, Group{Returned: returned()})
	}
	for i := 0; g.Readers > 0 && i < len(l.Groups); i++ {
		l.Groups[i].Claims = carveEach[Word](c, slots, BySlot)
	}
	l.tables = c.tables
	if c.memory == nil {
		return l
	}
	l.Control, l.Cursors = &control[0], []*Cursor{&control[0].Cursor}
	for i := range cursors {
		l.Cursors = append(l.Cursors, &cursors[i])
	}
	for i := range l.Groups {
		l.Groups[i].Taken = &l.Cursors[i].Taken
	}
	return l
}

// Overlay returns typed views of an arena's control area. It touches none of it.
func (g Geometry) Overlay(memory []byte) (*Header, []Lane) {
	lanes, tables, data := make([]Lane, g.Lanes), g.TablesOffset(1)-HeaderSize, g.DataOffset()
	for i := range lanes {
		l := g.carveLane(&carver{memory: memory, at: HeaderSize + int64(i)*tables})
		l.Index, l.DataOffset, l.Grain, l.MaxUnits, l.Growing = i, data, g.Grain(), uint64(g.MaxUnits), g.Growing()
		l.Base, l.Capacity, l.SpareBase, l.Spare = g.LaneBase(i), g.Capacity, g.SpareBase(i), g.Spare
		lanes[i] = l
	}
	return &carveEach[Header](&carver{memory: memory}, 1, whole)[0], lanes
}
