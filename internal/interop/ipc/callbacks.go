package ipc

/*
#include "../../../include/arrowdev.h"

static int32_t call_read(uintptr_t function, uintptr_t context, void *into, int64_t size, int64_t *done, void *error) {
  return ((arrowdev_read_fn)function)((void *)context, into, size, done, error);
}

static int32_t call_write(uintptr_t function, uintptr_t context, void *bytes, int64_t size, int64_t *done, void *error) {
  return ((arrowdev_write_fn)function)((void *)context, bytes, size, done, error);
}

static int32_t call_seek(uintptr_t function, uintptr_t context, int64_t offset, int32_t whence, int64_t *position, void *error) {
  return ((arrowdev_seek_fn)function)((void *)context, offset, whence, position, error);
}
*/
import "C"

import (
	"bytes"
	"math"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/host/wait"
)

// Callbacks are the addresses of a host program's functions, and the context
// that each is given. Those that it lacks are 0.
type Callbacks struct{ Read, Write, Seek, Context uintptr }

// callbacks is an input or an output.
type callbacks struct {
	Callbacks
	report abi.ErrorReport
}

// call gives a callback's result, which must be from least to most. The result
// starts out of that range, so a callback that was cut short before it could
// report anything, as a Python one can be, never passes for the end of the input.
func (c *callbacks) call(name string, least, most int64, callback func(result *C.int64_t, report unsafe.Pointer) C.int32_t) (int64, error) {
	result := C.int64_t(-1)
	c.report.Message[0] = 0
	status := abi.Status(callback(&result, unsafe.Pointer(&c.report)))
	message, _, _ := bytes.Cut(c.report.Message[:], []byte{0})
	switch {
	case status == abi.StatusOK && (int64(result) < least || int64(result) > most):
		return 0, abi.Errorf(abi.StatusIO, "the %s callback gave %d, which is not from %d to %d", name, result, least, most)
	case status == abi.StatusOK:
		return int64(result), nil
	case len(message) == 0:
		message = []byte("the " + name + " callback failed")
	}
	// Any other status would mean something else to the stream's consumer, such as a clean end.
	if status != abi.StatusTimeout && status != abi.StatusCancelled && status != abi.StatusNoMemory {
		status = abi.StatusIO
	}
	return 0, abi.Errorf(status, "%s", message)
}

func (c *callbacks) read(limit wait.Wait, into []byte) (int, error) {
	if err := limit.Cancelled(); err != nil {
		return 0, err
	}
	n, err := c.call("read", 0, int64(len(into)), func(done *C.int64_t, report unsafe.Pointer) C.int32_t {
		return C.call_read(C.uintptr_t(c.Read), C.uintptr_t(c.Context), unsafe.Pointer(&into[0]), C.int64_t(len(into)), done, report)
	})
	return int(n), err
}

func (c *callbacks) write(limit wait.Wait, bytes []byte) error {
	for len(bytes) > 0 {
		if err := limit.Cancelled(); err != nil {
			return err
		}
		n, err := c.call("write", 1, int64(len(bytes)), func(done *C.int64_t, report unsafe.Pointer) C.int32_t {
			return C.call_write(C.uintptr_t(c.Write), C.uintptr_t(c.Context), unsafe.Pointer(&bytes[0]), C.int64_t(len(bytes)), done, report)
		})
		if err != nil {
			return err
		}
		bytes = bytes[n:]
	}
	return nil
}

func (c *callbacks) seekable() bool { return c.Seek != 0 }

func (c *callbacks) seek(offset int64, whence int) (int64, error) {
	position, err := c.call("seek", 0, math.MaxInt64, func(position *C.int64_t, report unsafe.Pointer) C.int32_t {
		return C.call_seek(C.uintptr_t(c.Seek), C.uintptr_t(c.Context), C.int64_t(offset), C.int32_t(whence), position, report)
	})
	if canRepeat(err) {
		// Nothing takes up a seek again.
		return 0, abi.Errorf(abi.StatusIO, "%v", err)
	}
	return position, err
}

func (c *callbacks) close() error { return nil }
