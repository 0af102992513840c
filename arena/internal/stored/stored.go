// Package stored reads the named arenas that releases 0.1.0 and 0.2.0 left, in formats 1 and 2, so that they
// can be migrated. Nothing else knows their layouts. It never changes the file, and trusts none of it.
//
// Both formats have today's Geometry, Place, Control, Cursor and Entry, with zeros in what came later.
package stored

import (
	"io"
	"math/bits"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/queue"
)

// Arena is what a stored arena has that is worth keeping.
type Arena struct {
	Header *format.Header
	// Turn is the lane that a sole reader was to try next.
	Turn       uint64
	DataOffset int64
	Lanes      []Lane
}

// Lane is a stored lane.
type Lane struct {
	Control *format.Control
	// Cursors has one for each place.
	Cursors []format.Cursor
	// Memo is where the memo lies in the file.
	Memo  format.Range
	Steps []queue.Extent
	Units []queue.StoredUnit
}

// IsOld reports whether a header is of a format that Read takes.
func IsOld(g format.Geometry) bool {
	return g.Magic == format.Magic && g.Version >= 1 && g.Version <= 2
}

var errDamaged = abi.Errorf(abi.StatusDamaged, "the stored arena is damaged or truncated; create it again")

// reader remembers its first failure, and reads zeros from then on.
type reader struct {
	file io.ReaderAt
	err  error
}

func read[T any](r *reader, offset, count int64) []T {
	rows := make([]T, count)
	if r.err == nil && count > 0 {
		if _, err := r.file.ReadAt(unsafe.Slice((*byte)(unsafe.Pointer(&rows[0])), uintptr(count)*unsafe.Sizeof(rows[0])), offset); err != nil {
			r.err = errDamaged
		}
	}
	return rows
}

func checksum(g format.Geometry) uint64 {
	words := []uint64{uint64(g.Lanes)<<32 | uint64(g.MaxUnits), uint64(g.Capacity), uint64(g.SegmentSize), uint64(g.MemoSize), g.ID}
	if g.Version == 2 {
		words = append(words, uint64(g.Readers)<<32|uint64(g.Broadcast), uint64(g.Slots), uint64(g.Spare), uint64(g.Limit))
	}
	sum := uint64(g.Kind)
	for _, word := range words {
		sum = format.Mix(sum, word)
	}
	return sum
}

// layout is where a lane's tables lie, from its start.
type layout struct{ queue, extents, memo, steps, cursors, size, entries, extentRows int64 }

func layOut(g format.Geometry) (l layout) {
	slots, alignment := int64(g.MaxUnits), int64(128)
	if l.extentRows = slots + 1024; g.Growing() {
		slots, l.extentRows, alignment = g.Slots, g.Slots, 4096
	}
	next := func(size int64) (offset int64) {
		offset, l.size = l.size, l.size+format.Align(size, alignment)
		return offset
	}
	bitmap, groups := format.Align(slots, 1024)/8, int64(max(g.Broadcast*g.Readers, 1))
	l.entries = 1 << bits.Len32(g.MaxUnits-1)
	next(int64(unsafe.Sizeof(format.Control{})))
	next(bitmap)
	l.queue = next(64 * l.entries)
	next(32 * slots)
	l.extents = next(32 * l.extentRows)
	next(4 * slots)
	l.memo, l.steps, l.cursors = next(g.MemoSize), next(4*(g.Spare/format.Granule)), next(128*int64(g.Places()-1))
	for group := range groups {
		next(min(group, 1) * bitmap)
		next(int64(min(g.Readers, 1)) * 8 * slots)
	}
	l.size = format.Align(l.size, 4096)
	return l
}

// Read returns the arena in a file, with a header of the present format.
func Read(file io.ReaderAt) (*Arena, error) {
	r := &reader{file: file}
	a := &Arena{Header: &read[format.Header](r, 0, 1)[0]}
	old := a.Header.Geometry
	g := old
	if g.Version, g.Origin = format.Version, old.Version; !g.Growing() {
		g.Slots = format.SlotsFor(g.MaxUnits)
	}
	if a.Header.Geometry = g.Sealed(); old.Checksum != checksum(old) || g.Sealed().Check(1<<63-1) != nil {
		return nil, errDamaged
	}
	l := layOut(old)
	a.DataOffset = format.Align(format.HeaderSize+int64(g.Lanes)*l.size, format.PageSize)
	for i := range int(g.Lanes) {
		a.Lanes = append(a.Lanes, readLane(r, g, l, i))
	}
	if g.Places() == 1 {
		// A sole reader had its words in the header, and counted only the units of each lane.
		const blockedAt, turnAt = 384, 392
		place := &a.Header.Places[0]
		place.State, place.Epoch, place.BlockedNs = a.Header.ReadersOpened, a.Header.Epoch, read[format.Word](r, blockedAt, 1)[0]
		a.Turn = read[uint64](r, turnAt, 1)[0]
		for i := range a.Lanes {
			a.Lanes[i].Cursors[0].Units = a.Lanes[i].Cursors[0].Taken
		}
	}
	a.Header.ReadersOpened /= 2
	return a, r.err
}

func readLane(r *reader, g format.Geometry, l layout, index int) (lane Lane) {
	start := format.HeaderSize + int64(index)*l.size
	lane.Control = &read[format.Control](r, start, 1)[0]
	lane.Cursors = append([]format.Cursor{lane.Control.Cursor}, read[format.Cursor](r, start+l.cursors, int64(g.Places()-1))...)
	lane.Memo = format.Range{Offset: start + l.memo, Size: g.MemoSize}

	granules := g.Spare / format.Granule
	if g.Growing() {
		granules = int64(min(uint64(granules), lane.Control.Lengths[format.ByGranule].Load()))
	}
	numbers := read[uint32](r, start+l.steps, granules)
	for i, number := range numbers {
		switch {
		case number == 0 || number == format.Unusable:
		case i > 0 && numbers[i-1] == number:
			lane.Steps[len(lane.Steps)-1].Size += format.Granule
		default:
			lane.Steps = append(lane.Steps, queue.Extent{Offset: g.SpareBase(index) + int64(i)*format.Granule, Size: format.Granule})
		}
	}

	oldest := lane.Cursors[0].Taken.Load()
	for _, cursor := range lane.Cursors[:g.Broadcast*g.Readers] {
		oldest = min(oldest, cursor.Taken.Load())
	}
	entries, rowsLeft := read[format.Entry](r, start+l.queue, l.entries), l.extentRows
	for sequence := oldest; r.err == nil; sequence++ {
		head, found, intact := queue.ReadEntry(&entries[sequence%uint64(l.entries)], sequence)
		if !found {
			break
		}
		unit := queue.StoredUnit{Label: head.Label, Extents: []queue.StoredExtent{{Extent: head.First}}}
		for link := head.Link; link != 0 && intact; rowsLeft-- {
			// A row has the offset, the bytes reserved, twice the bytes used plus one if they continue, and the next link.
			row := read[[4]uint64](r, start+l.extents+32*int64(link-1), 1)[0]
			if intact, link = link <= uint64(l.extentRows) && rowsLeft > 0, row[3]; row[2] > 1 {
				extent := queue.Extent{Offset: int64(row[0]), Size: int64(row[2] >> 1)}
				unit.Extents = append(unit.Extents, queue.StoredExtent{Extent: extent, Continues: row[2]&1 == 1})
			}
		}
		if lane.Units = append(lane.Units, unit); !intact {
			r.err = errDamaged
		}
	}
	return lane
}
