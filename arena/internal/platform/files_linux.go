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

// Allocate gives blocks to a hole in a file.
func Allocate(fd int, offset, size int64) error {
	// A signal makes tmpfs undo the whole call, so each call is kept short.
	const step = 2 << 20
	for at, end := offset, offset+size; at < end; at += step {
		err := Retry(func() error { return unix.Fallocate(fd, 0, at, min(step, end-at)) })
		if err == unix.EOPNOTSUPP { //nolint:errorlint // a bare errno
			return writeZeros(fd, at, end)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Punch makes a hole in a file, if its file system can.
func Punch(fd int, offset, size int64) error {
	return Retry(func() error {
		return unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, size)
	})
}

func excludeFromDumps(memory []byte) { _ = unix.Madvise(memory, unix.MADV_DONTDUMP) }

// ExcludeFromForks keeps a forked child from inheriting a mapping.
func ExcludeFromForks(memory []byte) { _ = unix.Madvise(memory, unix.MADV_DONTFORK) }

// NameOf returns the path of fd's file, or nothing if it has none.
func NameOf(fd int) string {
	link, _ := PathOf(fd)
	path, _ := os.Readlink(link)
	if strings.HasSuffix(path, " (deleted)") {
		return ""
	}
	return path
}

// InstalledMemory includes swap.
func InstalledMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	return int64(info.Totalram+info.Totalswap) * int64(info.Unit)
}
