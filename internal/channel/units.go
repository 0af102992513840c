package channel

import (
	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memcopy"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/transfer"
)

// This file reads a unit step by step.

// takeOldest is take for the calls that follow a message sent some other way.
func (r *Reader) takeOldest() error {
	err := r.take(-1, false, wait.Wait{})
	if abi.StatusOf(err) == abi.StatusTimeout {
		return abi.Errorf(abi.StatusWrongState, "no unit is current and none is unread; wait for one with next_unit")
	}
	return err
}

// Next makes the next unit current, and says which it is and how many parts it has.
func (r *Reader) Next(lane int, w wait.Wait) (origin Origin, parts int, err error) {
	err = r.inTurn(w, func() error {
		if r.current != nil {
			return abi.Errorf(abi.StatusWrongState, "a unit is still current; end it before taking the next")
		}
		if err := r.take(lane, false, w); err != nil {
			return err
		}
		origin, parts = r.current.Origin, len(r.current.Parts)
		return nil
	})
	return origin, parts, err
}

// End is done with the current unit.
func (r *Reader) End() error {
	return r.promptly(func() error {
		defer r.end()
		return r.takeOldest()
	})
}

func (r *Reader) binary(offset, size int64) (layout.Span, error) {
	if err := r.takeOldest(); err != nil {
		return layout.Span{}, err
	}
	whole := &r.current.whole
	if whole.unit == nil {
		within := whole.copied.Slab
		span := layout.Span{Address: within.Address + uintptr(offset-r.current.copy[0].Offset), Size: size}
		if skipped := span.Address - within.Address; size < 0 || size > 0 && (skipped > uintptr(within.Size) || size > within.Size-int64(skipped)) {
			return span, abi.Errorf(abi.StatusInvalidArgument, "%d bytes at offset %d are not within the current unit", size, offset).InLane(r.current.Lane)
		}
		return span, nil
	}
	bytes, err := whole.unit.Bytes(offset, size)
	return layout.Span{Address: address.Of(bytes), Size: size}, err
}

// ReadBinary gives a view whose one part is bytes of the current unit.
func (r *Reader) ReadBinary(offset, size int64) (v *View, err error) {
	err = r.promptly(func() error {
		span, err := r.binary(offset, size)
		if err != nil {
			return err
		}
		read := newView()
		read.Origin = r.current.Origin
		read.whole, read.Add().Span = r.current.whole.retain(), span
		r.current.shared = true
		if r.copiesOut {
			if err = read.copyAll(transfer.Target{Place: device.Host()}, wait.Wait{}); err != nil {
				read.Release()
				return err
			}
		}
		v = read
		return err
	})
	return v, err
}

// CopyBinary copies bytes of the current unit.
func (r *Reader) CopyBinary(offset, size int64, to uintptr) error {
	return r.promptly(func() error {
		span, err := r.binary(offset, size)
		if err == nil {
			// The caller is about to use the bytes, so they stay in the cache.
			memcopy.Job{}.Copy(to, span.Address, size)
			telemetry.HostCopy(size)
			if unit := r.current.whole.unit; unit != nil {
				unit.Tally(size, 0)
			}
		}
		return err
	})
}
