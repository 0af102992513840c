package channel

import (
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memcopy"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/transfer"
)

// The C API's calls for units, which read one step by step, are adapters over the queue of taken units.

// takeOldest is take for the calls that follow a message sent some other way.
func (r *Reader) takeOldest() error {
	err := r.acrossEnds(func() error { return r.take(-1, false, wait.Wait{}) })
	if abi.StatusOf(err) == abi.StatusTimeout {
		return abi.Errorf(abi.StatusWrongState, "no unit is current and none is unread; wait for one with next_unit")
	}
	return err
}

// acrossEnds repeats an attempt to take a unit, past the ends of a sole lane's earlier writers.
// Whoever calls with a message about a later writer's unit wants that, and not an end.
func (r *Reader) acrossEnds(attempt func() error) error {
	const mostEnds = 1024
	err := attempt()
	for ends := 0; ends < mostEnds && r.passEnd(err); ends++ {
		err = attempt()
	}
	return err
}

func (r *Reader) passEnd(err error) bool {
	status := abi.StatusOf(err)
	if r.nLanes != 1 || r.severalReaders() || status != abi.StatusEnd && status != abi.StatusPeerDied && status != abi.StatusWriterFailed {
		return false
	}
	if stats, err := r.arena.LaneStats(0); err != nil || stats.UnreadUnits == 0 {
		return false
	}
	return status != abi.StatusEnd || r.lanes.NextEpoch() == nil
}

// Next makes the next unit current, and says which it is and how many parts it has.
func (r *Reader) Next(lane int, w wait.Wait) (origin Origin, parts int, err error) {
	err = r.inTurn(w, func() error {
		if r.current() != nil {
			return abi.Errorf(abi.StatusWrongState, "a unit is still current; end it before taking the next")
		}
		if err := r.take(lane, false, w); err != nil {
			return err
		}
		origin, parts = r.current().Origin, len(r.current().Parts)
		return nil
	})
	return origin, parts, err
}

// End is done with the current unit.
func (r *Reader) End() error {
	return r.inTurnBounded(func() error {
		defer r.end()
		return r.takeOldest()
	})
}

func (r *Reader) binary(offset, size int64) (layout.Span, error) {
	skips := r.current() == nil && r.copiesOut
	if err := r.takeOldest(); err != nil {
		return layout.Span{}, err
	}
	span, err := r.current().binary(offset, size)
	if err != nil && skips && r.skipTo(offset, size) {
		return r.current().binary(offset, size)
	}
	return span, err
}

// skipTo makes the unread unit that holds some bytes current, and ends those before it.
// A program that stops early may leave units in a ring, and say nothing of them.
func (r *Reader) skipTo(offset, size int64) bool {
	takeOne := func() error {
		next, err := r.takeAhead(-1, wait.Wait{})
		if err == nil {
			r.taken = append(r.taken, stream.Taken[*View]{Item: next})
		}
		return err
	}
	for r.acrossEnds(takeOne) == nil {
		continue
	}
	found := slices.IndexFunc(r.taken, func(taken stream.Taken[*View]) bool {
		if taken.Err != nil {
			return false
		}
		_, err := taken.Item.binary(offset, size)
		return err == nil
	})
	for range found {
		if skipped := r.taken.Remove(0); skipped.Err == nil {
			skipped.Item.Release()
		}
	}
	return found >= 0
}

func (v *View) binary(offset, size int64) (layout.Span, error) {
	whole := &v.whole
	if whole.unit == nil {
		within := whole.copied.Slab
		span := layout.Span{Address: within.Address + uintptr(offset-v.copy[0].Offset), Size: size}
		if skipped := span.Address - within.Address; size < 0 || size > 0 && (skipped > uintptr(within.Size) || size > within.Size-int64(skipped)) {
			return span, abi.Errorf(abi.StatusInvalidArgument, "%d bytes at offset %d are not within the current unit", size, offset).InLane(v.Lane)
		}
		return span, nil
	}
	bytes, err := whole.unit.Bytes(offset, size)
	return layout.Span{Address: address.Of(bytes), Size: size}, err
}

// ReadBinary gives a view whose one part is bytes of the current unit.
func (r *Reader) ReadBinary(offset, size int64) (v *View, err error) {
	err = r.inTurnBounded(func() error {
		span, err := r.binary(offset, size)
		if err != nil {
			return err
		}
		read := newView()
		read.Origin = r.current().Origin
		read.whole, read.Add().Span = r.current().whole.retain(), span
		r.current().shared = true
		if err = r.placeBinary(read); err != nil {
			read.Release()
			return err
		}
		v = read
		return nil
	})
	return v, err
}

// PinBinaries has ReadBinary give memory at a location that is pinned for a device. Call it before any other method.
func (r *Reader) PinBinaries(pinned device.Location) { r.pinned = pinned }

// placeBinary copies a view's bytes out of the arena, unless the reader can have them where they lie.
func (r *Reader) placeBinary(v *View) error {
	d, bytes := r.pinned.Device, v.Parts[0].Span
	switch {
	case d == nil || bytes.Size == 0:
		if r.copiesOut {
			return v.copyAll(toHost(), wait.Wait{})
		}
		return nil
	case !r.copiesOut && v.whole.resident().PinInPlace(d, bytes.Address, bytes.Size):
		return nil
	}
	if err := v.copyAll(transfer.Target{Location: r.pinned}, wait.Wait{}); err != nil {
		return err
	}
	// The caller's own asynchronous copy may read it after the view is closed.
	v.Expose()
	return nil
}

// CopyBinary copies bytes of the current unit.
func (r *Reader) CopyBinary(offset, size int64, to uintptr) error {
	return r.inTurnBounded(func() error {
		span, err := r.binary(offset, size)
		if err == nil {
			// The caller is about to use the bytes, so they stay in the cache.
			memcopy.Job{}.Copy(to, span.Address, size)
			telemetry.HostCopy(size)
			if unit := r.current().whole.unit; unit != nil {
				unit.Tally(size, 0)
			}
		}
		return err
	})
}
