package memcopy

import (
	"sync"
	"sync/atomic"
)

const chunkSize = 512 << 10

// streamInParallel shares the chunks with one helper. They are taken as the
// threads get to them, so a helper that finds no free core delays nothing.
func streamInParallel(to, from uintptr, size int64) {
	var next atomic.Int64
	var left sync.WaitGroup
	left.Add(int((size + chunkSize - 1) / chunkSize))
	work := func() {
		for {
			at := next.Add(chunkSize) - chunkSize
			if at >= size {
				return
			}
			stream(to+uintptr(at), from+uintptr(at), min(chunkSize, size-at))
			left.Done()
		}
	}
	go work()
	work()
	left.Wait()
}
