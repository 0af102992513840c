//go:build (cuda || rocm) && linux

package fakegpu

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
// A link in this folder, since the build cache does not notice a change to a header elsewhere.
#include "fakegpu.h"

typedef const struct fakegpu *fake;

static void *pointer(uintptr_t address) { return (void *)address; }
static int64_t count(fake f, int counter) { return f->count(counter); }
static int64_t take_misuses(fake f) { return f->take_misuses(); }
static bool fail_call(fake f, int64_t nth, int code) { return f->fail_call(nth, code); }
static void limit_memory(fake f, int device, int64_t bytes) { f->limit_memory(device, bytes); }
static void lose(fake f, int device, int code) { f->lose(device, code); }
static void reset(fake f, int device) { f->reset(device); }
static void allow_peer_access(fake f, bool allowed) { f->allow_peer_access(allowed); }
static void stall_stream(fake f, uintptr_t stream, bool stalled) { f->stall_stream(stream, stalled); }
static int64_t settle(fake f) { return f->settle(); }
static int context_current(fake f) { return f->context_current(); }
static void context_select(fake f, int context) { f->context_select(context); }
static uintptr_t stream_create(fake f, int context) { return f->stream_create(context); }
static uintptr_t event_record(fake f, uintptr_t stream) { return f->event_record(stream); }
static int event_state(fake f, uintptr_t event) { return f->event_state(event); }
static void capture_begin(fake f, int context) { f->capture_begin(context); }
static bool capture_end(fake f, int context) { return f->capture_end(context); }
*/
import "C"

import (
	"fmt"
	"unsafe"
)

// The counters and result codes that tests use.
const (
	BytesToDevice   = C.FAKEGPU_BYTES_TO_DEVICE
	BytesOnDevice   = C.FAKEGPU_BYTES_ON_DEVICE
	PageableCopies  = C.FAKEGPU_PAGEABLE_COPIES
	Fences          = C.FAKEGPU_FENCES
	LiveAllocations = C.FAKEGPU_LIVE_ALLOCATIONS
	LivePins        = C.FAKEGPU_LIVE_PINS
	LiveEvents      = C.FAKEGPU_LIVE_EVENTS
	NoDevice        = C.FAKEGPU_NO_DEVICE
	IllegalAddress  = C.FAKEGPU_ILLEGAL_ADDRESS
	UnknownError    = C.FAKEGPU_UNKNOWN_ERROR
)

// Driver is one face of the fake.
type Driver struct{ controls C.fake }

// Load opens a built face.
func Load(path string) (*Driver, error) {
	file, symbol := C.CString(path), C.CString("fakegpu_controls")
	defer C.free(unsafe.Pointer(file))
	defer C.free(unsafe.Pointer(symbol))
	library := C.dlopen(file, C.RTLD_NOW)
	if library == nil {
		return nil, fmt.Errorf("%s did not load", path)
	}
	return &Driver{C.fake(C.dlsym(library, symbol))}, nil
}

// Bytes returns the host memory at an address.
func Bytes(address uintptr, size int) []byte {
	return unsafe.Slice((*byte)(C.pointer(C.uintptr_t(address))), size)
}

// Count returns one of the counters.
func (d *Driver) Count(counter int) int64 {
	return int64(C.count(d.controls, C.int(counter)))
}

// TakeMisuses returns the misuses so far and forgets them.
func (d *Driver) TakeMisuses() int64 {
	return int64(C.take_misuses(d.controls))
}

// FailCall arms a failure, and reports whether the previous one was still armed.
func (d *Driver) FailCall(nth int64, code int) bool {
	return bool(C.fail_call(d.controls, C.int64_t(nth), C.int(code)))
}

// LimitMemory caps a device's memory; -1 lifts the cap.
func (d *Driver) LimitMemory(device int, bytes int64) {
	C.limit_memory(d.controls, C.int(device), C.int64_t(bytes))
}

// Lose gives a device a sticky error.
func (d *Driver) Lose(device int, code int) {
	C.lose(d.controls, C.int(device), C.int(code))
}

// Reset destroys all that a device's primary context holds.
func (d *Driver) Reset(device int) {
	C.reset(d.controls, C.int(device))
}

// AllowPeerAccess says whether the devices can reach each other.
func (d *Driver) AllowPeerAccess(allowed bool) {
	C.allow_peer_access(d.controls, C.bool(allowed))
}

// StallStream holds or resumes a stream's work.
func (d *Driver) StallStream(stream uintptr, stalled bool) {
	C.stall_stream(d.controls, C.uintptr_t(stream), C.bool(stalled))
}

// Settle waits until no work can run, and returns how much is left.
func (d *Driver) Settle() int64 {
	return int64(C.settle(d.controls))
}

// CurrentContext returns the calling thread's context, or -1.
func (d *Driver) CurrentContext() int {
	return int(C.context_current(d.controls))
}

// SelectContext sets the calling thread's context.
func (d *Driver) SelectContext(context int) {
	C.context_select(d.controls, C.int(context))
}

// NewStream makes another runtime's stream.
func (d *Driver) NewStream(context int) uintptr {
	return uintptr(C.stream_create(d.controls, C.int(context)))
}

// Record makes another runtime's event.
func (d *Driver) Record(stream uintptr) uintptr {
	return uintptr(C.event_record(d.controls, C.uintptr_t(stream)))
}

// EventState gives 1 for a fired event, 0 for a pending one and -1 for none.
func (d *Driver) EventState(event uintptr) int {
	return int(C.event_state(d.controls, C.uintptr_t(event)))
}

// BeginCapture starts a graph capture.
func (d *Driver) BeginCapture(context int) {
	C.capture_begin(d.controls, C.int(context))
}

// EndCapture reports whether the capture survived.
func (d *Driver) EndCapture(context int) bool {
	return bool(C.capture_end(d.controls, C.int(context)))
}
