package transfer

import (
	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
)

func errBorrowed() *abi.Error {
	return abi.Errorf(abi.StatusCopyRequired, "the array's buffers are borrowed, so a consumer could outlive them; "+
		"wrap them with a release callback, or allow a copy").Because(abi.ReasonLifetimeUnprovable)
}

// Shareable returns why a consumer may not be given the array's buffers, or nil.
func Shareable(a *array.Array) error {
	if a.Memory().Borrowed {
		return errBorrowed()
	}
	if d := a.Location.Device; d != nil {
		return d.Lost()
	}
	return nil
}

// ForExport returns the array as Arrow's consumers expect it: a batch's offset
// in its columns, an event that Arrow can carry, and nulls counted where that
// takes no wait that was not asked for.
func ForExport(a *array.Array, stream array.Stream, finish bool, w wait.Wait) (*array.Array, error) {
	if err := Shareable(a); err != nil {
		return nil, err
	}
	if a.Ready == nil && !stream.Set && a.Settled() {
		return a.Retain(), nil
	}
	out, err := withEvent(a, stream, finish, w)
	if err != nil {
		return nil, err
	}
	count := out.Ready == nil && out.Location.OnHost() || finish && out.Location.Device != nil
	// A batch is flattened only if it has no nulls, and that may leave its columns' uncounted.
	if count {
		if out, err = counted(out, 1, w); err != nil {
			return nil, err
		}
	}
	if out.Ragged() {
		flat := out.Alias()
		flat.Data = out.Clone()
		flat.Flatten()
		out.Release()
		out = flat
	}
	if count {
		return counted(out, len(out.Nodes), w)
	}
	return out, nil
}

// counted is Counted, and releases a.
func counted(a *array.Array, n int, w wait.Wait) (*array.Array, error) {
	defer a.Release()
	return Counted(a, n, w)
}

func withEvent(a *array.Array, stream array.Stream, finish bool, w wait.Wait) (out *array.Array, err error) {
	if !stream.Set {
		out = a.Retain()
	} else if out, err = a.RecordOn(stream.Handle, w); err != nil {
		return nil, err
	}
	if out.Ready == nil || !finish && out.Ready.SyncEvent() != 0 {
		return out, nil
	}
	defer out.Release()
	if err := out.Wait(w); err != nil {
		return nil, err
	}
	return out.After(nil), nil
}

// ForCPUExport is ForExport for a consumer that can read only the host's memory.
// The reason is that of a copy made now.
func ForCPUExport(a *array.Array, allowCopy bool, w wait.Wait) (*array.Array, abi.Reason, error) {
	onCPU, err := share(a, device.Host(), w)
	if err != nil {
		return nil, abi.ReasonNone, err
	}
	reason := abi.ReasonNone
	if onCPU == nil {
		why := errBorrowed()
		if !a.Location.OnHost() {
			why = abi.Errorf(abi.StatusCopyRequired, "the array is on %v, and the consumer reads only the CPU's memory", a.Location).
				Because(abi.ReasonDeviceUnsupported)
		}
		if !allowCopy {
			return nil, reason, why
		}
		if onCPU, err = Copy(a, Target{Location: device.Host()}, w); err != nil {
			return nil, reason, err
		}
		a.FellBack(why)
		reason = why.Reason
	}
	defer onCPU.Release()
	out, err := ForExport(onCPU, array.Stream{}, true, w)
	return out, reason, err
}
