// Package handle gives Go values ids that C can hold. An id that is stale,
// of another kind or from before a fork is an error and never another value.
package handle

import (
	"sync"
	"sync/atomic"

	"arrowdev/abi"
)

// From its lowest bit, an id is a slot, that slot's generation, the
// process's fork generation and a kind.
const (
	slotBits, generationBits, forkBits = 24, 26, 10

	generationShift = slotBits
	forkShift       = generationShift + generationBits
	kindShift       = forkShift + forkBits
	pageBits        = 12
)

var (
	forkGeneration atomic.Uint64
	kinds          = []string{""}
)

// SetForkGeneration says how many forks lie between this process and the one
// that first loaded the library.
func SetForkGeneration(n uint64) { forkGeneration.Store(n % (1 << forkBits)) }

type slot[T any] struct {
	mu    sync.Mutex
	id    abi.Handle
	value T
}

// Table holds the values of one kind.
type Table[T any] struct {
	kind   uint64
	retain func(T)
	pages  [1 << (slotBits - pageBits)]atomic.Pointer[[1 << pageBits]slot[T]]

	mu sync.Mutex
	// free holds the next id of each free slot, without its upper fields.
	free []uint64
	used uint64
	live int64
}

// NewTable makes a table; call it only while a package is initialised. If
// retain is set, Get calls it before the value can be removed.
func NewTable[T any](name string, retain func(T)) *Table[T] {
	kinds = append(kinds, name)
	return &Table[T]{kind: uint64(len(kinds) - 1), retain: retain}
}

func (t *Table[T]) slot(id uint64) *slot[T] {
	index := id % (1 << slotBits)
	if page := t.pages[index>>pageBits].Load(); page != nil {
		return &page[index%(1<<pageBits)]
	}
	return nil
}

// Add gives a value an id.
func (t *Table[T]) Add(value T) (abi.Handle, error) {
	t.mu.Lock()
	id := t.used
	switch last := len(t.free) - 1; {
	case last >= 0:
		id, t.free = t.free[last], t.free[:last]
	case id == 1<<slotBits:
		t.mu.Unlock()
		return 0, abi.Errorf(abi.StatusLimit, "the limit of %d live %s handles is reached; close some", id, kinds[t.kind])
	default:
		if t.used++; t.slot(id) == nil {
			t.pages[id>>pageBits].Store(new([1 << pageBits]slot[T]))
		}
	}
	t.live++
	t.mu.Unlock()

	h, s := abi.Handle(id|forkGeneration.Load()<<forkShift|t.kind<<kindShift), t.slot(id)
	s.mu.Lock()
	s.id, s.value = h, value
	s.mu.Unlock()
	return h, nil
}

// lock returns an id's slot, locked, or nil.
func (t *Table[T]) lock(h abi.Handle) *slot[T] {
	s := t.slot(uint64(h))
	if s == nil || h == 0 {
		return nil
	}
	if s.mu.Lock(); s.id != h {
		s.mu.Unlock()
		return nil
	}
	return s
}

// Get returns the value of an id.
func (t *Table[T]) Get(h abi.Handle) (value T, err error) {
	s := t.lock(h)
	if s == nil {
		return value, t.explain(h)
	}
	if value = s.value; t.retain != nil {
		t.retain(value)
	}
	s.mu.Unlock()
	return value, nil
}

// Remove ends an id, and returns its value.
func (t *Table[T]) Remove(h abi.Handle) (value T, err error) {
	s := t.lock(h)
	if s == nil {
		return value, t.explain(h)
	}
	value, s.value, s.id = s.value, value, 0
	s.mu.Unlock()

	t.mu.Lock()
	t.live--
	// A slot that has used up its generations is retired.
	if next := uint64(h)%(1<<forkShift) + 1<<generationShift; next < 1<<forkShift {
		t.free = append(t.free, next)
	}
	t.mu.Unlock()
	return value, nil
}

// Live returns how many ids are in use.
func (t *Table[T]) Live() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.live
}

func (t *Table[T]) explain(h abi.Handle) error {
	name := kinds[t.kind]
	switch kind, fork := uint64(h)>>kindShift, uint64(h)>>forkShift%(1<<forkBits); {
	case h == 0:
		return abi.Errorf(abi.StatusStaleHandle, "the %s handle is zero", name)
	case kind != t.kind && kind != 0 && kind < uint64(len(kinds)):
		return abi.Errorf(abi.StatusStaleHandle, "the handle is of kind %s, not %s", kinds[kind], name)
	case kind == t.kind && fork < forkGeneration.Load():
		return abi.Errorf(abi.StatusForked, "the %s handle was inherited through fork and is the parent's; make a new one in this process", name)
	default:
		return abi.Errorf(abi.StatusStaleHandle, "the %s handle is closed, or was never valid", name)
	}
}
