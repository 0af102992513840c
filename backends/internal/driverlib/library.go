// Package driverlib loads a GPU driver into someone else's process. It keeps
// the driver away from the host's signal handlers, out of forked children and
// unused once the process has begun to exit.
package driverlib

/*
#cgo linux LDFLAGS: -ldl
#include <stdlib.h>
#include "process.h"
*/
import "C"

import (
	"runtime"
	"strings"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/host/foreign"
)

// Library is a loaded driver. It is never unloaded, since drivers leave
// threads and exit handlers behind.
type Library struct {
	path   string
	handle unsafe.Pointer
}

// Load opens the library named by ARROWDEV_<BACKEND>_DRIVER, or else the
// usual one. advice says how to install it.
func Load(backend, usual, advice string) (*Library, error) {
	if StartedByAncestor(backend) {
		return nil, abi.Errorf(abi.StatusNoDevice,
			"the %s driver was started before this process was forked, and its threads did not survive; "+
				"use the spawn start method, or fork before listing devices", backend)
	}
	path, variable := usual, "ARROWDEV_"+strings.ToUpper(backend)+"_DRIVER"
	if chosen := foreign.Getenv(variable); chosen != "" {
		path, advice = chosen, "correct "+variable
	}
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	var why [512]C.char
	handle := C.addrv_open(name, &why[0], C.size_t(len(why)))
	if handle == nil {
		return nil, abi.Errorf(abi.StatusNoDevice, "cannot load the %s driver (%s); %s", backend, C.GoString(&why[0]), advice)
	}
	MarkStarted(backend)
	return &Library{path: path, handle: handle}, nil
}

// Symbol returns the address of a function that the backend cannot do without.
func (l *Library) Symbol(symbol string) (uintptr, error) {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	address := uintptr(C.dlsym(l.handle, name))
	if address == 0 {
		return 0, abi.Errorf(abi.StatusNoDevice, "%s has no %s; install a newer driver", l.path, symbol)
	}
	return address, nil
}

// Start runs driver calls that initialise something. Drivers built on LLVM
// take over the fatal and terminal signals there, which would turn the host's
// Ctrl-C, or a fault that Go recovers from, into the end of the process; Start
// gives those signals back. Threads that the driver makes meanwhile inherit a
// mask that keeps the host's signals away from them.
func Start(calls func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	saved := C.addrv_save_signals()
	if saved == nil {
		return abi.Errorf(abi.StatusNoMemory, "no host memory to start a driver")
	}
	defer C.addrv_restore_signals(saved)
	// Exit handlers run newest first, so ours must follow the driver's.
	defer C.addrv_watch_exit()
	return calls()
}
