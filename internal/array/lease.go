package array

import (
	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
)

// sharedBecause returns why the array, of which the caller has one reference
// beside the holder's, may have other holders; or nil.
func (a *Array) sharedBecause() *abi.Error {
	var problem string
	reason := abi.ReasonShared
	switch memory := a.Memory(); {
	case memory.Borrowed && !memory.Exclusive:
		problem, reason = "its buffers are borrowed", abi.ReasonLifetimeUnprovable
	case !memory.Exclusive:
		problem = "its producer may still use its buffers"
	case len(a.root.Dictionaries) > 0:
		problem = "it shares a dictionary with other arrays"
	case a.refs.Load() > 2 || a.root != a && a.root.refs.Load() > 1:
		problem = "another handle, export or transfer holds its buffers"
	case a.root.maybeInUse.Load() && a.Location.Device != nil && !a.Location.Device.Fences():
		problem = "a consumer's work may still read its buffers, and the device cannot tell when that ends"
	default:
		return nil
	}
	return abi.Errorf(abi.StatusCopyRequired, "the array cannot be written in place: %s", problem).Because(reason)
}

// BeginLease grants the right to write. Where others may hold the buffers it
// fails or, given a way to copy, points the holder at a copy.
func (h *Holder) BeginLease(stream Stream, w wait.Wait, duplicate func(*Array) (*Array, error)) error {
	device.Sweep()
	a, err := h.Share()
	if err != nil {
		return err
	}
	defer a.Release()
	// From here on nobody can get a new reference, so the count can only fall.
	if !h.swap(a, a, false, true) {
		return abi.Errorf(abi.StatusWrongState, "another thread closed or leased the array")
	}
	if err = h.secure(a, stream, w, duplicate); err != nil {
		h.swap(a, a, true, false)
	}
	return err
}

func (h *Holder) secure(a *Array, stream Stream, w wait.Wait, duplicate func(*Array) (*Array, error)) error {
	why := a.sharedBecause()
	switch {
	case why == nil:
		if err := a.waitForReaders(stream, w); err != nil {
			return err
		}
		return a.WaitOn(stream, w)
	case duplicate == nil:
		return why
	}
	own, err := duplicate(a)
	if err != nil {
		return err
	}
	own.Reason = why.Reason
	if err = own.WaitOn(stream, w); err == nil && !h.swap(a, own, true, true) {
		err = abi.Errorf(abi.StatusCancelled, "the handle was closed during the wait")
	}
	if err != nil {
		own.Release()
		return err
	}
	a.FellBack(why)
	if h.exposed.Load() {
		a.MarkInUse()
	}
	a.Release()
	return nil
}

// waitForReaders waits out consumers that released the buffers while their work may have been queued.
func (a *Array) waitForReaders(stream Stream, w wait.Wait) error {
	events := a.root.reads.all()
	defer func() {
		for _, event := range events {
			event.Release()
		}
	}()
	if a.root.maybeInUse.Load() {
		if err := a.Usable(); err != nil {
			return err
		}
		fence, err := a.Location.Device.Fence()
		if err != nil {
			return err
		}
		events = append(events, fence)
	}
	for _, event := range events {
		if err := a.waitFor(event, stream, w); err != nil {
			return err
		}
	}
	return nil
}

func (a *Array) waitFor(event *device.Event, stream Stream, w wait.Wait) error {
	if stream.Set {
		return a.Location.Device.Order(stream.Handle, event, w)
	}
	return event.Wait(w)
}

// swap changes the holder's array and lease together, if they are as expected.
func (h *Holder) swap(from, to *Array, wasLeased, leased bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.array != from || h.leased != wasLeased {
		return false
	}
	h.array, h.leased = to, leased
	return true
}

// EndLease publishes what was written, after a stream's work so far if one is given.
func (h *Holder) EndLease(stream Stream) error {
	a, leased, err := h.Inspect()
	if err != nil {
		return err
	}
	defer a.Release()
	noLease := abi.Errorf(abi.StatusWrongState, "the array has no lease open")
	if !leased {
		return noLease
	}
	var written *Array
	if !stream.Set {
		written = a.Alias()
	} else if written, err = a.RecordOn(stream.Handle, wait.Wait{}); err != nil {
		return err
	}
	written.Data = a.Clone()
	for i := range written.Nodes {
		if n := &written.Nodes[i]; a.Layout.Fields[i].Validity && n.Buffers[0] != 0 && n.Length > 0 {
			n.NullCount = layout.Unknown
		}
	}
	if !h.swap(a, written, true, false) {
		written.Release()
		return noLease
	}
	// Were a to linger until its event, the next lease would take it for another holder.
	a.superseded.Store(true)
	a.Release()
	return nil
}
