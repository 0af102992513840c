// Package foreign calls the host program's code, and only on a thread that is
// inside a call to us: that code may need a lock, such as Python's, which a
// thread of ours could wait on for ever.
package foreign

// #include "foreign.h"
import "C"

import (
	"runtime"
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

// Background runs work on a goroutine of ours, during which Run only queues.
// A panic there is dropped, since nobody called us to be told of it.
func Background(work func()) {
	runtime.LockOSThread()
	C.arrowdev_mark_thread(1)
	inBackground.Add(1)
	defer func() {
		_ = recover()
		inBackground.Add(-1)
		C.arrowdev_mark_thread(0)
		runtime.UnlockOSThread()
	}()
	work()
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
	for anyQueued.Load() {
		mu.Lock()
		due := queued
		queued = nil
		anyQueued.Store(false)
		mu.Unlock()
		for _, callback := range due {
			callback()
		}
	}
}
