// Package hoststream gives in-order streams to devices whose copies the host
// drives. The work runs on goroutines, and is ordered with a caller's own
// queue through two things that the driver provides: marks and holds.
package hoststream

import (
	"sync"
	"sync/atomic"
	"time"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/driverlib"
)

// Queues is the driver's side. Its methods run on the caller's thread.
type Queues interface {
	// Mark makes an event that fires after the queue's work so far.
	Mark(queue backends.Stream) (Event, error)
	// Hold keeps the queue's later work back until release is called. The
	// holds of one queue are released in order, after a loss too.
	Hold(queue backends.Stream) (release func(), err error)
}

// Event is an event that a stream can wait for after its owner closed it.
type Event interface {
	backends.Event
	// Share returns a reference with a Close of its own.
	Share() Event
}

// Streams holds one device's streams.
type Streams struct {
	gate   *driverlib.Gate
	queues Queues
	made   atomic.Uintptr

	mutex sync.Mutex
	// pending has an entry for a stream exactly while a goroutine serves it.
	pending map[backends.Stream][]func()
}

// New returns the streams of the device behind gate.
func New(gate *driverlib.Gate, queues Queues) *Streams {
	return &Streams{gate: gate, queues: queues, pending: map[backends.Stream][]func(){}}
}

// NewStream implements backends.Device. Our handles are odd, so that none is
// the address of a driver's queue.
func (s *Streams) NewStream() (backends.Stream, error) {
	return backends.Stream(s.made.Add(1)<<8 | 1), s.gate.Err()
}

func isOurs(stream backends.Stream) bool { return stream&0xff == 1 && stream > 1 }

// Record implements backends.Device.
func (s *Streams) Record(stream backends.Stream) (backends.Event, error) {
	if !isOurs(stream) {
		return s.queues.Mark(stream)
	}
	if err := s.gate.Err(); err != nil {
		return nil, err
	}
	event := &hostEvent{gate: s.gate}
	s.enqueue(stream, func() { event.fired.Store(true) })
	return event, nil
}

// StreamWait implements backends.StreamWaiter.
func (s *Streams) StreamWait(stream backends.Stream, event backends.Event) error {
	known, ok := event.(Event)
	if !ok {
		return abi.Errorf(abi.StatusUnsupported, "the event belongs to another backend")
	}
	shared := known.Share()
	err := s.Run(stream, func() error { return s.await(shared) })
	if err != nil {
		_ = shared.Close() // Closing a shared reference cannot fail.
	}
	return err
}

// Run enqueues work, which must pass the gate itself. Later work depends on
// it and nobody is there to be told, so its failure loses the device.
func (s *Streams) Run(stream backends.Stream, work func() error) error {
	if err := s.gate.Err(); err != nil {
		return err
	}
	if isOurs(stream) {
		s.enqueue(stream, func() { s.attempt(work) })
		return nil
	}
	earlier, err := s.queues.Mark(stream)
	if err != nil {
		return err
	}
	release, err := s.queues.Hold(stream)
	if err != nil {
		_ = earlier.Close() // The first failure is the one to report.
		return err
	}
	s.enqueue(stream, func() {
		defer release()
		s.attempt(func() error { return s.await(earlier) })
		s.attempt(work)
	})
	return nil
}

func (s *Streams) attempt(work func() error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.gate.Lose(abi.Errorf(abi.StatusDeviceLost, "internal error in a device stream: %v", cause))
		}
	}()
	if err := work(); err != nil {
		s.gate.Lose(err)
	}
}

// await polls event until it fires or the device is lost, and closes it.
func (s *Streams) await(event Event) error {
	defer event.Close()
	for pause := 10 * time.Microsecond; ; pause = min(2*pause, time.Millisecond) {
		if done, err := event.Done(); done || err != nil {
			return err
		}
		if err := s.gate.Err(); err != nil {
			return err
		}
		time.Sleep(pause)
	}
}

func (s *Streams) enqueue(stream backends.Stream, step func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	steps, served := s.pending[stream]
	s.pending[stream] = append(steps, step)
	if !served {
		go s.serve(stream)
	}
}

func (s *Streams) serve(stream backends.Stream) {
	for steps := s.take(stream); len(steps) > 0; steps = s.take(stream) {
		for _, step := range steps {
			step()
		}
	}
}

func (s *Streams) take(stream backends.Stream) []func() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	steps := s.pending[stream]
	if len(steps) == 0 {
		delete(s.pending, stream)
	} else {
		s.pending[stream] = nil
	}
	return steps
}

// hostEvent is a point in one of our streams. Arrow has no way to carry it.
type hostEvent struct {
	gate  *driverlib.Gate
	fired atomic.Bool
}

// Done reads fired first: a step that failed has lost the device by then.
func (e *hostEvent) Done() (bool, error) {
	fired := e.fired.Load()
	if err := e.gate.Err(); err != nil {
		return false, err
	}
	return fired, nil
}

func (e *hostEvent) SyncEvent() uintptr { return 0 }
func (e *hostEvent) Close() error       { return nil }
func (e *hostEvent) Share() Event       { return e }
