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
	return copyArray(a, to, false, w)
}

// copyFinished is Copy for a caller that waits for the result, and would drop it after a timeout.
func copyFinished(a *array.Array, to Target, w wait.Wait) (*array.Array, error) {
	if err := a.Wait(w); err != nil {
		return nil, err
	}
	copied, err := Copy(a, to, w)
	if err != nil {
		return nil, err
	}
	return finished(copied, whileReading(a, copied.Slab.Size, w))
}

// Duplicate copies an array within its own place, dictionaries and all. With
// finish, the host waits for the copy.
func Duplicate(a *array.Array, stream array.Stream, finish bool, w wait.Wait) (*array.Array, error) {
	whole := a.Derive(a.Data)
	defer whole.Release()
	if len(a.Dictionaries) == 0 {
		whole.Slab = a.Slab
	}
	if finish {
		return copyFinished(whole, Target{Place: a.Place, Stream: stream}, w)
	}
	return Copy(whole, Target{Place: a.Place, Stream: stream}, w)
}

// Spans copies runs of a's memory into one slab, each aligned as Copy would
// align a buffer, and gives it as bytes.
func Spans(a *array.Array, spans []layout.Span, to Target, w wait.Wait) (*array.Array, error) {
	// As the data buffers of no field, the spans are moved with the array.
	carrier := a.Derive(layout.Data{Layout: layout.Bytes, Nodes: []layout.Node{{NSpans: int32(len(spans))}}, Spans: spans})
	defer carrier.Release()
	return copyArray(carrier, to, true, w)
}

func copyArray(a *array.Array, to Target, spansOnly bool, w wait.Wait) (*array.Array, error) {
	if err := a.Usable(); err != nil {
		return nil, err
	}
	if err := to.Place.Device.Ready(); err != nil {
		return nil, err
	}
	j := job{source: a, to: to, spansOnly: spansOnly, w: w}
	from := a.Place.Device
	if !a.Place.OnHost() {
		if err := from.Ready(); err != nil {
			return nil, err
		}
		if to.Place.OnHost() && !downloadsTo(from, to.Place) || !to.Place.OnHost() && from.Backend != to.Place.Device.Backend {
			return j.throughHost()
		}
		if to.Place.Type == abi.DeviceCPU {
			return j.straightToCPU()
		}
	}
	copied, err := j.run()
	if j.noPeerAccess {
		return j.throughHost()
	}
	if err == nil && (to.Place.Type == abi.DeviceCPU || a.Memory().Borrowed) {
		return finished(copied, whileReading(a, copied.Slab.Size, w))
	}
	return copied, err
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

// downloadsTo reports whether a device can copy straight to memory on the host.
func downloadsTo(from *device.Device, to device.Place) bool {
	return to.Device.Backend == from.Backend || to.Type == abi.DeviceCPU && (from.CopiesPageable || from.Pinned == 0)
}

func stagingOf(d *device.Device) device.Place {
	if d.Pinned == 0 {
		return device.Host()
	}
	return d.Place(d.Pinned)
}

// finished waits for a new array, and drops its event.
func finished(a *array.Array, w wait.Wait) (*array.Array, error) {
	if err := a.Wait(w); err != nil {
		a.Release()
		return nil, err
	}
	if a.Place.Type == abi.DeviceCPU {
		a.Ready.Release()
		a.Ready = nil
	}
	return a, nil
}

// Download gives a finished copy of a device's array in its staging memory.
// A download that outlasts the wait is kept, for the next call to resume.
func Download(a *array.Array, stream array.Stream, w wait.Wait) (*array.Array, error) {
	if err := a.Usable(); err != nil {
		return nil, err
	}
	return (&job{source: a, to: Target{Stream: stream}, w: w}).download()
}

func (j job) download() (*array.Array, error) {
	j.to = Target{Place: stagingOf(j.source.Place.Device), Stream: j.to.Stream}
	return j.runToEnd()
}

func (j job) straightToCPU() (*array.Array, error) {
	copied, err := j.runToEnd()
	if err != nil {
		return nil, err
	}
	defer copied.Release()
	return copied.After(nil), nil
}

// runToEnd runs a download, or resumes the one that timed out, and waits for it.
func (j job) runToEnd() (copied *array.Array, err error) {
	resumable := !j.spansOnly && j.to.Allocator == nil && !j.source.Memory().Borrowed
	if resumable {
		copied = j.source.TakeCopy(j.to.Place)
	} else if err := j.source.Wait(j.w); err != nil {
		return nil, err
	}
	if copied == nil {
		if copied, err = j.run(); err != nil {
			return nil, err
		}
	}
	if !resumable {
		j.w = whileReading(j.source, copied.Slab.Size, j.w)
	}
	if err = copied.Wait(j.w); err != nil {
		if resumable && abi.StatusOf(err) == abi.StatusTimeout {
			j.source.KeepCopy(copied)
		}
		copied.Release()
		return nil, err
	}
	return copied, nil
}

func (j job) throughHost() (*array.Array, error) {
	to := j.to
	// The user's stream is the target device's, unless the target is the host.
	if to.Place.OnHost() {
		to.Stream = array.Stream{}
	} else {
		j.to.Stream = array.Stream{}
	}
	staged, err := j.download()
	if err != nil {
		return nil, err
	}
	defer staged.Release()
	return copyArray(staged, to, j.spansOnly, j.w)
}
