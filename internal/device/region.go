package device

import (
	"sync"

	"arrowdev/backends"
)

// Region is long-lived host memory, such as an arena, that is pinned once for
// each device that it is uploaded to.
type Region struct {
	Address uintptr
	Size    int64

	mu sync.Mutex
	// pinned also remembers a refusal, since asking again costs as much.
	pinned map[*Device]bool
}

// Pin reports whether the region, which may be nil, is pinned for a device that is Ready.
func (r *Region) Pin(d *Device) bool {
	pinner, ok := d.driver.(backends.Pinner)
	if r == nil || !ok {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, asked := r.pinned[d]; !asked {
		if r.pinned == nil {
			r.pinned = map[*Device]bool{}
		}
		r.pinned[d] = d.check(pinner.Pin(r.Address, r.Size)) == nil
	}
	return r.pinned[d]
}

// SharedWith reports whether a device can use the region where it lies.
func (r *Region) SharedWith(d *Device) bool {
	sharer, ok := d.driver.(backends.Sharer)
	return ok && sharer.Shares() && r.Pin(d)
}

// Unpin undoes every Pin. It must come before the memory is unmapped.
func (r *Region) Unpin() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for d, pinned := range r.pinned {
		if pinned {
			d.released(d.driver.(backends.Pinner).Unpin(r.Address))
		}
	}
	r.pinned = nil
}
