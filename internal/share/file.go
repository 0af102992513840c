package share

import (
	"math"
	"os"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/host/memory"
)

// Free memory is read again after this many bytes, since other processes are taking it too.
const bytesPerReading = 16 << 20

// growingFile appends to a memory file. It refuses what would bring the OOM killer,
// which is how the kernel answers a memory file that passes a cgroup's limit.
type growingFile struct {
	// label becomes the file's name. The file is made at the first write, so
	// that workers which the builder forks before then do not inherit it.
	label string
	fd    int
	// size counts the bytes written, and allowed is the size up to which memory has been checked.
	size, allowed int64
	limits        func() []memory.Limit
}

func newGrowingFile(label string) *growingFile {
	return &growingFile{label: label, fd: -1, limits: func() []memory.Limit { return memory.Limits(os.DirFS("/")) }}
}

// Write is part of io.Writer.
func (f *growingFile) Write(bytes []byte) (done int, err error) {
	if f.fd < 0 {
		if f.fd, err = createMemoryFile(f.label); err != nil {
			return 0, err
		}
	}
	for done < len(bytes) {
		left := int64(len(bytes) - done)
		if f.size+min(left, bytesPerReading) > f.allowed {
			if err := f.checkRoom(left); err != nil {
				return done, err
			}
		}
		n, err := unix.Write(f.fd, bytes[done:][:min(left, bytesPerReading)])
		if err == unix.EINTR {
			continue
		} else if err != nil {
			return done, systemError(err, "write shared data")
		}
		done, f.size = done+n, f.size+int64(n)
	}
	return done, nil
}

// checkRoom fails unless the file can grow by some bytes.
func (f *growingFile) checkRoom(more int64) error {
	refuse := func(format string, args ...any) error {
		return abi.Errorf(abi.StatusNoMemory, "shared data of %s needs %s more, but "+format, append([]any{arena.Bytes(f.size), arena.Bytes(more)}, args...)...)
	}
	// A write past this limit would kill the process with SIGXFSZ.
	largest := unix.Rlimit{Cur: math.MaxInt64}
	_ = unix.Getrlimit(unix.RLIMIT_FSIZE, &largest)
	room := int64(min(largest.Cur, math.MaxInt64)) - f.size
	if more > room {
		return refuse("`ulimit -f` allows files of only %s", arena.Bytes(largest.Cur))
	}
	for _, limit := range f.limits() {
		spared := min(max(limit.Total/16, 16<<20), 512<<20)
		if room = min(room, limit.Free-spared); more > room {
			return refuse("%s has only %s of its %s free, of which %s are left to the processes",
				limit.Source, arena.Bytes(limit.Free), arena.Bytes(limit.Total), arena.Bytes(min(spared, limit.Free)))
		}
	}
	f.allowed = f.size + min(room, bytesPerReading)
	return nil
}

// discard frees the memory now, even if a forked child has the descriptor.
func (f *growingFile) discard() {
	if f.fd >= 0 {
		_ = unix.Ftruncate(f.fd, 0)
		_ = unix.Close(f.fd)
		f.fd = -1
	}
}
