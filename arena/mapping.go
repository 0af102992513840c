package arena

import (
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// countEndpoints notes that writers or readers have opened or closed, and reports whether
// any may still open.
//
// Once only units keep a closed arena, it gives up the addresses that none can be in.
// A process may keep a few units from each of thousands of arenas.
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
