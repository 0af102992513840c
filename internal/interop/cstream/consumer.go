package cstream

// #include "callbacks.h"
import "C"

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/handle"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
)

// consumer is the handler that a foreign producer pushes to, and the source
// that gives out what it pushed. mu is never held over a foreign call.
type consumer struct {
	depth   int64
	changed chan struct{}
	// calling counts our calls on the producer, which is freed after the handler's release.
	calling atomic.Int32

	mu         sync.Mutex
	producer   uintptr
	layout     *layout.Layout
	deviceType abi.DeviceType
	queue      []*array.Array
	ended      error
}

var consumers = handle.NewTable[*consumer]("asynchronous handler", nil)

// ImportAsync fills a handler, and gives the stream of what it is sent.
func ImportAsync(depth int, handler *abi.ArrowAsyncDeviceStreamHandler) (*stream.Stream, error) {
	if depth < 1 || depth > stream.MaxPrefetch {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "depth is %d, but must be from 1 to the limit of %d", depth, stream.MaxPrefetch)
	}
	c := &consumer{depth: int64(depth), changed: make(chan struct{}, 1)}
	id, err := consumers.Add(c)
	if err != nil {
		return nil, err
	}
	C.arrowdev_fill_handler(C.uintptr_t(addressOf(handler)), C.uint64_t(id))
	return stream.New(c), nil
}

func signal(changed chan struct{}) {
	select {
	case changed <- struct{}{}:
	default:
	}
}

func (c *consumer) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	signal(c.changed)
}

// end records the first reason to stop, and reports whether this was it.
func (c *consumer) end(why error) (first bool) {
	c.update(func() {
		if first = c.ended == nil; first {
			c.ended = why
		}
	})
	return first
}

// tell calls the producer, if it is still there.
func (c *consumer) tell(call func(producer uintptr)) {
	c.calling.Add(1)
	defer c.calling.Add(-1)
	c.mu.Lock()
	producer := c.producer
	c.mu.Unlock()
	if producer != 0 {
		call(producer)
	}
}

func (c *consumer) request(n int64) {
	c.tell(func(producer uintptr) { C.arrowdev_call_request(C.uintptr_t(producer), C.int64_t(n)) })
}

func (c *consumer) abandon(why error) {
	if c.end(why) {
		c.tell(func(producer uintptr) { foreign.Call(address.At[abi.ArrowAsyncProducer](producer).Cancel, producer) })
	}
}

// await waits until ready, which runs under the lock, or the stream's end.
func (c *consumer) await(w wait.Wait, ready func() bool) error {
	for {
		c.mu.Lock()
		done, ended := ready(), c.ended
		c.mu.Unlock()
		if done {
			return nil
		}
		if ended != nil {
			return ended
		}
		if err := w.On("an asynchronous producer", c.changed); err != nil {
			return err
		}
	}
}

func (c *consumer) Layout(w wait.Wait) (l *layout.Layout, err error) {
	err = c.await(w, func() bool { l = c.layout; return l != nil })
	return l, err
}

func (c *consumer) DeviceType(w wait.Wait) (t abi.DeviceType, err error) {
	err = c.await(w, func() bool { t = c.deviceType; return c.layout != nil })
	return t, err
}

func (c *consumer) Next(w wait.Wait) (a *array.Array, err error) {
	more := false
	err = c.await(w, func() bool {
		if len(c.queue) > 0 {
			a, c.queue, more = c.queue[0], c.queue[1:], c.ended == nil
		}
		return a != nil
	})
	if more {
		c.request(1)
	}
	return a, err
}

func (c *consumer) Close() {
	c.abandon(abi.Errorf(abi.StatusCancelled, "the stream was closed"))
	var unread []*array.Array
	c.update(func() { unread, c.queue = c.queue, nil })
	for _, a := range unread {
		a.Release()
	}
}

//export arrowdev_go_on_schema
func arrowdev_go_on_schema(id uint64, producer uintptr, schema unsafe.Pointer) (code int32) {
	defer contain(&code)
	var l *layout.Layout
	err := guarded(func() (err error) {
		l, err = takeSchema((*abi.ArrowSchema)(schema))
		return err
	})
	c, stale := consumers.Get(abi.Handle(id))
	if stale != nil {
		return int32(syscall.EINVAL)
	}
	p := address.At[abi.ArrowAsyncProducer](producer)
	c.update(func() {
		switch {
		case c.ended != nil:
		case err != nil:
			c.ended = err
		case p == nil || p.Request == 0 || p.Cancel == 0 || c.layout != nil:
			c.ended = abi.Errorf(abi.StatusInvalidData, "the producer called on_schema twice, or before it set the handler's producer")
		default:
			c.producer, c.layout, c.deviceType = producer, l, p.DeviceType
		}
		err = c.ended
	})
	if err == nil {
		c.request(c.depth)
	}
	return errnoOf(err)
}

// arrowdev_go_on_next_task extracts at once, while the producer is surely
// alive. It then returns 0 whatever happened, or the producer would free the task again.
//
//export arrowdev_go_on_next_task
func arrowdev_go_on_next_task(id uint64, task uintptr) (code int32) {
	defer contain(&code)
	c, err := consumers.Get(abi.Handle(id))
	if err != nil {
		return int32(syscall.EINVAL)
	}
	l, err := c.layoutNow()
	switch {
	case err != nil:
		c.end(err)
		return errnoOf(err)
	case task == 0:
		c.end(stream.End)
		return 0
	}
	var a *array.Array
	err = guarded(func() (err error) {
		a, err = extract(task, l, c.deviceType)
		return err
	})
	if err != nil {
		c.abandon(err)
		return 0
	}
	wanted := false
	c.update(func() {
		if wanted = c.ended == nil; wanted {
			c.queue = append(c.queue, a)
		}
	})
	if !wanted {
		a.Release()
	}
	return 0
}

func (c *consumer) layoutNow() (*layout.Layout, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.layout == nil {
		return nil, abi.Errorf(abi.StatusInvalidData, "the producer called on_next_task before on_schema")
	}
	return c.layout, nil
}

func extract(task uintptr, l *layout.Layout, deviceType abi.DeviceType) (*array.Array, error) {
	extractData := address.At[abi.ArrowAsyncTask](task).ExtractData
	if extractData == 0 {
		return nil, abi.Errorf(abi.StatusInvalidData, "a task's extract_data is NULL")
	}
	out, err := foreign.Malloc(int64(unsafe.Sizeof(abi.ArrowDeviceArray{})))
	if err != nil {
		callGetter(extractData, task, 0)
		return nil, err
	}
	defer foreign.Release(out)
	if code := callGetter(extractData, task, out); code != 0 {
		return nil, finalError(code, "extract_data failed")
	}
	return takeArray(l, address.At[abi.ArrowDeviceArray](out), deviceType)
}

//export arrowdev_go_on_error
func arrowdev_go_on_error(id uint64, code int32, message uintptr) {
	defer contain(nil)
	if c, err := consumers.Get(abi.Handle(id)); err == nil {
		c.end(finalError(code, address.String(message, maxMessage)))
	}
}

//export arrowdev_go_handler_released
func arrowdev_go_handler_released(id uint64) {
	defer contain(nil)
	c, err := consumers.Remove(abi.Handle(id))
	if err != nil {
		return
	}
	c.update(func() { c.producer = 0 })
	// The wait is bounded since a producer may be releasing from inside that very call.
	_ = wait.For(time.Second).Until("a call on the producer", func() (bool, error) { return c.calling.Load() == 0, nil })
	c.end(abi.Errorf(abi.StatusIO, "the producer released the handler before the stream's end"))
}
