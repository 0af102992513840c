package channel

import (
	"arrowdev/arena"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry/trace"
	"arrowdev/internal/wire"
)

// Received is one reference to what a receive took.
//
// A unit is bare if it is one unnamed run of bytes that is read where it lies. Making and ending a View
// would add much to its cost, and most receivers only close it. So it gets one when it is first asked for.
type Received struct {
	view *View
	// These are set while there is no view.
	unit  *arena.Unit
	arena *Arena
}

// Holding takes over a reference to a view.
func Holding(v *View) Received { return Received{view: v} }

// takeBare takes the next unit from the arena, unless an earlier one is waiting.
// If that is not bare, it is queued and the result is zero.
func (r *Reader) takeBare(lane int, w wait.Wait) (Received, error) {
	if len(r.taken) > 0 || r.copiesOut || trace.On() {
		return Received{}, nil
	}
	unit, err := r.next(lane, w)
	if err != nil {
		return Received{}, err
	}
	if !r.isBare(unit) {
		r.add(unit)
		return Received{}, nil
	}
	return Received{unit: unit, arena: r.arena}, nil
}

func (r *Reader) isBare(unit *arena.Unit) bool {
	_, ok := r.format.Bytes(unit)
	return ok && !r.format.MayBeMark(unit.Note.Tag) && !r.isCopiedOut(unit)
}

// IsBare reports whether there is no view so far, and so whether Origin and Bytes may be called.
func (r Received) IsBare() bool { return r.unit != nil }

// Origin says which unit a bare one is.
func (r Received) Origin() Origin {
	u := r.unit
	return Origin{Lane: u.Lane, Tag: u.Note.Tag, Sequence: u.Sequence, Epoch: u.Epoch, Span: u.Span, writer: u.Incarnation}
}

// Bytes gives a bare unit's part.
func (r Received) Bytes() wire.Bytes {
	// It succeeded when the unit was taken.
	part, _ := r.arena.format.Bytes(r.unit)
	return part
}

// View returns the view, which has the reference from now on.
func (r *Received) View() *View {
	if r.IsBare() {
		bytes := r.Bytes()
		v := newView()
		v.Origin, v.Plain = r.Origin(), bytes.Plain
		v.Add()
		p := &v.Parts[0]
		p.Span, p.Hint, p.home = bytes.Span, bytes.Hint, home{unit: r.unit, arena: r.arena}
		*r = Received{view: v}
	}
	return r.view
}

// Release drops the reference.
func (r Received) Release() {
	if r.IsBare() {
		r.unit.Release()
	} else {
		r.view.Release()
	}
}
