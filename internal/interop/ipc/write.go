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
	"arrowdev/internal/columnar/layout"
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
			err = writeAndClose(s, file, options, patience)
		}
		return about("write", path, err)
	}
	return about("write", path, replace(s, path, options, patience))
}

// WriteDescriptor writes the rest of a stream to a descriptor that the caller keeps.
func WriteDescriptor(s *stream.Stream, number int, options abi.IPCOptions, patience Patience) error {
	file, err := duplicate(number)
	if err == nil {
		err = writeAndClose(s, file, options, patience)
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
	file, err := openPath(temporary, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	// A private file must not become public by being written again.
	if old, err := os.Stat(path); err == nil {
		_ = unix.Fchmod(file.number, uint32(old.Mode().Perm())) // Some file systems have no modes.
	}
	hasDeltas, err := writeMessages(s, file, options, patience)
	if err == nil && hasDeltas {
		defer file.close()
		_ = unix.Unlink(temporary) // The draft needs no name.
		return reread(file, func(merged *stream.Stream) error { return replace(merged, path, options, patience) })
	}
	if err == nil {
		err = systemError(unix.Fsync(file.number))
	}
	if err = cmp.Or(err, systemError(file.close())); err == nil {
		err = systemError(unix.Rename(temporary, path))
	}
	if err != nil {
		_ = unix.Unlink(temporary) // The first failure is the one to report.
	}
	return err
}

func writeAndClose(s *stream.Stream, file *descriptor, options abi.IPCOptions, patience Patience) (err error) {
	defer func() { err = cmp.Or(err, systemError(file.close())) }()
	return writeAll(s, file, options, patience)
}

// writeAll is for an output whose bytes cannot be taken back. A file form with dictionaries
// goes to a temporary file first, or, if none can be made, keeps any deltas.
func writeAll(s *stream.Stream, file output, options abi.IPCOptions, patience Patience) error {
	l, err := layoutToWrite(s, options, patience())
	if err != nil {
		return err
	}
	writeDirectly := func(s *stream.Stream) error {
		_, err := writeMessages(s, file, options, patience)
		return err
	}
	if options.Form != abi.FormFile || len(l.Dictionaries) == 0 {
		return writeDirectly(s)
	}
	draft, err := newSpool()
	if err != nil {
		return writeDirectly(s)
	}
	defer draft.file.close()
	if hasDeltas, err := writeMessages(s, draftOutput{draft.file}, options, patience); err != nil {
		return err
	} else if hasDeltas {
		return reread(draft.file, writeDirectly)
	}
	return draft.copyTo(file, patience)
}

// draftOutput tells a failure of the temporary file from one of the caller's output.
type draftOutput struct{ file *descriptor }

func (d draftOutput) write(limit wait.Wait, bytes []byte) error {
	if err := d.file.write(limit, bytes); err != nil {
		return fmt.Errorf("its temporary copy in %s: %w; set TMPDIR, or write to a path or in the stream form", os.TempDir(), err)
	}
	return nil
}

// reread gives write the batches of a draft: a file form with deltas, which the format allows but
// not every reader takes. Read through the footer, they all have the final dictionaries, and need no delta.
func reread(draft *descriptor, write func(*stream.Stream) error) error {
	file, err := duplicate(draft.number)
	if err != nil {
		return err
	}
	file.position = 0
	reader, err := newReader("the batches again to merge their dictionaries", file)
	if err != nil {
		return err
	}
	merged := stream.New(reader)
	defer merged.Release()
	return write(merged)
}

func layoutToWrite(s *stream.Stream, options abi.IPCOptions, limit wait.Wait) (*layout.Layout, error) {
	if options.Form != abi.FormStream && options.Form != abi.FormFile ||
		options.Compression < abi.CompressionNone || options.Compression > abi.CompressionZstd || options.Reserved != 0 {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "form %d, compression %d and reserved %d are not all valid; use ARROWDEV_FORM_*, ARROWDEV_COMPRESSION_* and 0",
			options.Form, options.Compression, options.Reserved)
	}
	l, err := s.Layout(limit)
	if err != nil {
		return nil, err
	}
	return l, checkWritable(l)
}

// writeMessages writes the batches in one pass, and reports whether a dictionary got a delta.
func writeMessages(s *stream.Stream, file output, options abi.IPCOptions, patience Patience) (hasDeltas bool, err error) {
	limit := patience()
	l, err := layoutToWrite(s, options, limit)
	if err != nil {
		return false, err
	}
	w := newWriter(file, l, options)
	defer w.release()
	for err = w.begin(limit); err == nil; limit = patience() {
		if err = limit.Cancelled(); err == nil {
			err = w.next(s, limit)
		}
	}
	if abi.StatusOf(err) != abi.StatusEnd {
		w.breakOff()
		return false, err
	}
	return w.hasDeltas, w.end(limit)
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
