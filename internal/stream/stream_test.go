package stream

import (
	"testing"
	"time"

	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
)

// silent is a source whose Next says that it has begun, and waits until it is told to end.
type silent struct {
	list
	begun, ended chan struct{}
}

func (s *silent) Next(wait.Wait) (*array.Array, error) {
	close(s.begun)
	<-s.ended
	return nil, End
}

func TestPuttingAnArrayBackDoesNotWaitForAnotherThreadsCall(t *testing.T) {
	source := &silent{begun: make(chan struct{}), ended: make(chan struct{})}
	s, a := New(source), array.New(layout.Empty(layout.Bytes), device.Host(), nil, array.Memory{})
	defer a.Release()
	go func() { _, _ = s.Next(wait.For(wait.Forever)) }()
	<-source.begun
	putBack := make(chan struct{})
	go func() {
		s.Unread(a)
		close(putBack)
	}()
	select {
	case <-putBack:
	case <-time.After(2 * time.Minute):
		t.Error("Unread waited for a call that may never end")
	}
	close(source.ended)
	<-putBack
	if next, err := s.Next(wait.For(wait.Forever)); next != a {
		t.Errorf("the next array is not the one put back: %v", err)
	}
}
