//go:build metal

package metal

import (
	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/hoststream"
)

const (
	// firedValue is our convention: Arrow has no field for the value to wait
	// for, so each event is used once.
	firedValue = 1
	// statusError is MTLCommandBufferStatusError.
	statusError = 5
)

// event holds a reference to an MTLSharedEvent and, where we made it, to the
// command buffer that signals it.
type event struct {
	device           *device
	shared, commands object
}

// commit sends a caller's queue one command on a fresh event.
func (d *device) commit(stream backends.Stream, encode string) (*event, error) {
	made := &event{device: d}
	err := d.use(func() error {
		queue := object(stream)
		if !queue.responds("commandBuffer") || queue.get("device") != d.handle {
			return abi.Errorf(abi.StatusInvalidArgument, "stream %#x is not an MTLCommandQueue of %s", stream, d.info.Model)
		}
		made.shared = d.handle.get("newSharedEvent")
		commands := queue.get("commandBuffer")
		if made.shared == 0 || commands == 0 {
			made.shared.send("release")
			return abi.Errorf(abi.StatusNoMemory, "%s could not make an event and a command buffer", d.info.Model)
		}
		made.commands = commands.get("retain")
		commands.send(encode, uintptr(made.shared), firedValue)
		commands.send("commit")
		return nil
	})
	return made, err
}

func (d *device) Mark(queue backends.Stream) (hoststream.Event, error) {
	mark, err := d.commit(queue, "encodeSignalEvent:value:")
	if err != nil {
		return nil, err
	}
	return mark, nil
}

func (d *device) Hold(queue backends.Stream) (func(), error) {
	hold, err := d.commit(queue, "encodeWaitForEvent:value:")
	if err != nil {
		return nil, err
	}
	return func() {
		// Metal ends a command buffer that waits too long, and the queue then runs
		// on without the data. Done loses the device for that, as for any failure.
		_, _ = hold.Done()
		d.tell(hold.shared, "setSignaledValue:", firedValue)
		hold.send("release")
	}, nil
}

// ImportEvent takes the object itself, as nanoarrow does, not a pointer to it.
func (d *device) ImportEvent(syncEvent uintptr) (backends.Event, error) {
	borrowed := &event{device: d, shared: object(syncEvent)}
	err := d.use(func() error {
		if !borrowed.shared.responds("signaledValue") {
			return abi.Errorf(abi.StatusUnsupported, "sync_event is not an MTLSharedEvent, the only kind of Metal event that the host can see")
		}
		borrowed.shared.send("retain")
		return nil
	})
	if err != nil {
		return nil, err
	}
	return borrowed, nil
}

// Done looks at the command buffer last, because Metal may signal the events
// of one that failed.
func (e *event) Done() (done bool, err error) {
	err = e.device.use(func() error {
		done = e.shared.send("signaledValue") >= firedValue
		if e.commands.send("status") != statusError {
			return nil
		}
		why := e.commands.get("error").get("localizedDescription").text()
		return abi.Errorf(abi.StatusDeviceLost, "%s stopped running commands (%s); restart the process", e.device.info.Model, why)
	})
	return done && err == nil, err
}

func (e *event) SyncEvent() uintptr { return uintptr(e.shared) }

func (e *event) send(message string) {
	e.device.tell(e.shared, message)
	e.device.tell(e.commands, message)
}

func (e *event) Share() hoststream.Event {
	e.send("retain")
	return e
}

func (e *event) Close() error {
	e.send("release")
	return nil
}
