//go:build (cuda || rocm) && linux

package gpu

// #include "calls.h"
import "C"

import (
	"sync"
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/backends"
)

const fenceOperation = "wait for all its work"

// fenceQueue stands in for a context-wide event. One goroutine synchronises
// the device, once for all the fences that were asked for before it began. The
// driver may spin in that call, which is one more reason to ask for few fences.
type fenceQueue struct {
	// needed is set once the driver has shown that it has no such event.
	needed  atomic.Bool
	mutex   sync.Mutex
	running bool
	next    *hostFence
}

// hostFence is shared by the fences of one round.
type hostFence struct {
	device *device
	// err is written before passed is set.
	err    error
	passed atomic.Bool
}

// Fence gives StatusUnsupported while a graph capture is known to be under
// way, since either kind of fence would invalidate it. The drivers reveal only
// captures on blocking streams.
func (d *device) Fence() (backends.Event, error) {
	if err := d.usable(); err != nil {
		return nil, err
	}
	if !d.fences.needed.Load() {
		r := d.call(func() result { return C.gpu_record_context(d.c) })
		if r.code == 0 {
			return d.own(r.value)
		}
		if r.code != C.GPU_NOT_SUPPORTED {
			return nil, d.check(fenceOperation, r)
		}
		d.fences.needed.Store(true)
	}
	if err := d.check(fenceOperation, d.call(func() result { return C.gpu_check_capture(d.c) })); err != nil {
		return nil, err
	}
	return d.fences.join(d), nil
}

func (q *fenceQueue) join(d *device) *hostFence {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.next == nil {
		q.next = &hostFence{device: d}
	}
	if !q.running {
		q.running = true
		go q.run()
	}
	return q.next
}

func (q *fenceQueue) run() {
	for fence := q.take(); fence != nil; fence = q.take() {
		fence.pass()
	}
}

func (q *fenceQueue) take() *hostFence {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	fence := q.next
	q.next, q.running = nil, fence != nil
	return fence
}

func (f *hostFence) pass() {
	defer func() {
		if cause := recover(); cause != nil {
			f.err = abi.Errorf(abi.StatusInternal, "%s cannot %s: %v", f.device.name, fenceOperation, cause)
		}
		f.passed.Store(true)
	}()
	// A capture may have begun while the previous round was waiting.
	r := f.device.call(func() result { return C.gpu_check_capture(f.device.c) })
	if r.code == 0 {
		r = f.device.call(func() result { return C.gpu_synchronize(f.device.c) })
	}
	f.err = f.device.check(fenceOperation, r)
}

func (f *hostFence) Done() (bool, error) {
	if err := f.device.usable(); err != nil || !f.passed.Load() {
		return false, err
	}
	return f.err == nil, f.err
}

func (f *hostFence) SyncEvent() uintptr { return 0 }

func (f *hostFence) Close() error { return nil }
