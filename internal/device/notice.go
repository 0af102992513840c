package device

import (
	"arrowdev/abi"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/telemetry/trace"
)

// Counters returns the counters of the location's device, or nil for the total alone.
func (p Location) Counters() *telemetry.Set {
	if p.Device == nil {
		return nil
	}
	return p.Device.Counters
}

// FellBack records that data at a location was copied or left on the CPU.
func (p Location) FellBack(cause *abi.Error, bytes int64) {
	if trace.On() {
		trace.Instant(trace.Event{Kind: trace.Fallback, Bytes: bytes, Label: trace.Label(cause.Message)})
	}
	p.Counters().Add(telemetry.OfReason(cause.Reason), 1)
	telemetry.Notify(abi.NoticeFallback, p.Type, p.ID, cause)
}

// ReleaseFailed records an error that no caller is there to receive.
func (p Location) ReleaseFailed(cause error) {
	p.Counters().Add(abi.CounterReleaseErrors, 1)
	telemetry.Notify(abi.NoticeReleaseError, p.Type, p.ID, cause)
}

// released records a driver's answer to a free. A lost device has its own notice.
func (d *Device) released(err error) {
	if d.check(err) != nil && d.Lost() == nil {
		d.Location(d.Type).ReleaseFailed(err)
	}
}
