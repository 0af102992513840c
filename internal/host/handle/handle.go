// Package handle gives Go values ids that C can hold. An id that is stale,
// of another kind, from before a fork or from another instance of the library
// is an error and never another value.
package handle

import (
	"sync"
	"sync/atomic"

	"arrowdev/abi"
)

// From its lowest bit, an id is a slot, that slot's generation, the number of
// this instance of the library and a kind.
const (
	slotBits, generationBits, instanceBits = 24, 26, 10

	generationShift = slotBits
	instanceShift   = generationShift + generationBits
	kindShift       = instanceShift + instanceBits
)

var (
	instance uint64
	forked   atomic.Bool
	kinds    = []string{""}
)

// SetInstance gives this instance of the library a number below 1,024 that no
// other in the process has. Call it only while a package is initialised.
func SetInstance(number uint64) { instance = number % (1 << instanceBits) }

// SetForked says that this instance stands in for one that a fork left behind.
func SetForked() { forked.Store(true) }

type slot[T any] struct {
	id    abi.Handle
	value T
}

// Table holds the values of one kind.
type Table[T any] struct {
	kind   uint64
	retain func(*T)
	// lasting, if set, has copies of the first slots, which Get reads with no lock.
	lasting []atomic.Pointer[slot[T]]

	mu    sync.Mutex
	slots []slot[T]
	// free holds the next id of each free slot, without its upper fields.
	free []uint64
	live int64
}

// NewTable makes a table; call it only while a package is initialised. If
// retain is set, Get calls it before the value can be removed, and it may change the value.
func NewTable[T any](name string, retain func(*T)) *Table[T] {
	kinds = append(kinds, name)
	return &Table[T]{kind: uint64(len(kinds) - 1), retain: retain}
}

// NewLastingTable is NewTable for values that are few, seldom added and often asked for.
func NewLastingTable[T any](name string) *Table[T] {
	t := NewTable[T](name, nil)
	t.lasting = make([]atomic.Pointer[slot[T]], 256)
	return t
}

func indexOf(h abi.Handle) int { return int(h % (1 << slotBits)) }

// Add gives a value an id.
func (t *Table[T]) Add(value T) (abi.Handle, error) {
	t.mu.Lock()
	id := uint64(len(t.slots))
	switch last := len(t.free) - 1; {
	case last >= 0:
		id, t.free = t.free[last], t.free[:last]
	case id == 1<<slotBits:
		t.mu.Unlock()
		return 0, abi.Errorf(abi.StatusLimit, "the limit of %d live %s handles is reached; close some", id, kinds[t.kind])
	default:
		t.slots = append(t.slots, slot[T]{})
	}
	t.live++
	h := abi.Handle(id | instance<<instanceShift | t.kind<<kindShift)
	t.slots[indexOf(h)] = slot[T]{h, value}
	if indexOf(h) < len(t.lasting) {
		t.lasting[indexOf(h)].Store(&slot[T]{h, value})
	}
	t.mu.Unlock()
	return h, nil
}

// find returns an id's slot, or nil. It needs the lock.
func (t *Table[T]) find(h abi.Handle) *slot[T] {
	if index := indexOf(h); h != 0 && index < len(t.slots) && t.slots[index].id == h {
		return &t.slots[index]
	}
	return nil
}

// Get returns the value of an id.
func (t *Table[T]) Get(h abi.Handle) (value T, err error) {
	if indexOf(h) < len(t.lasting) {
		if s := t.lasting[indexOf(h)].Load(); s != nil && s.id == h {
			return s.value, nil
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.find(h)
	if s == nil {
		return value, t.explain(h)
	}
	if t.retain != nil {
		t.retain(&s.value)
	}
	return s.value, nil
}

// Remove ends an id, and returns its value.
func (t *Table[T]) Remove(h abi.Handle) (value T, err error) {
	t.mu.Lock()
	s := t.find(h)
	if s == nil {
		t.mu.Unlock()
		return value, t.explain(h)
	}
	value, *s = s.value, slot[T]{}
	if indexOf(h) < len(t.lasting) {
		t.lasting[indexOf(h)].Store(nil)
	}
	t.live--
	// A slot that has used up its generations is retired.
	if next := uint64(h)%(1<<instanceShift) + 1<<generationShift; next < 1<<instanceShift {
		t.free = append(t.free, next)
	}
	t.mu.Unlock()
	return value, nil
}

// Values returns what the table holds, without retaining it.
func (t *Table[T]) Values() (values []T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.slots {
		if s.id != 0 {
			values = append(values, s.value)
		}
	}
	return values
}

// Live returns how many ids are in use.
func (t *Table[T]) Live() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.live
}

func (t *Table[T]) explain(h abi.Handle) error {
	name := kinds[t.kind]
	switch kind, owner := uint64(h)>>kindShift, uint64(h)>>instanceShift%(1<<instanceBits); {
	case h == 0:
		return abi.Errorf(abi.StatusStaleHandle, "the %s handle is zero", name)
	case kind != t.kind && kind != 0 && kind < uint64(len(kinds)):
		return abi.Errorf(abi.StatusStaleHandle, "the handle is of kind %s, not %s", kinds[kind], name)
	case kind == t.kind && owner != instance && forked.Load():
		return abi.Errorf(abi.StatusForked, "the %s handle was inherited through fork and is the parent's; make a new one in this process", name)
	case kind == t.kind && owner != instance:
		return abi.Errorf(abi.StatusStaleHandle,
			"the %s handle is from another instance of libarrowdev, or was never valid; load only one, or pass Arrow's structs between them", name)
	default:
		return abi.Errorf(abi.StatusStaleHandle, "the %s handle is closed, or was never valid", name)
	}
}
