package device

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
)

// task is a release that waits for a device's work.
type task struct {
	device *Device
	// event is nil while recording it keeps failing.
	event    *Event
	stream   backends.Stream
	failures int
	action   func()
	// bytes, if not 0, is how much memory the action frees, which counts in the device's backlog.
	bytes int64
	hold  Hold
}

// maxFailures is how often in a row the driver may fail to tell before the
// work is taken to be over. That spans far longer than a passing fault.
const maxFailures = 2000

var pending struct {
	// count includes the actions that are running.
	count   atomic.Int64
	mu      sync.Mutex
	tasks   []*task
	watched bool
	// polling lets one thread at a time ask the drivers about tasks.
	polling sync.Mutex
}

// After runs action once an event of ours has fired or its device is lost.
// It takes a reference of its own to the event.
func After(e *Event, action func()) {
	schedule(&task{device: e.location.Device, event: e.Retain(), action: action})
}

// FreeAfter is After for an action that frees memory.
func FreeAfter(e *Event, hold Hold, bytes int64, action func()) {
	// The graph capture that a late event waits for may be the allocating thread's own.
	if e.late {
		bytes = 0
	}
	schedule(&task{device: e.location.Device, event: e.Retain(), action: action, bytes: bytes, hold: hold})
}

// AfterStream is After for a stream on which recording an event just failed.
func (d *Device) AfterStream(stream backends.Stream, action func()) {
	schedule(&task{device: d, stream: stream, action: action})
}

// afterWork runs action, which frees some bytes, after a stream's work so far.
func (d *Device) afterWork(stream backends.Stream, bytes int64, action func()) {
	event, err := d.Record(stream)
	if err != nil {
		d.AfterStream(stream, action)
		return
	}
	FreeAfter(event, Dropped, bytes, action)
	event.Release()
}

func schedule(t *task) {
	if t.bytes > 0 {
		t.device.backlog.add(t.hold, t.bytes)
	}
	pending.count.Add(1)
	pending.mu.Lock()
	defer pending.mu.Unlock()
	pending.tasks = append(pending.tasks, t)
	if !pending.watched {
		pending.watched = true
		go watch()
	}
}

// Spawn runs work that may block in the driver, off the caller's thread.
func Spawn(work func()) {
	pending.count.Add(1)
	go func() {
		defer pending.count.Add(-1)
		foreign.Background(work)
	}()
}

// watch lets units and memory return while the program makes no call.
func watch() {
	const shortest, longest = 50 * time.Microsecond, 2 * time.Millisecond
	for sleep := shortest; ; sleep = min(sleep+sleep/4, longest) {
		time.Sleep(sleep)
		foreign.Background(func() {
			if Sweep() > 0 {
				sleep = shortest
			}
		})
		pending.mu.Lock()
		idle := len(pending.tasks) == 0
		pending.watched = !idle
		pending.mu.Unlock()
		if idle {
			return
		}
	}
}

func (t *task) due() bool {
	var err error
	switch {
	case t.event != nil:
	case t.device.Fences():
		// A caller's stream may not be used from this thread, so a fence comes first.
		if t.event, err = t.device.Fence(); abi.StatusOf(err) == abi.StatusUnsupported {
			return false
		}
	default:
		t.event, err = t.device.Record(t.stream)
	}
	done := false
	if err == nil {
		done, err = t.event.Done()
	}
	if err == nil {
		t.failures = 0
		return done
	}
	if t.device.Fences() {
		// An event that failed may fail for good, and a new fence covers its work.
		t.event.Release()
		t.event = nil
	}
	t.failures++
	if t.failures == maxFailures {
		t.device.released(err)
	}
	return t.failures == maxFailures || t.device.Lost() != nil
}

// Sweep runs the actions that are due, and returns how many.
func Sweep() int {
	if pending.count.Load() == 0 {
		return 0
	}
	due := takeDue()
	for _, t := range due {
		foreign.Contain(t.finish)
	}
	return len(due)
}

func (t *task) finish() {
	defer t.forget()
	defer t.device.finishing.Add(-1)
	t.event.Release()
	t.action()
}

func (t *task) forget() {
	if t.bytes > 0 {
		t.device.backlog.remove(t.hold, t.bytes)
	}
	pending.count.Add(-1)
}

// takeDue asks the driver only about the oldest event of each stream that has not
// fired: a stream runs in order, so the later ones have not either.
func takeDue() (due []*task) {
	pending.polling.Lock()
	defer pending.polling.Unlock()
	pending.mu.Lock()
	polled := pending.tasks
	pending.mu.Unlock()

	var waiting []*task
	var behind []timeline
	inOrder := slices.Clone(polled)
	slices.SortStableFunc(inOrder, func(a, b *task) int { return cmp.Compare(a.event.order(), b.event.order()) })
	for _, t := range inOrder {
		var isDue bool
		line, ordered := t.event.timeline()
		switch {
		case ordered && slices.Contains(behind, line):
			waiting = append(waiting, t)
		case !foreign.Contain(func() { isDue = t.due() }):
			// The device may still be at work, so its memory is better leaked than reused.
			t.forget()
		case isDue:
			t.device.finishing.Add(1)
			due = append(due, t)
		default:
			waiting = append(waiting, t)
			if ordered && t.failures == 0 {
				behind = append(behind, line)
			}
		}
	}
	pending.mu.Lock()
	defer pending.mu.Unlock()
	pending.tasks = append(waiting, pending.tasks[len(polled):]...)
	return due
}

// awaited reports whether a release is waiting for the device's work.
func (d *Device) awaited() bool {
	pending.mu.Lock()
	defer pending.mu.Unlock()
	return slices.ContainsFunc(pending.tasks, func(t *task) bool { return t.device == d }) || d.finishing.Load() > 0
}

// Busy reports whether any release is still waiting or running.
func Busy() bool { return pending.count.Load() > 0 }

// Drain waits until no release is waiting, and runs the queued callbacks.
func Drain(w wait.Wait) error {
	return w.Until("releases that wait on a device's work", func() (bool, error) {
		Sweep()
		idle := !Busy()
		foreign.RunQueued()
		return idle && !Busy(), nil
	})
}
