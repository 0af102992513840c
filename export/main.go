// Command export is libarrowdev: the C entry layer, and for each function of
// the C API a wrapper that converts its arguments and holds no logic.
//
// A call enters through generated C (entry_gen.c), which starts the Go runtime or, in a forked child, forwards to
// a fresh copy of the library (start.c, fork.c). Generated Go then recovers from any fault and fills the error.
//
// The invariant is that the host is left as it was: nothing aborts or prints, no signal mask or limit
// changes, and C never holds a Go pointer, only a handle.
package main

import (
	"fmt"
	"runtime/debug"
	"time"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/internal/array"
	_ "arrowdev/internal/builtin"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
)

func main() {}

// enter starts every call. A wild pointer that Go follows is then an error, not a crash.
func enter() { debug.SetPanicOnFault(true) }

func panicError(cause any) error {
	if fault, ok := cause.(interface{ Addr() uintptr }); ok {
		return invalid("a pointer in the arguments led to %#x, which is not accessible memory", fault.Addr())
	}
	return fmt.Errorf("a fault in arrowdev, or a bad pointer in the arguments: %v", cause)
}

// leave ends every call: it stops a panic, runs the callbacks that are due,
// and reports the result.
func leave(err *error, status *int32, report *abi.ErrorReport) {
	if cause := recover(); cause != nil {
		*err = panicError(cause)
	}
	foreign.RunQueued()
	if *err == nil {
		if report != nil {
			report.Status, report.Reason, report.Lane, report.Message[0] = abi.StatusOK, abi.ReasonNone, abi.NoLane, 0
		}
		return
	}
	failure := abi.AsError(*err)
	if *status = int32(failure.Status); report != nil {
		report.Status, report.Reason, report.Lane = failure.Status, failure.Reason, int32(failure.Lane)
		address.SetString(report.Message[:], failure.Message)
	}
}

func invalid(format string, args ...any) error {
	return abi.Errorf(abi.StatusInvalidArgument, format, args...)
}

func checkFlags(flags, allowed abi.Flag) error {
	if flags&^allowed != 0 {
		return invalid("flags %#x do not apply to this call, which takes only %#x", uint32(flags&^allowed), uint32(allowed))
	}
	return nil
}

func streamOf(flags abi.Flag, handle uint64) array.Stream {
	return array.Stream{Handle: backends.Stream(handle), Set: flags&abi.FlagHasStream != 0 || handle != 0}
}

func within(timeoutNS int64) wait.Wait { return wait.For(time.Duration(timeoutNS)) }

// list returns a caller's n elements.
func list[T any](name string, at uintptr, n, limit int64) ([]T, error) {
	switch {
	case n < 0 || n > 0 && at == 0:
		return nil, invalid("%s has a count of %d at address %#x", name, n, at)
	case n > limit:
		return nil, abi.Errorf(abi.StatusLimit, "%s has a count of %d, past the limit of %d", name, n, limit)
	}
	return address.Slice[T](at, n), nil
}

// text copies a caller's string. What is cut off is too long for any use.
func text(at uintptr) string { return address.String(at, 1<<20) }

func set[T any](out *T, value T) {
	if out != nil {
		*out = value
	}
}

func truth(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

func abiCheck(major, minor, schemaSize, arraySize, deviceArraySize, deviceStreamSize, asyncProducerSize uint32) error {
	if major != abi.Major || minor > abi.Minor {
		return abi.Errorf(abi.StatusABIMismatch, "the caller was compiled for ABI %d.%d, but the library has ABI %d.%d", major, minor, abi.Major, abi.Minor)
	}
	for _, s := range []struct {
		name   string
		theirs uint32
		ours   uintptr
	}{
		{"ArrowSchema", schemaSize, unsafe.Sizeof(abi.ArrowSchema{})},
		{"ArrowArray", arraySize, unsafe.Sizeof(abi.ArrowArray{})},
		{"ArrowDeviceArray", deviceArraySize, unsafe.Sizeof(abi.ArrowDeviceArray{})},
		{"ArrowDeviceArrayStream", deviceStreamSize, unsafe.Sizeof(abi.ArrowDeviceArrayStream{})},
		{"ArrowAsyncProducer", asyncProducerSize, unsafe.Sizeof(abi.ArrowAsyncProducer{})},
	} {
		if uintptr(s.theirs) != s.ours {
			return abi.Errorf(abi.StatusABIMismatch, "the caller's struct %s has %d bytes, but the library's has %d", s.name, s.theirs, s.ours)
		}
	}
	return nil
}

func releaseDrain(timeoutNS int64) error { return device.Drain(within(timeoutNS)) }
