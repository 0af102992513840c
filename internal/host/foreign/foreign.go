// Package foreign calls the host program's code, and only on a thread that is
// inside a call to us: that code may need a lock, such as Python's, which a
// thread of ours could wait on for ever.
package foreign

// #include "foreign.h"
import "C"

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

var (
	// inBackground counts the threads inside Background, so that asking C
	// about this thread can usually be skipped.
	inBackground atomic.Int32
	anyQueued    atomic.Bool
	mu           sync.Mutex
	queued       []func()
)

// ReportPanic is told of each panic that no caller is there to receive. Set it
// only while a package is initialised.
var ReportPanic func(error)

// Contain runs work whose panic, or wild pointer, must neither end the process
// nor unwind into C. It reports whether the work returned.
func Contain(work func()) (returned bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil && ReportPanic != nil {
			ReportPanic(fmt.Errorf("a fault in arrowdev cut a release or other background work short: %v", cause))
		}
	}()
	work()
	return true
}

// Background is Contain for a goroutine of ours, during which Run only queues.
func Background(work func()) {
	runtime.LockOSThread()
	C.arrowdev_mark_thread(1)
	inBackground.Add(1)
	defer func() {
		inBackground.Add(-1)
		C.arrowdev_mark_thread(0)
		runtime.UnlockOSThread()
	}()
	Contain(work)
}

// Allowed reports whether foreign code may run on this thread now.
func Allowed() bool { return inBackground.Load() == 0 || C.arrowdev_thread_is_marked() == 0 }

// Run runs a callback now if that is allowed, and otherwise queues it.
func Run(callback func()) {
	if Allowed() {
		callback()
	} else {
		Queue(callback)
	}
}

// Queue leaves a callback for the end of the next call.
func Queue(callback func()) {
	mu.Lock()
	defer mu.Unlock()
	queued = append(queued, callback)
	anyQueued.Store(true)
}

// RunQueued runs the queued callbacks. They may call the library.
func RunQueued() {
	// A panic queues its report, whose delivery might panic too, so it ends the rounds.
	for clean := true; clean && anyQueued.Load(); {
		mu.Lock()
		due := queued
		queued = nil
		anyQueued.Store(false)
		mu.Unlock()
		for _, callback := range due {
			clean = Contain(callback) && clean
		}
	}
}
