package cstream

// #include "callbacks.h"
import "C"

import (
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/interop/cdata"
	"arrowdev/internal/stream"
)

// maxMessage bounds what is read of a producer's error message.
const maxMessage = 1 << 16

// scratch is C memory for what a foreign producer writes or keeps a pointer to.
type scratch struct {
	device abi.ArrowDeviceArrayStream
	plain  abi.ArrowArrayStream
	schema abi.ArrowSchema
	array  abi.ArrowDeviceArray
}

func addressOf[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

func callGetter(function, self, out uintptr) int32 {
	return int32(C.arrowdev_call_getter(C.uintptr_t(function), C.uintptr_t(self), C.uintptr_t(out)))
}

// pulled is a foreign stream that has moved to us.
type pulled struct {
	*scratch
	self       uintptr
	callbacks  abi.ArrowArrayStream
	deviceType abi.DeviceType
	layout     *layout.Layout
	// ended is why the producer may not be called again.
	ended error
}

// ImportDevice takes a device stream, which moves on success.
func ImportDevice(source *abi.ArrowDeviceArrayStream) (*stream.Stream, error) {
	callbacks := abi.ArrowArrayStream{
		GetSchema: source.GetSchema, GetNext: source.GetNext, GetLastError: source.GetLastError,
		Release: source.Release, PrivateData: source.PrivateData,
	}
	s, err := take(callbacks, source.DeviceType, func(c *scratch) uintptr {
		c.device = *source
		return addressOf(&c.device)
	})
	if err == nil {
		source.Release = 0
	}
	return s, err
}

// Import takes a plain stream, which moves on success.
func Import(source *abi.ArrowArrayStream) (*stream.Stream, error) {
	s, err := take(*source, abi.DeviceCPU, func(c *scratch) uintptr {
		c.plain = *source
		return addressOf(&c.plain)
	})
	if err == nil {
		source.Release = 0
	}
	return s, err
}

func take(callbacks abi.ArrowArrayStream, deviceType abi.DeviceType, move func(*scratch) uintptr) (*stream.Stream, error) {
	switch {
	case callbacks.Release == 0:
		return nil, abi.Errorf(abi.StatusInvalidData, "the stream is released or moved")
	case callbacks.GetSchema == 0 || callbacks.GetNext == 0 || callbacks.GetLastError == 0:
		return nil, abi.Errorf(abi.StatusInvalidData, "one of the stream's callbacks is NULL")
	case deviceType <= 0:
		return nil, abi.Errorf(abi.StatusInvalidData, "the stream's device_type is %d; the CPU is ARROW_DEVICE_CPU, which is 1", deviceType)
	case C.arrowdev_is_own_stream(C.uintptr_t(callbacks.Release)) != 0:
		// Going round C would lose the timeouts and the exact statuses.
		own, err := exports.Remove(*idOf(callbacks.PrivateData))
		if err != nil {
			return nil, err
		}
		foreign.Release(callbacks.PrivateData)
		return stream.New(own), nil
	}
	at, err := foreign.Malloc(int64(unsafe.Sizeof(scratch{})))
	if err != nil {
		return nil, err
	}
	c := address.At[scratch](at)
	return stream.New(&pulled{scratch: c, self: move(c), callbacks: callbacks, deviceType: deviceType}), nil
}

// call returns a getter's error. Only a timeout or a cancellation can be retried.
func (p *pulled) call(getter, out uintptr) error {
	if p.ended != nil {
		return p.ended
	}
	code := callGetter(getter, p.self, out)
	if code == 0 {
		return nil
	}
	message := C.arrowdev_call_last_error(C.uintptr_t(p.callbacks.GetLastError), C.uintptr_t(p.self))
	err := producerError(code, address.String(addressOf(message), maxMessage))
	if status := abi.StatusOf(err); status != abi.StatusTimeout && status != abi.StatusCancelled {
		p.ended = err
	}
	return err
}

func (p *pulled) Layout(wait.Wait) (*layout.Layout, error) {
	if p.layout != nil {
		return p.layout, nil
	}
	p.schema = abi.ArrowSchema{}
	if err := p.call(p.callbacks.GetSchema, addressOf(&p.schema)); err != nil {
		return nil, err
	}
	p.layout, p.ended = takeSchema(&p.schema)
	return p.layout, p.ended
}

// takeSchema parses a schema that is ours to release.
func takeSchema(schema *abi.ArrowSchema) (*layout.Layout, error) {
	if schema.Release != 0 {
		defer cdata.ReleaseSchema(schema)
	}
	return layout.FromSchema(schema)
}

// takeArray imports a stream's array that is ours to release.
func takeArray(l *layout.Layout, source *abi.ArrowDeviceArray, deviceType abi.DeviceType) (a *array.Array, err error) {
	if source.DeviceType != deviceType {
		err = abi.Errorf(abi.StatusInvalidData, "an array has device_type %d in a stream of type %d", source.DeviceType, deviceType)
	} else {
		a, err = cdata.ImportDevice(l, source, false)
	}
	if source.Array.Release != 0 {
		cdata.ReleaseArray(&source.Array)
	}
	return a, err
}

func (p *pulled) DeviceType(wait.Wait) (abi.DeviceType, error) { return p.deviceType, nil }

func (p *pulled) Next(w wait.Wait) (a *array.Array, err error) {
	if _, err := p.Layout(w); err != nil {
		return nil, err
	}
	// A plain stream writes only the leading ArrowArray.
	p.array = abi.ArrowDeviceArray{DeviceType: p.deviceType, DeviceID: -1}
	if err := p.call(p.callbacks.GetNext, addressOf(&p.array)); err != nil {
		return nil, err
	}
	if p.array.Array.Release == 0 {
		p.ended = stream.End
	} else {
		a, p.ended = takeArray(p.layout, &p.array, p.deviceType)
	}
	return a, p.ended
}

func (p *pulled) Close() {
	foreign.Call(p.callbacks.Release, p.self)
	foreign.Release(addressOf(p.scratch))
}
