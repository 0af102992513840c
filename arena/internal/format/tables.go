package format

import (
	"cmp"
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// The kinds of table that a growing lane gives memory to as it needs more of them.
const (
	BySlot = iota
	ByEntry
	ByGranule
	TableKinds
	// whole tables have all their memory from the start.
	whole = TableKinds
)

// Range is a run of the file's bytes.
type Range struct{ Offset, Size int64 }

// SizeOf adds ranges up.
func SizeOf(ranges []Range) (size int64) {
	for _, r := range ranges {
		size += r.Size
	}
	return size
}

// Mapper returns a range of the file as memory that stays valid while the arena is mapped.
type Mapper func(Range) ([]byte, error)

// table is where one table lies in the file.
type table struct {
	Range
	kind int
	// bits is the size of what the table has for one slot, entry or granule.
	bits int64
}

func (t *table) bytesFor(rows int64) int64 { return min((rows*t.bits+7)/8, t.Size) }

// laneLayout is where one lane's tables lie.
type laneLayout struct {
	control, queue, records, extents, holders, memo, steps, cursors table
	// These have one table for each group.
	returned, claims []table
	all              []table
	lengths          [TableKinds]int64
}

// area lays tables out one after another.
type area struct{ next, alignment int64 }

func (l *laneLayout) place(a *area, kind int, rows, bits int64) table {
	t := table{Range{a.next, Align(rows*bits/8, a.alignment)}, kind, bits}
	if kind == whole {
		t.bits = 8 * t.Size
	}
	a.next += t.Size
	l.all = append(l.all, t)
	return t
}

func bitsOf[T any]() int64 {
	var one T
	return 8 * int64(unsafe.Sizeof(one))
}

// layOutLane places a lane's tables from two offsets, and returns how far each has moved.
// The tables that grow go in the sparse area, except in a fixed arena and before format 3.
func (g Geometry) layOutLane(controlAt, sparseAt int64) (l laneLayout, controlSize, sparseSize int64) {
	control, apart := &area{controlAt, 128}, &area{sparseAt, laneAlign}
	slots, extents, sparse := int64(g.MaxUnits), int64(g.MaxUnits)+spareExtents, control
	if g.Growing() {
		slots, extents, control.alignment = g.Slots, g.Slots, laneAlign
		if g.Origin >= 3 {
			sparse = apart
		}
	}
	l.lengths = [...]int64{BySlot: slots, ByEntry: 1 << bits.Len32(g.MaxUnits-1), ByGranule: g.Spare / Granule}
	addGroup := func() { l.returned = append(l.returned, l.place(sparse, BySlot, Align(slots, 2*SlotsPerLine), 1)) }

	l.control = l.place(control, whole, 1, bitsOf[Control]())
	addGroup()
	l.queue = l.place(control, ByEntry, l.lengths[ByEntry], bitsOf[Entry]())
	l.records = l.place(sparse, BySlot, slots, bitsOf[Record]())
	l.extents = l.place(sparse, BySlot, extents, bitsOf[Extent]())
	l.holders = l.place(sparse, BySlot, slots, bitsOf[uint32]())
	l.memo = l.place(control, whole, g.MemoSize, bitsOf[byte]())
	l.steps = l.place(sparse, ByGranule, l.lengths[ByGranule], bitsOf[uint32]())
	l.cursors = l.place(control, whole, int64(g.Places()-1), bitsOf[Cursor]())
	for g.Broadcast != 0 && len(l.returned) < g.Places() {
		addGroup()
	}
	for g.Readers > 0 && len(l.claims) < len(l.returned) {
		l.claims = append(l.claims, l.place(sparse, BySlot, slots, bitsOf[Word]()))
	}
	return l, Align(control.next-controlAt, laneAlign), apart.next - sparseAt
}

func (g Geometry) measureLane() (l *Lane, controlSize, sparseSize int64) {
	l = &Lane{Growing: g.Growing()}
	l.layout, controlSize, sparseSize = g.layOutLane(0, 0)
	return l, controlSize, sparseSize
}

// TablePages lists the pages that a growing lane's tables of one kind need to go from one length to another.
func (l *Lane) TablePages(kind int, from, to int64) (pages []Range) {
	for _, t := range l.layout.all {
		start, end := Align(t.bytesFor(from), laneAlign), Align(t.bytesFor(to), laneAlign)
		if l.Growing && t.kind == kind && start < end {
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
		size += SizeOf(l.TablePages(kind, 0, l.Ready(kind)))
	}
	return size
}

func rowsOf[T any](memory []byte, count int64) []T {
	if count == 0 || len(memory) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[:count*bitsOf[T]()/8][0])), count)
}

// Overlay returns typed views of the file's first ControlSize bytes, and touches none of
// them. The lanes get the tables that grow from mapper.
func (g Geometry) Overlay(control []byte, mapper Mapper) (*Header, []Lane) {
	_, controlSize, sparseSize := g.measureLane()
	lanes, sparseAt, data := make([]Lane, g.Lanes), g.ControlSize(), g.DataOffset()
	for i := range lanes {
		l := &lanes[i]
		l.layout, _, _ = g.layOutLane(HeaderSize+int64(i)*controlSize, sparseAt+int64(i)*sparseSize)
		l.Index, l.DataOffset, l.Grain, l.MaxUnits, l.Growing = i, data, g.Grain(), uint64(g.MaxUnits), g.Growing()
		l.Base, l.Capacity, l.SpareBase, l.Spare = g.LaneBase(i), g.Capacity, g.SpareBase(i), g.Spare
		l.Shared, l.Groups, l.mapper = g.Readers > 0, len(l.layout.returned), mapper

		l.Control = &rowsOf[Control](control[l.layout.control.Offset:], 1)[0]
		l.Queue = rowsOf[Entry](control[l.layout.queue.Offset:], l.Length(ByEntry))
		l.Memo = control[l.layout.memo.Offset:][:g.MemoSize:g.MemoSize]
		l.Cursors = []*Cursor{&l.Cursor}
		cursors := rowsOf[Cursor](control[l.layout.cursors.Offset:], int64(g.Places()-1))
		for k := range cursors {
			l.Cursors = append(l.Cursors, &cursors[k])
		}
		l.slots.Store(&Slots{Groups: make([]Group, l.Groups)})
		l.steps.Store(new([]atomic.Uint32))
	}
	return &rowsOf[Header](control, 1)[0], lanes
}

func (l *Lane) mapped(kind int) int64 {
	switch kind {
	case BySlot:
		return int64(len(l.Slots().Records))
	case ByGranule:
		return int64(len(l.Steps()))
	}
	return l.Length(kind)
}

// Reach maps the tables of one kind to at least some length. Any goroutine may call it.
func (l *Lane) Reach(kind int, length int64) (err error) {
	if length <= l.mapped(kind) {
		return nil
	}
	l.mapping.Lock()
	defer l.mapping.Unlock()
	if length <= l.mapped(kind) {
		return nil
	}
	// Mapping well ahead keeps the number of mappings small.
	const least, ahead = 4096, 4
	rows := l.Length(kind)
	if l.Growing {
		rows = min(rows, Align(ahead*length, least))
	}
	memoryOf := func(t table, rows int64) []byte {
		memory, problem := l.mapper(Range{t.Offset, t.bytesFor(rows)})
		err = cmp.Or(err, problem)
		return memory
	}
	if kind == ByGranule {
		if steps := rowsOf[atomic.Uint32](memoryOf(l.layout.steps, rows), rows); err == nil {
			l.steps.Store(&steps)
		}
		return err
	}
	extents, bitmap := rows, Align(rows, 2*SlotsPerLine)
	if !l.Growing {
		extents += spareExtents
	}
	slots := &Slots{
		Records: rowsOf[Record](memoryOf(l.layout.records, rows), rows),
		Extents: rowsOf[Extent](memoryOf(l.layout.extents, extents), extents),
		Holders: rowsOf[uint32](memoryOf(l.layout.holders, rows), rows),
		Groups:  make([]Group, l.Groups),
	}
	for i := range slots.Groups {
		slots.Groups[i].Returned = rowsOf[Word](memoryOf(l.layout.returned[i], bitmap), bitmap/64)
		if l.Shared {
			slots.Groups[i].Claims = rowsOf[Word](memoryOf(l.layout.claims[i], rows), rows)
		}
	}
	if err == nil {
		l.slots.Store(slots)
	}
	return err
}
