//go:build linux && !portable

package platform

import (
	"errors"
	"fmt"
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

// Sleep waits while the bell is 1, for at most limit. It may return early.
func Sleep(bell *atomic.Uint32, limit, _ time.Duration) {
	timeout := unix.NsecToTimespec(int64(limit))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(bell)), futexWait, 1,
		uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

// Wake ends the Sleep on a bell that the caller has cleared.
func Wake(bell *atomic.Uint32) {
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(bell)), futexWake, 1<<30, 0, 0, 0)
}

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

// Reserve backs every page of a new mapping, so that none can fail later.
func Reserve(fd int, memory []byte) error {
	// Faulting comes first because only a fault heeds PreferHugePages.
	if Retry(func() error { return unix.Madvise(memory, unix.MADV_POPULATE_WRITE) }) == nil {
		return nil
	}
	return Allocate(fd, int64(len(memory)))
}

// Prefault maps pages that exist already, so that using them takes no fault.
func Prefault(memory []byte) {
	if errors.Is(unix.Madvise(memory, unix.MADV_POPULATE_READ), unix.EINVAL) {
		touch(memory)
	}
}
