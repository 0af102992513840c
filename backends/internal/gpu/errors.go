//go:build (cuda || rocm) && linux

package gpu

// #include "calls.h"
import "C"

import (
	"arrowdev/abi"
	"arrowdev/backends/internal/driverlib"
)

type result = C.struct_gpu_result

// call runs an operation, unless the driver or the context may be gone.
func (d *device) call(operation func() result) result {
	r := result{code: C.GPU_CLOSED}
	if !d.closed.Load() {
		driverlib.UnlessExiting(func() { r = operation() })
	}
	return r
}

// usable returns the loss that ended the device, if there was one.
func (d *device) usable() error {
	if loss := d.loss.Load(); loss != nil {
		return loss
	}
	return nil
}

func (d *device) isFatal(code C.int) bool {
	return code == C.GPU_WAS_RESET || code == C.GPU_CLOSED || code > 0 && C.gpu_is_fatal(d.c.driver, code) != 0
}

// check turns the result of an operation on our own objects into an error.
func (d *device) check(operation string, r result) error {
	switch {
	case r.code == 0:
		return nil
	case !d.isFatal(r.code):
		return d.failure(operation, r.code)
	case r.code == C.GPU_CLOSED:
		d.loss.CompareAndSwap(nil, abi.Errorf(abi.StatusDeviceLost, "%s can no longer be used: it was disowned, or the process is exiting", d.name))
	case r.code == C.GPU_WAS_RESET:
		d.loss.CompareAndSwap(nil, abi.Errorf(abi.StatusDeviceLost,
			"%s is lost: another runtime reset it, which destroyed its memory; restart the process to use it again", d.name))
	default:
		d.loss.CompareAndSwap(nil, abi.Errorf(abi.StatusDeviceLost,
			"%s is lost: the driver gave %s when asked to %s (any work on the device may be the cause); restart the process",
			d.name, d.driver.explain(r.code), operation))
	}
	return d.usable()
}

// checkShared is check for an operation on a stream, event or memory that may
// be another context's. That one's end is not the end of this device.
func (d *device) checkShared(operation string, r result) error {
	if r.entered == 0 || !d.isFatal(r.code) {
		return d.check(operation, r)
	}
	if err := d.probe(operation); abi.StatusOf(err) == abi.StatusDeviceLost {
		return err
	}
	return d.failure(operation, r.code)
}

func (d *device) Probe() error { return d.probe("report its state") }

// probe asks the driver whether the device still works.
func (d *device) probe(operation string) error {
	if err := d.usable(); err != nil {
		return err
	}
	r := d.call(func() result { return C.gpu_query_stream(d.c, d.c.probe) })
	if r.code == C.GPU_NOT_READY {
		return nil
	}
	return d.check(operation, r)
}

// checkAsPeer is probe for another device's operation, whose caller would take
// a loss for that device's own. Its fallback comes to this one and finds out.
func (d *device) checkAsPeer() error {
	if err := d.probe("work with another device"); err != nil {
		return abi.Errorf(abi.StatusUnsupported, "%v", err)
	}
	return nil
}

// cleanUp runs an operation that gives something back, even after a loss. It
// has no second chance, and any call can surface another library's earlier
// failure, so one that failed before it began is tried once more.
func (d *device) cleanUp(operation string, call func() result) error {
	r := d.call(call)
	if r.entered == 0 && r.code != C.GPU_WAS_RESET {
		r = d.call(call)
	}
	return d.check(operation, r)
}

func (d *device) failure(operation string, code C.int) error {
	status, cause := abi.StatusDeviceError, ""
	switch code {
	case C.GPU_FOREIGN_STREAM:
		status, cause = abi.StatusInvalidArgument, "the stream belongs to another device or context; pass one of this device's context, or adopt the stream's"
	case C.GPU_NO_PEER_ACCESS:
		status, cause = abi.StatusUnsupported, "the devices have no peer access"
	case C.GPU_CAPTURING, C.GPU_CAPTURE_ISOLATION, C.GPU_CAPTURE_IMPLICIT, C.GPU_CAPTURE_UNSUPPORTED:
		status, cause = abi.StatusUnsupported, "a stream is capturing a graph"
	case C.GPU_OUT_OF_MEMORY:
		status = abi.StatusNoMemory
	case C.GPU_NOT_SUPPORTED:
		status = abi.StatusUnsupported
	}
	if cause == "" {
		cause = d.driver.explain(code)
	}
	return abi.Errorf(status, "%s cannot %s: %s", d.name, operation, cause)
}
