package format

import (
	"cmp"
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// The kinds of table that a lane gives memory to as it needs more of them.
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
	control, queue, records, memo, steps, cursors table
	// These have one table for each group.
	returned, claims []table
	all              []table
	// lengths is the most rows of each kind, and reserved is how many have memory from the start.
	lengths, reserved [TableKinds + 1]int64
	page              int64
}

// area lays tables out one after another.
type area struct{ next int64 }

func (l *laneLayout) add(a *area, kind int, rows, bits int64) table {
	t := table{Range{a.next, Align(rows*bits/8, l.page)}, kind, bits}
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
// The tables that grow go in the sparse area.
func (g Geometry) layOutLane(controlAt, sparseAt int64) (l laneLayout, controlSize, sparseSize int64) {
	control, sparse := &area{controlAt}, &area{sparseAt}
	l.all, l.page = make([]table, 0, 8), g.tablePage()
	l.lengths = [...]int64{BySlot: g.Slots, ByEntry: 1 << bits.Len32(g.MaxUnits-1), ByGranule: g.Spare / Granule, whole: 1}
	if !g.Growing() {
		l.reserved = l.lengths
	}
	l.control = l.add(control, whole, 1, bitsOf[Control]())
	l.queue = l.add(control, ByEntry, l.lengths[ByEntry], bitsOf[Entry]())
	l.memo = l.add(control, whole, g.MemoSize, bitsOf[byte]())
	l.cursors = l.add(control, whole, int64(g.Places()-1), bitsOf[Cursor]())
	l.records = l.add(sparse, BySlot, g.Slots, bitsOf[Record]())
	l.steps = l.add(sparse, ByGranule, l.lengths[ByGranule], bitsOf[uint32]())
	for range max(g.Broadcast*g.Readers, 1) {
		l.returned = append(l.returned, l.add(sparse, BySlot, Align(g.Slots, 2*SlotsPerLine), 1))
		l.claims = append(l.claims, l.add(sparse, BySlot, g.Slots, bitsOf[Word]()))
	}
	return l, control.next - controlAt, sparse.next - sparseAt
}

func (g Geometry) measureLane() (l *Lane, controlSize, sparseSize int64) {
	l = new(Lane)
	l.layout, controlSize, sparseSize = g.layOutLane(0, 0)
	return l, controlSize, sparseSize
}

// TablePages lists the pages that the tables of one kind need, beyond those reserved, to go from one length to another.
func (l *Lane) TablePages(kind int, from, to int64) (pages []Range) {
	for _, t := range l.layout.all {
		start, end := Align(t.bytesFor(max(from, l.layout.reserved[kind])), l.layout.page), Align(t.bytesFor(to), l.layout.page)
		if t.kind == kind && start < end {
			pages = append(pages, Range{t.Offset + start, end - start})
		}
	}
	return pages
}

// FirstPages lists what a new lane needs, beyond what is reserved.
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
		l.layout, _, _ = g.layOutLane(g.tablePage()+int64(i)*controlSize, sparseAt+int64(i)*sparseSize)
		l.Index, l.DataOffset, l.Grain, l.MaxUnits, l.MaxLive = i, data, g.Grain(), uint64(g.MaxUnits), uint64(g.MaxUnits)
		if g.Growing() {
			l.MaxLive = MaxSlots
		}
		l.Base, l.Capacity, l.SpareBase, l.Spare = g.LaneBase(i), g.Capacity, g.SpareBase(i), g.Spare
		l.Shared, l.Groups, l.mapper = g.Readers > 0, len(l.layout.returned), mapper

		l.Control = &rowsOf[Control](control[l.layout.control.Offset:], 1)[0]
		l.Queue = rowsOf[Entry](control[l.layout.queue.Offset:], l.Length(ByEntry))
		l.Memo = control[l.layout.memo.Offset:][:g.MemoSize:g.MemoSize]
		// Go checks a pointer by reading through it, which would give memory to a lane that has none.
		l.Cursors = []*Cursor{&rowsOf[Cursor](control[l.layout.control.Offset+int64(unsafe.Offsetof(Control{}.Cursor)):], 1)[0]}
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
	rows := min(l.Length(kind), Align(ahead*length, least))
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
	bitmap := Align(rows, 2*SlotsPerLine)
	slots := &Slots{Records: rowsOf[Record](memoryOf(l.layout.records, rows), rows), Groups: make([]Group, l.Groups)}
	for i := range slots.Groups {
		slots.Groups[i].Returned = rowsOf[Word](memoryOf(l.layout.returned[i], bitmap), bitmap/64)
		slots.Groups[i].Claims = rowsOf[Word](memoryOf(l.layout.claims[i], rows), rows)
	}
	if err == nil {
		l.slots.Store(slots)
	}
	return err
}
