package arena

import (
	"cmp"
	"slices"

	"arrowdev/arena/internal/platform"
)

// To evict a unit is to give the program a copy of its pages, at the same addresses, and return its space.
// The unit is then ordinary memory, which costs the arena nothing and needs nothing at a fork.

const (
	// Pages are copied in pieces of this size, between which the reader's lock is free.
	copyPiece = 2 << 20
	// The background evicts this much in a round, which bounds what is in memory twice.
	evictedInARound = 256 << 20
)

// uncopiedHolds lists what the program uses of the arena's pages. It needs the reader's lock.
func (r *Reader) uncopiedHolds() (holds []unitHold) {
	for i := 0; r.held > 0 && i < len(r.lanes); i++ {
		for _, u := range r.lanes[i].units {
			if u != nil && u.source != nil {
				holds = u.appendUncopied(holds)
			}
		}
	}
	return holds
}

func (u *Unit) appendUncopied(holds []unitHold) []unitHold {
	for k := range u.holds {
		if h := &u.holds[k]; h.window != nil && !h.copied {
			holds = append(holds, unitHold{h, u})
		}
	}
	return holds
}

func sizeOf(holds []unitHold) (size int64) {
	for _, h := range holds {
		size += h.Size
	}
	return size
}

// retainUnits needs the reader's lock, and the holds of each unit to be neighbours.
func retainUnits(holds []unitHold) (units []*Unit) {
	for k, h := range holds {
		if k == 0 || holds[k-1].unit != h.unit {
			h.unit.refs++
			units = append(units, h.unit)
		}
	}
	return units
}

// canAfford reports whether a copy of some size would leave as much again free.
func canAfford(size int64) bool {
	return size <= uncheckedSize || !slices.ContainsFunc(MemoryLimits(""), func(limit MemoryLimit) bool { return limit.Free < 2*size })
}

// makePrivate gives holds retired, copy-on-write windows. It needs the reader's lock, and every hold
// of those windows. It returns memory to unmap, and the pages that are still shared because of err.
func (r *Reader) makePrivate(holds []unitHold) (leftover [][]byte, shared []Pages, err error) {
	byWindow, lanes := map[*window][]*hold{}, map[*window]*windows{}
	for _, h := range holds {
		if !h.window.isRetired() {
			byWindow[h.window], lanes[h.window] = append(byWindow[h.window], h.hold), &h.unit.source.windows
		}
	}
	for w, holds := range byWindow {
		leftover = append(leftover, lanes[w].retire(w, holds)...)
	}
	failed := map[*window]bool{}
	for _, h := range holds {
		if w := h.window; !w.private && !failed[w] {
			if problem := h.unit.source.windows.makePrivate(w); problem != nil {
				failed[w], err = true, cmp.Or(err, problem)
				shared = append(shared, Pages{addressOf(w.memory), uintptr(len(w.memory))})
			}
		}
	}
	return leftover, shared, err
}

// copyPages makes the pages of a unit's retired windows this process's own. The caller has a reference.
func (u *Unit) copyPages() error {
	for i := range u.holds {
		for done, more := int64(0), true; more; done += copyPiece {
			var err error
			if more, err = u.copyPiece(&u.holds[i], done); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *Unit) copyPiece(h *hold, done int64) (more bool, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if h.window == nil || h.copied {
		return false, nil
	}
	if !h.window.private || !h.window.isRetired() {
		return false, errStillShared
	}
	if u.source != nil {
		u.source.reader.arena.hasCopies.Store(true)
	}
	endEpoch := h.window.bytes(pagesOf(h.Extent))[done:]
	err = platform.CopyPages(endEpoch[:min(len(endEpoch), copyPiece)])
	h.copied = err == nil && len(endEpoch) <= copyPiece
	return !h.copied, err
}

// evict takes over a reference. A unit that cannot be copied stays as it was.
func (u *Unit) evict() {
	copied := u.copyPages() == nil
	u.change(func() {
		u.evicted = copied
		u.unref()
	})
}

// evictAll is for a reader that has closed. The caller keeps the arena mapped.
func (r *Reader) evictAll() {
	r.mu.Lock()
	leftover, _, _ := r.makePrivate(r.uncopiedHolds())
	units := r.retainUnevicted(func(*Unit) bool { return true })
	r.mu.Unlock()
	unmapAll(leftover)
	for _, u := range units {
		u.evict()
	}
}

func (r *Reader) retainUnevicted(wanted func(*Unit) bool) (units []*Unit) {
	for i := range r.lanes {
		for _, u := range r.lanes[i].units {
			if u != nil && u.source != nil && u.refs > 0 && !u.evicted && wanted(u) {
				u.refs++
				units = append(units, u)
			}
		}
	}
	return units
}

// evictAfterForks evicts some of the units that are copy-on-write for children that have all gone.
// A page of theirs that the program wrote would otherwise be in memory twice for as long as it is kept.
func (r *Reader) evictAfterForks() {
	units, size := r.chooseForEviction()
	affordable := canAfford(size)
	for _, u := range units {
		if affordable {
			u.evict()
		} else {
			u.Release()
		}
	}
	if affordable && size > uncheckedSize {
		// The writers then give the arena's pages back at once.
		r.arena.header.Pressure.Add(1)
	}
}

func (r *Reader) chooseForEviction() (units []*Unit, size int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.mayEvict {
		return nil, 0
	}
	inUse := func(h hold) bool {
		return h.window != nil && (!h.window.isRetired() || !h.window.private || h.children > 0)
	}
	units = r.retainUnevicted(func(u *Unit) bool {
		if size >= evictedInARound || len(u.holds) == 0 || slices.ContainsFunc(u.holds, inUse) {
			return false
		}
		size += sizeOf(u.appendUncopied(nil))
		return true
	})
	r.mayEvict = len(units) > 0
	return units, size
}
