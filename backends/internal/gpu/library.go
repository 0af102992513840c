//go:build (cuda || rocm) && linux

package gpu

/*
#cgo CFLAGS: -D_GNU_SOURCE
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

// dlerror belongs to the thread, so it is read in the same call.
static void *open_library(const char *name, int flags, char *why, size_t why_size) {
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | flags);
  if (library == NULL) {
    const char *message = dlerror();
    snprintf(why, why_size, "%s", message != NULL ? message : "not loaded");
  }
  return library;
}
*/
import "C"

import (
	"strings"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/host/foreign"
)

// openLibrary finds the driver, which is then never closed.
func (d *Driver) openLibrary() (unsafe.Pointer, error) {
	if path := foreign.Getenv(d.Variable); path != "" {
		library, why := dlopen(path, 0)
		if library == nil {
			return nil, abi.Errorf(abi.StatusNoDevice, "the %s driver named by %s did not load: %s", d.Title, d.Variable, why)
		}
		return library, nil
	}
	// Two copies of a runtime would not know each other's memory or events.
	for _, name := range d.Libraries {
		if library, _ := dlopen(name, C.RTLD_NOLOAD); library != nil {
			return library, nil
		}
	}
	var reason string
	for _, name := range d.Libraries {
		library, why := dlopen(name, 0)
		if library != nil {
			return library, nil
		}
		// A file that exists but does not load says more than one that is absent.
		if reason == "" || !strings.HasPrefix(why, name+": cannot open") {
			reason = why
		}
	}
	return nil, abi.Errorf(abi.StatusNoDevice, "no %s driver (%s); install it, or set %s to its path", d.Title, reason, d.Variable)
}

func dlopen(name string, flags C.int) (library unsafe.Pointer, why string) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var message [512]C.char
	library = C.open_library(cName, flags, &message[0], C.size_t(len(message)))
	return library, C.GoString(&message[0])
}
