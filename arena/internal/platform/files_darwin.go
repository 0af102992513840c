package platform

import (
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// F_OFD_SETLK and F_OFD_GETLK of <sys/fcntl.h>.
const (
	setLock = 90
	getLock = 92
)

// Directory is where arenas with plain names live.
func Directory() string { return os.TempDir() }

// PathOf returns a path that opens fd's file afresh. /dev/fd will not do: it
// shares the open file description, and with it the locks.
func PathOf(fd int) (string, error) {
	// FcntlInt takes the address as a number, so the buffer must not move.
	path := new([unix.PathMax]byte)
	var pinner runtime.Pinner
	pinner.Pin(path)
	defer pinner.Unpin()
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETPATH, int(uintptr(unsafe.Pointer(path)))); err != nil {
		return "", err
	}
	return unix.ByteSliceToString(path[:]), nil
}

// Allocate gives blocks to a hole in a file.
func Allocate(fd int, offset, size int64) error { return writeZeros(fd, offset, offset+size) }

// Punch makes a hole in a file, if its file system can.
func Punch(fd int, offset, size int64) error {
	// This is fpunchhole_t, whose address FcntlInt takes as a number.
	hole := &struct {
		flags, reserved uint32
		offset, size    int64
	}{offset: offset, size: size}
	var pinner runtime.Pinner
	pinner.Pin(hole)
	defer pinner.Unpin()
	_, err := unix.FcntlInt(uintptr(fd), unix.F_PUNCHHOLE, int(uintptr(unsafe.Pointer(hole))))
	return err
}

// excludeFromDumps has no form here.
func excludeFromDumps([]byte) {}

// ExcludeFromForks has no form here.
func ExcludeFromForks([]byte) {}

// NameOf returns the path of fd's file, or nothing if it has none.
func NameOf(fd int) string {
	path, _ := PathOf(fd)
	return path
}

// InstalledMemory leaves out swap, which has no set size.
func InstalledMemory() int64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return int64(size)
}

// ExitOf is for forked children, which are not watched here.
func ExitOf(int) Exit { return Forgotten }

// OpenNewestChild has no form here.
func OpenNewestChild() (pid, pidfd int) { return 0, -1 }

// ReapedExitOf has no form here.
func ReapedExitOf(int) Exit { return Forgotten }

// OtherThreadsAreParked is in doubt here, and so says no.
func OtherThreadsAreParked() bool { return false }

// JoinedChildren is in doubt here, and so lists none.
func JoinedChildren() []int { return nil }

// RunningChildren is asked only after one of the two above has been sure.
func RunningChildren() []int { return nil }
