//go:build (cuda || rocm) && linux

package gpu

// #include "calls.h"
import "C"

import (
	"errors"
	"fmt"

	"arrowdev/abi"
	"arrowdev/backends"
)

func (d *device) Adopt(native backends.Native, id int64) (backends.Adopted, error) {
	var handle C.int
	r := d.call(func() result {
		return result{code: C.gpu_context_device(d.c.driver, C.uintptr_t(native.Context), &handle)}
	})
	switch {
	case r.code == C.GPU_NOT_SUPPORTED:
		return nil, abi.Errorf(abi.StatusUnsupported, "a %s device has one context, which arrowdev shares already", d.driver.Title)
	case r.code != 0:
		return nil, abi.Errorf(abi.StatusInvalidArgument, "%#x is not a live %s context: %s", native.Context, d.driver.Title, d.driver.explain(r.code))
	case native != backends.Native{Context: native.Context}:
		return nil, abi.Errorf(abi.StatusInvalidArgument, "%s needs only a context; name a stream in each call that is to use it", d.driver.Title)
	case handle != d.c.handle:
		return nil, nil
	}
	// A registration goes with the context that made it, so no other device may rely on this one's.
	adopted := &device{
		driver: d.driver, info: d.info, name: fmt.Sprintf("%s:%d", d.driver.Name, id), pins: newPinTable(),
		c: &C.struct_gpu_device{driver: d.c.driver, ordinal: d.c.ordinal, handle: handle, context: C.uintptr_t(native.Context)},
	}
	adopted.info.ID = id
	return adopted, nil
}

func (d *device) Close() error {
	var errs []error
	undo := func(call func() result) { errs = append(errs, d.cleanUp("leave its context", call)) }
	d.pins.mutex.Lock()
	defer d.pins.mutex.Unlock()
	for address := range d.pins.ranges {
		undo(func() result { return C.gpu_unpin(d.c, C.uintptr_t(address)) })
	}
	if d.c.probe != 0 {
		d.streams.Store(backends.Stream(d.c.probe), true)
	}
	for stream := range d.streams.Range {
		undo(func() result { return C.gpu_destroy_stream(d.c, C.uintptr_t(stream.(backends.Stream))) })
	}
	if d.c.witness != 0 {
		undo(func() result { return C.gpu_deallocate(d.c, C.GPU_MEMORY_DEVICE, d.c.witness) })
	}
	d.closed.Store(true)
	return errors.Join(errs...)
}
