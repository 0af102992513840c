// Package memcopy copies host memory in the way that is fastest for the size
// and the reader. No copy leaves Go, so a wild pointer is a panic and not a crash.
package memcopy

import (
	"runtime"

	"arrowdev/internal/host/address"
)

const (
	line, block = 64, 128
	// Below these, Go's own copy is as fast as a kernel. Above the first, copyBlocks
	// is quicker to take lines that another core has just read.
	cachedKernelFrom, stringsFrom, streamingKernelFrom = 256 << 10, 32 << 10, 1 << 10
	// A job of this size would push its own source out of the cache.
	streamingFrom = 8 << 20
	// From this size a second thread pays for its start.
	parallelFrom = 16 << 20
	// The collector cannot interrupt a kernel, so none is given more than this.
	chunkSize = 512 << 10
)

// Job is the copies that fill one piece of memory. The zero Job leaves them in the cache.
type Job struct{ streams bool }

// For starts a job of that many bytes in all.
func For(size int64) Job { return Job{streams: size >= streamingFrom} }

// Copy copies between runs that do not overlap.
func (j Job) Copy(to, from uintptr, size int64) {
	target, source := address.Bytes(to, size), address.Bytes(from, size)
	if size >= parallelFrom && runtime.GOMAXPROCS(0) > 1 {
		j.inParallel(target, source)
		return
	}
	for ; len(target) > chunkSize; target, source = target[chunkSize:], source[chunkSize:] {
		j.copyChunk(target[:chunkSize], source[:chunkSize])
	}
	j.copyChunk(target, source)
}

// End must come before another thread or a device is told of the bytes.
func (j Job) End() {
	if j.streams {
		fence()
	}
}

func (j Job) copyChunk(to, from []byte) {
	kernel, least := j.kernel()
	if !hasKernels || len(to) < least {
		copy(to, from)
		return
	}
	head := copy(to[:-address.Of(to)%line], from)
	body := (len(to) - head) &^ (block - 1)
	kernel(&to[head], &from[head], body)
	copy(to[head+body:], from[head+body:])
}

// kernel gives the job's best kernel on this processor, and the least that is worth giving it.
func (j Job) kernel() (func(to, from *byte, size int), int) {
	switch {
	case j.streams && hasLineStores:
		return streamLines, streamingKernelFrom
	case j.streams:
		return streamBlocks, streamingKernelFrom
	case hasQuickStrings:
		return copyString, stringsFrom
	default:
		return copyBlocks, cachedKernelFrom
	}
}
