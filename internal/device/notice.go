package device

import (
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/telemetry"
)

// Listener hears of fallbacks, timeouts, losses and release errors.
type Listener func(notice abi.Notice, place Place, cause *abi.Error)

var listener atomic.Pointer[Listener]

// Subscribe replaces the listener; nil removes it.
func Subscribe(l Listener) {
	if l == nil {
		listener.Store(nil)
	} else {
		listener.Store(&l)
	}
}

// notify always queues, so that the listener runs with none of our locks held.
func notify(notice abi.Notice, place Place, cause error) {
	if listener.Load() == nil {
		return
	}
	foreign.Queue(func() {
		if l := listener.Load(); l != nil {
			(*l)(notice, place, abi.AsError(cause))
		}
	})
}

// Counters returns the counters of the place's device, or nil for the total alone.
func (p Place) Counters() *telemetry.Set {
	if p.Device == nil {
		return nil
	}
	return p.Device.Counters
}

// FellBack records that data at a place was copied or left on the CPU.
func (p Place) FellBack(cause *abi.Error) {
	p.Counters().Add(telemetry.OfReason(cause.Reason), 1)
	notify(abi.NoticeFallback, p, cause)
}

// ReleaseFailed records an error that no caller is there to receive.
func (p Place) ReleaseFailed(cause error) {
	p.Counters().Add(abi.CounterReleaseErrors, 1)
	notify(abi.NoticeReleaseError, p, cause)
}

// released records a driver's answer to a free. A lost device has its own notice.
func (d *Device) released(err error) {
	if d.check(err) != nil && d.Lost() == nil {
		d.Place(d.Type).ReleaseFailed(err)
	}
}
