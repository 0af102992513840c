package telemetry

import (
	"slices"
	"sync"
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/internal/host/foreign"
)

// Listener hears of notices. One that is about no device has the type 0.
type Listener func(notice abi.Notice, deviceType abi.DeviceType, deviceID int64, cause *abi.Error)

// Subscription is one listener among any number.
type Subscription struct {
	listener Listener
	ended    func()
	// users counts the subscriber, until Close, and each delivery in progress.
	users atomic.Int32
}

var (
	subscribing   sync.Mutex
	subscriptions []*Subscription
	// sole is the subscription that Replace stands for.
	sole atomic.Pointer[Subscription]
)

// Subscribe adds a listener. ended, which may be nil, runs once the
// subscription is closed and its last delivery has returned.
func Subscribe(listener Listener, ended func()) *Subscription {
	s := &Subscription{listener: listener, ended: ended}
	s.users.Store(1)
	subscribing.Lock()
	defer subscribing.Unlock()
	subscriptions = append(subscriptions, s)
	return s
}

// Replace puts a listener, or none, in place of the one that it was last given.
func Replace(listener Listener) {
	var s *Subscription
	if listener != nil {
		s = Subscribe(listener, nil)
	}
	if old := sole.Swap(s); old != nil {
		old.Close()
	}
}

// Close ends the subscription. Call it once. It does not wait for another
// thread's delivery, which may need a lock that the caller holds.
func (s *Subscription) Close() {
	subscribing.Lock()
	subscriptions = slices.DeleteFunc(subscriptions, func(other *Subscription) bool { return other == s })
	subscribing.Unlock()
	s.leave()
}

func (s *Subscription) leave() {
	if s.users.Add(-1) == 0 && s.ended != nil {
		s.ended()
	}
}

// deliver calls the listener, unless it has been closed, perhaps by an earlier listener.
func (s *Subscription) deliver(notice abi.Notice, deviceType abi.DeviceType, deviceID int64, cause *abi.Error) {
	subscribing.Lock()
	open := slices.Contains(subscriptions, s)
	if open {
		s.users.Add(1)
	}
	subscribing.Unlock()
	if open {
		defer s.leave()
		s.listener(notice, deviceType, deviceID, cause)
	}
}

// Notify tells each of the present subscribers, at the end of a call, so that
// they run with none of our locks held.
func Notify(notice abi.Notice, deviceType abi.DeviceType, deviceID int64, cause error) {
	subscribing.Lock()
	defer subscribing.Unlock()
	for _, s := range subscriptions {
		foreign.Queue(func() { s.deliver(notice, deviceType, deviceID, abi.AsError(cause)) })
	}
}
