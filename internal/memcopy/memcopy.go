// Package memcopy copies host memory in the way that is fastest for the size.
package memcopy

// #include "kernels.h"
import "C"

import (
	"runtime"

	"arrowdev/internal/address"
	"arrowdev/internal/memcopy/vector"
)

const (
	// Below this, Go's own copy is as fast as any.
	libcFrom = 16 << 10
	// A job of this size would push its own source out of the cache, so its
	// stores go around it.
	streamingFrom = 8 << 20
	// From this size a second thread pays for its start.
	parallelFrom = 16 << 20
)

// Copy copies between buffers that do not overlap. from is outside the Go heap.
func Copy(to, from []byte) {
	size := int64(min(len(to), len(from)))
	Part(address.Of(to), address.Of(from), size, size)
}

// Part copies size bytes as one part of a job of whole bytes.
func Part(to, from uintptr, size, whole int64) {
	target, source := address.Bytes(to, size), address.Bytes(from, size)
	if size < libcFrom {
		copy(target, source)
		return
	}
	if whole < streamingFrom && vector.Copy(target, source) {
		return
	}
	// A fault in C would end the process, so Go meets a wild pointer first.
	target[0], target[size-1] = source[0], source[size-1]
	switch {
	case whole < streamingFrom:
		C.arrowdev_copy_cached(C.uintptr_t(to), C.uintptr_t(from), C.size_t(size))
	case size < parallelFrom || runtime.GOMAXPROCS(0) == 1:
		stream(to, from, size)
	default:
		streamInParallel(to, from, size)
	}
}

func stream(to, from uintptr, size int64) {
	C.arrowdev_copy_streaming(C.uintptr_t(to), C.uintptr_t(from), C.size_t(size))
}
