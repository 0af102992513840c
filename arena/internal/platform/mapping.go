package platform

import (
	"math"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const readWrite = unix.PROT_READ | unix.PROT_WRITE

// MapShared maps a file whose first dense bytes have no holes.
func MapShared(fd int, size, dense int64) ([]byte, error) {
	memory, err := mapWithHoles(fd, 0, size, dense, unix.MAP_SHARED, readWrite)
	if err == nil && dense > 0 {
		PreferHugePages(memory)
	}
	return memory, err
}

// MapPrivate maps part of a file read-only. What MakeWritable allows is then copied on
// write, and only that counts against a strict vm.overcommit_memory.
func MapPrivate(fd int, offset, size int64) ([]byte, error) {
	return mapWithHoles(fd, offset, size, 0, unix.MAP_PRIVATE|unix.MAP_NORESERVE, unix.PROT_READ)
}

// Unmap undoes any whole pages of a mapping.
func Unmap(memory []byte) {
	if len(memory) > 0 {
		_ = unix.MunmapPtr(unsafe.Pointer(&memory[0]), uintptr(len(memory)))
	}
}

// MakeWritable applies to whole pages of a private mapping.
func MakeWritable(memory []byte) error { return unix.Mprotect(memory, readWrite) }

// mapWithHoles keeps a host that has called mlockall from filling the holes, and a core
// dump too if there is no dense part.
func mapWithHoles(fd int, offset, size, dense int64, flags, protection int) ([]byte, error) {
	start, err := unix.MmapPtr(fd, offset, nil, uintptr(size), unix.PROT_NONE, flags)
	if err != nil {
		return nil, err
	}
	memory := unsafe.Slice((*byte)(start), size)
	page := int64(os.Getpagesize())
	if sparse := memory[min((dense+page-1)/page*page, size):]; len(sparse) > 0 {
		_ = unix.Munlock(sparse)
	}
	if dense == 0 {
		excludeFromDumps(memory)
	}
	if err := unix.Mprotect(memory, protection); err != nil {
		Unmap(memory)
		return nil, err
	}
	return memory, nil
}

// remapPrivate forgets what was written to pages of a private mapping.
func remapPrivate(fd int, offset int64, memory []byte) {
	const flags = unix.MAP_PRIVATE | unix.MAP_NORESERVE | unix.MAP_FIXED
	_, _ = unix.MmapPtr(fd, offset, unsafe.Pointer(&memory[0]), uintptr(len(memory)), readWrite, flags)
}

// Addresses returns how much address space, up to want, a new file may take beyond
// what it needs anyway. It is no more than one of so many shares of what is left.
func Addresses(want, anyway, shares int64) int64 {
	// Tables, and further mappings of the same file, come on top.
	want = min(want, (LargestFile()-anyway)/2)
	if limit := resourceLimit(unix.RLIMIT_AS); limit < math.MaxInt64 {
		// Trying would take the addresses from other threads for a moment.
		return max(min(want, (limit-addressesInUse()-anyway)/min(shares, 8)), 0)
	}
	for ; want > 0; want /= 2 {
		trial, err := unix.Mmap(-1, 0, int(want*shares), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
		if err == nil {
			_ = unix.Munmap(trial)
			break
		}
	}
	return max(want, 0)
}

// LargestFile is the size beyond which growing a file would kill the process.
func LargestFile() int64 { return resourceLimit(unix.RLIMIT_FSIZE) }

func resourceLimit(resource int) int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil {
		return math.MaxInt64
	}
	return int64(min(limit.Cur, math.MaxInt64))
}

// addressesInUse is zero where the system does not say.
func addressesInUse() int64 {
	figures, _ := os.ReadFile("/proc/self/statm")
	first, _, _ := strings.Cut(string(figures), " ")
	pages, _ := strconv.ParseInt(first, 10, 64)
	return pages * int64(os.Getpagesize())
}
