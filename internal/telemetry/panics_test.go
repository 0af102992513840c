package telemetry

import (
	"strings"
	"testing"

	"arrowdev/abi"
	"arrowdev/internal/host/foreign"
)

func TestAPanicWithNoCallerIsReportedAndStopsNothingElse(t *testing.T) {
	var heard []string
	defer Subscribe(func(_ abi.Notice, _ abi.DeviceType, _ int64, cause *abi.Error) {
		heard = append(heard, cause.Message)
	}, nil).Close()
	before, ran := Total(abi.CounterReleaseErrors), false

	foreign.Background(func() { panic("in the background") })
	foreign.Queue(func() { panic("in the queue") })
	foreign.Queue(func() { ran = true })
	foreign.RunQueued()
	foreign.RunQueued()

	if len(heard) != 2 || !strings.HasSuffix(heard[0], "in the background") || !strings.HasSuffix(heard[1], "in the queue") {
		t.Errorf("the notices were %q", heard)
	}
	if counted := Total(abi.CounterReleaseErrors) - before; counted != 2 || !ran {
		t.Errorf("%d were counted, and the next callback ran: %v", counted, ran)
	}
}
