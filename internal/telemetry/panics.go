package telemetry

import (
	"arrowdev/abi"
	"arrowdev/internal/host/foreign"
)

// Work that has no caller is nearly always a release, so its panic is reported as a failed one.
func init() {
	foreign.ReportPanic = func(cause error) {
		others[abi.CounterReleaseErrors].Add(1)
		Notify(abi.NoticeReleaseError, 0, -1, cause)
	}
}
