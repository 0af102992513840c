// Package trace records when each process of a job sends, waits, receives and
// uploads, and writes it all as one file that Perfetto opens.
//
// Each process records into a ring of its own, which is a mapped file, so a
// process that is killed leaves its events behind.
package trace

import (
	"structs"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Kind says what happened.
type Kind uint8

// The kinds of event. They are stored in rings.
const (
	// Send is a unit's, from Start. It had its space at Middle.
	Send Kind = 1 + iota
	// Receive is a unit's, from Start. It arrived at Middle.
	Receive
	// WriterWait and ReaderWait are waits that ended with no unit.
	WriterWait
	ReaderWait
	// Return says that the unit at Object is back with its writer.
	Return
	// Transfer is the call that makes or starts a copy. Object is the unit that it reads, if any.
	Transfer
	// EventWait is the host's wait for a device.
	EventWait
	// Fallback is a copy that was not asked for, or data left on the CPU.
	Fallback
	// Work is where the consumer starts on a unit.
	Work
)

// Event is one record.
type Event struct {
	_ structs.HostLayout
	// Start, Middle and End come from Now.
	Start, Middle, End int64
	Bytes              int64
	Unit               Unit
	// Object is the address of a received unit in this process.
	Object uintptr
	// Label is a name from Label.
	Label uint16
	Kind  Kind
	_     [5]byte
}

// Unit names a unit in every process.
type Unit struct {
	_        structs.HostLayout
	Sequence uint64
	Arena    uint32
	Lane     int32
}

var (
	active atomic.Pointer[ring]
	// Go's clock is the system's monotonic one, counted here from origin.
	origin, sinceBoot = time.Now(), monotonic()
)

func monotonic() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // This clock always exists.
	return now.Nano()
}

// On reports whether events are being recorded.
func On() bool { return active.Load() != nil }

// Now returns the time that all processes share, or 0 while nothing is recorded.
func Now() int64 {
	if !On() {
		return 0
	}
	return clock()
}

// clock is apart, so that Now is inlined.
//
//go:noinline
func clock() int64 { return sinceBoot + int64(time.Since(origin)) }

// Record ends an event now, unless it started while nothing was recorded.
func Record(e Event) {
	r := active.Load()
	if r == nil || e.Start == 0 {
		return
	}
	e.End = sinceBoot + int64(time.Since(origin))
	r.events[(r.count.Add(1)-1)%ringEvents] = e
}

// Instant records an event that has no length.
func Instant(e Event) {
	e.Start = 1
	Record(e)
}

// Label returns the number of a name, for an event.
func Label(name string) uint16 {
	if r := active.Load(); r != nil {
		return r.label(name)
	}
	return 0
}

// latest is the unit that this process's user was given last.
var latest struct {
	sequence, lane atomic.Uint64
}

// Delivered notes that the user has been given a unit.
func Delivered(u Unit) {
	latest.sequence.Store(u.Sequence)
	if lane := uint64(u.Arena)<<32 | uint64(u.Lane); latest.lane.Load() != lane {
		latest.lane.Store(lane)
	}
}

// Mark records that the user's work on the latest unit starts now.
func Mark(name string) {
	lane := latest.lane.Load()
	Instant(Event{Kind: Work, Label: Label(name), Unit: Unit{Sequence: latest.sequence.Load(), Arena: uint32(lane >> 32), Lane: int32(lane)}})
}
