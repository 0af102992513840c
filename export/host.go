package main

// #cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter
// #cgo linux LDFLAGS: -ldl
// #include <stdlib.h>
// #include "host.h"
import "C"

import (
	"syscall"
	"unsafe"

	"arrowdev/arena"
	"arrowdev/internal/host/handle"
	"arrowdev/internal/host/memcopy"
)

// arenaHost gives arenas, which have no C of their own, what only C can do, and the fastest copies.
var arenaHost = arena.Host{
	NewCopy: func() func(dst, src []byte) {
		// This is called for each new writer.
		C.arrowdev_watch_exit()
		return memcopy.NewCopy()
	},
	OpenPrivate: func(path string, flags int) (int, error) {
		name := C.CString(path)
		defer C.free(unsafe.Pointer(name))
		fd := int(C.arrowdev_open_private(name, C.int(flags)))
		if fd < 0 {
			return -1, syscall.Errno(-fd)
		}
		return fd, nil
	},
	ClosePrivate: func(fd int) { C.arrowdev_close_private(C.int(fd)) },
	WatchForks:   func() { C.arrowdev_watch_forks() },
}

func init() { handle.SetInstance(uint64(C.arrowdev_instance_number())) }

//export arrowdev_go_adopt
func arrowdev_go_adopt() { handle.SetForked() }
