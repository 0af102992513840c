package arena

import (
	"cmp"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A fork copies up to this much of what the readers of growing arenas hold. Beyond it the units
// stay held for the child, which costs no time but would starve a fixed arena.
const forkCopyLimit = 16 << 20

// Fork keeps the units that this process holds unchanged for a child that it is about to fork.
type Fork struct {
	// Moves lists the pages that the child must move, before it runs anything else.
	Moves []Move
	// mappings are for the child alone.
	mappings [][]byte
	// copied counts the bytes from growing arenas.
	copied int64
}

// Move is a private copy of some pages, and where it belongs.
type Move struct{ From, To, Size uintptr }

// inheritance is the units that are held for a child, for as long as it has a lock.
type inheritance struct {
	lock  int64
	units []*Unit
}

var forks atomic.Int64

// BeforeFork is for a host on Linux that forks without exec. The parent calls Done afterwards.
func BeforeFork() *Fork {
	f := new(Fork)
	for _, a := range enrolled() {
		a.mu.Lock()
		readers := slices.Clone(a.readers)
		a.mu.Unlock()
		for _, r := range readers {
			if units := r.retainHeld(); len(units) > 0 && (f.copy(r, units) || !f.hold(r, units)) {
				releaseBorrowed(units)
			}
		}
	}
	return f
}

// Done frees the parent's share of what was made for the child.
func (f *Fork) Done() {
	for _, mapping := range f.mappings {
		_ = unix.Munmap(mapping)
	}
}

func (r *Reader) retainHeld() (held []*Unit) {
	r.unitsMu.Lock()
	defer r.unitsMu.Unlock()
	for i := range r.lanes {
		for _, block := range r.lanes[i].units {
			for k := 0; block != nil && k < len(block); k++ {
				if block[k].tryRetain() {
					held = append(held, &block[k])
				}
			}
		}
	}
	return held
}

// releaseBorrowed leaves a last release to another goroutine. It may close a descriptor,
// which the host does not allow during a fork.
func releaseBorrowed(units []*Unit) {
	for _, u := range units {
		if state := u.state.Load(); state < 2*oneReference || !u.state.CompareAndSwap(state, state-oneReference) {
			go u.Release()
		}
	}
}

// pagesOf lists, in order, the runs of whole pages that hold some units.
func pagesOf(units []*Unit) (runs []Extent, size int64) {
	var extents []Extent
	for _, u := range units {
		extents = slices.AppendSeq(extents, u.heldExtents)
	}
	slices.SortFunc(extents, func(a, b Extent) int { return cmp.Compare(a.Offset, b.Offset) })
	page := int64(os.Getpagesize())
	for _, extent := range extents {
		from, to := extent.Offset&^(page-1), format.Align(extent.Offset+extent.Size, page)
		if n := len(runs); n > 0 && from <= runs[n-1].Offset+runs[n-1].Size {
			from, size, runs = runs[n-1].Offset, size-runs[n-1].Size, runs[:n-1]
		}
		runs, size = append(runs, Extent{Offset: from, Size: to - from}), size+to-from
	}
	return runs, size
}

// copy reports whether the child can have the units as memory of its own.
func (f *Fork) copy(r *Reader, units []*Unit) bool {
	// Each run costs the child two mappings, of which Linux allows about 65,000.
	const mostRuns = 8192
	runs, size := pagesOf(units)
	if size == 0 {
		return true
	}
	scarce := func(limit MemoryLimit) bool { return limit.Free < 2*size }
	growing := r.arena.geometry.Growing()
	if len(runs) > mostRuns || growing && f.copied+size > forkCopyLimit || size > 1<<20 && slices.ContainsFunc(MemoryLimits(""), scarce) {
		return false
	}
	copies, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return false
	}
	f.mappings = append(f.mappings, copies)
	if growing {
		f.copied += size
	}
	for _, run := range runs {
		pages := r.Private()[run.Offset:][:run.Size]
		f.Moves = append(f.Moves, Move{uintptr(unsafe.Pointer(&copies[0])), uintptr(unsafe.Pointer(&pages[0])), uintptr(run.Size)})
		copies = copies[copy(copies, pages):]
	}
	return true
}

// hold keeps the units until the child and its own children have gone or called exec. A
// lock lasts as long as any mapping of its open file description, and they inherit one.
func (f *Fork) hold(r *Reader, units []*Unit) bool {
	a := r.arena
	a.fileMu.RLock()
	defer a.fileMu.RUnlock()
	if a.detached.Load() {
		a.forked.Store(true)
		return false
	}
	// The host's own way to open would close the descriptor in the child, and may be locked.
	fd, err := Host{}.reopen(a.file.fd)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	lock := format.LockHeirs + int64(r.holder)*format.HeirLocks + forks.Add(1)%format.HeirLocks
	if locked, _ := tryLock(fd, lock, platform.Shared); !locked {
		return false
	}
	mapping, err := unix.Mmap(fd, 0, format.HeaderSize, unix.PROT_NONE, unix.MAP_SHARED)
	if err != nil {
		return false
	}
	f.mappings = append(f.mappings, mapping)
	for _, u := range units {
		u.heirs.Add(1)
	}
	a.mu.Lock()
	a.inherited = append(a.inherited, inheritance{lock, units})
	a.mu.Unlock()
	a.startTending()
	return true
}

// releaseInherited releases the units of children that have gone. Until then those keep the arena mapped.
func (a *Arena) releaseInherited() {
	var units []*Unit
	a.mu.Lock()
	a.inherited = slices.DeleteFunc(a.inherited, func(i inheritance) bool {
		gone := !a.isLocked(i.lock)
		if gone {
			units = append(units, i.units...)
		}
		return gone
	})
	a.mu.Unlock()
	for _, u := range units {
		u.heirs.Add(-1)
		u.Release()
	}
}
