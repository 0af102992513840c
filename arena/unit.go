package arena

import (
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/queue"
)

// Extent is a run of a unit's bytes within the data region.
type Extent = queue.Extent

// MappedExtent is an extent, and where its reader has it.
type MappedExtent struct {
	Extent
	Address uintptr
}

// Unit is a committed unit that the reader has taken. It is reused once its
// last reference has been released.
//
// An extent stays in the arena while the program uses its pages there, or a forked child does.
// The unit's slot returns when no extent has to stay.
type Unit struct {
	// mu is the reader's. It guards the unexported fields, and the windows of the holds.
	mu *sync.Mutex
	// source is nil unless the unit has its slot.
	source *readerLane
	ticket queue.Ticket
	refs   int32
	// pins counts the transfers that read the unit's pages in the arena.
	pins int32
	// evicted is set once the program's pages are all copies, and readOnly if it never wrote to them.
	evicted, readOnly bool
	// Watched may be set before the unit is shared, for ReaderConfig.Returned.
	Watched bool
	// holds and mapped have one entry for each extent.
	holds  []hold
	mapped []MappedExtent
	// joined holds the binaries that Bytes had to put together. They are mapped, and not
	// on the Go heap, because C may be given them.
	joined map[Extent][]byte

	Lane int
	// Incarnation counts the lane's writers from 1, and Sequence its units from 0.
	Incarnation, Sequence uint64
	// Epoch rises with each new epoch and each Reset of the writer.
	Epoch uint64
	// Span is the unit's bytes with their padding.
	Span int64
	Note Note

	shape queue.Shape
	memo  []byte
	// Most units have one extent, which needs no other allocation.
	firstExtent [1]Extent
	firstHold   [1]hold
	firstMapped [1]MappedExtent
}

func (l *readerLane) newUnit() *Unit {
	u := &Unit{mu: l.reader.mu, Lane: l.Index, memo: l.Memo}
	u.shape.Extents, u.holds, u.mapped = u.firstExtent[:0], u.firstHold[:0], u.firstMapped[:0]
	return u
}

// Extents lists the unit's bytes, without the padding after each extent.
func (u *Unit) Extents() []Extent { return u.shape.Extents }

// Mapped is Extents with their addresses, which last until the last Release.
func (u *Unit) Mapped() []MappedExtent { return u.mapped }

// Memo returns the lane's shared bytes, zero at first, in which the reader can
// leave what a replacement needs to make sense of later units. Several
// readers share them. They last while the reader is open.
func (u *Unit) Memo() []byte { return u.memo }

// Bytes returns n bytes of the unit, which are the reader's to change until its last Release.
func (u *Unit) Bytes(offset, n int64) ([]byte, error) {
	if n == 0 && offset >= 0 {
		return []byte{}, nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for i, h := range u.holds {
		if n < 0 || offset < h.Offset || offset-h.Offset >= h.Size || h.window == nil {
			continue
		}
		available := h.Offset + h.Size - offset
		if n <= available {
			return h.window.bytes(Extent{Offset: offset, Size: n}), nil
		}
		for last := i + 1; slices.Contains(u.shape.Continued, last) && u.holds[last].window != nil; last++ {
			if available += u.holds[last].Size; n <= available {
				return u.join(Extent{Offset: offset, Size: n}, u.holds[i:last+1])
			}
		}
	}
	return nil, abi.Errorf(abi.StatusInvalidArgument, "%d bytes at offset %d are not within unit %d of lane %d",
		n, offset, u.Sequence, u.Lane).InLane(u.Lane)
}

// join copies a binary that a ring of an earlier release had split.
func (u *Unit) join(binary Extent, parts []hold) ([]byte, error) {
	if whole, found := u.joined[binary]; found {
		return whole, nil
	}
	whole, err := unix.Mmap(-1, 0, int(binary.Size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, systemError(err, "allocate %s to read a split binary", Bytes(binary.Size))
	}
	filled := copy(whole, parts[0].window.bytes(parts[0].Extent)[binary.Offset-parts[0].Offset:])
	for _, part := range parts[1:] {
		filled += copy(whole[filled:], part.window.bytes(part.Extent))
	}
	if u.joined == nil {
		u.joined = map[Extent][]byte{}
	}
	u.joined[binary] = whole
	return whole, nil
}

// MarkReadOnly promises that nothing writes to the unit, which saves a broadcast's reader
// asking the kernel. Call it before the unit is shared.
func (u *Unit) MarkReadOnly() { u.readOnly = true }

// Pin keeps the unit's pages in the arena until Unpin or the last Release, for a transfer that
// reads them through MapStep. It reports false, and does nothing, if they may no longer have the unit's bytes.
func (u *Unit) Pin() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	written := func(h hold) bool {
		return h.window != nil && h.window.private && u.source.reader.wasWritten(h.window, h.Extent)
	}
	if u.evicted || slices.ContainsFunc(u.holds, written) {
		return false
	}
	u.pins++
	return true
}

// Unpin undoes a Pin. The caller still has its reference.
func (u *Unit) Unpin() { u.change(func() { u.pins-- }) }

// PinCapacity is for a device that uses a unit where the reader has it. It returns the reader's
// mapping of the lane's capacity, which then lasts as long as the arena's own, or nil if the unit is elsewhere.
func (u *Unit) PinCapacity() []byte {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.source == nil {
		return nil
	}
	w := u.source.windows.capacity
	if w == nil || w.private || slices.ContainsFunc(u.holds, func(h hold) bool { return h.window != w }) {
		return nil
	}
	if u.pins++; !w.lasting {
		w.lasting = true
		u.source.reader.arena.unmapWithArena(w.memory)
	}
	return w.memory
}

// Retain adds a reference. Any goroutine that holds one may call it.
func (u *Unit) Retain() {
	u.mu.Lock()
	u.refs++
	u.mu.Unlock()
}

// GiveBack returns one of the unit's Extents ahead of the rest, if it can return by itself;
// see SeparateSize. Nobody may use its bytes again. Any goroutine that holds a reference may call it.
func (u *Unit) GiveBack(extent int) {
	u.change(func() {
		if extent >= u.firstSeparate() && extent < len(u.holds) {
			u.drop(&u.holds[extent])
			u.returnSeparate(extent)
		}
	})
}

// firstSeparate is the first of the last extents, which have slots of their own.
func (u *Unit) firstSeparate() int { return len(u.holds) - len(u.shape.Separate) }

// Release drops a reference; the last one returns the unit's space to its
// writer. Any goroutine may call it, even after the reader has closed.
func (u *Unit) Release() {
	if drained := u.lockAndRelease(); drained != nil {
		drained.finish()
	}
}

// lockAndRelease has a short way for the usual unit: one extent that nothing else keeps.
func (u *Unit) lockAndRelease() (drained *Reader) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if h := &u.firstHold[0]; u.refs == 1 && len(u.holds) == 1 && h == &u.holds[0] && len(u.shape.Separate) == 0 && h.children == 0 && !u.evicted && !h.window.private {
		u.refs = 0
		h.drop()
		return u.returnSlot()
	}
	u.unref()
	return u.returnIfUnused()
}

func (u *Unit) unref() {
	if u.refs--; u.refs > 0 {
		return
	}
	for i := range u.holds {
		u.drop(&u.holds[i])
	}
	if u.joined != nil {
		for _, whole := range u.joined {
			_ = unix.Munmap(whole)
		}
		u.joined = nil
	}
}

// change runs an action under the lock, and then returns the unit's space if that has freed it.
func (u *Unit) change(action func()) {
	if drained := u.lockAndChange(action); drained != nil {
		drained.finish()
	}
}

func (u *Unit) lockAndChange(action func()) (drained *Reader) {
	u.mu.Lock()
	defer u.mu.Unlock()
	action()
	return u.returnIfUnused()
}

// returnIfUnused returns the unit's space if nothing needs it. It gives the reader if that
// has drained it, for the caller to finish outside the lock.
func (u *Unit) returnIfUnused() (drained *Reader) {
	if source := u.source; source != nil && (u.refs == 0 || u.evicted) && u.returnSpace() && source.reader.isDrained() {
		return source.reader
	}
	return nil
}

func (u *Unit) drop(h *hold) {
	w := h.window
	if w == nil {
		return
	}
	if w.private && !w.isRetired() && !u.readOnly {
		u.source.noteWritable(w, h.Extent)
	}
	h.drop()
}

// staysInArena reports whether anything may still read an extent's pages in the arena.
func (u *Unit) staysInArena(h *hold) bool {
	return h.children > 0 || h.window != nil && (!u.evicted || u.pins > 0)
}

func (u *Unit) returnSeparate(extent int) {
	if h, l := &u.holds[extent], u.source; l != nil && !h.returned && !u.staysInArena(h) {
		h.returned = true
		queue.Return(l.Lane, l.group, u.shape.Separate[extent-u.firstSeparate()])
		wakeWriter(l.Lane)
	}
}

// returnSpace gives back whatever need not stay, and reports whether that was all of the unit.
func (u *Unit) returnSpace() bool {
	stays := u.refs > 0 && !u.evicted
	for i := range u.holds {
		if stays = stays || u.staysInArena(&u.holds[i]); i >= u.firstSeparate() {
			u.returnSeparate(i)
		}
	}
	if !stays {
		u.returnSlot()
	}
	return !stays
}

func (u *Unit) returnSlot() (drained *Reader) {
	l := u.source
	if returned := l.reader.config.Returned; u.Watched && returned != nil {
		returned(u)
	}
	if u.refs > 0 {
		// The program goes on with its copy, so the slot's next unit needs another Unit.
		l.units[u.ticket.Slot()] = nil
	}
	u.source = nil
	l.held--
	l.reader.held--
	queue.Return(l.Lane, l.group, u.ticket)
	if wakeWriter(l.Lane); l.reader.isDrained() {
		return l.reader
	}
	return nil
}
