// Package ipc reads and writes Arrow IPC streams and files.
//
// arrow-go encodes, decodes and compresses the batches, as plain storage. The
// framing, the schema and the dictionaries are handled here, because arrow-go
// allocates whatever a message asks for, renames the fields of maps and runs,
// leaves some big-endian types unswapped, and skips a dictionary that is only
// approximately equal to the one before.
package ipc

import (
	"errors"
	"fmt"
	"io/fs"

	"arrowdev/abi"
)

// guard turns a panic into an error. arrow-go and flatbuffers panic on input
// that points outside its buffer.
func guard(err *error, status abi.Status, what string) {
	cause := recover()
	if cause == nil {
		return
	}
	if *err, _ = cause.(error); !errors.As(*err, new(*abi.Error)) {
		*err = abi.Errorf(status, "%s (%v)", what, cause)
	}
}

func invalid(format string, args ...any) error {
	return abi.Errorf(abi.StatusInvalidData, format, args...)
}

func systemError(err error) error {
	if err == nil {
		return nil
	} else if errors.Is(err, fs.ErrNotExist) {
		return abi.Errorf(abi.StatusNotFound, "%v", err)
	}
	return abi.Errorf(abi.StatusIO, "%v", err)
}

// about says which file an error concerns.
func about(action, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s: %w", action, name, err)
}
