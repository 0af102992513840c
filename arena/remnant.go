package arena

import (
	"os"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A process may keep a few units from each of thousands of closed arenas. So a growing
// arena that only units keep gives up its unused addresses, and then its descriptors.

// countEndpoints notes that writers or readers have opened or closed, and reports whether
// any may still open.
func (a *Arena) countEndpoints(change int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.endpoints += change
	if a.endpoints == 0 && a.closed.Load() && a.holes == nil && a.geometry.Growing() {
		for i := range a.lanes {
			lane := &a.lanes[i]
			used := lane.Usable(format.ByGranule) * format.Granule
			hole := format.Range{Offset: lane.DataOffset + lane.SpareBase + used, Size: lane.Spare - used}
			platform.Unmap(a.memory[hole.Offset:][:hole.Size])
			a.holes = append(a.holes, hole)
		}
	}
	return a.holes == nil
}

// unmap steps round the holes, where other mappings may lie by now.
func (a *Arena) unmap() {
	var from int64
	for _, hole := range a.holes {
		platform.Unmap(a.memory[from:hole.Offset])
		from = hole.Offset + hole.Size
	}
	platform.Unmap(a.memory[from:])
}

// useFile keeps the mapping and the descriptors until doneWithFile, if they are still there.
func (a *Arena) useFile() bool {
	if !a.tryRetain() {
		return false
	}
	a.fileMu.RLock()
	if a.detached.Load() {
		a.doneWithFile()
		return false
	}
	return true
}

func (a *Arena) doneWithFile() {
	a.fileMu.RUnlock()
	a.Release()
}

// detachIfAlone closes the descriptors of an anonymous arena that every other process has left.
func (a *Arena) detachIfAlone() {
	if a.file.path != "" || !a.closed.Load() || !a.fileMu.TryLock() {
		return
	}
	defer a.fileMu.Unlock()
	locks, alone := a.mapReadersLocks()
	for _, lock := range locks {
		a.host.closeKeepingLocks(lock)
	}
	if alone {
		// Each unit is either discarded as it returns, or trimmed here.
		a.detached.Store(true)
		a.trimAllLanes()
		a.file.close(a.host)
		a.tending.needed.Store(false)
	}
}

// mapReadersLocks returns the descriptors that the readers no longer need. Their locks must
// last, since a process that was passed a descriptor could still attach.
func (a *Arena) mapReadersLocks() (locks []int, alone bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.holes == nil || len(a.inherited) > 0 || platform.Probe(a.file.private, format.LockPresence) != platform.Unlocked {
		return nil, false
	}
	for _, r := range a.readers {
		if r.lockMapping == nil {
			mapping, err := platform.HoldLocks(r.lock)
			if err != nil {
				return locks, false
			}
			r.lockMapping, locks = mapping, append(locks, r.lock)
		}
	}
	return locks, true
}

// discard frees the whole pages of a detached arena's extent, for want of a manager to do it.
func (a *Arena) discard(extent Extent) {
	page := int64(os.Getpagesize())
	if from, to := format.Align(extent.Offset, page), (extent.Offset+extent.Size)&^(page-1); from < to && !a.forked.Load() {
		platform.Discard(a.Data()[from:to])
	}
}
