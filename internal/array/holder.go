package array

import (
	"sync"
	"sync/atomic"
	"time"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
)

// Holder is a user's hold on an array: what a handle stands for. A lease is
// its state, since only the sole holder can have one.
type Holder struct {
	wait.Canceller
	waits wait.Scope
	// exposed says that the user may know the buffers' addresses.
	exposed atomic.Bool

	mu     sync.Mutex
	array  *Array
	leased bool
}

// Hold takes over a reference.
func Hold(a *Array) *Holder {
	h := &Holder{array: a}
	h.waits.Canceller = &h.Canceller
	return h
}

// HoldLeased is Hold for a new array that the user is to fill.
func HoldLeased(a *Array) *Holder {
	h := Hold(a)
	h.leased = true
	return h
}

// Wait starts a wait that Cancel and Close end.
func (h *Holder) Wait(timeout time.Duration) wait.Wait { return h.waits.Wait(timeout) }

// Expose notes that the user may start work on the buffers.
func (h *Holder) Expose() { h.exposed.Store(true) }

// Inspect returns a new reference, even during a lease.
func (h *Holder) Inspect() (a *Array, leased bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.array == nil {
		return nil, false, abi.Errorf(abi.StatusStaleHandle, "the array handle is closed")
	}
	return h.array.Retain(), h.leased, nil
}

// Share returns a new reference, unless a lease is open.
func (h *Holder) Share() (*Array, error) {
	a, leased, err := h.Inspect()
	if leased {
		a.Release()
		return nil, abi.Errorf(abi.StatusWrongState, "the array has a write lease open; end the lease first")
	}
	return a, err
}

func (h *Holder) take() *Array {
	h.waits.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	a := h.array
	h.array = nil
	return a
}

// Close lets go. Call it or CloseAfter once.
func (h *Holder) Close() {
	a := h.take()
	if h.exposed.Load() {
		a.MarkInUse()
	}
	a.Release()
}

// CloseAfter lets go once an event fires, which ends the user's work on the buffers.
func (h *Holder) CloseAfter(done *device.Event) {
	a := h.take()
	a.freeAfter(done, a.Release)
}

// Stream is a device stream of the user's, or none.
type Stream struct {
	Handle backends.Stream
	Set    bool
}

// streamDevice returns the device whose streams can work on the array.
func (a *Array) streamDevice() (*device.Device, error) {
	if a.Location.Type == abi.DeviceCPU {
		return nil, errStreamOnCPU()
	}
	return a.Location.Device, a.Usable()
}

// WaitOn makes a stream wait until the buffers may be read, or with none the host.
func (a *Array) WaitOn(stream Stream, w wait.Wait) error {
	if !stream.Set || a.Location.Type == abi.DeviceCPU {
		return a.Wait(w)
	}
	d, err := a.streamDevice()
	if err != nil {
		return err
	}
	return d.Order(stream.Handle, a.Ready, w)
}

// RecordOn returns an alias that is ready after a stream's work so far, and after the array.
func (a *Array) RecordOn(stream backends.Stream, w wait.Wait) (*Array, error) {
	d, err := a.streamDevice()
	if err != nil {
		return nil, err
	}
	if err := d.Order(stream, a.Ready, w); err != nil {
		return nil, err
	}
	ready, err := d.Record(stream)
	if err != nil {
		return nil, err
	}
	return a.After(ready), nil
}
