package main

// #cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter
// #cgo linux LDFLAGS: -ldl
// #include <stdlib.h>
// #include "fork.h"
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
	NewCopy: memcopy.NewCopy,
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
}

//export arrowdev_go_adopt
func arrowdev_go_adopt(generation uint64) { handle.SetForkGeneration(generation) }
