package cstream

// #include "callbacks.h"
import "C"

import (
	"time"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/handle"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/interop/cdata"
	"arrowdev/internal/stream"
	"arrowdev/internal/transfer"
)

// exported is a stream as a consumer is to see it. It is a stream.Source too,
// for when the export comes back to us.
type exported struct {
	source     *stream.Stream
	deviceType abi.DeviceType
	timeout    time.Duration
	// plain marks an ArrowArrayStream.
	plain, finished, allowCopy bool
}

var exports = handle.NewTable[*exported]("exported stream", nil)

func (e *exported) Layout(w wait.Wait) (*layout.Layout, error) { return e.source.Layout(w) }

func (e *exported) DeviceType(wait.Wait) (abi.DeviceType, error) { return e.deviceType, nil }

func (e *exported) Next(w wait.Wait) (*array.Array, error) {
	return e.source.Convert(w, func(a *array.Array) (out *array.Array, err error) {
		switch {
		case e.plain:
			out, _, err = transfer.ForCPUExport(a, e.allowCopy, w)
			return out, err
		case a.Location.Type != e.deviceType:
			return nil, abi.Errorf(abi.StatusUnsupported, "an array is on %v, but an exported stream has one device type, here %d",
				a.Location, e.deviceType).Because(a.Reason)
		default:
			return transfer.ForExport(a, array.Stream{}, e.finished, w)
		}
	})
}

func (e *exported) Epoch() uint64 { return e.source.Epoch() }

func (e *exported) Close() { e.source.Release() }

// ExportDevice exports a stream. The timeout bounds each callback.
func ExportDevice(s *stream.Stream, finished bool, w wait.Wait, out *abi.ArrowDeviceArrayStream) (err error) {
	if out.DeviceType, err = s.DeviceType(w); err != nil {
		return err
	}
	state, err := register(&exported{source: s, deviceType: out.DeviceType, timeout: w.Timeout(), finished: finished})
	if err != nil {
		out.DeviceType = 0
		return err
	}
	C.arrowdev_fill_device_stream(C.uintptr_t(uintptr(unsafe.Pointer(out))), C.uintptr_t(state))
	return nil
}

// Export is ExportDevice for a consumer that reads only the CPU's memory.
func Export(s *stream.Stream, allowCopy bool, timeout time.Duration, out *abi.ArrowArrayStream) error {
	state, err := register(&exported{source: s, deviceType: abi.DeviceCPU, timeout: timeout, plain: true, allowCopy: allowCopy})
	if err == nil {
		C.arrowdev_fill_cpu_stream(C.uintptr_t(uintptr(unsafe.Pointer(out))), C.uintptr_t(state))
	}
	return err
}

func register(e *exported) (uintptr, error) {
	state, err := foreign.Malloc(C.sizeof_arrowdev_stream_state)
	if err != nil {
		return 0, err
	}
	if *idOf(state), err = exports.Add(e); err != nil {
		foreign.Release(state)
		return 0, err
	}
	e.source.Retain()
	return state, nil
}

func idOf(state uintptr) *abi.Handle {
	return (*abi.Handle)(&address.At[C.arrowdev_stream_state](state).id)
}

func (e *exported) pull(out unsafe.Pointer, schema bool) error {
	w := (&wait.Scope{Canceller: &e.source.Canceller}).Wait(e.timeout)
	if schema {
		l, err := e.Layout(w)
		if err != nil {
			return err
		}
		return cdata.ExportSchema(l, (*abi.ArrowSchema)(out))
	}
	a, err := e.Next(w)
	switch {
	case abi.StatusOf(err) == abi.StatusEnd:
		return nil
	case err != nil:
		return err
	}
	defer a.Release()
	if e.plain {
		return cdata.Export(a, (*abi.ArrowArray)(out))
	}
	return cdata.ExportDevice(a, (*abi.ArrowDeviceArray)(out))
}

//export arrowdev_go_stream_pull
func arrowdev_go_stream_pull(state uintptr, out unsafe.Pointer, schema bool) (code int32) {
	defer contain(&code)
	defer foreign.RunQueued()
	e, err := exports.Get(*idOf(state))
	if err == nil {
		err = guarded(func() error { return e.pull(out, schema) })
	}
	message := ""
	if err != nil {
		message = err.Error()
	}
	address.SetString(address.Recast[byte](address.At[C.arrowdev_stream_state](state).last_error[:]), message)
	return errnoOf(err)
}

//export arrowdev_go_stream_released
func arrowdev_go_stream_released(id uint64) {
	defer contain(nil)
	if e, err := exports.Remove(abi.Handle(id)); err == nil {
		e.Close()
	}
}
