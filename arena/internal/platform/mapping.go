package platform

import (
	"math"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readWrite   = unix.PROT_READ | unix.PROT_WRITE
	copyOnWrite = unix.MAP_PRIVATE | unix.MAP_NORESERVE
)

// Map maps whole pages of a file, shared or copy-on-write. The range may have holes, which
// neither a host that has called mlockall nor a core dump will fill.
func Map(fd int, offset, size int64, private bool) ([]byte, error) {
	flags := unix.MAP_SHARED
	if private {
		flags = copyOnWrite
	}
	start, err := unix.MmapPtr(fd, offset, nil, uintptr(size), unix.PROT_NONE, flags)
	if err != nil {
		return nil, err
	}
	memory := unsafe.Slice((*byte)(start), size)
	_ = unix.Munlock(memory)
	excludeFromDumps(memory)
	if err := unix.Mprotect(memory, readWrite); err != nil {
		Unmap(memory)
		return nil, err
	}
	return memory, nil
}

// Unmap undoes any whole pages of a mapping.
func Unmap(memory []byte) {
	if len(memory) > 0 {
		_ = unix.MunmapPtr(unsafe.Pointer(&memory[0]), uintptr(len(memory)))
	}
}

// RemapPrivate puts a copy-on-write mapping of the file in the place of whole pages, in one
// step as other threads see it. What was written to private pages there is lost.
func RemapPrivate(fd int, offset int64, memory []byte) error {
	return remap(fd, offset, memory, copyOnWrite)
}

// RemapShared follows a RemapPrivate of shared pages that failed, and so may have unmapped them.
func RemapShared(fd int, offset int64, memory []byte) { _ = remap(fd, offset, memory, unix.MAP_SHARED) }

func remap(fd int, offset int64, memory []byte, flags int) error {
	_, err := unix.MmapPtr(fd, offset, unsafe.Pointer(&memory[0]), uintptr(len(memory)), readWrite, flags|unix.MAP_FIXED)
	return err
}

// LargestFile is the size beyond which growing a file would kill the process.
func LargestFile() int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) != nil {
		return math.MaxInt64
	}
	return int64(min(limit.Cur, math.MaxInt64))
}
