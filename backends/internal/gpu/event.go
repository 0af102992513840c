//go:build (cuda || rocm) && linux

package gpu

/*
#include <stdlib.h>
#include "calls.h"

// cgo's own malloc would end the process on a shortage.
static uintptr_t *new_cell(void) { return malloc(sizeof(uintptr_t)); }

static uintptr_t read_cell(uintptr_t cell) { return *(const uintptr_t *)cell; }
*/
import "C"

import (
	"sync/atomic"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/backends"
)

// event is a driver's event, ours or borrowed.
type event struct {
	device *device
	handle C.uintptr_t
	// syncEvent is the address of a copy of the handle, as Arrow wants it.
	syncEvent uintptr
	// cell is that copy, or nil where the event is borrowed.
	cell *C.uintptr_t
	// relayed answers for a borrowed event, where the driver needs that.
	relayed atomic.Pointer[event]
}

func (d *device) Record(stream backends.Stream) (backends.Event, error) {
	e, err := d.record(stream)
	if err == nil && d.needsRelay(stream) {
		first := e
		defer first.Close()
		e, err = d.relay(first, stream)
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (d *device) record(stream backends.Stream) (*event, error) {
	if err := d.usable(); err != nil {
		return nil, err
	}
	r := d.call(func() result { return C.gpu_record(d.c, C.uintptr_t(stream)) })
	if err := d.checkShared("record an event", r); err != nil {
		return nil, err
	}
	return d.own(r.value)
}

// own takes over a driver's event.
func (d *device) own(handle C.uintptr_t) (*event, error) {
	cell := C.new_cell()
	if cell == nil {
		d.call(func() result { return C.gpu_destroy_event(d.c, handle) })
		return nil, abi.Errorf(abi.StatusNoMemory, "out of host memory for an event of %s", d.name)
	}
	*cell = handle
	return &event{device: d, handle: handle, syncEvent: uintptr(unsafe.Pointer(cell)), cell: cell}, nil
}

func (d *device) ImportEvent(syncEvent uintptr) (backends.Event, error) {
	handle := C.read_cell(C.uintptr_t(syncEvent))
	if handle == 0 {
		return nil, abi.Errorf(abi.StatusInvalidData,
			"sync_event points to a NULL %s event; for data that is ready, sync_event itself must be NULL", d.driver.Title)
	}
	return &event{device: d, handle: handle, syncEvent: syncEvent}, nil
}

func (d *device) StreamWait(stream backends.Stream, after backends.Event) error {
	e, ok := after.(*event)
	if !ok || e.device.driver != d.driver {
		return abi.Errorf(abi.StatusUnsupported, "a stream of %s cannot wait for an event that its driver did not make", d.name)
	}
	if err := d.usable(); err != nil {
		return err
	}
	// A reset of the other device would have destroyed the event.
	if e.device != d {
		if err := e.device.checkAsPeer(); err != nil {
			return err
		}
	}
	return d.checkShared("make a stream wait", d.call(func() result { return C.gpu_wait_event(d.c, C.uintptr_t(stream), e.handle) }))
}

func (d *device) Follow(stream, leader backends.Stream) error {
	if err := d.usable(); err != nil {
		return err
	}
	return d.checkShared("wait for the caller's stream", d.call(func() result { return C.gpu_follow(d.c, C.uintptr_t(stream), C.uintptr_t(leader)) }))
}

func (e *event) Done() (bool, error) {
	if err := e.device.usable(); err != nil {
		return false, err
	}
	if e.cell == nil && e.device.driver.RelaysEvents {
		return e.doneByRelay()
	}
	r := e.device.call(func() result { return C.gpu_query_event(e.device.c, e.handle) })
	switch {
	case r.code == 0:
		return true, nil
	case r.code == C.GPU_NOT_READY:
		return false, nil
	case e.cell == nil:
		return false, e.device.checkShared("query a producer's event", r)
	}
	return false, e.device.check("query an event", r)
}

func (e *event) SyncEvent() uintptr { return e.syncEvent }

func (e *event) Close() error {
	if relayed := e.relayed.Load(); relayed != nil {
		return relayed.Close()
	}
	if e.cell == nil {
		return nil
	}
	C.free(unsafe.Pointer(e.cell))
	return e.device.cleanUp("destroy an event", func() result { return C.gpu_destroy_event(e.device.c, e.handle) })
}
