// Package share keeps a list of messages in one sealed memory file, which every process of a user can read.
// The kernel frees the file with its last descriptor and mapping, so there is no daemon and nothing to clean up.
//
// The file holds the items, then an index with an entry for each, and then a trailer.
package share

import (
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/internal/channel"
	"arrowdev/internal/host/address"
	"arrowdev/internal/wire"
)

const (
	// magic is "adshare" and the version of the file's layout.
	magic = 0x01_65726168736461
	// messageFormat is the version of the message format that the items have.
	messageFormat wire.Format = 3

	entrySize   = int64(unsafe.Sizeof(abi.ShareItem{}))
	trailerSize = int64(unsafe.Sizeof(trailer{}))
)

// trailer ends the file.
type trailer struct {
	items int64
	tag   uint64
	magic uint64
}

// Store is finished shared data. It is reference-counted, and any goroutine may use it.
type Store struct {
	// Bytes is a read-only mapping of the whole file, and Items is the index in it.
	Bytes []byte
	Items []abi.ShareItem
	// Tag is the builder's own.
	Tag uint64

	fd   int
	id   string
	refs atomic.Int64
}

// newStore maps a sealed file. It takes over the descriptor, even when it fails.
func newStore(fd int) (s *Store, err error) {
	s = &Store{fd: fd, id: idOf(linkOf("self", fd))}
	s.refs.Store(1)
	if err := s.load(); err != nil {
		s.Release()
		return nil, err
	}
	return s, nil
}

func (s *Store) load() (err error) {
	var stat unix.Stat_t
	if err := unix.Fstat(s.fd, &stat); err != nil {
		return systemError(err, "examine shared data")
	}
	foreign := abi.Errorf(abi.StatusDamaged, "the shared data is damaged, or was built by another release of arrowdev")
	if stat.Size < trailerSize || stat.Size%8 != 0 {
		return foreign
	}
	if s.Bytes, err = unix.Mmap(s.fd, 0, int(stat.Size), unix.PROT_READ, unix.MAP_PRIVATE); err != nil {
		return systemError(err, "map shared data")
	}
	end := address.Of(s.Bytes) + uintptr(stat.Size-trailerSize)
	last := address.At[trailer](end)
	if last.magic != magic || last.items < 0 || last.items > (stat.Size-trailerSize)/entrySize {
		return foreign
	}
	s.Items, s.Tag = address.Slice[abi.ShareItem](end-uintptr(last.items*entrySize), last.items), last.tag
	return nil
}

// Retain adds a reference.
func (s *Store) Retain() *Store {
	s.refs.Add(1)
	return s
}

// Release drops a reference.
func (s *Store) Release() {
	if s.refs.Add(-1) == 0 {
		if s.Bytes != nil {
			_ = unix.Munmap(s.Bytes)
		}
		_ = unix.Close(s.fd)
	}
}

// Token leads another process to the store, for as long as any process has it open.
func (s *Store) Token() string { return fmt.Sprintf(tokenFormat, os.Getpid(), s.fd, s.id) }

// Get returns an item, in memory that is the caller's to modify.
func (s *Store) Get(i int64) (*channel.View, error) {
	if i < 0 || i >= int64(len(s.Items)) {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "there is no item %d among %d", i, len(s.Items))
	}
	item := s.Items[i]
	memory, owner, err := s.private(item.Offset, item.Size)
	if err != nil {
		return nil, err
	}
	if item.Hint >= 0 {
		return channel.ViewOfBytes(memory, uint32(item.Hint), owner), nil
	}
	// A wire index is always negative.
	return channel.ViewOfMessage(memory, item.Hint, messageFormat, owner)
}

// Map is Get for any range of the store's bytes.
func (s *Store) Map(offset, size int64) (*channel.View, error) {
	if m := s.reuse(offset, size); m != nil {
		return channel.ViewOfBytes(m.spanOf(offset, size), 0, &reusable{mapping: m}), nil
	}
	memory, owner, err := s.private(offset, size)
	if err != nil {
		return nil, err
	}
	if m, isMapped := owner.(*mapping); isMapped {
		owner = &reusable{mapping: m}
	}
	return channel.ViewOfBytes(memory, 0, owner), nil
}

func systemError(cause error, action string) error {
	status := abi.StatusIO
	switch cause {
	case unix.ENOMEM, unix.ENOSPC: //nolint:errorlint // a bare errno
		status = abi.StatusNoMemory
	case unix.EFAULT:
		status = abi.StatusInvalidArgument
	}
	return abi.Errorf(status, "cannot %s: %v", action, cause)
}
