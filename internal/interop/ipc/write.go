package ipc

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
	"arrowdev/internal/transfer"
)

// Patience starts the wait for one batch.
type Patience func() wait.Wait

// Write writes the rest of a stream to a path. A file takes its name only when
// it is whole; a pipe or device at the path is written as it is.
func Write(s *stream.Stream, path string, options abi.IPCOptions, patience Patience) error {
	if existing, err := os.Stat(path); err == nil && !existing.Mode().IsRegular() {
		file, err := openPath(path, unix.O_WRONLY)
		if err == nil {
			err = writeAndClose(s, file, options, patience, false)
		}
		return about("write", path, err)
	}
	return about("write", path, replace(s, path, options, patience))
}

// WriteDescriptor writes the rest of a stream to a descriptor that the caller keeps.
func WriteDescriptor(s *stream.Stream, number int, options abi.IPCOptions, patience Patience) error {
	file, err := duplicate(number)
	if err == nil {
		err = writeAndClose(s, file, options, patience, false)
	}
	return about("write", fmt.Sprintf("descriptor %d", number), err)
}

// WriteCallbacks writes the rest of a stream through the host program's own function.
func WriteCallbacks(s *stream.Stream, given Callbacks, options abi.IPCOptions, patience Patience) error {
	if given.Write == 0 {
		return abi.Errorf(abi.StatusInvalidArgument, "the write callback is NULL")
	}
	return about("write", "the output", writeAll(s, &callbacks{Callbacks: given}, options, patience))
}

func replace(s *stream.Stream, path string, options abi.IPCOptions, patience Patience) (err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temporary := filepath.Join(filepath.Dir(path), fmt.Sprintf(".arrowdev-%016x.partial", rand.Uint64()))
	file, err := openPath(temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	// A private file must not become public by being written again.
	if old, err := os.Stat(path); err == nil {
		_ = unix.Fchmod(file.number, uint32(old.Mode().Perm())) // Some file systems have no modes.
	}
	err = writeAndClose(s, file, options, patience, true)
	if err == nil {
		err = systemError(unix.Rename(temporary, path))
	}
	if err != nil {
		_ = unix.Unlink(temporary) // The first failure is the one to report.
	}
	return err
}

func writeAndClose(s *stream.Stream, file *descriptor, options abi.IPCOptions, patience Patience, durable bool) (err error) {
	defer func() { err = cmp.Or(err, systemError(file.close())) }()
	if err := writeAll(s, file, options, patience); err != nil || !durable {
		return err
	}
	return systemError(unix.Fsync(file.number))
}

func writeAll(s *stream.Stream, file output, options abi.IPCOptions, patience Patience) error {
	if options.Form != abi.FormStream && options.Form != abi.FormFile ||
		options.Compression < abi.CompressionNone || options.Compression > abi.CompressionZstd || options.Reserved != 0 {
		return abi.Errorf(abi.StatusInvalidArgument, "form %d, compression %d and reserved %d are not all valid; use ARROWDEV_FORM_*, ARROWDEV_COMPRESSION_* and 0",
			options.Form, options.Compression, options.Reserved)
	}
	limit := patience()
	l, err := s.Layout(limit)
	if err != nil {
		return err
	}
	if err := checkWritable(l); err != nil {
		return err
	}
	w := newWriter(file, l, options)
	defer w.release()
	for err = w.begin(limit); err == nil; limit = patience() {
		if err = limit.Cancelled(); err == nil {
			err = w.next(s, limit)
		}
	}
	if abi.StatusOf(err) != abi.StatusEnd {
		return err
	}
	return w.end(limit)
}

// next leaves a batch that it could not write in the stream.
func (w *writer) next(s *stream.Stream, limit wait.Wait) error {
	written, err := s.Convert(limit, func(a *array.Array) (*array.Array, error) {
		toHost := transfer.Request{Target: transfer.Target{Location: device.Host()}}
		onHost, err := toHost.Move(a, limit)
		if err != nil {
			return nil, err
		}
		err = onHost.Wait(limit)
		if err == nil {
			err = w.batch(limit, onHost)
		}
		if err != nil {
			onHost.Release()
			return nil, err
		}
		return onHost, nil
	})
	if err == nil {
		written.Release()
	}
	return err
}
