package channel

import (
	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/telemetry/trace"
	"arrowdev/internal/transfer"
)

// Receiving says how to receive a message.
type Receiving struct {
	Lane                int
	ByCopy, TagsAsMarks bool
	// CallerCopies leaves small bytes and tensors in the arena.
	CallerCopies bool
	// Quick gives a timeout rather than copy more than quickSize, or start a transfer.
	Quick bool
	// Target may be nil.
	Target *Target
}

const quickSize = 128 << 10

var errNotQuick = abi.Errorf(abi.StatusTimeout, "the next message needs a copy; receive it without ARROWDEV_QUICK")

func toHost() transfer.Target { return transfer.Target{Location: device.Host()} }

// handOver gives the caller the current view.
func (r *Reader) handOver() (v *View) {
	v = r.removeCurrent()
	v.dropAhead()
	if trace.On() {
		trace.Delivered(trace.Unit{Arena: r.identity, Lane: int32(v.Lane), Sequence: v.Sequence})
	}
	for k := range v.Parts {
		if p := &v.Parts[k]; p.Array != nil && v.backingOf(p).unit != nil {
			telemetry.Host.Add(abi.CounterZeroCopyImports, 1)
		}
	}
	return v
}

// handOverWhole is handOver for the calls for units. If copying fails, the unit stays current.
func (r *Reader) handOverWhole(byCopy bool) (*View, error) {
	if byCopy || r.copiesOut {
		if err := r.current().copyAll(toHost(), wait.Wait{}); err != nil {
			return nil, err
		}
	}
	return r.handOver(), nil
}

// Receive takes the current unit, or else the next, whole.
func (r *Reader) Receive(lane int, byCopy bool, w wait.Wait) (got Received, err error) {
	if err := r.enter(w); err != nil {
		return got, err
	}
	defer r.leave()
	if !byCopy {
		if got, err = r.takeWithoutView(lane, w); err != nil || got.HasNoView() {
			return got, err
		}
	}
	if err = r.take(lane, false, w); err == nil {
		got.view, err = r.handOverWhole(byCopy)
	}
	return got, err
}

func (v *View) isOneArray() error {
	if len(v.Parts) != 1 || v.Parts[0].Array == nil {
		return abi.Errorf(abi.StatusWrongState, "the next unit is not one array; receive it as a view or a message, or end it").InLane(v.Lane)
	}
	return nil
}

// handOverArray gives the one array of the current unit.
func (r *Reader) handOverArray(byCopy bool) (*array.Array, error) {
	v, err := r.handOverWhole(byCopy)
	if err != nil {
		return nil, err
	}
	defer v.Release()
	return v.Parts[0].Array.Retain(), nil
}

// ReceiveArray is Receive for a unit that is one array. Any other stays current.
func (r *Reader) ReceiveArray(lane int, byCopy bool, w wait.Wait) (a *array.Array, origin Origin, err error) {
	err = r.inTurn(w, func() (err error) {
		if err = r.takeArray(lane, false, w); err == nil {
			origin = r.current().Origin
			a, err = r.handOverArray(byCopy)
		}
		return err
	})
	return a, origin, err
}

// ReceiveMessage takes the current message, or else the next, with parts that return one by one.
// After a failure it is still current.
func (r *Reader) ReceiveMessage(how Receiving, w wait.Wait) (got Received, err error) {
	if err := r.enter(w); err != nil {
		return got, err
	}
	defer r.leave()
	r.quick = how.Quick
	if !how.ByCopy && how.Target == nil {
		got, err = r.takeWithoutView(how.Lane, w)
	}
	if how.Target != nil && len(how.Target.Order) > 0 {
		if err = r.checkOrder(how); err == nil {
			how.Lane = int(how.Target.Order[0])
			err = r.awaitLane(how.Lane, w)
		}
	}
	if err == nil && !got.HasNoView() {
		err = r.take(how.Lane, how.TagsAsMarks, w)
	}
	r.quick = false
	if err == nil && !got.HasNoView() {
		got.view, err = r.handOverMessage(how, w)
	}
	return got, err
}

func (r *Reader) handOverMessage(how Receiving, w wait.Wait) (*View, error) {
	message, all := r.current(), how.ByCopy || r.copiesOut
	isCopied := func(p *Part) bool {
		return all || (p.Array != nil || !how.CallerCopies) && isSmall(p, r.current().Span)
	}
	if how.Quick && (how.Target != nil || message.Span > quickSize && message.sizeOf(isCopied) > quickSize) {
		return nil, errNotQuick
	}
	if how.Target != nil {
		if err := r.upload(how, w); err != nil {
			return nil, err
		}
		if message.ahead != nil {
			message = message.ahead
		}
	}
	if all || len(message.Parts) > 1 && message.Mark != abi.MarkTable {
		if err := message.spread(isCopied, page, toHost(), wait.Wait{}); err != nil {
			return nil, err
		}
	}
	if message != r.current() {
		message.Retain()
		r.current().Release()
		r.taken[0].Item = message
	}
	v := r.handOver()
	v.splitReferences(r.capacity == 0)
	return v, nil
}
