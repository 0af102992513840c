package ipc

/*
#include <stdlib.h>

// cgo's own malloc ends the process where this returns NULL.
static void *allocate(size_t size, int zeroed) { return zeroed ? calloc(1, size) : malloc(size); }
*/
import "C"

import (
	"os"
	"sync/atomic"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memory"
	"arrowdev/internal/telemetry"
)

const (
	alignment = 64
	// uncheckedBytes is how much a heap takes before it asks what is available.
	uncheckedBytes = 64 << 20
)

// heap is the C memory behind one message. It is freed as a whole, so nothing
// leaks when arrow-go panics half way through. One goroutine fills it.
type heap struct {
	extraReferences atomic.Int64
	blocks          []unsafe.Pointer
	size, checked   int64
}

func (h *heap) allocate(size int64, zeroed bool) ([]byte, error) {
	if size < 0 || size > h.checked+uncheckedBytes-h.size {
		if room := availableBytes(); size < 0 || size > room {
			return nil, abi.Errorf(abi.StatusNoMemory, "a message needs %d bytes, but only %d are available; it is damaged, or needs writing in smaller batches", uint64(size), room)
		}
		h.checked = h.size + size
	}
	zero := C.int(0)
	if zeroed {
		zero = 1
	}
	block := C.allocate(C.size_t(size+alignment), zero)
	if block == nil {
		return nil, abi.Errorf(abi.StatusNoMemory, "no host memory for %d bytes of a message", size)
	}
	h.blocks = append(h.blocks, block)
	h.size += size
	telemetry.Host.Add(abi.CounterLiveBytes, size)
	return address.Bytes(uintptr(address.AlignUp(int64(uintptr(block)), alignment)), size), nil
}

func availableBytes() int64 {
	available := int64(layout.MaxBytes)
	for _, limit := range memory.Limits(os.DirFS("/")) {
		available = min(available, limit.Free)
	}
	return available
}

// heaps is the owner of an array that lies in them.
type heaps []*heap

func (all heaps) Release(bool) {
	for _, h := range all {
		h.release()
	}
}

// onHeaps makes an array with references of its own to the heaps that it lies in.
func onHeaps(data layout.Data, all ...*heap) *array.Array {
	for _, h := range all {
		if h != nil {
			h.extraReferences.Add(1)
		}
	}
	return array.New(data, device.Host(), nil, array.Memory{Owner: heaps(all)})
}

// release does nothing to a nil heap.
func (h *heap) release() {
	if h == nil || h.extraReferences.Add(-1) >= 0 {
		return
	}
	for _, block := range h.blocks {
		C.free(block)
	}
	telemetry.Host.Add(abi.CounterLiveBytes, -h.size)
}

// allocator lets arrow-go allocate from whichever heap is current. It has no
// way to fail but to panic, which guard and arrow-go both turn into the error.
type allocator struct{ current *heap }

func (a *allocator) Allocate(size int) []byte {
	bytes, err := a.current.allocate(int64(size), true)
	if err != nil {
		panic(err)
	}
	return bytes
}

func (a *allocator) Reallocate(size int, old []byte) []byte {
	if size <= len(old) {
		return old[:size]
	}
	bytes := a.Allocate(size)
	copy(bytes, old)
	return bytes
}

func (a *allocator) Free([]byte) {}
