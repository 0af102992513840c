package main

import "C"

import (
	"runtime"
	"unsafe"

	"arrowdev/arena"
)

// fork is the one in progress; inherit.c allows one at a time. Its moves are pinned for C to read.
var fork struct {
	*arena.Fork
	pinner runtime.Pinner
}

//export arrowdev_go_before_fork
func arrowdev_go_before_fork() (moves, count uintptr) {
	fork.Fork = arena.BeforeFork()
	if len(fork.Moves) == 0 {
		return 0, 0
	}
	fork.pinner.Pin(&fork.Moves[0])
	return uintptr(unsafe.Pointer(&fork.Moves[0])), uintptr(len(fork.Moves))
}

//export arrowdev_go_after_fork
func arrowdev_go_after_fork() {
	fork.pinner.Unpin()
	fork.Done()
	fork.Fork = nil
}
