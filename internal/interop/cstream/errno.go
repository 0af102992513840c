// Package cstream imports and exports streams as Arrow's C structs, pulled
// and asynchronous.
package cstream

import (
	"runtime/debug"
	"syscall"

	"arrowdev/abi"
)

var errnos = map[abi.Status]syscall.Errno{
	abi.StatusTimeout: syscall.ETIMEDOUT, abi.StatusCancelled: syscall.ECANCELED, abi.StatusNoMemory: syscall.ENOMEM,
	abi.StatusInvalidArgument: syscall.EINVAL, abi.StatusInvalidData: syscall.EINVAL, abi.StatusWrongState: syscall.EINVAL,
	abi.StatusUnsupported: syscall.ENOTSUP, abi.StatusCopyRequired: syscall.ENOTSUP,
	abi.StatusPeerDied: syscall.EPIPE, abi.StatusDeadlock: syscall.EDEADLK,
	abi.StatusNoDevice: syscall.ENODEV, abi.StatusDeviceLost: syscall.ENODEV,
}

func errnoOf(err error) int32 {
	if err == nil {
		return 0
	}
	if errno, ok := errnos[abi.StatusOf(err)]; ok {
		return int32(errno)
	}
	return int32(syscall.EIO)
}

// producerError turns a foreign producer's errno and message into an error.
func producerError(code int32, message string) error {
	status := abi.StatusIO
	switch errno := syscall.Errno(code); errno {
	case syscall.ETIMEDOUT:
		status = abi.StatusTimeout
	case syscall.ECANCELED:
		status = abi.StatusCancelled
	case syscall.ENOMEM:
		status = abi.StatusNoMemory
	}
	return abi.Errorf(status, "the stream's producer failed with error %d (%v): %s", code, syscall.Errno(code), message)
}

// finalError is producerError for what ends a stream, and so must not read as something to retry.
func finalError(code int32, message string) error {
	failure := abi.AsError(producerError(code, message))
	if failure.Status == abi.StatusTimeout {
		failure.Status = abi.StatusIO
	}
	return failure
}

// guarded runs work that follows a producer's pointers outside any call of the
// C API, and turns a wild one into an error.
func guarded(work func() error) (err error) {
	debug.SetPanicOnFault(true)
	defer func() {
		if cause := recover(); cause != nil {
			err = abi.Errorf(abi.StatusInvalidData, "a bad pointer from the stream's producer, or a fault in arrowdev: %v", cause)
		}
	}()
	return work()
}

// contain keeps a panic from unwinding into C, and gives the callback's result, if it has one.
func contain(code *int32) {
	if recover() != nil && code != nil {
		*code = int32(syscall.EIO)
	}
}
