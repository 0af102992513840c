package arena

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A closed arena lasts while its units are held. It costs its tables and three descriptors,
// and a process may keep a few units from each of thousands. So few are allowed to stay.
const (
	// One with no more than this is evicted at once: the copy is smaller than its tables.
	smallClosedArena = 256 << 10
	// Beyond this many, the one that holds least is evicted.
	mostClosedArenas = 32
)

// countEndpoints notes that writers or readers have opened or closed, and reports whether
// any may still open. The caller has a reference to the arena.
func (a *Arena) countEndpoints(change int) bool {
	a.mu.Lock()
	a.endpoints += change
	becomes := a.endpoints == 0 && a.closed.Load() && !a.isClosedWithViews.Swap(true)
	open := !a.isClosedWithViews.Load()
	a.mu.Unlock()
	if becomes {
		a.retire()
		a.shrinkAfterClose()
	}
	return open
}

func (a *Arena) shrinkAfterClose() {
	if a.heldBytes() <= smallClosedArena {
		a.evictAll()
		return
	}
	a.startMaintenance()
	closed, release := retainClosedArenas()
	defer release()
	sizes := map[*Arena]int64{}
	for _, other := range closed {
		// One that holds nothing is only waiting for forked children to go.
		if size := other.heldBytes(); size > 0 {
			sizes[other] = size
		}
	}
	if len(sizes) > mostClosedArenas {
		least := slices.MinFunc(closed, func(a, b *Arena) int {
			return cmp.Compare(cmp.Or(sizes[a], math.MaxInt64), cmp.Or(sizes[b], math.MaxInt64))
		})
		if canAfford(sizes[least]) {
			least.evictAll()
		}
	}
}

func retainClosedArenas() (closed []*Arena, release func()) {
	return retainArenas(func(a *Arena) bool { return a.isClosedWithViews.Load() })
}

// heldBytes is what the program uses of the arena's pages.
func (a *Arena) heldBytes() (size int64) {
	for _, r := range a.listReaders() {
		r.mu.Lock()
		size += sizeOf(r.uncopiedHolds())
		r.mu.Unlock()
	}
	return size
}

func (a *Arena) evictAll() {
	for _, r := range a.listReaders() {
		r.evictAll()
	}
}

// maintainClosedArenas runs whenever an arena is created, so that a program which makes one for each
// epoch does not outrun the background.
func maintainClosedArenas() {
	closed, release := retainClosedArenas()
	for _, a := range closed {
		a.maintainSafely(a.maintain)
	}
	release()
	emptyAbandonedFiles()
}

// A file with no name lasts as long as any mapping or descriptor of it. Evicted units are mappings
// of it, and so is much in a forked child. So an arena that is over is emptied, once all have left it.

// outlivesAttachment reports whether the file may last although nobody can use it.
func (a *Arena) outlivesAttachment() bool {
	stat, err := statRegular(a.file.fd)
	return (a.hasCopies.Load() || process.forks.Load() != a.forksAtStart) && err == nil && stat.Nlink == 0
}

// isOver reports whether no process that attaches later could have a use for the arena.
func (a *Arena) isOver() bool {
	if !a.hadSoleReader.Load() || a.isShutDown() {
		return a.hadSoleReader.Load()
	}
	for i := range a.usedLanes() {
		if a.lanes[i].Committed.Load() != a.lanes[i].Oldest() {
			return false
		}
	}
	return a.hasCopies.Load()
}

// abandonedFile is a private descriptor, with no locks, of an arena that is over.
type abandonedFile struct {
	fd   int
	host Host
}

func (f abandonedFile) tryToEmpty() bool {
	if isOnlyProcess, _ := tryLock(f.fd, format.LockPresence, platform.Exclusive); !isOnlyProcess {
		return false
	}
	defer unlock(f.fd, format.LockPresence)
	if platform.ProbeRange(f.fd, format.LockChildren, 0) != platform.Unlocked {
		return false
	}
	stat, _ := statRegular(f.fd)
	if (file{private: f.fd}).setHeaderFlag(unsafe.Offsetof(format.Header{}.Emptied)) == nil {
		_ = platform.Punch(f.fd, format.HeaderSize, stat.Size)
	}
	return true
}

// emptyLater takes a file over, unless it is listed already.
func emptyLater(f abandonedFile) bool {
	process.mu.Lock()
	defer process.mu.Unlock()
	if slices.ContainsFunc(process.abandoned, func(other abandonedFile) bool { return sameFile(f.fd, other.fd) }) {
		return false
	}
	process.abandoned = append(process.abandoned, f)
	startBackground()
	return true
}

func emptyAbandonedFiles() {
	process.mu.Lock()
	files := process.abandoned
	process.abandoned = nil
	process.mu.Unlock()
	for _, f := range files {
		if f.tryToEmpty() || !emptyLater(f) {
			f.host.closePrivate(f.fd)
		}
	}
}

// giveBackFile follows leave.
func (a *Arena) giveBackFile() {
	if !a.outlivesAttachment() {
		return
	}
	f, over := abandonedFile{a.file.private, a.host}, a.isOver()
	if over && f.tryToEmpty() {
		return
	}
	a.trimAllLanes()
	platform.UnlockAll(f.fd)
	if over && emptyLater(f) {
		a.file.private = -1
	}
}
