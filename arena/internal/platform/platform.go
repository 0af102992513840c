// Package platform is what an arena needs from the operating system: memory,
// sleep and wake, and locks that show who is alive. Linux has a native form;
// macOS, and Linux under the build tag "portable", use ordinary files and polling.
package platform

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Lock is the state of one byte of a file.
type Lock int16

// The values of Lock.
const (
	Unlocked  Lock = unix.F_UNLCK
	Shared    Lock = unix.F_RDLCK
	Exclusive Lock = unix.F_WRLCK
)

// Retry repeats a system call for as long as signals interrupt it.
func Retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// SetLock changes, without waiting, the lock that fd's open file description
// has on a byte. It reports false if another description is in the way.
func SetLock(fd int, at int64, to Lock) (bool, error) {
	lock := unix.Flock_t{Type: int16(to), Start: at, Len: 1}
	err := Retry(func() error { return unix.FcntlFlock(uintptr(fd), setLock, &lock) })
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return false, nil
	}
	return err == nil, err
}

// Probe says how other descriptions have locked a byte. In doubt it answers
// Shared, since a false death does more harm than a late one.
func Probe(fd int, at int64) Lock { return ProbeRange(fd, at, 1) }

// ProbeRange is Probe for any of several bytes, or with a count of 0 for all from there on.
func ProbeRange(fd int, at, count int64) Lock {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: at, Len: count}
	if unix.FcntlFlock(uintptr(fd), getLock, &lock) != nil {
		return Shared
	}
	return Lock(lock.Type)
}

// Space returns the size of a directory's file system and what is left of it.
// The size is zero if there is no limit.
func Space(directory string) (total, free int64) {
	var fs unix.Statfs_t
	if unix.Statfs(directory, &fs) != nil {
		return 0, 0
	}
	return int64(fs.Blocks * uint64(fs.Bsize)), int64(fs.Bavail * uint64(fs.Bsize))
}

// UnlockAll drops every lock of fd's open file description.
func UnlockAll(fd int) { _ = unix.FcntlFlock(uintptr(fd), setLock, &unix.Flock_t{Type: unix.F_UNLCK}) }
