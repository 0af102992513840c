// Package pack plans how to fill one slab with just the rows of some arrays.
// The arena and every device execute the same plans.
package pack

import (
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// DefaultAlignment is that of each buffer in a slab, unless a device needs more.
const DefaultAlignment = 64

// InSlab marks a planned buffer's address as an offset into the slab. No
// host address has this bit.
const InSlab uintptr = 1 << 63

// Plan is a list of ops that fill a slab. It can be reused after Reset.
type Plan struct {
	Ops []Op
	// InPlace, if set, says which host bytes need no copy. A buffer that is
	// one such run keeps its address.
	InPlace func(at uintptr, size int64) bool

	end, alignment int64
	nodes          []layout.Node
	ranges         []rowRange
}

// Reset empties the plan.
func (p *Plan) Reset(alignment int64) {
	clear(p.Ops)
	*p = Plan{Ops: p.Ops[:0], nodes: p.nodes[:0], ranges: p.ranges[:0], alignment: alignment}
}

// Size returns the slab's size, padding included.
func (p *Plan) Size() int64 { return address.AlignUp(p.end, DefaultAlignment) }

// Written returns how many bytes Fill writes.
func (p *Plan) Written() (n int64) {
	for i := range p.Ops {
		if !p.Ops[i].OnDevice {
			n += p.Ops[i].Size
		}
	}
	return n
}

// AddBytes plans one buffer, and returns its planned address.
func (p *Plan) AddBytes(at uintptr, size int64, onDevice bool) uintptr {
	first := len(p.Ops)
	p.open()
	p.copy(at, size, onDevice)
	return p.close(first)
}

// open starts a buffer, to which ops are then appended.
func (p *Plan) open() { p.end = address.AlignUp(p.end, p.alignment) }

// close ends the buffer whose ops start at first, and returns its planned
// address. An empty buffer gets the slab's start, which is aligned and valid.
func (p *Plan) close(first int) uintptr {
	if first == len(p.Ops) {
		return InSlab
	}
	op := &p.Ops[first]
	if p.InPlace != nil && first == len(p.Ops)-1 && op.Verbatim() && !op.OnDevice && p.InPlace(op.From, op.Size) {
		p.end, p.Ops = op.To, p.Ops[:first]
		return op.From
	}
	return InSlab | uintptr(op.To)
}

func (p *Plan) push(op Op) {
	if op.Size > 0 {
		op.To = p.end
		// Saturating keeps an absurd array's size absurd, so that it is refused.
		p.end = min(p.end+op.Size, 4*layout.MaxBytes)
		p.Ops = append(p.Ops, op)
	}
}

func (p *Plan) copy(at uintptr, size int64, onDevice bool) {
	p.push(Op{kind: opCopy, From: at, Size: size, OnDevice: onDevice})
}

// addLiteral plans a buffer whose bytes were worked out while planning.
func (p *Plan) addLiteral(bytes []byte) uintptr {
	first := len(p.Ops)
	p.open()
	p.push(Op{kind: opLiteral, literal: bytes, Size: int64(len(bytes))})
	return p.close(first)
}

// Bind returns the address that a planned one has in a slab at base.
func Bind(planned, base uintptr) uintptr {
	if planned&InSlab == 0 {
		return planned
	}
	return base + planned&^InSlab
}

// Used returns the end of the last byte that an op writes.
func (p *Plan) Used() int64 { return p.end }
