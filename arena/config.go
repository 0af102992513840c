package arena

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"

	"golang.org/x/sys/unix"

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

// Config is the shape of a new arena. Zero values choose defaults.
type Config struct {
	Kind  Kind
	Lanes int
	// Capacity is the bytes of each lane.
	Capacity int64
	// SegmentSize is what a pool reserves for a unit of unknown size; by
	// default the whole capacity.
	SegmentSize int64
	// MaxUnits bounds each lane's unread and held units; by default one for
	// every 4 KiB of capacity, and at least 256.
	MaxUnits int
	// MemoSize is the bytes of each lane's Unit.Memo; by default 128 KiB.
	MemoSize int64
	// Name is a plain name or a path. An arena with none is anonymous.
	Name string
}

func (c Config) geometry() (format.Geometry, error) {
	if err := c.check(); err != nil {
		return format.Geometry{}, err
	}
	capacity, segment := format.Align(c.Capacity, format.Alignment), format.Align(c.SegmentSize, format.Alignment)
	if segment == 0 {
		segment = capacity
	} else {
		// Rounding must not cost the pool a segment.
		capacity = max(capacity, c.Capacity/c.SegmentSize*segment)
	}
	units := int64(c.MaxUnits)
	if units == 0 {
		units = min(max(capacity/4096, capacity/segment, 256), format.MaxUnits)
	}
	var id [8]byte
	_, _ = rand.Read(id[:])
	return format.Geometry{
		Kind: uint32(c.Kind), Lanes: uint32(max(c.Lanes, 1)), MaxUnits: uint32(units),
		MemoSize: format.Align(cmp.Or(c.MemoSize, 128<<10), format.MemoAlignment),
		Capacity: capacity, SegmentSize: segment, ID: binary.LittleEndian.Uint64(id[:]),
	}.Sealed(), nil
}

func (c Config) check() error {
	switch {
	case c.Kind != Pool && c.Kind != Ring:
		return abi.Errorf(abi.StatusInvalidArgument, "%d is no kind of arena; choose a pool or a ring", c.Kind)
	case c.Capacity <= 0:
		return abi.Errorf(abi.StatusInvalidArgument, "an arena's capacity must be positive, not %d", c.Capacity)
	case c.Lanes < 0 || c.MaxUnits < 0:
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

// Host lets the embedding program supply services. Every field is optional.
type Host struct {
	// NewCopy is called for each writer. Its result fills dst, which is in the
	// arena, from src of the same length.
	NewCopy func() func(dst, src []byte)
	// OpenPrivate opens a descriptor that a forked child must not keep, because
	// an inherited lock would make a dead parent look alive.
	OpenPrivate  func(path string, flags int) (int, error)
	ClosePrivate func(fd int)
}

func (h Host) newCopy() func(dst, src []byte) {
	if h.NewCopy != nil {
		return h.NewCopy()
	}
	return func(dst, src []byte) { copy(dst, src) }
}

// reopen returns a private open file description of fd's file, to lock through.
func (h Host) reopen(fd int) (int, error) {
	open := h.OpenPrivate
	if open == nil {
		open = func(path string, flags int) (int, error) { return unix.Open(path, flags, 0) }
	}
	path, err := platform.PathOf(fd)
	private := -1
	if err == nil {
		err = platform.Retry(func() (err error) {
			private, err = open(path, unix.O_RDWR|unix.O_CLOEXEC)
			return err
		})
	}
	if err != nil {
		return -1, systemError(err, "open the arena again as %s", path)
	}
	if !sameFile(fd, private) {
		h.closePrivate(private)
		return -1, abi.Errorf(abi.StatusNotFound, "%s is no longer this arena; open writers and readers before unlinking it", path)
	}
	return private, nil
}

// closePrivate unlocks first, in case a child that forked behind the host's
// back, or has yet to run its fork handler, shares the description.
func (h Host) closePrivate(fd int) {
	platform.UnlockAll(fd)
	if h.ClosePrivate != nil {
		h.ClosePrivate(fd)
		return
	}
	_ = unix.Close(fd)
}
