package stream

import (
	"slices"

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
	// What is taken ahead from a work queue cannot go back to its other readers.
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
		m.ahead.Remove(0).Item.release()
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
	if err := m.start(&m.ahead[0].Item, m.request, w); err != nil {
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
		func(item *moving) error { return m.start(item, early, wait.Wait{}) })
	if next.Array != nil {
		next.Release()
	}
	return next.moved, nil
}

func (m *mover) take(w wait.Wait) (moving, error) {
	a, err := m.source.Next(w)
	return moving{held: held{Array: a, epoch: m.Epoch()}}, err
}

// moving is an array of the source and, once that is started, its copy. It then keeps the
// original only if the source has another user, who gets it if the copy is never delivered.
type moving struct {
	held
	moved *array.Array
}

func (m moving) release() {
	for _, a := range [...]*array.Array{m.Array, m.moved} {
		if a != nil {
			a.Release()
		}
	}
}

func (m *mover) start(item *moving, request transfer.Request, w wait.Wait) error {
	if item.moved != nil {
		return nil
	}
	moved, err := request.Move(item.Array, w)
	if err != nil {
		return err
	}
	if item.moved = moved; m.source.refs.Load() == 1 {
		item.Release()
		item.Array = nil
	}
	return nil
}

// Close returns to the source what was taken ahead, a failure included.
func (m *mover) Close() {
	for _, taken := range slices.Backward(m.ahead) {
		if taken.Err != nil {
			m.source.putBack(held{err: taken.Err, epoch: m.Epoch()})
		} else if taken.Item.Array != nil {
			m.source.putBack(taken.Item.held)
			taken.Item.Array = nil
		}
		taken.Item.release()
	}
	m.source.Release()
}
