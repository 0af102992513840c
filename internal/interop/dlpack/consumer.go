package dlpack

import (
	"math"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/internal/array"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/transfer"
)

// Device is a DLDevice.
type Device struct {
	Type abi.DeviceType
	ID   int32
}

// numbered reports whether DLPack tells the devices of a type apart. Host
// memory is always device 0, and so is Metal, whose registry id does not fit.
func numbered(t abi.DeviceType) bool {
	return t != abi.DeviceCPU && t != abi.DeviceCUDAHost && t != abi.DeviceCUDAManaged && t != abi.DeviceROCmHost && t != abi.DeviceMetal
}

func deviceOf(location device.Location) Device {
	if !numbered(location.Type) {
		return Device{Type: location.Type}
	}
	return Device{Type: location.Type, ID: int32(location.PeerID())}
}

// The array API's numbers for streams. Those of CUDA are also its driver's handles.
const (
	noSynchronisation backends.Stream = math.MaxUint64
	cudaDefault       backends.Stream = 1
	cudaPerThread     backends.Stream = 2
	rocmDefault       backends.Stream = 0
)

// followArrayAPI turns the arguments of __dlpack__ into a plain request.
func (r *Request) followArrayAPI(from device.Location) error {
	// A consumer that names no stream may read on the host, and PyTorch knows no other name for host memory.
	if r.Device.Type == 0 && !r.Stream.Set && from.OnHost() {
		r.Device.Type = abi.DeviceCPU
	}
	to, number := r.Device.Type, r.Stream.Handle
	if to == 0 {
		to = from.Type
	}
	switch {
	case !r.Stream.Set && to == abi.DeviceCUDA:
		r.Stream = array.Stream{Handle: cudaDefault, Set: true}
	case !r.Stream.Set && to == abi.DeviceROCm:
		r.Stream = array.Stream{Handle: rocmDefault, Set: true}
	case !r.Stream.Set:
	case number == noSynchronisation:
		r.Stream, r.NoWait = array.Stream{}, true
	case to == abi.DeviceCPU:
		return abi.Errorf(abi.StatusInvalidArgument, "data on the CPU takes no stream; pass stream=None")
	case to == abi.DeviceCUDA && number == 0, to == abi.DeviceROCm && (number == cudaDefault || number == cudaPerThread):
		return abi.Errorf(abi.StatusInvalidArgument, "DLPack does not allow stream=%d on this device", number)
	}
	return nil
}

// location gives the array on the consumer's device.
func (r *Request) location(a *array.Array, w wait.Wait) (placed *array.Array, copied bool, err error) {
	if r.Device.Type == 0 || r.Device == deviceOf(a.Location) {
		return a.Retain(), false, nil
	}
	id := int64(device.AnyID)
	if numbered(r.Device.Type) {
		id = int64(r.Device.ID)
	}
	to, err := device.Resolve(r.Device.Type, id)
	switch {
	case err != nil:
		return nil, false, unsupported("the tensor cannot go to the consumer's device: %v", err)
	case to == a.Location:
		return a.Retain(), false, nil
	case a.Location.Type == abi.DeviceCUDAManaged && to.Type == abi.DeviceCUDA:
		return a.At(to), false, nil
	}
	copied = to.Type != abi.DeviceCPU || !a.Location.OnHost() || a.Memory().Borrowed
	if copied && !r.Copy && !r.AllowCopy {
		return nil, false, abi.Errorf(abi.StatusCopyRequired, "going from %v to %v needs a copy, which was not allowed", a.Location, to).
			Because(abi.ReasonDeviceUnsupported)
	}
	move := transfer.Request{Target: transfer.Target{Location: to}, AlwaysCopy: copied}
	placed, err = move.Move(a, w)
	return placed, copied, err
}

// misalignment returns why a GPU framework may refuse the values, or nil. XLA
// takes such a tensor and fails at its first use, and a producer cannot tell who is asking.
func (r *Request) misalignment(values *array.Array) *abi.Error {
	const kernelAlignment = 16
	n := &values.Nodes[0]
	past := (n.Buffers[1] + uintptr(n.Offset*values.Layout.Fields[0].Width)) % kernelAlignment
	if !r.ArrayAPI || past == 0 || n.Length == 0 || values.Location.Type != abi.DeviceCUDA && values.Location.Type != abi.DeviceROCm {
		return nil
	}
	return abi.Errorf(abi.StatusCopyRequired, "the values start %d bytes past a multiple of %d, which XLA's kernels refuse; "+
		"allow a copy, or slice at another row", past, kernelAlignment).Because(abi.ReasonMisaligned)
}
