// Package transfer moves arrays between devices: it picks the route, runs the
// packer's plan along it, and decides when to share and when to fall back.
package transfer

import (
	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
)

// Allocator is a user's replacement for our pool.
type Allocator func(size int64, stream uintptr) (uintptr, array.Owner, error)

// Target says where a copy goes.
type Target struct {
	Location device.Location
	Stream   array.Stream
	// Allocator may be nil.
	Allocator Allocator
	// AllocatorStream, if set, is the stream in whose order the Allocator reuses
	// memory: work that is queued there may still be using what it returns.
	AllocatorStream array.Stream
}

// Request is a Target as the user gave it, which may name a missing device.
type Request struct {
	Target
	// Missing is why Location is not the device that was asked for.
	Missing                 *abi.Error
	AlwaysCopy, CPUFallback bool
}

// Move gives the array at the requested location, sharing it where it can.
func (r *Request) Move(a *array.Array, w wait.Wait) (*array.Array, error) {
	var moved *array.Array
	reason, err := r.Try(func(to Target) (err error) {
		if !r.AlwaysCopy {
			if moved, err = share(a, to.Location, w); moved != nil || err != nil {
				return err
			}
		}
		moved, err = Copy(a, to, w)
		return err
	})
	if err != nil {
		return nil, err
	}
	moved.Reason = reason
	return moved, nil
}

// Try runs attempt for the requested target or, as a recorded fallback, for the CPU.
func (r *Request) Try(attempt func(Target) error) (abi.Reason, error) {
	why := r.Missing
	if why == nil {
		err := attempt(r.Target)
		if err == nil {
			return abi.ReasonNone, nil
		}
		why = abi.AsError(err)
		if !r.CPUFallback || why.Reason != abi.ReasonOutOfDeviceMemory && r.Location.Device.Lost() == nil && !r.Location.Device.ReadOnly {
			return abi.ReasonNone, err
		}
	}
	if err := attempt(Target{Location: device.Host()}); err != nil {
		return abi.ReasonNone, err
	}
	if why.Reason == abi.ReasonNone {
		why = why.Because(abi.ReasonDeviceLost)
	}
	r.Location.FellBack(why, 0)
	return why.Reason, nil
}

// share returns the array as memory of a location, or nil if that takes a copy.
func share(a *array.Array, to device.Location, w wait.Wait) (*array.Array, error) {
	if err := a.Usable(); err != nil || a.Memory().Borrowed {
		return nil, err
	}
	switch {
	case a.Location == to:
		return a.Alias(), nil
	case to.Type == abi.DeviceCPU && a.Location.OnHost():
		if err := a.Wait(w); err != nil {
			return nil, err
		}
		shared := a.At(to)
		shared.Ready.Release()
		shared.Ready = nil
		return shared, nil
	case a.Location.Type == abi.DeviceCPU && !to.OnHost() && a.Memory().Resident.Region != nil && len(a.Dictionaries) == 0:
		if err := to.Device.Ready(); err != nil {
			return nil, err
		}
		if aligned(a, to.Device.Alignment) && lieInSharedMemory(a, to.Device) {
			return a.At(to), nil
		}
	}
	return nil, nil
}

func lieInSharedMemory(a *array.Array, d *device.Device) bool {
	for i := range a.Nodes {
		for buffer := range a.Buffers(i) {
			if buffer.Size != 0 && !a.Memory().Resident.SharedWith(d, buffer.Address, buffer.Size) {
				return false
			}
		}
	}
	return true
}

// aligned reports whether every buffer has an alignment. Those that arrays
// share in their own slabs count too, which at worst costs a repack.
func aligned(a *array.Array, alignment int64) bool {
	for i := range a.Nodes {
		for buffer := range a.Buffers(i) {
			if buffer.Address%uintptr(alignment) != 0 {
				return false
			}
		}
	}
	return true
}

func alignmentOf(location device.Location) int64 {
	if location.OnHost() {
		return pack.DefaultAlignment
	}
	return location.Device.Alignment
}
