package cdata

import (
	"sync"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
)

// producer owns a foreign array that has moved to us.
type producer struct {
	moved    abi.ArrowArray
	location device.Location
}

var producers = sync.Pool{New: func() any { return new(producer) }}

func (p *producer) Release(bool) {
	if foreign.Allowed() {
		p.release()
	} else {
		foreign.Queue(p.release)
	}
}

func (p *producer) release() {
	if !ReleaseArray(&p.moved) {
		p.location.ReleaseFailed(abi.Errorf(abi.StatusInvalidData, "a producer's release callback did not mark its array released"))
	}
	producers.Put(p)
}

// LocationOf returns where a C array says that it is.
func LocationOf(source *abi.ArrowDeviceArray) (device.Location, error) {
	switch {
	case source.Array.Release == 0:
		return device.Location{}, abi.Errorf(abi.StatusInvalidData, "the array is released or moved")
	case source.DeviceType <= 0:
		return device.Location{}, abi.Errorf(abi.StatusInvalidData, "device_type is %d; the CPU is ARROW_DEVICE_CPU, which is 1", source.DeviceType)
	case source.DeviceType == abi.DeviceCPU && source.SyncEvent != 0:
		return device.Location{}, abi.Errorf(abi.StatusInvalidData, "an array on the CPU cannot have a sync_event").Because(abi.ReasonEventNotUsable)
	}
	// A place that no backend reaches is still good for passing the array on.
	location, _ := device.Resolve(source.DeviceType, source.DeviceID)
	return location, nil
}

// ImportDevice checks a C array's structure and, on success, moves it.
func ImportDevice(l *layout.Layout, source *abi.ArrowDeviceArray, exclusive bool) (*array.Array, error) {
	location, err := LocationOf(source)
	if err != nil {
		return nil, err
	}
	return take(l, &source.Array, location, source.SyncEvent, exclusive)
}

// Import is ImportDevice for an array on the CPU.
func Import(l *layout.Layout, source *abi.ArrowArray, exclusive bool) (*array.Array, error) {
	return take(l, source, device.Host(), 0, exclusive)
}

func take(l *layout.Layout, source *abi.ArrowArray, location device.Location, syncEvent uintptr, exclusive bool) (*array.Array, error) {
	data, err := l.Read(source)
	if err != nil {
		return nil, err
	}
	location = array.Home(&data, location, syncEvent)
	location.Counters().Add(abi.CounterZeroCopyImports, 1)
	if own := takeBack(&data, source, location, syncEvent); own != nil {
		data.Recycle()
		return own, nil
	}
	owner := producers.Get().(*producer)
	owner.moved, owner.location = *source, location
	// Other exports of ours may share the buffers, whatever the caller thinks.
	memory := array.Memory{Owner: owner, Exclusive: exclusive && source.Release != releaseArray, Recycled: true}
	source.Release = 0
	return array.New(data, location, location.Borrow(syncEvent), memory), nil
}

// takeBack recognises an export of ours that is whole and unchanged, and
// returns the array behind it, which knows more than the C structs can say.
func takeBack(data *layout.Data, source *abi.ArrowArray, location device.Location, syncEvent uintptr) *array.Array {
	if source.Release != releaseArray {
		return nil
	}
	id := *exportID(source.PrivateData)
	a, err := array.Exports.Get(id)
	if err != nil {
		return nil
	}
	defer a.Release()
	if a.Location != location || a.Ready.SyncEvent() != syncEvent || !a.Layout.Equal(data.Layout) || !a.SameBuffers(data) ||
		int(address.At[header](source.PrivateData).unreleased) != len(a.Nodes) {
		return nil
	}
	own := a.Alias()
	own.Layout = data.Layout
	// Removing the id first keeps the release from marking the memory as in use.
	if _, err := array.Exports.Remove(id); err == nil {
		a.Release()
	}
	ReleaseArray(source)
	return own
}

// EventOf gives the caller a reference to a C array's event, which may be nil.
func EventOf(source *abi.ArrowDeviceArray, location device.Location) *device.Event {
	if source.Array.Release == releaseArray {
		if a, err := array.Exports.Get(*exportID(source.Array.PrivateData)); err == nil {
			defer a.Release()
			if a.Ready.SyncEvent() == source.SyncEvent {
				return a.Ready.Retain()
			}
		}
	}
	return location.Borrow(source.SyncEvent)
}
