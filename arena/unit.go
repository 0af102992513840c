package arena

import (
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/queue"
)

// Extent is a run of a unit's bytes within the data region.
type Extent = queue.Extent

// A unit's references, its ticket's parity and whether it has separate extents share
// a word, so that the last Release seldom needs anything else of the unit.
const (
	parityBit    = 1
	separateBit  = 2
	oneReference = 4
)

// Unit is a committed unit that the reader has taken. It is reused once its
// last reference has been released.
type Unit struct {
	// All that Release reads comes first, within one cache line.
	state atomic.Uint64
	home  *readerLane
	// joined holds the binaries that Bytes had to put together.
	joined atomic.Pointer[joinedBinaries]
	slot   queue.Ticket
	// exposed is whether a broadcast's reader may have written to its private pages.
	exposed atomic.Bool
	// heirs counts the forked children that use the unit in place.
	heirs atomic.Int32
	// Watched may be set before the unit is shared, for ReaderConfig.Returned.
	Watched bool

	Lane int
	// Incarnation counts the lane's writers from 1, and Sequence its units from 0.
	Incarnation, Sequence uint64
	// Epoch rises with each new epoch and each Reset of the writer.
	Epoch uint64
	// Span is the unit's bytes with their padding.
	Span int64
	Note Note

	first [1]Extent
	shape queue.Shape
}

// Extents lists the unit's bytes, without the padding after each extent.
func (u *Unit) Extents() []Extent { return u.shape.Extents }

// Memo returns the lane's shared bytes, zero at first, in which the reader can
// leave what a replacement needs to make sense of later units. Several
// readers share them.
func (u *Unit) Memo() []byte { return u.home.Memo }

// Bytes returns n bytes of the unit, which stay valid until its last Release.
// They are in Private unless a ring had to split them.
func (u *Unit) Bytes(offset, n int64) ([]byte, error) {
	data, err := u.Private()
	if err != nil {
		return nil, err
	}
	if n == 0 && offset >= 0 && offset <= int64(len(data)) {
		return data[offset:offset:offset], nil
	}
	for i, extent := range u.shape.Extents {
		if n < 0 || offset < extent.Offset || offset-extent.Offset >= extent.Size {
			continue
		}
		available := extent.Offset + extent.Size - offset
		if n <= available {
			return data[offset : offset+n : offset+n], nil
		}
		for last := i + 1; slices.Contains(u.shape.Continued, last); last++ {
			if available += u.shape.Extents[last].Size; n <= available {
				return u.join(Extent{Offset: offset, Size: n}, u.shape.Extents[i:last+1])
			}
		}
	}
	return nil, abi.Errorf(abi.StatusInvalidArgument, "%d bytes at offset %d are not within unit %d of lane %d",
		n, offset, u.Sequence, u.Lane).InLane(u.Lane)
}

// joinedBinaries are mapped, not on the Go heap, because C may be given them.
type joinedBinaries struct {
	mu     sync.Mutex
	copies map[Extent][]byte
}

func (u *Unit) join(binary Extent, parts []Extent) ([]byte, error) {
	u.joined.CompareAndSwap(nil, &joinedBinaries{copies: map[Extent][]byte{}})
	joined := u.joined.Load()
	joined.mu.Lock()
	defer joined.mu.Unlock()
	if whole, found := joined.copies[binary]; found {
		return whole, nil
	}
	whole, err := unix.Mmap(-1, 0, int(binary.Size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, systemError(err, "allocate %s to read a split binary", Bytes(binary.Size))
	}
	data := u.home.reader.data
	filled := copy(whole, data[binary.Offset:parts[0].Offset+parts[0].Size])
	for _, part := range parts[1:] {
		filled += copy(whole[filled:], data[part.Offset:part.Offset+part.Size])
	}
	joined.copies[binary] = whole
	return whole, nil
}

// Retain adds a reference. Any goroutine that holds one may call it.
func (u *Unit) Retain() { u.state.Add(oneReference) }

// tryRetain adds a reference to a unit that somebody else may hold.
func (u *Unit) tryRetain() bool {
	for state := u.state.Load(); state >= oneReference; state = u.state.Load() {
		if u.state.CompareAndSwap(state, state+oneReference) {
			return true
		}
	}
	return false
}

// GiveBack returns one of the unit's Extents ahead of the rest, if it can return by itself;
// see SeparateSize. Nobody may use its bytes again. Any goroutine that holds a reference may call it.
func (u *Unit) GiveBack(extent int) {
	// The separate extents are the last ones.
	k := extent - (len(u.shape.Extents) - len(u.shape.Separate))
	if k < 0 || k >= len(u.shape.Separate) || u.heirs.Load() > 0 || u.shape.Separate[k].Returned() {
		return
	}
	home, part := u.home, &u.shape.Separate[k]
	u.scrub(part.Extent, u.exposed.Load())
	part.Return(home.Lane, home.group)
	wakeWriter(home.Lane)
}

// scrub does what an extent needs before it returns, which is seldom anything.
func (u *Unit) scrub(extent Extent, exposed bool) {
	r := u.home.reader
	if exposed {
		r.retire(u.Lane, extent)
	}
	if r.arena.detached.Load() {
		r.arena.discard(extent)
	}
}

// heldExtents yields the extents that have not been given back.
func (u *Unit) heldExtents(yield func(Extent) bool) {
	for _, extent := range u.shape.Extents[:len(u.shape.Extents)-len(u.shape.Separate)] {
		if !yield(extent) {
			return
		}
	}
	for i := range u.shape.Separate {
		if part := &u.shape.Separate[i]; !part.Returned() && !yield(part.Extent) {
			return
		}
	}
}

// Release drops a reference; the last one returns the unit's space to its
// writer. Any goroutine may call it, even after the reader has closed.
func (u *Unit) Release() {
	home, slot := u.home, u.slot
	state := u.state.Add(^uint64(oneReference - 1))
	if state >= oneReference {
		return
	}
	r := home.reader
	if state&separateBit != 0 || u.joined.Load() != nil || u.exposed.Load() || u.Watched || r.arena.detached.Load() {
		u.finish()
	}
	queue.Return(home.Lane, home.group, slot|queue.Ticket(state&parityBit))
	wakeWriter(home.Lane)
	if home.refs.Add(-1) == 0 {
		r.laneDrained()
	}
}

// finish is the rest of the last Release.
func (u *Unit) finish() {
	home := u.home
	if returned := home.reader.config.Returned; returned != nil && u.Watched {
		returned(u)
	}
	u.Watched = false
	if joined := u.joined.Load(); joined != nil {
		u.joined.Store(nil)
		for _, whole := range joined.copies {
			_ = unix.Munmap(whole)
		}
	}
	exposed := u.exposed.Load() && u.exposed.Swap(false)
	for extent := range u.heldExtents {
		u.scrub(extent, exposed)
	}
	for i := range u.shape.Separate {
		u.shape.Separate[i].Return(home.Lane, home.group)
	}
	// The slot's return orders all this before the unit's reuse, but through shared
	// memory, where Go's race detector does not look.
	u.state.Store(0)
}
