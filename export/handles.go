package main

import (
	"time"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/channel"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/handle"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
)

// streamHandle and readerHandle are handles to things that may outlive them,
// so closing one cancels only the waits made through it.
type streamHandle struct {
	*stream.Stream
	waits wait.Scope
}

type readerHandle struct {
	*channel.Reader
	waits wait.Scope
}

type viewHandle struct {
	channel.Received
	// listing is the C memory, if any, that describes the parts.
	listing layout.Span
}

func (h *streamHandle) within(timeoutNS int64) wait.Wait {
	return h.waits.Wait(time.Duration(timeoutNS))
}

func (h *readerHandle) within(timeoutNS int64) wait.Wait {
	return h.waits.Wait(time.Duration(timeoutNS))
}

// What a table with a retain function gives must be released.
var (
	layouts = handle.NewLastingTable[*layout.Layout]("layout")
	arrays  = handle.NewTable[*array.Holder]("array", nil)
	streams = handle.NewTable("stream", func(h **streamHandle) { (*h).Retain() })
	arenas  = handle.NewTable("arena", func(a **channel.Arena) { (*a).Retain() })
	writers = handle.NewLastingTable[*channel.Writer]("writer")
	readers = handle.NewLastingTable[*readerHandle]("reader")
	views   = handle.NewTable("view", func(h *viewHandle) { h.View().Retain() })
)

func liveHandles() int64 {
	return layouts.Live() + arrays.Live() + streams.Live() + arenas.Live() + writers.Live() + readers.Live() + views.Live() + shares.Live()
}

// giveArray hands a reference over to the caller, unless making it failed.
func giveArray(out *abi.Handle, a *array.Array, err error) error {
	if err != nil {
		return err
	}
	return giveHolder(out, array.Hold(a))
}

func giveHolder(out *abi.Handle, h *array.Holder) (err error) {
	if *out, err = arrays.Add(h); err != nil {
		h.Close()
	}
	return err
}

// giveStream is giveArray for a stream.
func giveStream(out *abi.Handle, s *stream.Stream, err error) error {
	if err != nil {
		return err
	}
	if *out, err = streams.Add(&streamHandle{s, wait.Scope{Canceller: &s.Canceller}}); err != nil {
		s.Release()
	}
	return err
}

func giveView(out *abi.Handle, h viewHandle) (err error) {
	if *out, err = views.Add(h); err != nil {
		h.close()
	}
	return err
}

func withView(id abi.Handle, call func(*channel.View) error) error {
	return withRetained(views, id, func(h viewHandle) error { return call(h.View()) })
}

// shareArray gives the caller a reference to an array that has no lease open.
func shareArray(id abi.Handle) (*array.Holder, *array.Array, error) {
	h, err := arrays.Get(id)
	if err != nil {
		return nil, nil, err
	}
	a, err := h.Share()
	return h, a, err
}

// withArray runs a call on such an array.
func withArray(id abi.Handle, call func(*array.Holder, *array.Array) error) error {
	h, a, err := shareArray(id)
	if err != nil {
		return err
	}
	defer a.Release()
	return call(h, a)
}

// inspectArray is withArray for the calls that a lease allows.
func inspectArray(id abi.Handle, call func(h *array.Holder, a *array.Array, leased bool) error) error {
	h, err := arrays.Get(id)
	if err != nil {
		return err
	}
	a, leased, err := h.Inspect()
	if err != nil {
		return err
	}
	defer a.Release()
	return call(h, a, leased)
}

// with runs a call on the value of a handle.
func with[T any](table *handle.Table[T], id abi.Handle, call func(T) error) error {
	value, err := table.Get(id)
	if err != nil {
		return err
	}
	return call(value)
}

// withRetained is with for a table that retains.
func withRetained[T interface{ Release() }](table *handle.Table[T], id abi.Handle, call func(T) error) error {
	value, err := table.Get(id)
	if err != nil {
		return err
	}
	defer value.Release()
	return call(value)
}
