package device

import (
	"arrowdev/abi"
	"arrowdev/backends"
)

// Producer is the caller's way to read a device that no backend serves. Its
// functions run only on a thread that asked for the data.
type Producer struct {
	// Read copies to the host, and returns when that is done.
	Read func(to, from uintptr, size int64) error
	// Fired, which may be nil, asks about a sync_event without waiting.
	Fired func(syncEvent uintptr) (bool, error)
}

// Serve makes a device from which arrays can be downloaded.
func Serve(t abi.DeviceType, id int64, producer Producer) (*Device, error) {
	if t <= 0 || id < 0 {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "device type %d with id %d names no device", t, id)
	}
	adoptions.mu.Lock()
	defer adoptions.mu.Unlock()
	if location, err := Resolve(t, id); err == nil {
		return nil, abi.Errorf(abi.StatusBusy, "%v is served already", location)
	}
	info := backends.Info{Type: t, ID: id, Model: "served by its producer", Alignment: Host().Device.Alignment, CopiesPageable: true}
	d := newDevice(&Backend{Name: "a producer"}, &served{producer, info})
	d.ReadOnly = true
	enlist(d)
	return d, nil
}

// served is a backend's device whose copies are over when they return.
type served struct {
	Producer
	info backends.Info
}

// servedStream is the one stream, which is unlikely to be any of the producer's.
const servedStream = ^backends.Stream(0)

func (s *served) refuse(what string) error {
	return abi.Errorf(abi.StatusUnsupported, "only its producer can %s on device type %d; arrowdev can only read it", what, s.info.Type).
		Because(abi.ReasonDeviceUnsupported)
}

func (s *served) Describe() backends.Info                         { return s.info }
func (s *served) Allocate(abi.DeviceType, int64) (uintptr, error) { return 0, s.refuse("allocate") }
func (s *served) Free(abi.DeviceType, uintptr) error              { return s.refuse("free memory") }
func (s *served) NewStream() (backends.Stream, error)             { return servedStream, nil }
func (s *served) Close() error                                    { return nil }

func (s *served) Copy(stream backends.Stream, direction backends.Direction, ranges []backends.Range) (int, error) {
	if stream != servedStream || direction != backends.DeviceToHost {
		return 0, s.refuse("write, or use a stream")
	}
	for k, r := range ranges {
		if err := s.Read(r.To, r.From, r.Size); err != nil {
			return k, err
		}
	}
	return len(ranges), nil
}

func (s *served) Record(stream backends.Stream) (backends.Event, error) {
	if stream != servedStream {
		return nil, s.refuse("use a stream")
	}
	return servedEvent{}, nil
}

func (s *served) ImportEvent(syncEvent uintptr) (backends.Event, error) {
	if s.Fired == nil {
		return nil, s.refuse("wait for an event")
	}
	return servedEvent{s, syncEvent}, nil
}

// servedEvent is a producer's event. Its zero value has fired.
type servedEvent struct {
	device    *served
	syncEvent uintptr
}

func (e servedEvent) Done() (bool, error) {
	if e.device == nil {
		return true, nil
	}
	return e.device.Fired(e.syncEvent)
}

func (e servedEvent) SyncEvent() uintptr { return e.syncEvent }
func (e servedEvent) Close() error       { return nil }
