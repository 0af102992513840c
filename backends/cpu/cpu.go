// Package cpu is the host as a device. Its memory is outside the Go heap, and
// its work is finished as soon as it is enqueued.
package cpu

/*
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static uintptr_t allocate(size_t alignment, size_t size) {
  void* memory = NULL;
  return posix_memalign(&memory, alignment, size) == 0 ? (uintptr_t)memory : 0;
}
static void release(uintptr_t memory) { free((void*)memory); }
static void move(uintptr_t to, uintptr_t from, size_t size) { memmove((void*)to, (void*)from, size); }
*/
import "C"

import (
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/backends"
)

// MappedFrom is the size from which an allocation is a mapping of its own.
// Smaller ones come from malloc, which keeps its own pool.
const MappedFrom = 64 << 10

const alignment = 64

type host struct{ mappings sync.Map }

func init() {
	backends.Register(backends.Backend{Name: "cpu", Discover: func() ([]backends.Device, error) {
		return []backends.Device{new(host)}, nil
	}})
}

func (*host) Describe() backends.Info {
	return backends.Info{Type: abi.DeviceCPU, ID: -1, Model: runtime.GOARCH, Driver: runtime.GOOS, Alignment: alignment, CopiesPageable: true}
}

func (h *host) Allocate(_ abi.DeviceType, size int64) (uintptr, error) {
	if size < MappedFrom {
		if at := C.allocate(alignment, C.size_t(size)); at != 0 {
			return uintptr(at), nil
		}
	} else if mapping, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON); err == nil {
		preferHugePages(mapping)
		at := uintptr(unsafe.Pointer(&mapping[0]))
		h.mappings.Store(at, mapping)
		return at, nil
	}
	return 0, abi.Errorf(abi.StatusNoMemory, "cannot allocate %d bytes on the host", size)
}

func (h *host) Free(_ abi.DeviceType, address uintptr) error {
	if mapping, ok := h.mappings.LoadAndDelete(address); ok {
		return unix.Munmap(mapping.([]byte))
	}
	C.release(C.uintptr_t(address))
	return nil
}

func (*host) NewStream() (backends.Stream, error) { return 0, nil }

func (*host) Copy(_ backends.Stream, _ backends.Direction, ranges []backends.Range) (int, error) {
	for _, r := range ranges {
		C.move(C.uintptr_t(r.To), C.uintptr_t(r.From), C.size_t(r.Size))
	}
	return len(ranges), nil
}

func (*host) Record(backends.Stream) (backends.Event, error) { return fired{}, nil }

type fired struct{}

func (fired) Done() (bool, error) { return true, nil }
func (fired) SyncEvent() uintptr  { return 0 }
func (fired) Close() error        { return nil }
