package telemetry

import (
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/internal/host/foreign"
)

// Listener hears of fallbacks, timeouts, losses and release errors. A notice
// that is about no device has the type 0.
type Listener func(notice abi.Notice, deviceType abi.DeviceType, deviceID int64, cause *abi.Error)

var listener atomic.Pointer[Listener]

// Subscribe replaces the listener; nil removes it.
func Subscribe(l Listener) {
	if l == nil {
		listener.Store(nil)
	} else {
		listener.Store(&l)
	}
}

// Notify always queues, so that the listener runs with none of our locks held.
func Notify(notice abi.Notice, deviceType abi.DeviceType, deviceID int64, cause error) {
	if listener.Load() == nil {
		return
	}
	foreign.Queue(func() {
		if l := listener.Load(); l != nil {
			(*l)(notice, deviceType, deviceID, abi.AsError(cause))
		}
	})
}
