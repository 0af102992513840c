package foreign

/*
#cgo linux CFLAGS: -D_GNU_SOURCE
#include <stdlib.h>
#include "foreign.h"

static char *setting(const char *name) {
#ifdef __linux__
  return secure_getenv(name);
#else
  return getenv(name);
#endif
}
*/
import "C"

import (
	"unsafe"

	"arrowdev/abi"
)

// Call calls a void function of one pointer, such as a release or a deleter.
func Call(function, argument uintptr) {
	C.arrowdev_call_void(C.uintptr_t(function), C.uintptr_t(argument))
}

// Allocate calls an arrowdev_allocate_fn.
func Allocate(function, context uintptr, size int64, stream uintptr) uintptr {
	return uintptr(C.arrowdev_call_allocate(C.uintptr_t(function), C.uintptr_t(context), C.int64_t(size), C.uint64_t(stream)))
}

// Free calls an arrowdev_free_fn.
func Free(function, context, address uintptr, size int64) {
	C.arrowdev_call_free(C.uintptr_t(function), C.uintptr_t(context), C.uintptr_t(address), C.int64_t(size))
}

// Notify calls an arrowdev_notice_fn.
func Notify(function, context uintptr, notice abi.Notice, reason abi.Reason, deviceType abi.DeviceType, id int64, message string) {
	text := C.CString(message)
	defer C.free(unsafe.Pointer(text))
	C.arrowdev_call_notice(C.uintptr_t(function), C.uintptr_t(context), C.int32_t(notice), C.int32_t(reason),
		C.int32_t(deviceType), C.int64_t(id), text)
}

// Malloc returns zeroed memory that C code may keep and free.
func Malloc(size int64) (uintptr, error) {
	at := uintptr(C.arrowdev_zeroed(C.size_t(size)))
	if at == 0 {
		return 0, abi.Errorf(abi.StatusNoMemory, "cannot allocate %d bytes on the host", size)
	}
	return at, nil
}

// Release frees what Malloc returned.
func Release(at uintptr) { C.arrowdev_unallocate(C.uintptr_t(at)) }

// Closure returns what makes a Call later.
func Closure(function, argument uintptr) func() { return func() { Call(function, argument) } }

// Getenv reads the host's environment as it is now. Go's own copy is of the one that the process started with.
// A set-user-ID program on Linux has no variables, since some name code to load or a file to write.
func Getenv(variable string) string {
	name := C.CString(variable)
	defer C.free(unsafe.Pointer(name))
	return C.GoString(C.setting(name))
}
