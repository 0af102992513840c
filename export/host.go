package main

// #cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter
// #cgo linux LDFLAGS: -ldl
// #include <stdlib.h>
// #include "host.h"
// #include "candidates.h"
import "C"

import (
	"syscall"
	"time"
	"unsafe"

	"arrowdev/arena"
	"arrowdev/internal/host/handle"
)

// arenaHost gives arenas, which have no C of their own, what only C can do.
var arenaHost = arena.Host{
	OpenPrivate: func(path string, flags int) (int, error) {
		name := C.CString(path)
		defer C.free(unsafe.Pointer(name))
		fd := int(C.arrowdev_open_private(name, C.int(flags)))
		if fd < 0 {
			return -1, syscall.Errno(-fd)
		}
		return fd, nil
	},
	DuplicatePrivate: func(fd int) int { return int(C.arrowdev_duplicate_private(C.int(fd))) },
	ClosePrivate:     func(fd int) { C.arrowdev_close_private(C.int(fd)) },
	RecordExit: func(slot arena.CandidateSlot) {
		C.arrowdev_record_exit(C.uintptr_t(slot.Word), C.uintptr_t(slot.Note), C.uint64_t(slot.Value))
	},
	ForgetExit: func(slot arena.CandidateSlot) bool { return bool(C.arrowdev_forget_exit(C.uintptr_t(slot.Word))) },
	WatchForks: func() { C.arrowdev_watch_forks() },
}

// watchExit has the writers that are still open ended when the process exits.
func watchExit() { C.arrowdev_watch_exit() }

func init() { handle.SetInstance(uint64(C.arrowdev_instance_number())) }

// arrowdev_go_start returns once every package has been initialized.
//
//export arrowdev_go_start
func arrowdev_go_start(isCopy bool) {
	if isCopy {
		handle.SetForked()
	}
	// The first timer opens the poller's descriptors, and Go aborts if there are
	// none. The entry layer has just checked that there are.
	time.AfterFunc(time.Hour, func() {}).Stop()
}
