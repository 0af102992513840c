//go:build linux && !portable

package platform

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Native is whether anonymous memory and futexes are in use.
const Native = true

const (
	futexWait = 0
	futexWake = 1
)

// Sleep waits while the bell holds a value, for at most limit. It may return early.
func Sleep(bell *atomic.Uint32, value uint32, limit, _ time.Duration) {
	timeout := unix.NsecToTimespec(int64(limit))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(bell)), futexWait, uintptr(value),
		uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

// Wake ends the Sleep on a bell that the caller has cleared.
func Wake(bell *atomic.Uint32) {
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(bell)), futexWake, 1<<30, 0, 0, 0)
}

// OfferCore lets any thread that is waiting for this core run first.
func OfferCore() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// Anonymous returns a file of a fixed size that has no name.
func Anonymous(size int64) (int, error) {
	const flags = unix.MFD_CLOEXEC | unix.MFD_ALLOW_SEALING
	fd, err := unix.MemfdCreate("arrowdev-arena", flags|unix.MFD_NOEXEC_SEAL)
	if errors.Is(err, unix.EINVAL) {
		fd, err = unix.MemfdCreate("arrowdev-arena", flags)
	}
	if err != nil {
		return -1, err
	}
	if err = errors.Join(unix.Fchmod(fd, 0o600), unix.Ftruncate(fd, size)); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// PathsVia lists where a descriptor of some process may be found. A forked
// child has its own copy, which outlives the parent.
func PathsVia(pid, fd int) []string {
	return []string{fmt.Sprintf("/proc/self/fd/%d", fd), fmt.Sprintf("/proc/%d/fd/%d", pid, fd)}
}

// PreferHugePages asks for huge pages, which the system is free to refuse.
func PreferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }

// Reserve backs every page of a hole, which is mapped at memory, so that none can fail later.
func Reserve(fd int, offset int64, memory []byte) error {
	// Faulting comes first because only a fault heeds PreferHugePages.
	if Retry(func() error { return unix.Madvise(memory, unix.MADV_POPULATE_WRITE) }) == nil {
		return nil
	}
	return Allocate(fd, offset, int64(len(memory)))
}

// Prefault maps pages that exist already, so that using them takes no fault.
func Prefault(memory []byte) {
	if errors.Is(unix.Madvise(memory, unix.MADV_POPULATE_READ), unix.EINVAL) {
		touch(memory)
	}
}

// PageMap tells which pages of a private mapping were written.
type PageMap struct{ fd int }

// OpenPageMap returns one that supposes every page written if the system will not say.
func OpenPageMap() PageMap {
	fd, _ := unix.Open("/proc/self/pagemap", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return PageMap{fd}
}

// Close ends the use of m.
func (m PageMap) Close() { _ = unix.Close(m.fd) }

// Written reports whether any of some whole pages has become the process's own.
func (m PageMap) Written(memory []byte) bool {
	// These are bits of an entry, in the kernel's Documentation/admin-guide/mm/pagemap.rst.
	const present, swapped, ofFile = 1 << 63, 1 << 62, 1 << 61
	var entries [512]uint64
	page := os.Getpagesize()
	first := int64(uintptr(unsafe.Pointer(&memory[0]))) / int64(page)
	for done, pages := 0, len(memory)/page; done < pages; done += len(entries) {
		some := entries[:min(pages-done, len(entries))]
		n, _ := unix.Pread(m.fd, unsafe.Slice((*byte)(unsafe.Pointer(&some[0])), 8*len(some)), 8*(first+int64(done)))
		if n != 8*len(some) || slices.ContainsFunc(some, func(e uint64) bool { return e&(present|swapped) != 0 && e&ofFile == 0 }) {
			return true
		}
	}
	return false
}

// Forget drops what was written to pages of a private mapping, which lie at an offset in fd.
func Forget(fd int, offset int64, memory []byte) {
	// Locked pages refuse the advice.
	if DropPages(memory) != nil {
		_ = RemapPrivate(fd, offset, memory)
	}
}

// DropPages frees a private mapping's own pages, or a shared mapping's page tables.
func DropPages(memory []byte) error { return unix.Madvise(memory, unix.MADV_DONTNEED) }

// CopyPages gives whole pages of a private mapping their own memory, so that they no longer
// follow the file. It loses no write that another thread makes meanwhile.
func CopyPages(memory []byte) error {
	err := Retry(func() error { return unix.Madvise(memory, unix.MADV_POPULATE_WRITE) })
	if errors.Is(err, unix.EINVAL) {
		// Linux has that advice from 5.14.
		touchToWrite(memory)
		return nil
	}
	return err
}
