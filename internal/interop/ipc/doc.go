// Package ipc reads and writes Arrow IPC streams and files.
//
// A message is checked against its schema and described where it lies, with
// no help from arrow-go, whose reader trusts the counts and offsets in it.
// arrow-go encodes and compresses the batches that are written, as plain storage.
package ipc

import (
	"errors"
	"fmt"
	"io/fs"

	"arrowdev/abi"
)

// guard turns a panic into an error. flatbuffers panics on input that points
// outside its buffer, and arrow-go on an array that is not valid.
func guard(err *error, status abi.Status, what string) {
	cause := recover()
	if cause == nil {
		return
	}
	*err, _ = cause.(error)
	if !errors.As(*err, new(*abi.Error)) {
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

// canRepeat reports whether a call that failed so has lost nothing.
func canRepeat(err error) bool {
	status := abi.StatusOf(err)
	return status == abi.StatusTimeout || status == abi.StatusCancelled
}

// about says which file or field an error concerns.
func about(action, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s: %w", action, name, err)
}
