//go:build (cuda || rocm) && linux

package gpu

// #include "calls.h"
import "C"

import (
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/driverlib"
)

// device is one GPU, used through an adopted context or its primary one. That is
// never released: the last release would destroy memory that exports still hold.
type device struct {
	driver *Driver
	c      *C.struct_gpu_device
	info   backends.Info
	name   string
	loss   atomic.Pointer[abi.Error]
	pins   *pinTable
	fences fenceQueue
	// peers holds each *device whose memory this one has been given access to.
	peers sync.Map
	// streams holds each stream that NewStream made.
	streams sync.Map
	relays  relays
	closed  atomic.Bool
}

var _ interface {
	backends.Device
	backends.Opener
	backends.Adopter
	backends.Current
	backends.EventImporter
	backends.StreamWaiter
	backends.Follower
	backends.Pinner
	backends.Fencer
	backends.Prober
	backends.Locator
	backends.PeerCopier
} = (*device)(nil)

// A slice of ranges goes to C as it is.
var _ [unsafe.Sizeof(backends.Range{})]byte = [C.sizeof_struct_gpu_range]byte{}

func (d *device) Describe() backends.Info { return d.info }

func (d *device) Current() (current bool) {
	driverlib.UnlessExiting(func() { current = C.gpu_is_current(d.c) != 0 })
	return current
}

func (d *device) Open() (backends.Native, error) {
	err := driverlib.Start(func() error { return d.check("start", d.call(func() result { return C.gpu_open(d.c) })) })
	if err != nil {
		return backends.Native{}, err
	}
	return backends.Native{Context: uintptr(d.c.context)}, nil
}

func (d *device) memoryKind(memory abi.DeviceType) (C.int, error) {
	switch {
	case memory == d.info.Type:
		return C.GPU_MEMORY_DEVICE, nil
	case memory == d.info.Pinned:
		return C.GPU_MEMORY_PINNED, nil
	case memory == d.info.Managed && memory != 0:
		return C.GPU_MEMORY_MANAGED, nil
	}
	return 0, abi.Errorf(abi.StatusUnsupported, "%s has no memory of device type %d", d.name, memory)
}

func (d *device) Allocate(memory abi.DeviceType, size int64) (uintptr, error) {
	kind, err := d.memoryKind(memory)
	if err != nil {
		return 0, err
	}
	if err := d.usable(); err != nil {
		return 0, err
	}
	r := d.call(func() result { return C.gpu_allocate(d.c, kind, C.size_t(size)) })
	if r.code != 0 {
		return 0, d.check(fmt.Sprintf("allocate %d bytes", size), r)
	}
	return uintptr(r.value), nil
}

func (d *device) Free(memory abi.DeviceType, address uintptr) error {
	kind, err := d.memoryKind(memory)
	if err != nil {
		return err
	}
	return d.cleanUp("free memory", func() result { return C.gpu_deallocate(d.c, kind, C.uintptr_t(address)) })
}

func (d *device) Locate(address uintptr) (backends.Location, error) {
	if err := d.usable(); err != nil {
		return backends.Location{}, err
	}
	var found C.struct_gpu_location
	if err := d.checkShared("look up an address", d.call(func() result { return C.gpu_locate(d.c, C.uintptr_t(address), &found) })); err != nil {
		return backends.Location{}, err
	}
	location := backends.Location{ID: int64(found.ordinal)}
	switch found.memory {
	case C.GPU_MEMORY_DEVICE:
		location.Memory, location.Context = d.driver.Memory, uintptr(found.context)
	case C.GPU_MEMORY_PINNED:
		location.Memory = d.driver.Pinned
	case C.GPU_MEMORY_MANAGED:
		location.Memory = d.driver.Managed
	default:
		return backends.Location{}, nil
	}
	// Registered host memory may be bounded by its address on the device.
	if base := uintptr(found.base); address >= base && address-base < uintptr(found.size) {
		location.Base, location.Size = base, int64(found.size)
	}
	return location, nil
}

func (d *device) NewStream() (backends.Stream, error) {
	if err := d.usable(); err != nil {
		return 0, err
	}
	r := d.call(func() result { return C.gpu_create_stream(d.c) })
	if r.code == 0 {
		d.streams.Store(backends.Stream(r.value), true)
	}
	return backends.Stream(r.value), d.check("create a stream", r)
}

func (d *device) Copy(stream backends.Stream, direction backends.Direction, ranges []backends.Range) (int, error) {
	return d.enqueue(stream, nil, direction, ranges)
}

func (d *device) CopyPeer(stream backends.Stream, from backends.Device, ranges []backends.Range) (int, error) {
	peer, ok := from.(*device)
	if !ok || peer.driver != d.driver {
		return 0, abi.Errorf(abi.StatusUnsupported, "%s cannot copy straight from a device of another driver", d.name)
	}
	if peer == d {
		return d.Copy(stream, backends.DeviceToDevice, ranges)
	}
	if err := d.reach(peer); err != nil {
		return 0, err
	}
	return d.enqueue(stream, peer.c, backends.DeviceToDevice, ranges)
}

// reach enables peer access. Without it the driver would stage the copy
// through the host itself, where nobody counts it.
func (d *device) reach(peer *device) error {
	if err := peer.checkAsPeer(); err != nil {
		return err
	}
	if _, enabled := d.peers.Load(peer); enabled || peer.c.ordinal == d.c.ordinal {
		return nil
	}
	if r := d.call(func() result { return C.gpu_enable_peer(d.c, peer.c) }); r.code != 0 && r.code != C.GPU_PEER_ENABLED {
		err := d.checkShared("read the memory of "+peer.name, r)
		if abi.StatusOf(err) == abi.StatusDeviceLost {
			return err
		}
		return abi.Errorf(abi.StatusUnsupported, "%v", err)
	}
	d.peers.Store(peer, true)
	return nil
}

func (d *device) enqueue(stream backends.Stream, peer *C.struct_gpu_device, direction backends.Direction, ranges []backends.Range) (int, error) {
	if err := d.usable(); err != nil {
		return 0, err
	}
	first := (*C.struct_gpu_range)(unsafe.Pointer(unsafe.SliceData(ranges)))
	r := d.call(func() result {
		return C.gpu_copy(d.c, peer, C.int(direction), first, C.size_t(len(ranges)), C.uintptr_t(stream))
	})
	return int(r.value), d.checkShared("copy", r)
}
