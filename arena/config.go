package arena

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// Kind says how a unit of unknown size takes its space.
type Kind int

// The kinds of arena.
const (
	// Pool reserves one segment when the unit begins.
	Pool Kind = format.KindPool
	// Ring takes space write by write.
	Ring Kind = format.KindRing
)

// AnyWriters, as a number of lanes, makes an open arena: writers come and go, up to 256 at once,
// and its readers come to the end only after Shutdown.
const AnyWriters = -1

// Config is the shape of a new arena. Zero values choose defaults.
type Config struct {
	Kind  Kind
	Lanes int
	// Capacity is the bytes of each lane, which are reserved at once. An arena
	// with none is growing: it takes memory as it needs it, and gives it back.
	Capacity int64
	// SegmentSize is what a pool with a capacity reserves for a unit of unknown
	// size; by default the whole capacity.
	SegmentSize int64
	// MaxUnits bounds each lane's unread and held units; by default one for
	// every 4 KiB of capacity, and at least 256. In a growing arena it bounds only
	// the unread ones, by default to 16,384.
	MaxUnits int
	// MemoSize is the bytes of each lane's Unit.Memo; by default 128 KiB, or
	// 4 KiB with several readers.
	MemoSize int64
	// Name is a plain name or a path. An arena with none is anonymous.
	Name string
	// Limit bounds all the memory of a growing arena. What the system has free
	// bounds it in any case.
	Limit int64
	// Readers is how many may be open at once. Each unit goes to one of them,
	// or in a Broadcast to all.
	Readers   int
	Broadcast bool
}

func (c Config) geometry() (format.Geometry, error) {
	if err := c.check(); err != nil {
		return format.Geometry{}, err
	}
	var id [8]byte
	_, _ = rand.Read(id[:])
	g := format.Geometry{
		Version: format.Version, Origin: format.Version, Kind: uint32(c.Kind), Lanes: uint32(max(c.Lanes, 1)), Limit: c.Limit,
		ID: binary.LittleEndian.Uint64(id[:]),
	}
	memo := int64(128 << 10)
	if c.Lanes == AnyWriters {
		g.Open, g.Lanes, memo = 1, format.MaxLanes, 32<<10
	}
	if c.Readers > 1 {
		g.Readers, memo = uint32(c.Readers), format.MemoAlignment
		if c.Broadcast {
			g.Broadcast = 1
		}
	}
	var units int64
	if c.Capacity > 0 {
		c.sizeFixed(&g)
		units = min(max(g.Capacity/4096, g.Capacity/g.SegmentSize, 256), format.MaxUnits)
	} else {
		if pageSize > format.HeaderSize {
			g.LargePage = pageSize
		}
		if err := c.sizeGrowing(&g); err != nil {
			return g, err
		}
		// The tables must leave most of a small limit to the units.
		share := cmp.Or(c.Limit/int64(g.FirstLanes()), format.MaxCapacity)
		units, memo = min(max(share/4096, 256), 16384), min(memo, share/16+1)
	}
	g.MaxUnits = uint32(cmp.Or(int64(c.MaxUnits), units))
	g.Slots = cmp.Or(g.Slots, format.SlotsFor(g.MaxUnits))
	g.MemoSize = format.Align(cmp.Or(c.MemoSize, memo), format.MemoAlignment)
	if size, most := g.FileSize(), platform.LargestFile(); size > most {
		need, have := contrast(size, most)
		return g, abi.Errorf(abi.StatusLimit, "the arena needs a file of %s but `ulimit -f` allows %s", need, have)
	}
	return g.Sealed(), nil
}

func (c Config) sizeFixed(g *format.Geometry) {
	g.Capacity, g.SegmentSize = format.Align(c.Capacity, g.Grain()), format.Align(c.SegmentSize, g.Grain())
	if g.SegmentSize == 0 {
		g.SegmentSize = g.Capacity
	} else {
		// Rounding must not cost the pool a segment.
		g.Capacity = max(g.Capacity, c.Capacity/c.SegmentSize*g.SegmentSize)
	}
	spare := format.Align(g.Capacity, format.Granule)
	if c.Kind == Ring {
		// One unit may need many steps, each rounded up.
		spare *= 2
	}
	// Between them, the capacity and as much again always have a long enough run
	// for a reader that holds all but two of its largest units.
	g.Spare = spareFor(g, spare+2*format.Granule)
}

func (c Config) sizeGrowing(g *format.Geometry) error {
	// The offsets beyond the memory itself are for the gaps between steps.
	want := 2 * platform.InstalledMemory()
	if c.Limit > 0 && c.Limit < want {
		want = min(4*c.Limit, want)
	}
	if g.Spare = spareFor(g, format.Align(want, format.Granule)); g.Spare == 0 {
		return abi.Errorf(abi.StatusNoMemory, "`ulimit -f` leaves no room for the arena's file; raise it")
	}
	g.Slots = min(max(g.Spare/max(g.Grain(), 512), 1024), format.MaxSlots)
	return nil
}

// spareFor cuts the spare part of a lane down to what the process's files may have.
func spareFor(g *format.Geometry, want int64) int64 {
	lanes := int64(g.Lanes)
	// The tables come on top.
	return max(min(want, format.MaxCapacity/lanes, (platform.LargestFile()/lanes-g.Capacity)/2), 0) &^ (format.Granule - 1)
}

func (c Config) check() error {
	switch {
	case c.Kind != Pool && c.Kind != Ring:
		return abi.Errorf(abi.StatusInvalidArgument, "%d is no kind of arena; choose a pool or a ring", c.Kind)
	case c.Capacity < 0:
		return abi.Errorf(abi.StatusInvalidArgument, "an arena's capacity must be positive, or 0 for one that grows, not %d", c.Capacity)
	case c.Limit < 0:
		return abi.Errorf(abi.StatusInvalidArgument, "an arena's limit must be positive, or 0 for none, not %d", c.Limit)
	case c.Limit > 0 && c.Capacity > 0:
		return abi.Errorf(abi.StatusInvalidArgument, "a limit is for an arena that grows; give a capacity or a limit, not both")
	case c.SegmentSize > 0 && c.Capacity == 0:
		return abi.Errorf(abi.StatusInvalidArgument, "an arena that grows has no segments; give a capacity, or no segment size")
	case c.Readers < 0:
		return abi.Errorf(abi.StatusInvalidArgument, "an arena cannot have %d readers", c.Readers)
	case c.Readers > format.MaxReaders:
		return abi.Errorf(abi.StatusLimit, "%d readers pass the limit of %d for one arena", c.Readers, format.MaxReaders)
	case c.Lanes == AnyWriters && c.Capacity > 0:
		return abi.Errorf(abi.StatusInvalidArgument, "a capacity is for each of a known number of writers; give a limit instead")
	case c.Lanes < AnyWriters || c.MaxUnits < 0:
		return abi.Errorf(abi.StatusInvalidArgument, "an arena cannot have %d lanes of %d units", c.Lanes, c.MaxUnits)
	case c.SegmentSize < 0 || c.SegmentSize > c.Capacity:
		return abi.Errorf(abi.StatusInvalidArgument, "the segment size %d must lie between 0 and the capacity, %d",
			c.SegmentSize, c.Capacity)
	case c.MemoSize < 0:
		return abi.Errorf(abi.StatusInvalidArgument, "the memo size cannot be negative, as %d is", c.MemoSize)
	case c.MemoSize > format.MaxMemoSize:
		return abi.Errorf(abi.StatusLimit, "a memo of %s passes the limit of %s", Bytes(c.MemoSize), Bytes(format.MaxMemoSize))
	case c.Lanes > format.MaxLanes:
		return abi.Errorf(abi.StatusLimit, "%d writers pass the limit of %d for one arena", c.Lanes, format.MaxLanes)
	case c.MaxUnits > format.MaxUnits:
		return abi.Errorf(abi.StatusLimit, "%d units pass the limit of %d for one lane", c.MaxUnits, format.MaxUnits)
	case c.Capacity > format.MaxCapacity:
		return abi.Errorf(abi.StatusLimit, "a capacity of %s passes the limit of %s for one lane",
			Bytes(c.Capacity), Bytes(format.MaxCapacity))
	}
	return nil
}
