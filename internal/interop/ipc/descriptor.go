package ipc

import (
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/internal/host/wait"
)

// pipeBytes is what a pipe that polls as writable takes without blocking.
const pipeBytes = 4096

// descriptor is an open file of our own. It may share its flags and position
// with the caller's, so it is never made non-blocking and a file never seeks.
type descriptor struct {
	number int
	// regular says that it never blocks for long and can be read at any position.
	regular bool
	// position and size are kept only for a regular file.
	position, size int64
}

// openPath does not wait for the other end of a named pipe.
func openPath(path string, flags int) (*descriptor, error) {
	number, err := wait.Retry(func() (int, error) { return unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0o666) })
	if err != nil {
		return nil, systemError(err)
	}
	return adopt(number)
}

func duplicate(theirs int) (*descriptor, error) {
	number, err := unix.FcntlInt(uintptr(theirs), unix.F_DUPFD_CLOEXEC, 0)
	if errors.Is(err, unix.EBADF) {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "it is not open")
	} else if err != nil {
		return nil, systemError(err)
	}
	return adopt(number)
}

func adopt(number int) (*descriptor, error) {
	d := &descriptor{number: number}
	var status unix.Stat_t
	err := unix.Fstat(number, &status)
	if kind := status.Mode & unix.S_IFMT; kind == unix.S_IFDIR {
		err = unix.EISDIR
	} else if kind == unix.S_IFREG {
		d.regular, d.size = true, status.Size
		d.position, err = unix.Seek(number, 0, io.SeekCurrent)
	}
	if err != nil {
		_ = d.close() // The first failure is the one to report.
		return nil, systemError(err)
	}
	return d, nil
}

func (d *descriptor) close() error { return unix.Close(d.number) }

func (d *descriptor) seekable() bool { return d.regular }

func (d *descriptor) seek(offset int64, whence int) (int64, error) {
	d.position = offset + [...]int64{io.SeekStart: 0, io.SeekCurrent: d.position, io.SeekEnd: d.size}[whence]
	return d.position, nil
}

// ready waits until one read or write will not block.
func (d *descriptor) ready(limit wait.Wait, events int16, what string) error {
	if d.regular {
		return nil
	}
	return limit.InSlices(func(timeout time.Duration) error {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(d.number), Events: events}}, int((timeout + time.Millisecond - 1).Milliseconds()))
		if n > 0 {
			return nil
		} else if err != nil && !errors.Is(err, unix.EINTR) {
			return systemError(err)
		}
		return abi.Errorf(abi.StatusTimeout, "still waiting for %s", what)
	})
}

// read returns 0 only at the end.
func (d *descriptor) read(limit wait.Wait, into []byte) (int, error) {
	for {
		if err := d.ready(limit, unix.POLLIN, "more input"); err != nil {
			return 0, err
		}
		n, err := wait.Retry(func() (int, error) {
			if d.regular {
				return unix.Pread(d.number, into, d.position)
			}
			return unix.Read(d.number, into)
		})
		if err == nil {
			d.position += int64(n)
			return n, nil
		} else if !errors.Is(err, unix.EAGAIN) {
			return 0, systemError(err)
		}
	}
}

func (d *descriptor) write(limit wait.Wait, bytes []byte) error {
	for len(bytes) > 0 {
		piece := bytes
		if !d.regular {
			piece = bytes[:min(len(bytes), pipeBytes)]
		}
		if err := d.ready(limit, unix.POLLOUT, "the other end to read"); err != nil {
			return err
		}
		n, err := wait.Retry(func() (int, error) { return unix.Write(d.number, piece) })
		if err != nil && !errors.Is(err, unix.EAGAIN) {
			return systemError(err)
		}
		bytes = bytes[max(n, 0):]
	}
	return nil
}
