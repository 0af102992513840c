// Package format lays an arena out in a slice of bytes. It is the one
// description of the shared format, which docs/internals/arena-format.md puts in words.
package format

import (
	"math/bits"
	"os"
	"unsafe"

	"arrowdev/abi"
)

// The format's constants and limits.
const (
	Magic   = uint64(0x5645_4457_4f52_5241) // "ARROWDEV" in little-endian order
	Version = 3

	// Alignment divides every offset that a writer hands out.
	Alignment = 64
	// PageSize is a multiple of the page size of every supported system.
	PageSize = 64 << 10

	// Granule divides the offset and the size of every step, which is a run of
	// a lane's spare addresses that has been given memory.
	Granule = PageSize

	MaxLanes    = 256
	MaxReaders  = 64
	MaxUnits    = 65536
	MaxSlots    = 1 << 24
	MaxCapacity = 1 << 46
	MaxMemoSize = 1 << 40
	// MemoAlignment divides the size of a memo.
	MemoAlignment = 4096

	HeaderSize = 4096
	laneAlign  = 4096
)

// The kinds of arena.
const (
	KindPool = iota
	KindRing
)

// Geometry opens the file and never changes. Every offset in the arena
// follows from it, so a process checks a private copy once and uses only that.
type Geometry struct {
	Magic       uint64
	Version     uint32
	Kind        uint32
	Lanes       uint32
	MaxUnits    uint32
	Capacity    int64
	SegmentSize int64
	MemoSize    int64
	ID          uint64
	Checksum    uint64

	// Readers is zero for one reader.
	Readers   uint32
	Broadcast uint32
	// Slots is how many extents a lane can describe.
	Slots int64
	// Spare is the size of each lane's addresses that get memory on demand.
	Spare int64
	// Limit, unless it is zero, bounds all the memory of a growing arena.
	Limit int64

	// Origin is the format that the arena was created in, before any migration.
	Origin uint32
	// Open is 1 if any number of writers may come and go.
	Open uint32
	// LargePage is zero, or the page size of a system whose pages are larger than 4,096 bytes.
	LargePage int64
}

// tablePage divides the offset and the size of every table. The kernel gives a growing arena's
// tables memory a page at a time, so they must share none if that memory is to be counted.
func (g Geometry) tablePage() int64 { return max(g.LargePage, HeaderSize) }

// Growing reports whether all of the arena's space is spare.
func (g Geometry) Growing() bool { return g.Capacity == 0 }

// SlotsFor sizes the table of a lane with a capacity, whose units may each have a further extent, and a few many.
func SlotsFor(maxUnits uint32) int64 { return 2*int64(maxUnits) + 1024 }

// Places is how many readers may be open at once.
func (g Geometry) Places() int { return max(int(g.Readers), 1) }

// Grain divides the offset and the size of every extent. A broadcast's extents
// share no page, so that a reader can have a private copy of one alone.
func (g Geometry) Grain() int64 {
	if g.Broadcast != 0 {
		return int64(os.Getpagesize())
	}
	return Alignment
}

// Align rounds n up to a multiple of to, a power of two.
func Align(n, to int64) int64 { return (n + to - 1) &^ (to - 1) }

// Mix folds a word into a checksum that is meant to catch accidents only.
func Mix(sum, word uint64) uint64 {
	high, low := bits.Mul64(sum^word^0x2545f4914f6cdd1d, 0x9e3779b97f4a7c15)
	return high ^ low
}

// Sealed returns g with its magic number and checksum filled in.
func (g Geometry) Sealed() Geometry {
	g.Magic = Magic
	sum := Mix(uint64(g.Kind), uint64(g.Lanes)<<32|uint64(g.MaxUnits))
	g.Checksum = Mix(Mix(Mix(Mix(sum, uint64(g.Capacity)), uint64(g.SegmentSize)), uint64(g.MemoSize)), g.ID)
	sum = Mix(g.Checksum, uint64(g.Readers)<<32|uint64(g.Broadcast))
	g.Checksum = Mix(Mix(Mix(Mix(sum, uint64(g.Slots)), uint64(g.Spare)), uint64(g.Limit)), uint64(g.Origin)<<32|uint64(g.Open))
	g.Checksum += uint64(g.LargePage)
	return g
}

// Bytes returns g as it stands in the file, sharing g's memory.
func (g *Geometry) Bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(g)), unsafe.Sizeof(*g))
}

// Check refuses a geometry that is foreign, damaged or larger than its file.
func (g Geometry) Check(fileSize int64) error {
	switch {
	case g.Magic != Magic:
		return abi.Errorf(abi.StatusDamaged, "not an arrowdev arena: its magic number is %#x, not %#x", g.Magic, Magic)
	case g.Version != Version:
		return abi.Errorf(abi.StatusDamaged,
			"the arena has format version %d but this library reads versions 1 to %d; use one arrowdev release in every process",
			g.Version, Version)
	case g != g.Sealed() || !g.withinLimits():
		return abi.Errorf(abi.StatusDamaged, "the arena's header is damaged; create the arena again")
	case fileSize < g.FileSize():
		return abi.Errorf(abi.StatusDamaged, "the arena's file is truncated: it has %d of %d bytes; create the arena again",
			fileSize, g.FileSize())
	}
	return nil
}

func (g Geometry) withinLimits() bool {
	fixed := g.Capacity > 0 && g.Capacity <= MaxCapacity && g.Capacity%g.Grain() == 0 &&
		g.SegmentSize > 0 && g.SegmentSize <= g.Capacity && g.SegmentSize%Alignment == 0 && g.Limit == 0 && g.Open == 0
	growing := g.Growing() && g.SegmentSize == 0 && g.Spare > 0 && g.Limit >= 0
	return (fixed || growing) && g.Kind <= KindRing && g.Slots >= 1 && g.Slots <= MaxSlots &&
		g.Lanes >= 1 && g.Lanes <= MaxLanes &&
		g.MaxUnits >= 1 && g.MaxUnits <= MaxUnits &&
		g.MemoSize > 0 && g.MemoSize <= MaxMemoSize && g.MemoSize%MemoAlignment == 0 &&
		g.Spare >= 0 && g.Spare <= MaxCapacity && g.Spare%Granule == 0 &&
		g.Readers != 1 && g.Readers <= MaxReaders && g.Broadcast <= min(g.Readers, 1) &&
		g.Origin <= Version && g.Open <= 1 && g.LargePage >= 0 && PageSize%g.tablePage() == 0
}

// LaneBase is where a lane's capacity starts in the data region.
func (g Geometry) LaneBase(lane int) int64 { return int64(lane) * Align(g.Capacity, laneAlign) }

// SpareBase is where a lane's spare addresses start in the data region. Those
// of the first lane follow the capacity of the last.
func (g Geometry) SpareBase(lane int) int64 {
	return Align(g.LaneBase(int(g.Lanes)), PageSize) + int64(lane)*g.Spare
}

// ControlSize is the start of the file that every process maps: the header, and
// the tables that do not grow with a lane.
func (g Geometry) ControlSize() int64 {
	_, control, _ := g.measureLane()
	return Align(g.tablePage()+int64(g.Lanes)*control, PageSize)
}

// DataOffset is where the data region starts in the file.
func (g Geometry) DataOffset() int64 {
	_, _, sparse := g.measureLane()
	return Align(g.ControlSize()+int64(g.Lanes)*sparse, PageSize)
}

// Reserved is how much of the start of the file has memory from the outset: with a capacity, all the tables too.
func (g Geometry) Reserved() int64 {
	if g.Growing() {
		return g.tablePage()
	}
	return g.DataOffset() + g.SpareBase(0)
}

// FirstLanes is how many lanes have memory in a new arena.
func (g Geometry) FirstLanes() int {
	if g.Open != 0 {
		return 1
	}
	return int(g.Lanes)
}

// FirstSize is all the memory of a new arena.
func (g Geometry) FirstSize() int64 {
	lane, _, _ := g.measureLane()
	return g.Reserved() + int64(g.FirstLanes())*SizeOf(lane.FirstPages())
}

// FileSize is the size of the whole arena, holes included.
func (g Geometry) FileSize() int64 { return g.DataOffset() + g.SpareBase(int(g.Lanes)) }
