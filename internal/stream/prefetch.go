package stream

import (
	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/transfer"
)

// MaxPrefetch bounds how many arrays are kept ahead of a consumer.
const MaxPrefetch = 1024

// mover starts its transfers on the consumer's thread, where a foreign source
// must be called. They are asynchronous, so they overlap the consumer's work.
type mover struct {
	source   *Stream
	request  transfer.Request
	prefetch int
	started  []held
	// ending is a failure that the source reported after the last of started.
	ending error
}

// Transfer makes a stream of source's arrays on another device.
func Transfer(source *Stream, request transfer.Request, prefetch int) (*Stream, error) {
	if prefetch < 0 || prefetch > MaxPrefetch {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "prefetch is %d, but must be from 0 to the limit of %d", prefetch, MaxPrefetch)
	}
	// A copy to the host is done before it returns, so there is nothing to overlap.
	if request.Missing != nil || request.Place.Type == abi.DeviceCPU {
		prefetch = 0
	}
	return New(&mover{source: source.Retain(), request: request, prefetch: prefetch}), nil
}

func (m *mover) Layout(w wait.Wait) (*layout.Layout, error) { return m.source.Layout(w) }

func (m *mover) DeviceType(wait.Wait) (abi.DeviceType, error) {
	if m.request.Missing != nil {
		return abi.DeviceCPU, nil
	}
	return m.request.Place.Type, nil
}

func (m *mover) Epoch() uint64 { return m.source.Epoch() }

func (m *mover) shift() *array.Array {
	next := m.started[0].Array
	m.started[0], m.started = held{}, m.started[1:]
	return next
}

func (m *mover) Next(w wait.Wait) (*array.Array, error) {
	for len(m.started) > 0 && m.started[0].epoch != m.Epoch() {
		m.shift().Release()
	}
	if len(m.started) == 0 {
		if ending := m.ending; ending != nil {
			m.ending = nil
			return nil, ending
		}
		first, err := m.source.Convert(w, func(a *array.Array) (*array.Array, error) { return m.request.Move(a, w) })
		if err != nil {
			return nil, err
		}
		m.started = append(m.started, held{first, m.Epoch()})
	}
	m.startAhead()
	return m.shift(), nil
}

// startAhead never waits or falls back: an array that cannot go now is tried
// again when its turn comes.
func (m *mover) startAhead() {
	ahead := m.request
	ahead.CPUFallback = false
	for len(m.started) <= m.prefetch && m.ending == nil {
		a, err := m.source.Next(wait.Wait{})
		if err != nil {
			switch abi.StatusOf(err) {
			case abi.StatusTimeout, abi.StatusDeadlock, abi.StatusEnd, abi.StatusWrongState:
				// The source says these again in their turn, if they still hold.
			default:
				m.ending = err
			}
			return
		}
		moved, err := ahead.Move(a, wait.Wait{})
		if err != nil {
			m.source.Unread(a)
			return
		}
		a.Release()
		m.started = append(m.started, held{moved, m.Epoch()})
	}
}

func (m *mover) Close() {
	for _, a := range m.started {
		a.Release()
	}
	m.source.Release()
}
