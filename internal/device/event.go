package device

import (
	"sync"
	"sync/atomic"
	"time"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
)

// Event is a shared point in a device's work. A nil Event has fired.
type Event struct {
	location Location
	refs     atomic.Int32
	fired    atomic.Bool
	// borrowed is a foreign sync_event, which is imported when first needed.
	borrowed uintptr
	mu       sync.Mutex
	raw      backends.Event
	// late is set if the event is to be recorded after a graph capture.
	late bool
	// stream is where the event was recorded, and sequence when; that is 0 if the stream is unknown.
	stream   backends.Stream
	sequence uint64
	// awaited is set once a release waits for the event.
	awaited atomic.Bool
	// defaultWaits is set once its device's default stream, which lasts for ever, waits for it.
	defaultWaits atomic.Bool
}

// timeline is a stream, whose events fire in order.
type timeline struct {
	device *Device
	stream backends.Stream
}

// The handles of CUDA's and HIP's default streams. The last means another stream on each thread.
const (
	LegacyStream    backends.Stream = 1
	PerThreadStream backends.Stream = 2
)

// everyStream stands for the stream of a fence.
const everyStream = ^backends.Stream(0)

var recorded atomic.Uint64

// on notes the stream that e was just recorded on, and returns e.
func (e *Event) on(stream backends.Stream) *Event {
	if stream != PerThreadStream {
		e.stream, e.sequence = stream, recorded.Add(1)
	}
	return e
}

func (e *Event) order() uint64 {
	if e == nil {
		return 0
	}
	return e.sequence
}

// timeline gives the stream of an event that may not have fired, if that is known.
func (e *Event) timeline() (line timeline, known bool) {
	if e.order() == 0 || e.fired.Load() {
		return line, false
	}
	return timeline{e.location.Device, e.stream}, true
}

func newEvent(location Location, raw backends.Event, borrowed uintptr) *Event {
	e := &Event{location: location, raw: raw, borrowed: borrowed}
	e.refs.Store(1)
	location.Counters().Add(abi.CounterLiveEvents, 1)
	return e
}

// Record makes an event that fires after a stream's work so far.
func (d *Device) Record(stream backends.Stream) (*Event, error) {
	if err := d.Ready(); err != nil {
		return nil, err
	}
	raw, err := d.driver.Record(stream)
	if err != nil {
		return nil, d.check(err)
	}
	return newEvent(d.Location(d.Type), raw, 0).on(stream), nil
}

// RecordSoon is Record, but while the stream is capturing a graph it gives an
// event that is recorded by the first poll after the capture.
func (d *Device) RecordSoon(stream backends.Stream) (*Event, error) {
	e, err := d.Record(stream)
	if abi.StatusOf(err) == abi.StatusUnsupported {
		e, err = newEvent(d.Location(d.Type), &lateEvent{driver: d.driver, stream: stream}, 0), nil
		e.late = true
	}
	return e, err
}

type lateEvent struct {
	driver   backends.Device
	stream   backends.Stream
	mu       sync.Mutex
	recorded backends.Event
}

func (e *lateEvent) Done() (bool, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.recorded == nil {
		recorded, err := e.driver.Record(e.stream)
		if abi.StatusOf(err) == abi.StatusUnsupported {
			return false, nil
		} else if err != nil {
			return false, err
		}
		e.recorded = recorded
	}
	return e.recorded.Done()
}

func (e *lateEvent) SyncEvent() uintptr { return 0 }

func (e *lateEvent) Close() error {
	if e.recorded == nil {
		return nil
	}
	return e.recorded.Close()
}

// Fence makes an event that fires after every runtime's work so far. It gives
// StatusUnsupported where the backend has no such thing.
func (d *Device) Fence() (*Event, error) {
	fencer, ok := d.driver.(backends.Fencer)
	if !ok {
		return nil, abi.Errorf(abi.StatusUnsupported, "%v cannot tell when other runtimes' work is done", d)
	}
	if err := d.Ready(); err != nil {
		return nil, err
	}
	raw, err := fencer.Fence()
	if err != nil {
		return nil, d.check(err)
	}
	return newEvent(d.Location(d.Type), raw, 0).on(everyStream), nil
}

// Fences reports whether the backend has Fence. It may still refuse one for a
// while, with StatusUnsupported.
func (d *Device) Fences() bool {
	_, ok := d.driver.(backends.Fencer)
	return ok
}

// Borrow wraps a foreign sync_event, which must outlive the result. NULL gives nil.
func (p Location) Borrow(syncEvent uintptr) *Event {
	if syncEvent == 0 {
		return nil
	}
	return newEvent(p, nil, syncEvent)
}

// Retain adds a reference, and returns e.
func (e *Event) Retain() *Event {
	if e != nil {
		e.refs.Add(1)
	}
	return e
}

// Release drops a reference.
func (e *Event) Release() {
	if e == nil || e.refs.Add(-1) > 0 {
		return
	}
	if e.raw != nil {
		e.location.Device.released(e.raw.Close())
	}
	e.location.Counters().Add(abi.CounterLiveEvents, -1)
}

// SyncEvent is the value for ArrowDeviceArray.sync_event, or 0 where Arrow cannot carry it.
func (e *Event) SyncEvent() uintptr {
	switch {
	case e == nil:
		return 0
	case e.borrowed != 0:
		return e.borrowed
	default:
		return e.raw.SyncEvent()
	}
}

// Context returns the one context whose streams can wait for the event, or 0 for any.
func (e *Event) Context() uintptr {
	if e == nil {
		return 0
	}
	raw, _ := e.driverEvent() // Whoever waits for the event is told why it is not usable.
	if bound, ok := raw.(backends.BoundEvent); ok {
		return bound.Context()
	}
	return 0
}

// InFlight reports whether this is an event of our own that may not have fired.
func (e *Event) InFlight() bool {
	if e == nil || e.borrowed != 0 {
		return false
	}
	done, _ := e.Done()
	return !done && e.location.Device.Lost() == nil
}

// DelaysRelease is InFlight for a release, which then waits for the event. Of the
// arrays that share an event, only the first asks the driver.
func (e *Event) DelaysRelease() bool {
	if e == nil || e.fired.Load() {
		return false
	}
	if !e.awaited.Load() && e.InFlight() {
		e.awaited.Store(true)
	}
	return e.awaited.Load()
}

func (e *Event) driverEvent() (backends.Event, error) {
	d := e.location.Device
	if d == nil {
		return nil, e.unusable(e.location.Unreachable())
	}
	if err := d.Ready(); err != nil {
		return nil, err
	}
	if e.borrowed == 0 {
		return e.raw, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.raw != nil {
		return e.raw, nil
	}
	importer, ok := d.driver.(backends.EventImporter)
	if !ok {
		return nil, e.unusable(abi.Errorf(abi.StatusUnsupported, "the backend cannot wait on foreign events"))
	}
	raw, err := importer.ImportEvent(e.borrowed)
	if d.check(err) != nil {
		if d.Lost() != nil {
			return nil, d.Lost()
		}
		return nil, e.unusable(err)
	}
	e.raw = raw
	return raw, nil
}

func (e *Event) unusable(cause error) error {
	return abi.Errorf(abi.StatusUnsupported, "the sync_event of an array on %v is not usable; ask its producer for finished data: %v",
		e.location, cause).Because(abi.ReasonEventNotUsable)
}

// Done reports whether the event has fired.
func (e *Event) Done() (bool, error) {
	if e == nil || e.fired.Load() {
		return true, nil
	}
	raw, err := e.driverEvent()
	if err != nil {
		return false, err
	}
	done, err := raw.Done()
	if err != nil {
		return false, e.location.Device.check(err)
	}
	if done {
		e.fired.Store(true)
	}
	return done, nil
}

// Wait blocks the host until the event fires, and then runs what waited for it.
func (e *Event) Wait(w wait.Wait) error {
	if e == nil {
		return nil
	}
	done, err := e.Done()
	if !done && err == nil {
		start, counters := time.Now(), e.location.Counters()
		// A poll is a question, not a wait. A wait counts as it begins, so that a stuck one shows.
		counts := w.Timeout() != 0
		if counts {
			counters.Add(abi.CounterWaits, 1)
		}
		err = w.Until("an event on "+e.location.String(), e.Done)
		if counts {
			counters.Add(abi.CounterWaitNS, int64(time.Since(start)))
			if abi.StatusOf(err) == abi.StatusTimeout {
				counters.Add(abi.CounterTimeouts, 1)
				telemetry.Notify(abi.NoticeTimeout, e.location.Type, e.location.ID, err)
			}
		}
	}
	if err == nil {
		Sweep()
	}
	return err
}

// Order makes a stream wait for an event, or the host where the driver cannot.
func (d *Device) Order(stream backends.Stream, e *Event, w wait.Wait) error {
	if err := d.Ready(); err != nil || e == nil || e.fired.Load() {
		return err
	}
	isDefault := stream <= LegacyStream && d.Fences() && e.location.Device == d && e.borrowed == 0
	if isDefault && e.defaultWaits.Load() {
		return nil
	}
	raw, err := e.driverEvent()
	if err != nil {
		return err
	}
	if waiter, ok := d.driver.(backends.StreamWaiter); ok && e.location.Device.Backend == d.Backend {
		if err := waiter.StreamWait(stream, raw); abi.StatusOf(err) != abi.StatusUnsupported {
			if isDefault && err == nil {
				e.defaultWaits.Store(true)
			}
			return d.check(err)
		}
	}
	return e.Wait(w)
}

// Follow makes a stream wait for another's work so far, or the host where the driver cannot.
func (d *Device) Follow(stream, leader backends.Stream, w wait.Wait) error {
	if follower, ok := d.driver.(backends.Follower); ok {
		return d.check(follower.Follow(stream, leader))
	}
	e, err := d.Record(leader)
	if err != nil {
		return err
	}
	defer e.Release()
	return d.Order(stream, e, w)
}
