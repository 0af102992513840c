package channel

import (
	"slices"
	"sync/atomic"
	"time"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memcopy"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/transfer"
)

// Reader is an arena's reader that any thread may call.
type Reader struct {
	endpoint
	lanes     *arena.Reader
	refs      atomic.Int32
	copiesOut bool
	kept      []kept
	// current is the unit that has been taken and not yet ended.
	current *View
	// aside holds, oldest first, the units that were current when another lane was asked for.
	aside []*View
	// epochs counts the calls of NextEpoch.
	epochs atomic.Uint64
	words  []int64
}

// OpenReader makes the arena's reader, with one reference.
func (a *Arena) OpenReader(rotate bool, attachDeadline time.Duration) (*Reader, error) {
	info := a.Info()
	r := &Reader{copiesOut: info.Kind == arena.Ring, kept: make([]kept, info.Lanes)}
	r.init(a)
	r.refs.Store(1)
	var err error
	r.lanes, err = a.Arena.OpenReader(arena.ReaderConfig{Rotate: rotate, AttachDeadline: attachDeadline, Dropped: r.absorb})
	return r, err
}

// absorb keeps the definitions of a unit that nobody will read.
func (r *Reader) absorb(unit *arena.Unit) {
	unit.Retain()
	v := viewOf(unit, &r.arena.region)
	// If it is damaged, the units that need its definitions will say so.
	_ = r.decode(unit, v)
	v.Release()
}

// retain adds a reference, unless another thread has just dropped the last.
func (r *Reader) retain() bool {
	for {
		if refs := r.refs.Load(); refs == 0 || r.refs.CompareAndSwap(refs, refs+1) {
			return refs > 0
		}
	}
}

// Release drops a reference, and with the last closes the reader.
func (r *Reader) Release() error {
	if r.refs.Add(-1) > 0 {
		return nil
	}
	r.shut()
	defer r.gate.Leave()
	r.end()
	r.dropAside(-1)
	for lane := range r.kept {
		r.kept[lane].clear()
	}
	return r.lanes.Close()
}

func (r *Reader) end() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
}

func (v *View) isIn(lane int) bool { return lane == -1 || lane == v.Lane }

func (r *Reader) dropAside(lane int) (dropped int) {
	r.aside = slices.DeleteFunc(r.aside, func(v *View) bool {
		drop := v.isIn(lane)
		if drop {
			v.Release()
			dropped++
		}
		return drop
	})
	return dropped
}

// take makes a lane's next unit current, unless one of its units is.
func (r *Reader) take(lane int, w wait.Wait) error {
	if r.current != nil {
		if r.current.isIn(lane) {
			return nil
		}
		r.aside, r.current = append(r.aside, r.current), nil
	}
	for k, v := range r.aside {
		if v.isIn(lane) {
			r.current, r.aside = v, slices.Delete(r.aside, k, k+1)
			return nil
		}
	}
	var unit *arena.Unit
	err := w.InSlices(func(timeout time.Duration) (err error) {
		unit, err = r.lanes.Next(lane, timeout)
		if err != nil && abi.StatusOf(err) == abi.StatusDeadlock && device.Busy() {
			// Units that an upload holds will return with no help from the reader.
			time.Sleep(min(timeout, time.Millisecond))
			return abi.Errorf(abi.StatusTimeout, "no unit arrived, and transfers in flight hold the writer's space")
		}
		return err
	})
	if err != nil {
		return err
	}
	v := viewOf(unit, &r.arena.region)
	if err := r.decode(unit, v); err != nil {
		err = abi.AsError(err).InLane(unit.Lane)
		v.Release()
		return err
	}
	r.current = v
	return nil
}

// takeOldest is take for the calls that follow a message sent some other way.
func (r *Reader) takeOldest() error {
	err := r.take(-1, wait.Wait{})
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
		if err := r.take(lane, w); err != nil {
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
	bytes, err := r.current.unit.Bytes(offset, size)
	return layout.Span{Address: address.Of(bytes), Size: size}, err
}

// ReadBinary gives a view whose one part is bytes of the current unit.
func (r *Reader) ReadBinary(offset, size int64) (v *View, err error) {
	err = r.promptly(func() error {
		span, err := r.binary(offset, size)
		if err != nil {
			return err
		}
		if !r.copiesOut {
			v = r.current.empty()
			v.addBytes(span.Address, size)
			return nil
		}
		inPlace := r.current.bytes(span)
		defer inPlace.Release()
		copied, err := transfer.Spans(inPlace, []layout.Span{span}, transfer.Target{Place: device.Host()}, wait.Wait{})
		if err == nil {
			v = newView(r.current.Origin)
			v.copied = copied
			v.addBytes(copied.Slab.Address, size)
		}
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
		}
		return err
	})
}

// handOver ends the current unit, unless copying it fails.
func (r *Reader) handOver(byCopy bool) (v *View, err error) {
	if !byCopy && !r.copiesOut {
		v, r.current = r.current, nil
	} else if v, err = r.current.copyTo(transfer.Target{Place: device.Host()}, wait.Wait{}); err == nil {
		r.end()
	}
	return v, err
}

// Receive takes the current unit, or else the next, as a view.
func (r *Reader) Receive(lane int, byCopy bool, w wait.Wait) (*View, error) {
	return r.receive(lane, byCopy, w, nil)
}

// receive leaves a unit that suits refuses current.
func (r *Reader) receive(lane int, byCopy bool, w wait.Wait, suits func(*View) error) (v *View, err error) {
	err = r.inTurn(w, func() (err error) {
		if err = r.take(lane, w); err == nil && suits != nil {
			err = suits(r.current)
		}
		if err == nil {
			v, err = r.handOver(byCopy)
		}
		if err != nil {
			return err
		}
		for _, part := range v.Parts {
			if part.Array != nil && v.unit != nil {
				telemetry.Host.Add(abi.CounterZeroCopyImports, 1)
			}
		}
		return nil
	})
	return v, err
}

func isOneArray(v *View) error {
	if len(v.Parts) != 1 || v.Parts[0].Array == nil {
		return abi.Errorf(abi.StatusWrongState, "the next unit is not one array; receive it as a view, or end it").InLane(v.Lane)
	}
	return nil
}

// ReceiveArray is Receive for a unit that is one array.
func (r *Reader) ReceiveArray(lane int, byCopy bool, w wait.Wait) (*array.Array, Origin, error) {
	return r.receiveArray(lane, byCopy, w, isOneArray)
}

func (r *Reader) receiveArray(lane int, byCopy bool, w wait.Wait, suits func(*View) error) (*array.Array, Origin, error) {
	v, err := r.receive(lane, byCopy, w, suits)
	if err != nil {
		return nil, Origin{}, err
	}
	defer v.Release()
	return v.Parts[0].Array.Retain(), v.Origin, nil
}

// Do makes, in its turn, a call on the arena's reader that takes no unit.
func (r *Reader) Do(call func(*arena.Reader) error) error {
	return r.promptly(func() error { return call(r.lanes) })
}

// Discard drops the unread units of a lane, or of all with -1.
func (r *Reader) Discard(lane int) (dropped int, err error) {
	err = r.promptly(func() (err error) {
		dropped, err = r.lanes.Discard(lane)
		dropped += r.dropAside(lane)
		return err
	})
	return dropped, err
}

// Reset ends the current unit and follows the writers' resets.
func (r *Reader) Reset() error { return r.restart(r.lanes.Reset) }

// NextEpoch ends the current unit and starts a new epoch.
func (r *Reader) NextEpoch() error {
	return r.restart(func() error {
		r.epochs.Add(1)
		return r.lanes.NextEpoch()
	})
}

func (r *Reader) restart(call func() error) error {
	return r.promptly(func() error {
		r.end()
		r.dropAside(-1)
		return call()
	})
}
