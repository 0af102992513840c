package share

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
)

const (
	// Fewer bytes than leastMapped are quicker to copy than to map.
	leastMapped = 64 << 10
	// mostMappings is a quarter of the kernel's default limit for a process. Further reads are copies.
	mostMappings = 16 << 10
)

var pageSize = int64(os.Getpagesize())

// mapping is a copy-on-write mapping of whole pages of a store. Each read has its own,
// so that a write shows in no other read.
type mapping struct {
	store  *Store
	offset int64
	pages  []byte
	// resident is how many of them were mapped in at its first reuse.
	resident int
}

// live has the mappings that are in use.
var live = struct {
	sync.Mutex
	mappings map[*mapping]struct{}
}{mappings: map[*mapping]struct{}{}}

// private returns some of the store's bytes as writable memory, and the owner that frees it.
func (s *Store) private(offset, size int64) (layout.Span, array.Owner, error) {
	if offset < 0 || size < 0 || size > int64(len(s.Bytes))-offset {
		return layout.Span{}, nil, abi.Errorf(abi.StatusInvalidArgument, "%d bytes at offset %d are not within shared data of %d bytes", size, offset, len(s.Bytes))
	}
	if size >= leastMapped {
		if m := s.mapPages(offset, size); m != nil {
			return m.spanOf(offset, size), m, nil
		}
	}
	block, err := foreign.Malloc(size + pack.DefaultAlignment)
	if err != nil {
		return layout.Span{}, nil, err
	}
	at := uintptr(address.AlignUp(int64(block), pack.DefaultAlignment))
	copy(address.Bytes(at, size), s.Bytes[offset:])
	return layout.Span{Address: at, Size: size}, copied(block), nil
}

// copied owns a block from Malloc.
type copied uintptr

func (c copied) Release(bool) { foreign.Release(uintptr(c)) }

// mapPages returns nil if the process cannot have another mapping.
func (s *Store) mapPages(offset, size int64) *mapping {
	live.Lock()
	defer live.Unlock()
	if len(live.mappings) >= mostMappings {
		return nil
	}
	start := offset - offset%pageSize
	pages, err := unix.Mmap(s.fd, start, int(offset+size-start), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	if err != nil {
		return nil
	}
	m := &mapping{store: s.Retain(), offset: start, pages: pages}
	live.mappings[m] = struct{}{}
	return m
}

func (m *mapping) spanOf(offset, size int64) layout.Span {
	return layout.Span{Address: address.Of(m.pages) + uintptr(offset-m.offset), Size: size}
}

// Release is part of array.Owner.
func (m *mapping) Release(bool) {
	live.Lock()
	delete(live.mappings, m)
	live.Unlock()
	_ = unix.Munmap(m.pages)
	m.store.Release()
}

// Locate returns a reference to the store that some memory was mapped from, and the memory's offset in it.
// It fails if the memory is anywhere else, or may no longer have the store's bytes.
func Locate(at uintptr, size int64) (*Store, int64, error) {
	store, offset := mappedFrom(at, size)
	if store == nil {
		return nil, 0, errNotShared
	}
	if _, unwritten := inspectPages(at, size); !unwritten {
		store.Release()
		return nil, 0, errNotShared
	}
	return store, offset, nil
}

var errNotShared = abi.Errorf(abi.StatusNotFound, "the memory is not in shared data, or this process has written to its pages")

func mappedFrom(at uintptr, size int64) (*Store, int64) {
	live.Lock()
	defer live.Unlock()
	for m := range live.mappings {
		if skipped := at - address.Of(m.pages); skipped < uintptr(len(m.pages)) && size > 0 && size <= int64(len(m.pages))-int64(skipped) {
			return m.store.Retain(), m.offset + int64(skipped)
		}
	}
	return nil, 0
}

// inspectPages asks the kernel how many pages of a private mapping are mapped in, and whether each is still the file's own.
func inspectPages(at uintptr, size int64) (resident int, unwritten bool) {
	// These are bits of an entry of pagemap; see proc(5).
	const present, swapped, ofFile = 1 << 63, 1 << 62, 1 << 61
	pagemap, err := unix.Open("/proc/self/pagemap", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, false
	}
	defer unix.Close(pagemap)
	page, end := int64(at)/pageSize, (int64(at)+size-1)/pageSize+1
	entries := make([]uint64, min(end-page, 4096))
	for ; page < end; page += int64(len(entries)) {
		entries = entries[:min(end-page, int64(len(entries)))]
		if n, _ := unix.Pread(pagemap, address.Recast[byte](entries), 8*page); n != 8*len(entries) {
			return 0, false
		}
		for _, entry := range entries {
			if entry&(present|swapped) != 0 && entry&ofFile == 0 {
				return 0, false
			}
			resident += int(entry / present)
		}
	}
	return resident, true
}
