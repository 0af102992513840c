// Package contract tests a backend against what package backends promises.
// Only tests import it.
package contract

import (
	"bytes"
	"strconv"
	"testing"
	"time"

	"arrowdev/abi"
	"arrowdev/backends"
)

// Subject is a freshly opened device, with what a test needs to disturb it.
type Subject struct {
	backends.Device
	Native backends.Native
	// Stall keeps later work on Native.Stream back until resume is called.
	Stall func(t *testing.T) (resume func())
	// Lose loses the device, in place of resuming a stall.
	Lose func(t *testing.T)
}

// Open discovers a backend's devices afresh, so that one test's loss is not
// the next one's, and opens the first.
func Open(t *testing.T, name string) Subject {
	t.Helper()
	backend, built := backends.Lookup(name)
	if !built {
		t.Fatalf("%s did not register itself", name)
	}
	devices, err := backend.Discover()
	if err != nil {
		Missing(t, name, err)
	}
	native, err := devices[0].(backends.Opener).Open()
	Must(t, err)
	return Subject{Device: devices[0], Native: native}
}

// Run runs every test, each on a subject of its own.
func Run(t *testing.T, open func(*testing.T) Subject) {
	for name, test := range map[string]func(Subject, *testing.T){
		"DescribesItself":                  Subject.describesItself,
		"BytesSurviveEveryDirection":       Subject.bytesSurviveEveryDirection,
		"RangesLandAtAnyOffset":            Subject.rangesLandAtAnyOffset,
		"AddressesLeadToTheirAllocation":   Subject.addressesLeadToTheirAllocation,
		"AShortageIsNotALoss":              Subject.aShortageIsNotALoss,
		"StreamsWorkConcurrently":          Subject.streamsWorkConcurrently,
		"WorkWaitsForTheCallersQueue":      Subject.workWaitsForTheCallersQueue,
		"LossEndsWaitsAndStillFreesMemory": Subject.lossEndsWaitsAndStillFreesMemory,
	} {
		t.Run(name, func(t *testing.T) { test(open(t), t) })
	}
}

// MissingDriver checks the reason that a backend gives without its driver.
func MissingDriver(t *testing.T, name, variable string) {
	t.Setenv(variable, "libabsent.so")
	backend, _ := backends.Lookup(name)
	_, err := backend.Discover()
	Fails(t, err, abi.StatusNoDevice)
	if err == nil || !bytes.Contains([]byte(err.Error()), []byte("libabsent.so")) {
		t.Errorf("the reason does not name the library: %v", err)
	}
}

// Buffer allocates device memory until the test ends.
func (s Subject) Buffer(t *testing.T, size int64) uintptr {
	t.Helper()
	memory := s.Describe().Type
	address, err := s.Allocate(memory, size)
	Must(t, err)
	t.Cleanup(func() { Must(t, s.Free(memory, address)) })
	return address
}

// Stream makes a stream.
func (s Subject) Stream(t *testing.T) backends.Stream {
	t.Helper()
	stream, err := s.NewStream()
	Must(t, err)
	return stream
}

// Event records an event.
func (s Subject) Event(t *testing.T, stream backends.Stream) backends.Event {
	t.Helper()
	event, err := s.Record(stream)
	Must(t, err)
	return event
}

func (s Subject) copy(t *testing.T, stream backends.Stream, direction backends.Direction, ranges ...backends.Range) {
	t.Helper()
	enqueued, err := s.Copy(stream, direction, ranges)
	Must(t, err)
	if enqueued != len(ranges) {
		t.Fatalf("enqueued %d of %d ranges", enqueued, len(ranges))
	}
}

func (s Subject) describesItself(t *testing.T) {
	info := s.Describe()
	if info.Type == 0 || info.Model == "" || info.Driver == "" || info.MemoryBytes <= 0 ||
		info.Alignment < 64 || info.Alignment&(info.Alignment-1) != 0 || s.Native.Context == 0 {
		t.Errorf("incomplete: %+v, %+v", info, s.Native)
	}
}

func (s Subject) roundTrip(t *testing.T, stream backends.Stream, size int64) {
	t.Helper()
	sent, from := randomHost(t, size)
	received, to := Host(t, size)
	first, second := s.Buffer(t, size), s.Buffer(t, size)
	s.copy(t, stream, backends.HostToDevice, backends.Range{To: first, From: from, Size: size})
	s.copy(t, stream, backends.DeviceToDevice, backends.Range{To: second, From: first, Size: size})
	s.copy(t, stream, backends.DeviceToHost, backends.Range{To: to, From: second, Size: size})
	Must(t, Await(t, s.Event(t, stream)))
	if !bytes.Equal(sent, received) {
		t.Errorf("%d bytes changed on the way", size)
	}
}

func (s Subject) bytesSurviveEveryDirection(t *testing.T) {
	stream := s.Stream(t)
	for _, size := range []int64{1, 63, 4097, 33<<20 + 5} {
		s.roundTrip(t, stream, size)
	}
}

func (s Subject) rangesLandAtAnyOffset(t *testing.T) {
	const size = 1000
	stream, buffer := s.Stream(t), s.Buffer(t, size)
	sent, from := randomHost(t, size)
	received, to := Host(t, size)
	s.copy(t, stream, backends.HostToDevice,
		backends.Range{To: buffer, From: from + 333, Size: size - 333},
		backends.Range{To: buffer + size - 333, From: from, Size: 333})
	s.copy(t, stream, backends.DeviceToHost, backends.Range{To: to + 1, From: buffer + size - 334, Size: 3})
	Must(t, Await(t, s.Event(t, stream)))
	if want := []byte{0, sent[size-1], sent[0], sent[1], 0}; !bytes.Equal(received[:5], want) {
		t.Errorf("got %v, want %v", received[:5], want)
	}
}

func (s Subject) addressesLeadToTheirAllocation(t *testing.T) {
	info, locator := s.Describe(), s.Device.(backends.Locator)
	for _, size := range []int64{1, 100, 70000} {
		address, err := s.Allocate(info.Type, size)
		Must(t, err)
		if address%uintptr(info.Alignment) != 0 {
			t.Errorf("%#x is not aligned to %d", address, info.Alignment)
		}
		last := address + uintptr(size) - 1
		at, err := locator.Locate(last)
		Must(t, err)
		if at.Memory != info.Type || at.ID != info.ID || at.Context != s.Native.Context || at.Base > address || last-at.Base >= uintptr(at.Size) {
			t.Errorf("%d bytes at %#x are at %+v", size, address, at)
		}
		Must(t, s.Free(info.Type, address))
		if at, _ := locator.Locate(last); at != (backends.Location{}) {
			t.Errorf("freed memory is still at %+v", at)
		}
		Fails(t, s.Free(info.Type, address), abi.StatusDeviceError)
	}
}

func (s Subject) aShortageIsNotALoss(t *testing.T) {
	_, err := s.Allocate(s.Describe().Type, 1<<50)
	Fails(t, err, abi.StatusNoMemory)
	s.roundTrip(t, s.Stream(t), 100)
}

func (s Subject) streamsWorkConcurrently(t *testing.T) {
	shared := s.Stream(t)
	for worker := range 4 {
		t.Run(strconv.Itoa(worker), func(t *testing.T) {
			t.Parallel()
			own := s.Stream(t)
			for round := range int64(10) {
				s.roundTrip(t, own, 1000+round)
				s.roundTrip(t, shared, 2000+round)
			}
		})
	}
}

func (s Subject) callersQueue(t *testing.T) backends.Stream {
	t.Helper()
	if s.Native.Stream == 0 {
		t.Skip("the device has no queue to spare for a caller")
	}
	return backends.Stream(s.Native.Stream)
}

func (s Subject) workWaitsForTheCallersQueue(t *testing.T) {
	const size = 4096
	queue, stream, buffer := s.callersQueue(t), s.Stream(t), s.Buffer(t, size)
	sent, from := randomHost(t, size)
	received, to := Host(t, size)
	resume := s.Stall(t)
	s.copy(t, queue, backends.HostToDevice, backends.Range{To: buffer, From: from, Size: size})
	uploaded := s.Event(t, queue)
	Must(t, s.Device.(backends.StreamWaiter).StreamWait(stream, uploaded))
	Must(t, uploaded.Close())
	s.copy(t, stream, backends.DeviceToHost, backends.Range{To: to, From: buffer, Size: size})
	downloaded := s.Event(t, stream)

	s.roundTrip(t, s.Stream(t), size)
	time.Sleep(20 * time.Millisecond)
	if done, err := downloaded.Done(); done || err != nil {
		t.Errorf("behind a stalled queue, Done gave %v, %v", done, err)
	}
	resume()
	Must(t, Await(t, downloaded))
	if !bytes.Equal(sent, received) {
		t.Error("the download did not wait for the upload")
	}
}

func (s Subject) lossEndsWaitsAndStillFreesMemory(t *testing.T) {
	queue, stream, buffer := s.callersQueue(t), s.Stream(t), s.Buffer(t, 64)
	_, from := Host(t, 64)
	s.Stall(t)
	pending := s.Event(t, queue)
	Must(t, s.Device.(backends.StreamWaiter).StreamWait(stream, pending))
	behind := s.Event(t, stream)
	s.Lose(t)
	Fails(t, Await(t, pending), abi.StatusDeviceLost)
	Fails(t, Await(t, behind), abi.StatusDeviceLost)

	_, err := s.Allocate(s.Describe().Type, 64)
	Fails(t, err, abi.StatusDeviceLost)
	_, err = s.Copy(stream, backends.HostToDevice, []backends.Range{{To: buffer, From: from, Size: 64}})
	Fails(t, err, abi.StatusDeviceLost)
	_, err = s.Record(stream)
	Fails(t, err, abi.StatusDeviceLost)
}
