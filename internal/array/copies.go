package array

import (
	"sync"

	"arrowdev/internal/device"
)

// copies holds copies of an array that are worth keeping while it lives: a
// shared dictionary on each device, and a download that a wait gave up on.
type copies struct {
	mu   sync.Mutex
	kept map[device.Location]*Array
}

// KeepCopy keeps a reference to a copy, unless its location has one already.
func (a *Array) KeepCopy(copied *Array) {
	a.copies.mu.Lock()
	defer a.copies.mu.Unlock()
	if a.copies.kept == nil {
		a.copies.kept = map[device.Location]*Array{}
	}
	if a.copies.kept[copied.Location] == nil {
		a.copies.kept[copied.Location] = copied.Retain()
	}
}

// KeptCopy returns a new reference to the copy at a location, or nil.
func (a *Array) KeptCopy(location device.Location) *Array {
	a.copies.mu.Lock()
	defer a.copies.mu.Unlock()
	if kept := a.copies.kept[location]; kept != nil {
		return kept.Retain()
	}
	return nil
}

// TakeCopy is KeptCopy, and forgets the copy.
func (a *Array) TakeCopy(location device.Location) *Array {
	a.copies.mu.Lock()
	defer a.copies.mu.Unlock()
	kept := a.copies.kept[location]
	delete(a.copies.kept, location)
	return kept
}

// drop needs no lock, since the array has no user left.
func (c *copies) drop() {
	if c.kept == nil {
		return
	}
	for _, kept := range c.kept {
		kept.Release()
	}
}
