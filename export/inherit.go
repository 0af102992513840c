package main

import "C"

import (
	"runtime"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/telemetry"
)

// fork is the one in progress; inherit.c allows one at a time. Its lists are pinned for C to read.
var fork struct {
	*arena.Fork
	pinner runtime.Pinner
}

//export arrowdev_go_before_fork
func arrowdev_go_before_fork() (denied, nDenied, candidates, nCandidates uintptr) {
	fork.Fork = arena.BeforeFork()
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
