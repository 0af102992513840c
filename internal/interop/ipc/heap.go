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

// heap is the C memory behind one message or dictionary. It is freed as a whole,
// so nothing leaks after a failure half way through. One goroutine fills it.
type heap struct {
	extraReferences atomic.Int64
	blocks          []layout.Span
	size, checked   int64
}

func (h *heap) allocate(size int64, zeroed bool) ([]byte, error) {
	if size < 0 || size > h.checked+uncheckedBytes-h.size {
		if err := checkRoom(size); err != nil {
			return nil, err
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
	h.blocks = append(h.blocks, layout.Span{Address: uintptr(block), Size: size + alignment})
	h.size += size
	telemetry.Host.Add(abi.CounterLiveBytes, size)
	return address.Bytes(uintptr(address.AlignUp(int64(uintptr(block)), alignment)), size), nil
}

func checkRoom(size int64) error {
	available := int64(layout.MaxBytes)
	for _, limit := range memory.Limits(os.DirFS("/")) {
		available = min(available, limit.Free)
	}
	if size < 0 || size > available {
		return abi.Errorf(abi.StatusNoMemory, "a message needs %d bytes, but only %d are available; it is damaged, or needs writing in smaller batches", uint64(size), available)
	}
	return nil
}

// absorb takes the memory of a heap that nothing else refers to.
func (h *heap) absorb(other *heap) {
	h.blocks, h.size = append(h.blocks, other.blocks...), h.size+other.size
}

// holdings is the owner of an array that was read.
type holdings struct {
	heaps []*heap
	// dictionary is set where the array is the values of one.
	dictionary *dictionary
}

// newArray makes an array with references of its own to the heaps.
func (o *holdings) newArray(data layout.Data) *array.Array {
	for _, h := range o.heaps {
		h.extraReferences.Add(1)
	}
	return array.New(data, device.Host(), nil, array.Memory{Owner: o})
}

func (o *holdings) Release(bool) {
	for _, h := range o.heaps {
		h.release()
	}
}

// release does nothing to a nil heap.
func (h *heap) release() {
	if h == nil || h.extraReferences.Add(-1) >= 0 {
		return
	}
	for _, block := range h.blocks {
		C.free(unsafe.Pointer(address.At[byte](block.Address)))
	}
	telemetry.Host.Add(abi.CounterLiveBytes, -h.size)
}
