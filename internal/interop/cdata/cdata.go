// Package cdata imports and exports arrays and schemas as Arrow's C structs.
// It reads no buffer, and an export is one allocation however many columns it has.
package cdata

// #include "release.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
)

var (
	releaseSchema = uintptr(C.arrowdev_schema_releaser())
	releaseArray  = uintptr(C.arrowdev_array_releaser())
	spare         = address.At[atomic.Uintptr](uintptr(C.arrowdev_spare_block()))
	zeros         = uintptr(C.arrowdev_zeros())
)

// ReleaseArray releases anyone's array, and reports whether its callback marked it so.
func ReleaseArray(a *abi.ArrowArray) bool {
	marked := C.arrowdev_release_array_copy(*(*C.arrowdev_array_words)(unsafe.Pointer(a))) != 0
	a.Release = 0
	return marked
}

// ReleaseSchema is ReleaseArray for a schema.
func ReleaseSchema(s *abi.ArrowSchema) bool {
	marked := C.arrowdev_release_schema_copy((*C.struct_ArrowSchema)(unsafe.Pointer(s))) != 0
	s.Release = 0
	return marked
}

type header = C.arrowdev_export_block

// block hands out the pieces of an export's allocation.
type block struct{ start, next uintptr }

// newBlock allocates a header for n structs, and size bytes of zeros after it.
func newBlock(n int, size uintptr) (block, error) {
	size += unsafe.Sizeof(header{})
	start, err := foreign.Malloc(int64(size))
	if err != nil {
		return block{}, err
	}
	address.At[header](start).size = C.uint64_t(size)
	return blockAt(start, n), nil
}

// usedBlock is newBlock for a caller that needs no zeros.
func usedBlock(n int, size uintptr) (block, error) {
	if start := spare.Swap(0); start != 0 {
		if room := uintptr(address.At[header](start).size) - unsafe.Sizeof(header{}); size <= room && room <= 2*size {
			return blockAt(start, n), nil
		}
		foreign.Release(start)
	}
	return newBlock(n, size)
}

func blockAt(start uintptr, n int) block {
	address.At[header](start).unreleased = C.int64_t(n)
	return block{start, start + unsafe.Sizeof(header{})}
}

func (b *block) take(size uintptr) uintptr {
	b.next += size
	return b.next - size
}

// children writes the list of a field's children, given where struct 1 is.
func (b *block) children(indices []int, structs, structSize uintptr) uintptr {
	if len(indices) == 0 {
		return 0
	}
	at := b.take(8 * uintptr(len(indices)))
	list := address.Slice[uintptr](at, int64(len(indices)))
	for k, i := range indices {
		list[k] = structs + uintptr(i-1)*structSize
	}
	return at
}

func exportID(block uintptr) *abi.Handle { return (*abi.Handle)(&address.At[header](block).id) }

//export arrowdev_go_export_released
func arrowdev_go_export_released(id uint64) { array.EndExport(abi.Handle(id)) }
