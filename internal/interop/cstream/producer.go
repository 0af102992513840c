package cstream

// #include <stdlib.h>
// #include "callbacks.h"
import "C"

import (
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/handle"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/interop/cdata"
	"arrowdev/internal/stream"
)

// producer pushes a stream to a foreign handler, from one goroutine, so that
// the callbacks never overlap and never run inside request or cancel.
type producer struct {
	exported
	id      abi.Handle
	handler *abi.ArrowAsyncDeviceStreamHandler
	self    uintptr
	// users counts the goroutine and the tasks that are not extracted yet.
	users atomic.Int32
	// waits is closed by a cancellation.
	waits   wait.Scope
	changed chan struct{}

	mu        sync.Mutex
	requested int64
	misuse    error
}

type task struct {
	array    *array.Array
	producer *producer
}

var (
	producers = handle.NewTable[*producer]("asynchronous producer", nil)
	tasks     = handle.NewTable[task]("asynchronous task", nil)

	errRefused = errors.New("the handler returned an error")
)

// ExportAsync starts feeding a handler.
func ExportAsync(s *stream.Stream, finished bool, handler *abi.ArrowAsyncDeviceStreamHandler) (err error) {
	if handler.OnSchema == 0 || handler.OnNextTask == 0 || handler.OnError == 0 || handler.Release == 0 {
		return abi.Errorf(abi.StatusInvalidArgument, "the handler is released, or one of its callbacks is NULL")
	}
	p := &producer{exported: exported{source: s, finished: finished}, handler: handler, changed: make(chan struct{}, 1)}
	p.waits.Canceller = &s.Canceller
	p.users.Store(1)
	if p.id, err = producers.Add(p); err != nil {
		return err
	}
	if p.self = uintptr(C.arrowdev_new_producer(C.uint64_t(p.id))); p.self == 0 {
		_, _ = producers.Remove(p.id)
		return abi.Errorf(abi.StatusNoMemory, "cannot allocate a producer")
	}
	// Consumers may look at once. A source that does not know yet is asked again.
	address.At[abi.ArrowAsyncProducer](p.self).DeviceType, _ = s.DeviceType(wait.Wait{})
	handler.Producer = p.self
	s.Retain()
	go p.run(p.waits.Wait(wait.Forever))
	return nil
}

func (p *producer) run(w wait.Wait) {
	// The callbacks may keep state in their thread, such as a driver's current
	// context. It stays locked, so that it ends with this goroutine.
	runtime.LockOSThread()
	defer contain(nil)
	defer p.leave()
	defer foreign.Call(p.handler.Release, addressOf(p.handler))
	defer p.Close()
	err := guarded(func() error { return p.feed(w) })
	p.mu.Lock()
	misuse := p.misuse
	p.mu.Unlock()
	switch {
	case err == nil || errors.Is(err, errRefused):
		return
	case misuse != nil:
		err = misuse
	case p.waits.Closed():
		return
	}
	message := C.CString(err.Error())
	defer C.free(unsafe.Pointer(message))
	C.arrowdev_call_on_error(C.uintptr_t(addressOf(p.handler)), C.int(errnoOf(err)), message)
}

func (p *producer) leave() {
	if p.users.Add(-1) == 0 {
		_, _ = producers.Remove(p.id)
		C.arrowdev_retire_producer(C.uintptr_t(p.self))
	}
}

func (p *producer) feed(w wait.Wait) error {
	if err := p.sendSchema(w); err != nil {
		return err
	}
	for {
		// The next array is fetched before it is requested, so that the end needs no request.
		a, err := p.Next(w)
		if abi.StatusOf(err) == abi.StatusEnd {
			if err := w.Cancelled(); err != nil {
				return err
			}
			return p.offer(0)
		}
		if err != nil {
			return err
		}
		var id abi.Handle
		if err = p.awaitRequest(w); err == nil {
			id, err = tasks.Add(task{a, p})
		}
		if err != nil {
			p.source.Unread(a)
			return err
		}
		p.users.Add(1)
		if err := p.offer(id); err != nil {
			arrowdev_go_extract(uint64(id), nil)
			return err
		}
	}
}

func (p *producer) offer(task abi.Handle) error {
	if C.arrowdev_call_on_next_task(C.uintptr_t(addressOf(p.handler)), C.uint64_t(task)) != 0 {
		return errRefused
	}
	return nil
}

func (p *producer) sendSchema(w wait.Wait) error {
	l, err := p.Layout(w)
	if err == nil {
		p.deviceType, err = p.source.DeviceType(w)
	}
	if err != nil {
		return err
	}
	if self := address.At[abi.ArrowAsyncProducer](p.self); self.DeviceType == 0 {
		self.DeviceType = p.deviceType
	}
	schema, err := foreign.Malloc(int64(unsafe.Sizeof(abi.ArrowSchema{})))
	if err != nil {
		return err
	}
	defer foreign.Release(schema)
	out := address.At[abi.ArrowSchema](schema)
	if err := cdata.ExportSchema(l, out); err != nil {
		return err
	}
	// The handler owns the schema from here on.
	if callGetter(p.handler.OnSchema, addressOf(p.handler), schema) != 0 {
		return errRefused
	}
	return nil
}

func (p *producer) awaitRequest(w wait.Wait) error {
	for {
		if err := w.Cancelled(); err != nil {
			return err
		}
		p.mu.Lock()
		granted := p.requested > 0
		if granted {
			p.requested--
		}
		p.mu.Unlock()
		if granted {
			return nil
		}
		if err := w.On("a request", p.changed); err != nil {
			return err
		}
	}
}

//export arrowdev_go_request
func arrowdev_go_request(id uint64, n int64) {
	p, err := producers.Get(abi.Handle(id))
	if err != nil || p.waits.Closed() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if n > 0 {
		p.requested += min(n, math.MaxInt64-p.requested)
	} else {
		p.misuse = abi.Errorf(abi.StatusInvalidArgument, "request was called with n = %d, which must be positive", n)
		p.waits.Close()
	}
	signal(p.changed)
}

//export arrowdev_go_cancel
func arrowdev_go_cancel(id uint64) {
	if p, err := producers.Get(abi.Handle(id)); err == nil {
		p.waits.Close()
		signal(p.changed)
	}
}

//export arrowdev_go_extract
func arrowdev_go_extract(id uint64, out unsafe.Pointer) (code int32) {
	defer contain(&code)
	t, err := tasks.Remove(abi.Handle(id))
	if err != nil {
		return int32(syscall.EINVAL)
	}
	defer t.producer.leave()
	defer t.array.Release()
	if out == nil {
		return 0
	}
	return errnoOf(cdata.ExportDevice(t.array, (*abi.ArrowDeviceArray)(out)))
}
