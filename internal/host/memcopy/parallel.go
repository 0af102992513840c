package memcopy

import (
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// inParallel shares the chunks with one helper. They are taken as the threads
// get to them, so a helper that finds no free core delays nothing.
func (j Job) inParallel(to, from []byte) {
	var (
		next  atomic.Int64
		left  sync.WaitGroup
		fault atomic.Pointer[any]
	)
	left.Add((len(to) + chunkSize - 1) / chunkSize)
	copyAt := func(at int) {
		defer func() {
			if cause := recover(); cause != nil {
				fault.Store(&cause)
			}
			j.End()
			left.Done()
		}()
		if end := min(at+chunkSize, len(to)); fault.Load() == nil {
			j.copyChunk(to[at:end], from[at:end])
		}
	}
	take := func() int { return int(next.Add(chunkSize) - chunkSize) }
	work := func() {
		for at := take(); at < len(to); at = take() {
			copyAt(at)
		}
	}
	go func() {
		debug.SetPanicOnFault(true)
		work()
	}()
	work()
	// The target may be given to someone else after a fault, so both threads stop first.
	left.Wait()
	if cause := fault.Load(); cause != nil {
		panic(*cause)
	}
}
