package backends

import "arrowdev/abi"

// Opener is a device that has work to do before its first use, such as
// making a context. Listing devices does not open them.
type Opener interface {
	// Open is called before any method but Describe and Current, and again
	// only if it failed.
	Open() (Native, error)
}

// Native holds the driver handles that another runtime needs to share a
// device with us. A backend leaves those that its API lacks at 0.
type Native struct {
	// Context is a CUcontext, cl_context, VkDevice or id<MTLDevice>.
	Context uintptr
	// Device is a cl_device_id or VkPhysicalDevice.
	Device uintptr
	// Instance is a cl_platform_id or VkInstance.
	Instance uintptr
	// Stream is a stream set aside for consumers that cannot make their own:
	// a cl_command_queue, VkQueue or id<MTLCommandQueue>.
	Stream uintptr
	// QueueFamily is Vulkan's queue family index of Stream.
	QueueFamily uint32
}

// Adopter can work in a context of the caller's.
type Adopter interface {
	// Adopt returns a device with the given id for the same hardware in that
	// context, or nil if the context is of other hardware.
	Adopt(native Native, id int64) (Adopted, error)
}

// Adopted is a device in a context of the caller's.
type Adopted interface {
	Device
	// Close ends our use of the context, in which no work or memory of ours is left.
	// Later calls leave the context alone.
	Close() error
}

// BoundEvent is an event that only the streams of one context can wait for.
type BoundEvent interface {
	Event
	// Context returns that context, or 0 if the driver will not say.
	Context() uintptr
}

// Current is a device whose driver keeps a current device for each thread.
type Current interface {
	// Current reports whether the calling thread has selected this device.
	Current() bool
}

// EventImporter can wait on another producer's sync_event. Without it, an
// array that carries an event is not usable.
type EventImporter interface {
	// ImportEvent borrows a non-NULL sync_event; Close leaves it to its owner.
	ImportEvent(syncEvent uintptr) (Event, error)
}

// StreamWaiter can order a stream after an event without the host's help.
// Without it, or on StatusUnsupported, the host waits instead.
type StreamWaiter interface {
	// StreamWait takes an event from any device of the same backend.
	StreamWait(stream Stream, event Event) error
}

// Follower can do in one step what Record and StreamWait do in two.
type Follower interface {
	// Follow makes a stream wait for the leader's work so far.
	Follow(stream, leader Stream) error
}

// Pinner can make existing host memory, such as an arena, fit for Copy.
// Without it, or when it fails, uploads are staged through pinned memory.
type Pinner interface {
	// Pin takes whole pages. One range may be pinned for several devices.
	Pin(address uintptr, size int64) error
	Unpin(address uintptr) error
}

// Sharer is a device that can use pinned host memory where it lies.
type Sharer interface {
	Pinner
	// Shares reports whether an address inside a pinned range is also a valid
	// address of the device's own memory type.
	Shares() bool
}

// Fencer can tell when every runtime's work so far on the device is done.
// Without it, memory that a consumer has seen is freed and never pooled.
type Fencer interface {
	// Fence never blocks. It invalidates any graph capture that the driver does not reveal.
	Fence() (Event, error)
}

// Prober is a device that another runtime can reset, which unmaps its memory.
type Prober interface {
	// Probe gives StatusDeviceLost if that has happened. It never blocks.
	Probe() error
}

// Locator can tell what an address is without touching it.
type Locator interface {
	// Locate returns the zero Location for an address that the driver does
	// not know, and StatusUnsupported where it cannot tell.
	Locate(address uintptr) (Location, error)
}

// Location describes the allocation that holds an address.
type Location struct {
	Memory abi.DeviceType
	ID     int64
	// Context owns the allocation. It is 0 where any context may use it.
	Context uintptr
	// Base and Size bound the allocation; Size is 0 where they are unknown.
	Base uintptr
	Size int64
	// Handle is the VkBuffer or id<MTLBuffer> that starts at Base, or 0.
	Handle uintptr
}

// PeerCopier can copy straight from another device. Without it, or on
// StatusUnsupported, the copy is staged through the host.
type PeerCopier interface {
	// CopyPeer is like Copy, on a stream of the receiving device.
	CopyPeer(stream Stream, from Device, ranges []Range) (int, error)
}
