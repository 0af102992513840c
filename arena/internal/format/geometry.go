// Package format lays an arena out in a slice of bytes. It is the one
// description of the shared format, which docs/arena.md puts in words.
package format

import (
	"math/bits"
	"unsafe"

	"arrowdev/abi"
)

// The format's constants and limits.
const (
	Magic   = uint64(0x5645_4457_4f52_5241) // "ARROWDEV" in little-endian order
	Version = 1

	// Alignment divides every offset that a writer hands out.
	Alignment = 64
	// PageSize is a multiple of the page size of every supported system.
	PageSize = 64 << 10

	MaxLanes    = 256
	MaxUnits    = 65536
	MaxCapacity = 1 << 46
	MaxMemoSize = 1 << 40
	// MemoAlignment divides the size of a memo.
	MemoAlignment = 4096

	headerSize   = 4096
	laneAlign    = 4096
	spareExtents = 1024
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
}

// Align rounds n up to a multiple of to, a power of two.
func Align(n, to int64) int64 { return (n + to - 1) &^ (to - 1) }

// Mix folds a word into a checksum that is meant to catch accidents only.
func Mix(sum, word uint64) uint64 {
	high, low := bits.Mul64(sum^word^0x2545f4914f6cdd1d, 0x9e3779b97f4a7c15)
	return high ^ low
}

// Sealed returns g with its magic number, version and checksum filled in.
func (g Geometry) Sealed() Geometry {
	g.Magic, g.Version = Magic, Version
	sum := Mix(uint64(g.Kind), uint64(g.Lanes)<<32|uint64(g.MaxUnits))
	g.Checksum = Mix(Mix(Mix(Mix(sum, uint64(g.Capacity)), uint64(g.SegmentSize)), uint64(g.MemoSize)), g.ID)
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
			"the arena has format version %d but this library reads version %d; use one arrowdev release in every process",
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
	return g.Kind <= KindRing &&
		g.Lanes >= 1 && g.Lanes <= MaxLanes &&
		g.MaxUnits >= 1 && g.MaxUnits <= MaxUnits &&
		g.Capacity > 0 && g.Capacity <= MaxCapacity && g.Capacity%Alignment == 0 &&
		g.SegmentSize > 0 && g.SegmentSize <= g.Capacity && g.SegmentSize%Alignment == 0 &&
		g.MemoSize > 0 && g.MemoSize <= MaxMemoSize && g.MemoSize%MemoAlignment == 0
}

// LaneBase is where a lane's space starts in the data region.
func (g Geometry) LaneBase(lane int) int64 { return int64(lane) * Align(g.Capacity, laneAlign) }

// TablesOffset is where a lane's tables start in the file, and the last lane's end.
func (g Geometry) TablesOffset(lane int) int64 { return headerSize + int64(lane)*g.laneControlSize() }

// DataOffset is where the data region starts in the file.
func (g Geometry) DataOffset() int64 {
	return Align(g.TablesOffset(int(g.Lanes)), PageSize)
}

// FileSize is the size of the whole arena.
func (g Geometry) FileSize() int64 {
	return g.DataOffset() + Align(g.LaneBase(int(g.Lanes)), PageSize)
}

func (g Geometry) queueLength() int   { return 1 << bits.Len32(g.MaxUnits-1) }
func (g Geometry) extentCount() int   { return int(g.MaxUnits) + spareExtents }
func (g Geometry) returnedWords() int { return int(Align(int64(g.MaxUnits), 2*SlotsPerLine) / 64) }

func (g Geometry) laneControlSize() int64 {
	return Align(sizeOf[Control](1)+sizeOf[uint64](g.returnedWords())+sizeOf[Entry](g.queueLength())+
		sizeOf[Record](int(g.MaxUnits))+sizeOf[Extent](g.extentCount())+sizeOf[uint32](int(g.MaxUnits))+g.MemoSize, laneAlign)
}

func sizeOf[T any](count int) int64 {
	var one T
	return Align(int64(unsafe.Sizeof(one))*int64(count), 128)
}

// carve takes count values off the front of memory.
func carve[T any](memory *[]byte, count int) []T {
	size := sizeOf[T](count)
	front := (*memory)[:size]
	*memory = (*memory)[size:]
	return unsafe.Slice((*T)(unsafe.Pointer(&front[0])), count)
}

// Overlay returns typed views of an arena's control area.
func (g Geometry) Overlay(memory []byte) (*Header, []Lane) {
	lanes := make([]Lane, g.Lanes)
	for i := range lanes {
		rest := memory[g.TablesOffset(i):]
		lanes[i] = Lane{
			Control:  &carve[Control](&rest, 1)[0],
			Returned: carve[Word](&rest, g.returnedWords()),
			Queue:    carve[Entry](&rest, g.queueLength()),
			Records:  carve[Record](&rest, int(g.MaxUnits)),
			Extents:  carve[Extent](&rest, g.extentCount()),
			Holders:  carve[uint32](&rest, int(g.MaxUnits)),
			Memo:     carve[byte](&rest, int(g.MemoSize)),
			Index:    i,
			Base:     g.LaneBase(i),
			Capacity: g.Capacity,
		}
	}
	return &carve[Header](&memory, 1)[0], lanes
}
