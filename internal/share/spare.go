package share

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// A worker's tasks often map the same range in turn, and its page faults cost about as much as reading
// it. So a mapping from Map is kept for a moment after its release, and used again if it is unwritten.

const (
	spareLifetime = 100 * time.Millisecond
	mostSpares    = 8
)

// reusable owns a mapping that becomes a spare when it is released.
type reusable struct {
	*mapping
	expiry *time.Timer
}

var spares struct {
	sync.Mutex
	list []*reusable
}

// Release is part of array.Owner.
func (r *reusable) Release(bool) {
	spares.Lock()
	defer spares.Unlock()
	if len(spares.list) == mostSpares {
		r.mapping.Release(false)
		return
	}
	spares.list = append(spares.list, r)
	r.expiry = time.AfterFunc(spareLifetime, func() {
		if m := takeSpare(func(other *reusable) bool { return other == r }); m != nil {
			m.Release(false)
		}
	})
}

// takeSpare removes a spare and returns its mapping, or nil.
func takeSpare(wanted func(*reusable) bool) *mapping {
	spares.Lock()
	defer spares.Unlock()
	k := slices.IndexFunc(spares.list, wanted)
	if k < 0 {
		return nil
	}
	r := spares.list[k]
	spares.list = slices.Delete(spares.list, k, k+1)
	r.expiry.Stop()
	return r.mapping
}

// reuse returns an unwritten spare mapping of just some bytes' pages, or nil.
func (s *Store) reuse(offset, size int64) *mapping {
	m := takeSpare(func(r *reusable) bool {
		return r.store.id == s.id && r.offset == offset-offset%pageSize && r.offset+int64(len(r.pages)) == offset+size
	})
	if m == nil {
		return nil
	}
	// The check takes time for each resident page. Tasks that each read another part would
	// make it ever slower and gain nothing, so a mapping that goes on filling up is dropped.
	resident, unwritten := inspectPages(m.spanOf(offset, size).Address, size)
	if !unwritten || m.resident != 0 && resident > m.resident+m.resident/2 {
		m.Release(false)
		return nil
	}
	m.resident = cmp.Or(m.resident, resident)
	return m
}

// mappedStore returns a reference to a store that this process has a spare mapping of, or nil.
func mappedStore(id string) *Store {
	spares.Lock()
	defer spares.Unlock()
	for _, r := range spares.list {
		if r.store.id == id {
			return r.store.Retain()
		}
	}
	return nil
}
