package producercheck

// #include "probe.h"
import "C"

import "arrowdev/internal/host/address"

// unreadable reports whether reading host memory is known to fault.
func unreadable(at uintptr, size int64) bool {
	return C.arrowdev_check_readable(C.uintptr_t(at), C.int64_t(size)) == 0
}

func decoy() uintptr { return uintptr(C.arrowdev_check_decoy()) }

// spyOn puts a stand-in in the place of a struct's release callback, if one is free.
func spyOn(at, releaseOffset uintptr) bool {
	release := address.At[uintptr](at + releaseOffset)
	spy := uintptr(C.arrowdev_check_spy(C.uintptr_t(*release), C.uintptr_t(releaseOffset)))
	if spy != 0 {
		*release = spy
	}
	return spy != 0
}

// callRelease also tells what became of the struct that is spied on.
func callRelease(release, self uintptr) (childCalled, childLeftLive bool) {
	seen := C.arrowdev_check_release(C.uintptr_t(release), C.uintptr_t(self))
	return seen&C.ARROWDEV_CHECK_CALLED != 0, seen&C.ARROWDEV_CHECK_LEFT_LIVE != 0
}

func callGet(function, stream, out uintptr) int {
	return int(C.arrowdev_check_get(C.uintptr_t(function), C.uintptr_t(stream), C.uintptr_t(out)))
}

const longestMessage = 400

func callLastError(function, stream uintptr) string {
	return address.String(uintptr(C.arrowdev_check_last_error(C.uintptr_t(function), C.uintptr_t(stream))), longestMessage)
}
