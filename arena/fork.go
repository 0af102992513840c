package arena

import (
	"cmp"
	"slices"

	"golang.org/x/sys/unix"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// After a fork each process keeps the values of the units that were held, and neither sees the
// other's writes. Two steps bring that about:
//
//  1. The held pages are mapped again copy-on-write, so that no write reaches the arena.
//  2. The writer is kept from changing them: their extents stay in the arena until the child has
//     gone. Where that would starve the writer or cannot be arranged, the pages are copied instead.

// Fork is a fork in progress.
type Fork struct {
	// Denied lists the pages that are still shared, which the child must make inaccessible
	// before it runs anything else. Err says why.
	Denied []Pages
	Err    error
	// Candidates are the child's, for it to write its process and its exit to.
	Candidates []CandidateSlot
	toWatch    []childSlot
	// leftover is unmapped after the fork, and childLocks are for the child alone.
	leftover, childLocks [][]byte
}

// Pages is a run of this process's addresses.
type Pages struct{ Address, Size uintptr }

// unitHold is a hold, with its unit.
type unitHold struct {
	*hold
	unit *Unit
}

// childHolds is the extents that stay in the arena for a child, for as long as it has a lock.
type childHolds struct {
	lock  int64
	holds []unitHold
}

// BeforeFork is for a host on Linux that forks without exec. The parent calls Done afterwards, on
// the thread that forked, and has one Fork at a time. worker is nil if nothing is known of the child.
func BeforeFork(worker *Worker) *Fork {
	f := new(Fork)
	process.forks.Add(1)
	for _, a := range registeredArenas() {
		f.announceChild(a, worker)
	}
	for _, r := range setForking(true) {
		// Finishing closes a descriptor, which the host may not allow during a fork.
		if r.releaseInherited() {
			go r.finish()
			continue
		}
		for _, u := range f.protect(r) {
			u.copyForChild()
			if drained := u.lockAndRelease(); drained != nil {
				go drained.finish()
			}
		}
	}
	return f
}

// Done frees the parent's share of what was made for the child.
func (f *Fork) Done() {
	for _, r := range setForking(false) {
		r.mu.Lock()
		r.forking = false
		r.mu.Unlock()
	}
	unmapAll(f.childLocks)
	watchChild(f.toWatch)
	if len(f.leftover) > 0 {
		// This takes time in proportion to the windows, and not to what is held.
		go unmapAll(f.leftover)
	}
}

// protect makes a reader's held pages copy-on-write, and has them stay for the child. It returns
// the units that are to be copied instead, with a reference to each.
func (f *Fork) protect(r *Reader) (toCopy []*Unit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forking = true
	holds := r.uncopiedHolds()
	leftover, denied, err := r.makePrivate(holds)
	f.leftover, f.Denied, f.Err = append(f.leftover, leftover...), append(f.Denied, denied...), cmp.Or(f.Err, err)
	holds = slices.DeleteFunc(holds, func(h unitHold) bool { return !h.window.private })
	// A child that kept the space of a bounded arena could starve its writers.
	bounded := !r.arena.geometry.Growing() || r.arena.geometry.Limit > 0
	if len(holds) == 0 || (!bounded || !canAfford(sizeOf(holds))) && f.keepForChild(r, holds) {
		return nil
	}
	r.mayEvict = r.mayEvict || r.arena.geometry.Growing()
	return retainUnits(holds)
}

// keepForChild lasts until the child and its own children have gone or called exec. A
// lock lasts as long as any mapping of its open file description, and they inherit one.
func (f *Fork) keepForChild(r *Reader, holds []unitHold) bool {
	a := r.arena
	// The host's own way to open would close the descriptor in the child, and may be locked.
	fd, err := Host{}.reopen(a.file.fd)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	lock := format.LockChildren + int64(r.holder)*format.ChildLocks + process.forks.Load()%format.ChildLocks
	if locked, _ := tryLock(fd, lock, platform.Shared); !locked {
		return false
	}
	mapping, err := platform.Map(fd, 0, pageSize, false)
	if err != nil {
		return false
	}
	f.childLocks = append(f.childLocks, mapping)
	for _, h := range holds {
		h.children++
	}
	r.inherited = append(r.inherited, childHolds{lock, holds})
	a.startMaintenance()
	return true
}

// copyForChild copies a unit's pages. Any that it cannot copy stay in the arena for good.
func (u *Unit) copyForChild() {
	if u.copyPages() == nil {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for i := range u.holds {
		if h := &u.holds[i]; h.window != nil && !h.copied {
			h.children++
		}
	}
}

// releaseInherited lets go of what was kept for children that have gone. It reports
// whether that has drained the reader, which the caller must then finish.
func (r *Reader) releaseInherited() (drained bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inherited = slices.DeleteFunc(r.inherited, func(i childHolds) bool {
		if r.arena.isLocked(i.lock) {
			return false
		}
		for k, h := range i.holds {
			h.children--
			// A unit's holds are neighbours in the list.
			if last := k == len(i.holds)-1 || i.holds[k+1].unit != h.unit; last && h.unit.returnSpace() {
				drained = r.isDrained()
			}
		}
		r.mayEvict = true
		return true
	})
	return drained
}
