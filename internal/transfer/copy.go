package transfer

import (
	"sync"
	"time"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
)

var plans = sync.Pool{New: func() any { return new(pack.Plan) }}

// Copy gives a new array of just a's rows. It may still be in flight, unless
// it is on the CPU or a is borrowed.
func Copy(a *array.Array, to Target, w wait.Wait) (*array.Array, error) {
	return job{source: a, to: to, w: w}.copy()
}

// Duplicate copies an array within its own location, dictionaries and all. With
// finish, the host waits for the copy.
func Duplicate(a *array.Array, stream array.Stream, finish bool, w wait.Wait) (*array.Array, error) {
	whole := a.Derive(a.Data)
	defer whole.Release()
	if len(a.Dictionaries) == 0 {
		whole.Slab = a.Slab
	}
	return job{source: whole, to: Target{Location: a.Location, Stream: stream}, finish: finish, w: w}.copy()
}

// Spans copies runs of a's memory into one slab, each aligned as Copy would
// align a buffer, and gives it as bytes.
func Spans(a *array.Array, spans []layout.Span, to Target, w wait.Wait) (*array.Array, error) {
	carrier := carrierOf(a, spans)
	defer carrier.Release()
	return job{source: carrier, to: to, spansOnly: true, w: w}.copy()
}

// carrierOf makes spans the data buffers of no field, so that they are moved with the array.
func carrierOf(a *array.Array, spans []layout.Span) *array.Array {
	return a.Derive(layout.Data{Layout: layout.Bytes, Nodes: []layout.Node{{NSpans: int32(len(spans))}}, Spans: spans})
}

// copy does the job in one hop where the drivers allow, and otherwise in two.
func (j job) copy() (*array.Array, error) {
	from, to := j.source.Location, j.to.Location
	if err := reachable(j.source); err != nil {
		return nil, err
	}
	if err := to.Device.Ready(); err != nil {
		return nil, err
	}
	if from.OnHost() || to.Device.Backend == from.Device.Backend || to == stagingOf(from.Device) {
		if copied, err := j.run(); !j.noPeerAccess {
			return copied, err
		}
	}
	// The user's stream is the target device's, unless the target is the host.
	var downStream array.Stream
	if to.OnHost() {
		downStream, j.to.Stream = j.to.Stream, array.Stream{}
	}
	down := job{source: j.source, to: Target{Location: stagingOf(from.Device), Stream: downStream}, spansOnly: j.spansOnly, finish: true, w: j.w}
	staged, err := down.run()
	if err != nil {
		return nil, err
	}
	defer staged.Release()
	j.source, j.noPeerAccess = staged, false
	return j.copy()
}

// reachable starts the array's device, and returns why that cannot read the buffers, or nil.
func reachable(a *array.Array) error {
	if err := a.Usable(); err != nil {
		return err
	}
	d := a.Location.Device
	if err := d.Ready(); err != nil || a.Location.OnHost() {
		return err
	}
	context := a.Ready.Context()
	if context == 0 || context == d.Native().Context {
		return nil
	}
	if _, ours, err := d.Locate(a.AnyAddress()); ours || err != nil {
		return err
	}
	return abi.Errorf(abi.StatusUnsupported, "the array's event is of context %#x, whose memory %v cannot read; "+
		"adopt that context with arrowdev_device_adopt before importing the array", context, d).Because(abi.ReasonContextMismatch)
}

// run does one hop. It is the one place where the host waits for a copy.
//
// A download that outlasts the wait is kept with its source, for the next call
// to resume. Any other copy starts only once its source is ready, and is then seen through.
func (j *job) run() (copied *array.Array, err error) {
	source, to, w := j.source, j.to.Location, j.w
	borrowed := source.Memory().Borrowed
	if !j.finish && !borrowed && to.Type != abi.DeviceCPU {
		return j.start()
	}
	resumable := to.OnHost() && !source.Location.OnHost() && !borrowed && !j.spansOnly && j.to.Allocator == nil
	if resumable {
		copied = source.TakeCopy(to)
	} else if err := source.Wait(w); err != nil {
		return nil, err
	}
	if copied == nil {
		if copied, err = j.start(); err != nil || copied.Ready == nil {
			return copied, err
		}
	}
	defer copied.Release()
	if !resumable {
		w = whileReading(source, copied.Slab.Size, w)
	}
	if err := copied.Wait(w); err != nil {
		if resumable && abi.StatusOf(err) == abi.StatusTimeout {
			source.KeepCopy(copied)
		}
		return nil, err
	}
	if to.Type == abi.DeviceCPU {
		return copied.After(nil), nil
	}
	return copied.Retain(), nil
}

// whileReading returns the wait for a copy of ready data that is under way and
// cannot be resumed. It is seen through unless the device has all but hung:
// a caller with short timeouts would otherwise start it again for ever.
// Borrowed memory may also be freed once the call returns, and a device that
// then reads it is lost, so no cancellation ends that wait.
func whileReading(source *array.Array, size int64, w wait.Wait) wait.Wait {
	const grace, slowestByte = 10 * time.Second, 20 * time.Nanosecond
	switch {
	case !source.Memory().Borrowed:
		return w.AtLeast(time.Second + time.Duration(size)*slowestByte)
	case w.Timeout() < 0:
		return wait.For(wait.Forever)
	default:
		return wait.For(max(w.Timeout(), grace))
	}
}

// stagingOf returns the host memory that a device copies to and from.
func stagingOf(d *device.Device) device.Location {
	if d.Pinned == 0 {
		return device.Host()
	}
	return d.Location(d.Pinned)
}

// Download gives a finished copy of a device's array in its staging memory.
func Download(a *array.Array, stream array.Stream, w wait.Wait) (*array.Array, error) {
	if err := a.Usable(); err != nil {
		return nil, err
	}
	return job{source: a, to: Target{Location: stagingOf(a.Location.Device), Stream: stream}, finish: true, w: w}.copy()
}
