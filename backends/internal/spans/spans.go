// Package spans finds the allocation that holds an address, for drivers that
// cannot be asked.
package spans

import (
	"slices"
	"sort"
	"sync"
)

// Span is a range of addresses and what a backend keeps about it.
type Span[T any] struct {
	Base  uintptr
	Size  int64
	Value T
}

// Holds reports whether size bytes from address lie inside the span.
func (s Span[T]) Holds(address uintptr, size int64) bool {
	offset := address - s.Base
	return offset < uintptr(s.Size) && size <= s.Size-int64(offset)
}

// Table is a set of spans that do not overlap. It is safe for concurrent use.
type Table[T any] struct {
	mutex  sync.RWMutex
	sorted []Span[T]
}

// after returns the index of the first span that starts above address.
func (t *Table[T]) after(address uintptr) int {
	return sort.Search(len(t.sorted), func(i int) bool { return t.sorted[i].Base > address })
}

// Add inserts a span, or reports false if it overlaps another.
func (t *Table[T]) Add(span Span[T]) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	at := t.after(span.Base)
	if at > 0 && t.sorted[at-1].Holds(span.Base, 1) || at < len(t.sorted) && span.Holds(t.sorted[at].Base, 1) {
		return false
	}
	t.sorted = slices.Insert(t.sorted, at, span)
	return true
}

// Find returns the span that holds address.
func (t *Table[T]) Find(address uintptr) (Span[T], bool) {
	t.mutex.RLock()
	defer t.mutex.RUnlock()
	if at := t.after(address) - 1; at >= 0 && t.sorted[at].Holds(address, 1) {
		return t.sorted[at], true
	}
	return Span[T]{}, false
}

// Remove takes out the span that starts at base.
func (t *Table[T]) Remove(base uintptr) (Span[T], bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	at := t.after(base) - 1
	if at < 0 || t.sorted[at].Base != base {
		return Span[T]{}, false
	}
	span := t.sorted[at]
	t.sorted = slices.Delete(t.sorted, at, at+1)
	return span, true
}
