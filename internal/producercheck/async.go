package producercheck

// #include "handler.h"
import "C"

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/handle"
	"arrowdev/internal/host/wait"
)

const (
	// pause is how long a producer is left with no request, to see whether it sends a task anyway.
	pause = 20 * time.Millisecond
	// grace is how long it has to release its handler after the end, or a cancellation.
	grace = 5 * time.Second
)

// async is the consumer of an asynchronous stream. It asks for one task at a time.
type async struct {
	// inside counts the producer's callbacks in progress, and calling our calls on the producer.
	inside, calling atomic.Int32
	// driven says that the checker's caller makes the requests. Until then the callbacks
	// do, since a producer may run to its end inside the call that starts it.
	driven atomic.Bool

	mu sync.Mutex
	// checker is nil once the findings have been returned.
	*checker
	producer                  uintptr
	deviceType                abi.DeviceType
	layout                    *layout.Layout
	requested, tasks          int64
	hasSchema, ended, stopped bool
	released                  bool
}

var asyncs = handle.NewTable[*async]("checked handler", nil)

// Async gives start a handler, and checks what is sent to it until the stream ends or the wait does.
func Async(start, context uintptr, w wait.Wait) (findings []Finding, err error) {
	a := new(async)
	id, err := asyncs.Add(a)
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = asyncs.Remove(id) }()
	var code C.int
	findings, err = run(w, func(c *checker) {
		a.checker = c
		defer a.locked(func() { a.checker = nil })
		if code = C.arrowdev_check_start(C.uintptr_t(start), C.uintptr_t(context), C.arrowdev_check_handler(C.uint64_t(id))); code == 0 {
			a.drive(w)
		}
	})
	if code != 0 {
		return nil, abi.Errorf(abi.StatusIO, "the producer did not start: %v", syscall.Errno(code))
	}
	return findings, err
}

func (a *async) locked(work func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.checker != nil {
		work()
	}
}

// await reports whether a condition, which runs under the lock, came true in time.
func (a *async) await(w wait.Wait, condition func() bool) bool {
	return w.Until("an asynchronous producer", func() (met bool, _ error) {
		a.locked(func() { met = condition() })
		return met, nil
	}) == nil
}

func (a *async) drive(w wait.Wait) {
	a.driven.Store(true)
	over := func() bool { return a.ended || a.released || a.stopped }
	for paused := false; ; paused = true {
		var done bool
		answered := a.await(w, func() bool { done = over(); return done || a.hasSchema && a.tasks >= a.requested })
		if done {
			break
		}
		if !answered || w.Left(time.Second) == 0 {
			a.stop()
			break
		}
		if !paused {
			a.await(wait.For(pause), over)
		}
		a.request()
	}
	if !a.await(wait.For(grace), func() bool { return a.released }) {
		a.locked(func() {
			if a.hasSchema || a.ended {
				a.must(abi.RuleRelease, "", "the handler was not released within %v of the stream's end", grace)
			}
		})
	}
}

// tell calls the producer, if prepare, which runs under the lock, agrees and the producer is still there.
func (a *async) tell(prepare func() bool, call func(producer uintptr)) {
	a.calling.Add(1)
	defer a.calling.Add(-1)
	var producer uintptr
	a.locked(func() {
		if !a.ended && !a.stopped && prepare() {
			producer = a.producer
		}
	})
	if producer != 0 {
		call(producer)
	}
}

func (a *async) request() {
	a.tell(func() bool {
		if a.requested > a.tasks {
			return false
		}
		a.requested = a.tasks + 1
		return true
	}, func(producer uintptr) { C.arrowdev_check_request(C.uintptr_t(producer)) })
}

func (a *async) stop() {
	a.tell(func() bool {
		a.stopped = true
		a.unchecked(abi.RuleStreamEnd, "the time was up before the stream ended")
		return true
	}, func(producer uintptr) { foreign.Call(address.At[abi.ArrowAsyncProducer](producer).Cancel, producer) })
}

// callback checks what holds for any of the producer's calls, and runs its body. It returns an errno.
func callback(id uint64, name string, body func(a *async) syscall.Errno) (code int32) {
	a, err := asyncs.Get(abi.Handle(id))
	if err != nil {
		return int32(syscall.ECANCELED)
	}
	defer a.inside.Add(-1)
	overlaps, nested := a.inside.Add(1) > 1, C.arrowdev_check_is_requesting() != 0
	code = int32(syscall.EINVAL)
	foreign.Contain(func() {
		a.locked(func() {
			switch {
			case nested:
				a.must(abi.RuleAsyncRequest, "", "request called %s before it returned", name)
			case overlaps:
				a.must(abi.RuleAsyncOrder, "", "%s was called while another callback was running", name)
			case a.released || a.ended && name != "release":
				a.must(abi.RuleAsyncOrder, "", "%s was called after the stream's end", name)
			}
		})
		code = int32(body(a))
	})
	return code
}

// goOn asks for the next task from inside a callback, if nobody else will.
func (a *async) goOn() {
	if a.driven.Load() || C.arrowdev_check_is_requesting() != 0 {
		return
	}
	timeUp := false
	a.locked(func() { timeUp = a.w.Left(time.Second) == 0 })
	if timeUp {
		a.stop()
	} else {
		a.request()
	}
}

//export arrowdev_go_check_schema
func arrowdev_go_check_schema(id uint64, producer, schema uintptr) int32 {
	return callback(id, "on_schema", func(a *async) (code syscall.Errno) {
		code = syscall.EINVAL
		a.locked(func() {
			var l *layout.Layout
			if schema == 0 {
				a.must(abi.RuleLive, "", "the schema is NULL")
			} else {
				l = a.checkSchema(address.At[abi.ArrowSchema](schema))
			}
			switch p := address.At[abi.ArrowAsyncProducer](producer); {
			case a.hasSchema || p == nil:
				a.must(abi.RuleAsyncOrder, "", "on_schema was called twice, or before the handler's producer was set")
			case p.Request == 0 || p.Cancel == 0:
				a.must(abi.RuleStreamCallbacks, "", "request or cancel is NULL")
			default:
				if !isArrowDevice(p.DeviceType) {
					a.must(abi.RuleDeviceType, "", "the producer's device_type is %d", p.DeviceType)
				}
				a.producer, a.deviceType, a.layout, a.hasSchema, code = producer, p.DeviceType, l, true, 0
			}
			// Before now there was no producer to cancel.
			if a.stopped {
				code = syscall.ECANCELED
			}
			a.ended = a.ended || code != 0
		})
		a.goOn()
		return code
	})
}

//export arrowdev_go_check_task
func arrowdev_go_check_task(id uint64, task uintptr) int32 {
	return callback(id, "on_next_task", func(a *async) syscall.Errno {
		usable := false
		a.locked(func() {
			switch {
			case !a.hasSchema:
				a.must(abi.RuleAsyncOrder, "", "on_next_task was called before on_schema")
			case task != 0 && address.At[abi.ArrowAsyncTask](task).ExtractData == 0:
				a.must(abi.RuleStreamCallbacks, "", "a task's extract_data is NULL")
			default:
				usable = true
			}
			if usable && task != 0 && a.tasks >= a.requested {
				a.must(abi.RuleAsyncRequest, "", "task %d came when %d had been requested", a.tasks+1, a.requested)
			}
			a.ended = a.ended || !usable || task == 0
		})
		if !usable {
			return syscall.EINVAL
		}
		if task != 0 {
			a.extract(task)
			a.goOn()
		}
		return 0
	})
}

func (a *async) extract(task uintptr) {
	extractData := address.At[abi.ArrowAsyncTask](task).ExtractData
	at, err := foreign.Malloc(int64(unsafe.Sizeof(abi.ArrowDeviceArray{})))
	if err != nil {
		callGet(extractData, task, 0)
		a.locked(func() { a.unchecked(abi.RuleContents, err); a.tasks++ })
		return
	}
	defer foreign.Release(at)
	out := address.At[abi.ArrowDeviceArray](at)
	soil(out)
	code := callGet(extractData, task, at)
	a.locked(func() {
		a.batch = a.tasks
		switch {
		case code != 0:
			a.failed("extract_data", code, "")
		case out.Array.Release == decoy():
			a.must(abi.RuleLive, "", "extract_data succeeded without giving an array")
		default:
			a.streamArray(a.layout, a.deviceType, out)
		}
		a.batch = NoBatch
		a.tasks++
	})
}

//export arrowdev_go_check_error
func arrowdev_go_check_error(id uint64, code int32, message uintptr) {
	callback(id, "on_error", func(a *async) syscall.Errno {
		a.locked(func() {
			if a.stopped {
				a.must(abi.RuleAsyncOrder, "", "cancel led to on_error, and not straight to release")
			} else {
				a.failed("the producer", int(code), address.String(message, longestMessage))
			}
			a.ended = true
		})
		return 0
	})
}

//export arrowdev_go_check_released
func arrowdev_go_check_released(id uint64) {
	callback(id, "release", func(a *async) syscall.Errno {
		a.locked(func() { a.producer = 0 })
		// The producer may be freed once this returns. The wait is bounded, since it may be releasing from inside our call.
		_ = wait.For(time.Second).Until("a call on the producer", func() (bool, error) { return a.calling.Load() == 0, nil })
		a.locked(func() {
			if !a.ended && !a.stopped {
				a.must(abi.RuleStreamEnd, "", "the handler was released before a NULL task or an error")
			}
			a.released = true
		})
		return 0
	})
}
