// Package backends defines what arrowdev needs from a device, and keeps the
// list of backends built in. A backend only calls its driver: pooling,
// deadlines, counters and fallbacks are done once, above it.
//
// Every method may be called from any goroutine, concurrently, and must leave
// the calling thread's driver state as it found it. Errors are *abi.Error:
// StatusNoMemory for a shortage, StatusDeviceLost when the device can never
// work again, StatusUnsupported where a fallback should be tried, and
// StatusDeviceError otherwise. Addresses and driver handles are uintptr.
package backends

import "arrowdev/abi"

// Device is the part of a device that every backend provides.
type Device interface {
	Describe() Info
	// Allocate returns size bytes (size > 0) of one of Info's memory types,
	// aligned to at least Info.Alignment.
	Allocate(memory abi.DeviceType, size int64) (uintptr, error)
	// Free returns an allocation that no work of ours still uses. It may
	// block. After a loss it still frees what the backend holds on the host.
	Free(memory abi.DeviceType, address uintptr) error
	// NewStream makes an in-order stream that lasts as long as the process
	// and does not synchronise with any other.
	NewStream() (Stream, error)
	// Copy enqueues the ranges on a stream without waiting for them. The host
	// side is pinned memory unless Info.CopiesPageable is set. It returns how
	// many ranges were enqueued, which is all of them unless it fails.
	Copy(stream Stream, direction Direction, ranges []Range) (int, error)
	// Record makes an event that fires after the stream's work so far.
	Record(stream Stream) (Event, error)
}

// Info is what does not change about a device.
type Info struct {
	// Type is the device's own memory. Pinned and Managed are its other
	// kinds, or 0. Host code may read and write those two.
	Type, Pinned, Managed abi.DeviceType
	ID                    int64
	// Model is the driver's name for the hardware.
	Model       string
	Driver      string
	MemoryBytes int64
	// Alignment is what each buffer of an array needs: a power of two, at least 64.
	Alignment int64
	// Software marks a driver that runs on the CPU; it is never the best device.
	Software bool
	// CopiesPageable says that Copy takes any host memory without blocking.
	CopiesPageable bool
	// StagesCopies says that Copy then moves those bytes through a buffer of its own.
	StagesCopies bool
	// SharesStream says that any thread may Record on Native.Stream at any time.
	SharesStream bool
}

// Stream is a driver's handle for an in-order queue of work, from NewStream
// or from the caller. A caller's stream is used only on the calling thread.
type Stream uintptr

// Direction says which side of a copy is device memory.
type Direction int

// The directions of a copy. Managed memory counts as device memory.
const (
	HostToDevice Direction = iota
	DeviceToHost
	DeviceToDevice
)

// Range is one contiguous copy of Size bytes (Size > 0).
type Range struct {
	To, From uintptr
	Size     int64
}

// Event is a point in a stream's work.
type Event interface {
	// Done reports whether the event has fired. It never blocks.
	Done() (bool, error)
	// SyncEvent is the value for ArrowDeviceArray.sync_event, valid until
	// Close and not on the Go heap. It is 0 where Arrow cannot carry the
	// event; data is then finished before it is exported.
	SyncEvent() uintptr
	// Close is called once, whether or not the event has fired. It never
	// blocks, and frees its host side even when it fails.
	Close() error
}
