package stream

import (
	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/transfer"
)

// mover starts its transfers on the consumer's thread, where a foreign source
// must be called. They are asynchronous, so they overlap the consumer's work.
type mover struct {
	source   *Stream
	request  transfer.Request
	prefetch int
	ahead    Lookahead[moving]
}

// Transfer makes a stream of source's arrays on another device.
func Transfer(source *Stream, request transfer.Request, prefetch int) (*Stream, error) {
	if err := CheckPrefetch(int64(prefetch)); err != nil {
		return nil, err
	}
	// A copy to the host is done before it returns, so there is nothing to overlap.
	if request.Missing != nil || request.Location.Type == abi.DeviceCPU {
		prefetch = 0
	}
	// What is taken ahead from a source that has other consumers is lost to them if this stream closes.
	if shared, ok := source.source.(interface{ IsShared() bool }); ok && shared.IsShared() {
		prefetch = 0
	}
	return New(&mover{source: source.Retain(), request: request, prefetch: prefetch}), nil
}

func (m *mover) Layout(w wait.Wait) (*layout.Layout, error) { return m.source.Layout(w) }

func (m *mover) DeviceType(wait.Wait) (abi.DeviceType, error) {
	if m.request.Missing != nil {
		return abi.DeviceCPU, nil
	}
	return m.request.Location.Type, nil
}

func (m *mover) Epoch() uint64 { return m.source.Epoch() }

func (m *mover) Next(w wait.Wait) (*array.Array, error) {
	for len(m.ahead) > 0 && m.ahead[0].Err == nil && m.ahead[0].Item.epoch != m.Epoch() {
		m.ahead.Remove(0).Item.Release()
	}
	if len(m.ahead) == 0 {
		first, err := m.take(w)
		if err != nil {
			return nil, err
		}
		m.ahead = append(m.ahead, Taken[moving]{Item: first})
	}
	if m.ahead[0].Err != nil {
		return nil, m.ahead.Remove(0).Err
	}
	if err := m.ahead[0].Item.start(m.request, w); err != nil {
		// Whoever shares the source may have it, if it stays in order.
		if len(m.ahead) == 1 {
			m.source.Unread(m.ahead.Remove(0).Item.Array)
		}
		return nil, err
	}
	next, early := m.ahead.Remove(0).Item, m.request
	early.CPUFallback = false
	m.ahead.Prefetch(0, m.prefetch,
		func() (moving, error) { return m.take(wait.Wait{}) },
		func(item *moving) error { return item.start(early, wait.Wait{}) })
	return next.Array, nil
}

func (m *mover) take(w wait.Wait) (moving, error) {
	a, err := m.source.Next(w)
	return moving{held: held{a, m.Epoch()}}, err
}

// moving is an array of the source until it is started, and then its copy.
type moving struct {
	held
	started bool
}

func (m *moving) start(request transfer.Request, w wait.Wait) error {
	if m.started {
		return nil
	}
	moved, err := request.Move(m.Array, w)
	if err == nil {
		m.Release()
		m.Array, m.started = moved, true
	}
	return err
}

func (m *mover) Close() {
	for _, taken := range m.ahead {
		if taken.Err == nil {
			taken.Item.Release()
		}
	}
	m.source.Release()
}
