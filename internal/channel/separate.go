package channel

import (
	"errors"
	"slices"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/transfer"
)

// People keep a batch's labels and drop its images, so a message's parts get memory that returns part by part.

const (
	// largeSize is that of a part which is worth an extent or an allocation of its own.
	largeSize = arena.SeparateSize
	page      = 4 << 10
)

// areWorthSeparating reports whether a message has a large part, and another that the reader will not copy out.
func areWorthSeparating(out outgoing) bool {
	if len(out.parts) < 2 || out.head.Plain || out.head.Mark != abi.MarkNone {
		return false
	}
	var large, kept int
	for k := range out.parts {
		p := &out.parts[k]
		// An array's size is not known before it is planned.
		if p.Array != nil || p.Size >= largeSize {
			large++
		}
		if p.Array != nil || p.Size > page {
			kept++
		}
	}
	return large > 0 && kept > 1
}

var errNoRoomNow = abi.Errorf(abi.StatusTimeout, "the message's parts cannot all have memory now")

// sendApart sends a message with an extent for each large part, or gives errNoRoomNow if it is to go whole.
//
// It never waits with some of the extents in hand. Writers that did would keep each other from finishing
// at a limit, and one that waits in slices would start its wait afresh each time, and never run out of memory.
func (wr *Writer) sendApart(out outgoing, w wait.Wait) error {
	if !wr.shortOfMemory {
		err := wr.tryApart(out, w)
		if wr.shortOfMemory = errors.Is(err, errNoRoomNow); !wr.shortOfMemory {
			return err
		}
	}
	size, err := wr.describe(out, w)
	wr.downloads.Reset()
	if err == nil {
		err = wr.begin(size, w)
	}
	if err != nil {
		return err
	}
	// The lane keeps the memory, which the parts now share out.
	wr.rollBack()
	wr.shortOfMemory = false
	return wr.tryApart(out, w)
}

func (wr *Writer) tryApart(out outgoing, w wait.Wait) error {
	if err := wr.begin(-1, w); err != nil {
		return err
	}
	defer wr.rollBack()
	defer wr.forgetApart()
	out.apart = true
	return wr.sendDescribed(out, w)
}

// separatePart is a part to send in an extent of its own.
type separatePart struct {
	plan pack.Plan
	at   uintptr
}

// planApart adds a separate part, and returns its empty plan.
func (wr *Writer) planApart() *pack.Plan {
	n := len(wr.apart)
	wr.apart = slices.Grow(wr.apart, 1)[:n+1]
	wr.apart[n].plan.Reset(pack.DefaultAlignment)
	return &wr.apart[n].plan
}

// placeApart gives the part that was planned last an extent, and returns its address.
func (wr *Writer) placeApart() (at uintptr, err error) {
	part := &wr.apart[len(wr.apart)-1]
	_, part.at, err = wr.annex(part.plan.Size(), true, wait.Wait{})
	return part.at, err
}

// forgetApart keeps the memory of a usual number of plans.
func (wr *Writer) forgetApart() {
	if wr.apart = wr.apart[:0]; cap(wr.apart) > 64 {
		wr.apart = nil
	}
}

func (p *Part) size() (size int64) {
	for buffer := range p.buffers {
		size += buffer.Size
	}
	return size
}

// isSmall reports whether a part has no extent of its own, and keeping it could keep more than twice its bytes.
func isSmall(p *Part, unitSpan int64) bool {
	size := p.size()
	return size < largeSize && 2*size < unitSpan
}

func (v *View) sizeOf(chosen func(*Part) bool) (size int64) {
	for k := range v.Parts {
		if p := &v.Parts[k]; chosen(p) {
			size += p.size()
		}
	}
	return size
}

// spread moves the chosen parts that are still in the unit to copies. A large part has one of its own,
// and the others share copies of about groupSize. A table's chunks all share one.
func (v *View) spread(chosen func(*Part) bool, groupSize int64, to transfer.Target, w wait.Wait) error {
	var group []*Part
	var grouped int64
	var pieces []layout.Span
	copyParts := func(parts ...*Part) error {
		if len(parts) == 0 {
			return nil
		}
		if pieces == nil {
			pieces = v.whole.pieces()
		}
		return v.copyParts(parts, pieces, pack.DefaultAlignment, to, w)
	}
	for k := range v.Parts {
		p := &v.Parts[k]
		if p.isInline() || p.backing.isSet() || !chosen(p) {
			continue
		}
		var err error
		switch size := p.size(); {
		case v.Mark == abi.MarkTable:
			group = append(group, p)
		case size >= min(largeSize, groupSize):
			err = copyParts(p)
		case grouped+size > groupSize:
			err = copyParts(group...)
			group, grouped = append(group[:0], p), size
		default:
			group, grouped = append(group, p), grouped+size
		}
		if err != nil {
			return err
		}
	}
	return copyParts(group...)
}

// splitReferences gives each part that is still in the unit a reference of its own, in place of the view's.
// With separately, the unit's extents then return one by one.
func (v *View) splitReferences(separately bool) {
	var last *Part
	var inUnit []*Part
	separately = separately && !v.shared && v.whole.unit != nil && len(v.whole.unit.Extents()) > 1
	for k := range v.Parts {
		switch p := &v.Parts[k]; {
		case p.isInline():
			p.Span = layout.Span{}
		case !p.backing.isSet():
			if last != nil {
				last.backing = v.whole.retain()
			}
			last = p
			if separately {
				inUnit = append(inUnit, p)
			}
		}
	}
	if last == nil {
		v.whole.release()
	} else {
		last.backing, v.whole = v.whole, backing{}
	}
	if len(inUnit) > 0 {
		refcountExtents(inUnit)
	}
}
