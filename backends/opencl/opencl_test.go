//go:build opencl

package opencl

import (
	"testing"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/contract"
)

// userEvent returns a sync_event and a function that sets its status.
func userEvent(t *testing.T, s contract.Subject) (backends.Event, func(status int)) {
	t.Helper()
	handle := contract.Call(t, "opencl", "libOpenCL.so.1", "clCreateUserEvent", s.Native.Context, 0)
	cell, address := contract.Host(t, 8)
	*(*uintptr)(unsafe.Pointer(&cell[0])) = handle
	event, err := s.Device.(backends.EventImporter).ImportEvent(address)
	contract.Must(t, err)
	return event, func(status int) {
		contract.Call(t, "opencl", "libOpenCL.so.1", "clSetUserEventStatus", handle, uintptr(status))
	}
}

func open(t *testing.T) contract.Subject {
	s := contract.Open(t, "opencl")
	var finish func(int)
	s.Stall = func(t *testing.T) func() {
		var event backends.Event
		event, finish = userEvent(t, s)
		contract.Must(t, s.Device.(backends.StreamWaiter).StreamWait(backends.Stream(s.Native.Stream), event))
		return func() { finish(0) }
	}
	s.Lose = func(*testing.T) { finish(-5) }
	return s
}

func TestContract(t *testing.T) { contract.Run(t, open) }

func TestAMissingDriverIsNamed(t *testing.T) {
	contract.MissingDriver(t, "opencl", "ARROWDEV_OPENCL_DRIVER")
}

func TestAProducersFailedEventIsNotALoss(t *testing.T) {
	s := open(t)
	event, finish := userEvent(t, s)
	finish(-5)
	stream := s.Stream(t)
	contract.Fails(t, s.Device.(backends.StreamWaiter).StreamWait(stream, event), abi.StatusDeviceError)
	contract.Must(t, contract.Await(t, s.Event(t, stream)))
}

func TestAnotherContextsEventIsLeftToTheHostAndItsQueueRefused(t *testing.T) {
	ours, theirs := open(t), open(t)
	event, finish := userEvent(t, theirs)
	contract.Fails(t, ours.Device.(backends.StreamWaiter).StreamWait(ours.Stream(t), event), abi.StatusUnsupported)
	finish(0)
	contract.Must(t, contract.Await(t, event))
	_, err := ours.Record(backends.Stream(theirs.Native.Stream))
	contract.Fails(t, err, abi.StatusInvalidArgument)
}
