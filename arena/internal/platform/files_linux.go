package platform

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	setLock = unix.F_OFD_SETLK
	getLock = unix.F_OFD_GETLK
)

// Directory is where arenas with plain names live.
func Directory() string { return "/dev/shm" }

// PathOf returns a path that opens fd's file afresh.
func PathOf(fd int) (string, error) { return "/proc/self/fd/" + strconv.Itoa(fd), nil }

// Allocate gives a file of the right size its blocks.
func Allocate(fd int, size int64) error {
	// A signal makes tmpfs undo the whole call, so each call is kept short.
	const step = 2 << 20
	for at := int64(0); at < size; at += step {
		err := Retry(func() error { return unix.Fallocate(fd, 0, at, min(step, size-at)) })
		if err == unix.EOPNOTSUPP { //nolint:errorlint // a bare errno
			return writeZeros(fd, at, size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// NameOf returns the path of fd's file, or nothing if it has none.
func NameOf(fd int) string {
	link, _ := PathOf(fd)
	path, _ := os.Readlink(link)
	if strings.HasSuffix(path, " (deleted)") {
		return ""
	}
	return path
}
