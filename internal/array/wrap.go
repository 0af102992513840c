package array

import (
	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/foreign"
)

// Callback is an Owner that runs the host program's code.
type Callback func()

// Release runs c on a thread that called us.
func (c Callback) Release(bool) { foreign.Run(c) }

// RecordAt makes an event that fires after the work so far on a user's stream, or nil for none.
func RecordAt(location device.Location, stream Stream) (*device.Event, error) {
	switch {
	case !stream.Set:
		return nil, nil
	case location.Type == abi.DeviceCPU:
		return nil, errStreamOnCPU()
	case location.Device == nil:
		return nil, location.Unreachable()
	default:
		return location.Device.Record(stream.Handle)
	}
}

func errStreamOnCPU() error {
	return abi.Errorf(abi.StatusInvalidArgument, "a device stream was given, but the array is on the CPU")
}

// Home returns the location that a producer named or, if its buffers are in an adopted context, that one's.
func Home(data *layout.Data, named device.Location, syncEvent uintptr) device.Location {
	if named.Type == abi.DeviceCPU || !named.MayBeAdopted() {
		return named
	}
	return named.Owning(data.AnyAddress(), syncEvent)
}

// Wrap makes an array of a user's buffers, which are ready after the stream's
// work so far. On failure the owner is not released.
func Wrap(data layout.Data, deviceType abi.DeviceType, id int64, stream Stream, memory Memory) (*Array, error) {
	if deviceType <= 0 {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "the device type is %d", deviceType)
	}
	// A location that no backend reaches is still good for passing the array on.
	location, _ := device.Resolve(deviceType, id)
	location = Home(&data, location, 0)
	ready, err := RecordAt(location, stream)
	if err != nil {
		return nil, err
	}
	location.Counters().Add(abi.CounterZeroCopyImports, 1)
	return New(data, location, ready, memory), nil
}

// Describe gives a node, and as many of its buffers as fit.
func (a *Array) Describe(index int64, buffers []abi.Buffer) (abi.Node, error) {
	if index < 0 || index >= int64(len(a.Nodes)) {
		return abi.Node{}, abi.Errorf(abi.StatusInvalidArgument, "there is no node %d among %d", index, len(a.Nodes))
	}
	n := &a.Nodes[index]
	node := abi.Node{Length: n.Length, NullCount: n.NullCount, Offset: n.Offset}
	for span := range a.Buffers(int(index)) {
		if node.NBuffers < int64(len(buffers)) {
			var err error
			if buffers[node.NBuffers], err = a.locate(span); err != nil {
				return abi.Node{}, err
			}
		}
		node.NBuffers++
	}
	return node, nil
}

func (a *Array) locate(span layout.Span) (abi.Buffer, error) {
	buffer := abi.Buffer{Address: span.Address, Size: span.Size}
	if span.Address == 0 || a.Location.Device == nil {
		return buffer, nil
	}
	at, known, err := a.Location.Device.Locate(span.Address)
	if slab := a.root.Slab; !known || at.Base == 0 {
		if span.Address-slab.Address >= uintptr(slab.Size) {
			return buffer, err
		}
		at.Base = slab.Address
	}
	buffer.Allocation, buffer.Offset = uint64(at.Base), int64(span.Address-at.Base)
	if at.Handle != 0 {
		buffer.Allocation = uint64(at.Handle)
	}
	return buffer, err
}
