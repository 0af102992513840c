package device

import "golang.org/x/sys/unix"

// mapAgain maps shared pages at a second address, or gives 0.
func mapAgain(at uintptr, size int64) uintptr {
	// An old size of 0 asks for a duplicate, and needs no descriptor.
	again, _, errno := unix.Syscall6(unix.SYS_MREMAP, at, 0, uintptr(size), unix.MREMAP_MAYMOVE, 0, 0)
	if errno != 0 {
		return 0
	}
	// A forked child has no use of the driver, and should not keep the pages.
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, again, uintptr(size), unix.MADV_DONTFORK)
	return again
}

func unmap(at uintptr, size int64) { _, _, _ = unix.Syscall(unix.SYS_MUNMAP, at, uintptr(size), 0) }
