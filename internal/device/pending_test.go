package device

import (
	"testing"
	"time"

	"arrowdev/backends"
	"arrowdev/internal/host/wait"
)

type faultyEvent struct{ backends.Event }

func (faultyEvent) Done() (bool, error) { panic("in a poll") }

func TestAPanicInOneReleaseStrandsNoOther(t *testing.T) {
	fired, err := Host().Device.Record(0)
	if err != nil {
		t.Fatal(err)
	}
	defer fired.Release()
	ran := make(chan string, 2)
	After(newEvent(Host(), faultyEvent{}, 0), func() { ran <- "the release behind a faulty event" })
	After(fired, func() { panic("in a release") })
	After(fired, func() { ran <- "the last" })
	if err := Drain(wait.For(30 * time.Second)); err != nil {
		t.Fatal(err)
	}
	if got := <-ran; got != "the last" || len(ran) > 0 {
		t.Errorf("%s ran, and %d more", got, len(ran))
	}
}
