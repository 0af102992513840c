package main

// #include <pthread.h>
import "C"

import (
	"math"
	"runtime"
	"sync"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/channel"
	"arrowdev/internal/telemetry"
)

// fork is the one in progress; inherit.c allows one at a time. Its lists are pinned for C to read.
var fork struct {
	*arena.Fork
	pinner runtime.Pinner
}

// workers has the *arena.Worker that each thread's next fork is to start, by the thread's pthread_t.
var workers sync.Map

func declareWorker(ids uintptr, n int64, pooled int32) error {
	handles, err := list[abi.Handle]("arenas", ids, n, math.MaxInt32)
	worker := &arena.Worker{Pooled: pooled != 0}
	for i := 0; err == nil && i < len(handles); i++ {
		err = withRetained(arenas, handles[i], func(a *channel.Arena) error {
			worker.Hand(a.Arena)
			return nil
		})
	}
	if err == nil {
		workers.Store(C.pthread_self(), worker)
	}
	return err
}

//export arrowdev_go_before_fork
func arrowdev_go_before_fork() (denied, nDenied, candidates, nCandidates uintptr) {
	declared, _ := workers.LoadAndDelete(C.pthread_self())
	worker, _ := declared.(*arena.Worker)
	fork.Fork = arena.BeforeFork(worker)
	return pinned(fork.Denied), uintptr(len(fork.Denied)), pinned(fork.Candidates), uintptr(len(fork.Candidates))
}

func pinned[T any](list []T) uintptr {
	if len(list) == 0 {
		return 0
	}
	fork.pinner.Pin(&list[0])
	return uintptr(unsafe.Pointer(&list[0]))
}

//export arrowdev_go_after_fork
func arrowdev_go_after_fork() {
	fork.pinner.Unpin()
	fork.Done()
	if fork.Err != nil {
		telemetry.Notify(abi.NoticeForkDenied, 0, -1,
			abi.Errorf(abi.StatusNoMemory, "a forked child has no access to some received items, and faults if it touches them: %v", fork.Err))
	}
	fork.Fork = nil
}
