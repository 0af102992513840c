//go:build opencl

package opencl

/*
#include <stdlib.h>
#include "calls.h"

static uintptr_t event_in(uintptr_t cell) { return *(uintptr_t *)cell; }
*/
import "C"

import (
	"sync"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/backends"
)

type event struct {
	device *device
	handle C.uintptr_t
	// cell is the cl_event* that Arrow carries.
	cell uintptr
	// owned is cell where we made the event, and nil where it is borrowed.
	owned *C.uintptr_t
}

func (d *device) Record(stream backends.Stream) (backends.Event, error) {
	cell := (*C.uintptr_t)(C.calloc(1, C.sizeof_uintptr_t))
	if cell == nil {
		return nil, abi.Errorf(abi.StatusNoMemory, "no host memory for an OpenCL event")
	}
	err := d.enqueue(stream, func(queue C.uintptr_t) error {
		return d.check("clEnqueueMarkerWithWaitList", C.adcl_mark(queue, cell))
	})
	made := &event{device: d, handle: *cell, cell: uintptr(unsafe.Pointer(cell)), owned: cell}
	if err != nil {
		_ = made.Close() // The first failure is the one to report.
		return nil, err
	}
	return made, nil
}

func (d *device) ImportEvent(syncEvent uintptr) (backends.Event, error) {
	borrowed := &event{device: d, handle: C.event_in(C.uintptr_t(syncEvent)), cell: syncEvent}
	if borrowed.handle == 0 {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "sync_event points to a NULL cl_event; pass a NULL sync_event for finished data")
	}
	return borrowed, nil
}

func (d *device) StreamWait(stream backends.Stream, awaited backends.Event) error {
	e, ok := awaited.(*event)
	if !ok {
		return abi.Errorf(abi.StatusUnsupported, "the event is not an OpenCL event")
	}
	// A command that waits for an event which has already failed may never end.
	if done, err := e.Done(); done || err != nil {
		return err
	}
	return d.enqueue(stream, func(queue C.uintptr_t) error {
		if e.Context() != uintptr(d.context) {
			return abi.Errorf(abi.StatusUnsupported, "an OpenCL queue cannot wait for an event of another context")
		}
		var command C.uintptr_t
		err := d.check("clEnqueueBarrierWithWaitList", C.adcl_wait(queue, e.handle, &command))
		d.retired.add(command)
		return err
	})
}

// Done takes the abnormal end of our own command for a loss, since OpenCL
// promises nothing about a context after one. A borrowed event may be a user
// event that its producer merely failed.
func (e *event) Done() (bool, error) {
	var state, code C.cl_int
	d := e.device
	err := d.gate.Call(func() error {
		state, code = stateOf(e.handle)
		err := d.check("clGetEventInfo", code)
		switch {
		case err != nil || state >= 0:
			return err
		case e.owned == nil:
			return abi.Errorf(abi.StatusDeviceError, "the producer's work on opencl:%d ended with OpenCL error %d, so its data is not valid", d.info.ID, state)
		default:
			return abi.Errorf(abi.StatusDeviceLost, "work on opencl:%d ended with OpenCL error %d, which leaves its context unusable; restart the process", d.info.ID, state)
		}
	})
	return err == nil && state == C.CL_COMPLETE, err
}

func (e *event) Context() uintptr {
	if e.owned != nil {
		return uintptr(e.device.context)
	}
	var context C.uintptr_t
	e.device.gate.Release(func() { C.adcl_event_info(e.handle, C.CL_EVENT_CONTEXT, C.sizeof_uintptr_t, unsafe.Pointer(&context)) })
	return uintptr(context)
}

func (e *event) SyncEvent() uintptr { return e.cell }

func (e *event) Close() error {
	if e.owned != nil {
		C.free(unsafe.Pointer(e.owned))
		e.device.gate.Release(func() { e.device.retired.add(e.handle) })
	}
	return nil
}

// retiredEvents keeps the event of each of our commands until it completes.
// PoCL 3.1 aborts the process when a command fails whose event nobody holds,
// as happens when a producer fails a user event that we are waiting for. For
// the same reason, the event of a command that failed is never released.
type retiredEvents struct {
	mutex   sync.Mutex
	pending []C.uintptr_t
}

// add also looks at two older events, so the list shrinks faster than it grows.
func (r *retiredEvents) add(handle C.uintptr_t) {
	if handle == 0 {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.revisit(min(2, len(r.pending)))
	r.releaseOrKeep(handle)
}

func (r *retiredEvents) sweep() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.revisit(len(r.pending))
}

func (r *retiredEvents) revisit(n int) {
	for range n {
		oldest := r.pending[0]
		r.pending = r.pending[1:]
		r.releaseOrKeep(oldest)
	}
}

func (r *retiredEvents) releaseOrKeep(handle C.uintptr_t) {
	state, code := stateOf(handle)
	if code == C.CL_SUCCESS && state == C.CL_COMPLETE {
		C.adcl_release_event(handle)
	} else if code == C.CL_SUCCESS && state > 0 {
		r.pending = append(r.pending, handle)
	}
}

func stateOf(handle C.uintptr_t) (state, code C.cl_int) {
	code = C.adcl_event_info(handle, C.CL_EVENT_COMMAND_EXECUTION_STATUS, C.sizeof_cl_int, unsafe.Pointer(&state))
	return state, code
}
