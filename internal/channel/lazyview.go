package channel

import (
	"arrowdev/arena"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry/trace"
	"arrowdev/internal/wire"
)

// Received is one reference to what a receive took.
//
// A unit that is one unnamed run of bytes, and is read where it lies, needs no View. Making and ending one
// would add much to its cost, and most receivers only close it. So it gets one when it is first asked for.
type Received struct {
	view *View
	// These are set while there is no view.
	unit  *arena.Unit
	arena *Arena
}

// Holding takes over a reference to a view.
func Holding(v *View) Received { return Received{view: v} }

// takeWithoutView takes the next unit from the arena, unless an earlier one is waiting.
// If that needs a view, it is queued and the result is zero.
func (r *Reader) takeWithoutView(lane int, w wait.Wait) (Received, error) {
	if len(r.taken) > 0 || r.copiesOut || trace.On() {
		return Received{}, nil
	}
	unit, err := r.next(lane, w)
	if err != nil {
		return Received{}, err
	}
	if !r.needsNoView(unit) {
		r.add(unit)
		return Received{}, nil
	}
	return Received{unit: unit, arena: r.arena}, nil
}

func (r *Reader) needsNoView(unit *arena.Unit) bool {
	_, ok := r.format.Bytes(unit)
	return ok && !r.format.MayBeMark(unit.Note.Tag) && !r.isCopiedOut(unit)
}

// HasNoView reports whether there is no view so far, and so whether Origin and Bytes may be called.
func (r Received) HasNoView() bool { return r.unit != nil }

// Origin says which unit it is, while there is no view.
func (r Received) Origin() Origin {
	u := r.unit
	return Origin{Lane: u.Lane, Tag: u.Note.Tag, Sequence: u.Sequence, Epoch: u.Epoch, Span: u.Span, writer: u.Incarnation}
}

// Bytes gives the unit's one part, while there is no view.
func (r Received) Bytes() wire.Bytes {
	// It succeeded when the unit was taken.
	part, _ := r.arena.format.Bytes(r.unit)
	return part
}

// View returns the view, which has the reference from now on.
func (r *Received) View() *View {
	if r.HasNoView() {
		bytes := r.Bytes()
		v := newView()
		v.Origin, v.Plain = r.Origin(), bytes.Plain
		v.Add()
		p := &v.Parts[0]
		p.Span, p.Hint, p.backing = bytes.Span, bytes.Hint, backing{unit: r.unit, arena: r.arena}
		*r = Received{view: v}
	}
	return r.view
}

// Release drops the reference.
func (r Received) Release() {
	if r.HasNoView() {
		r.unit.Release()
	} else {
		r.view.Release()
	}
}
