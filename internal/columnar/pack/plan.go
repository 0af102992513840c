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

// Plan is a list of steps that fill a slab. It can be reused after Reset.
type Plan struct {
	Steps []Step
	// InPlace, if set, says which host bytes need no copy. A buffer that is
	// one such run keeps its address.
	InPlace func(at uintptr, size int64) bool

	end, alignment int64
	nodes          []layout.Node
	ranges         []rowRange
}

// Reset empties the plan.
func (p *Plan) Reset(alignment int64) {
	clear(p.Steps)
	*p = Plan{Steps: p.Steps[:0], nodes: p.nodes[:0], ranges: p.ranges[:0], alignment: alignment}
}

// Size returns the slab's size, padding included.
func (p *Plan) Size() int64 { return address.AlignUp(p.end, DefaultAlignment) }

// Written returns how many bytes Fill writes.
func (p *Plan) Written() (n int64) {
	for i := range p.Steps {
		if !p.Steps[i].OnDevice {
			n += p.Steps[i].Size
		}
	}
	return n
}

// AddBytes plans one buffer, and returns its planned address.
func (p *Plan) AddBytes(at uintptr, size int64, onDevice bool) uintptr {
	first := len(p.Steps)
	p.open()
	p.copy(at, size, onDevice)
	return p.close(first)
}

// open starts a buffer, to which steps are then appended.
func (p *Plan) open() { p.end = address.AlignUp(p.end, p.alignment) }

// close ends the buffer whose steps start at first, and returns its planned
// address. An empty buffer gets the slab's start, which is aligned and valid.
func (p *Plan) close(first int) uintptr {
	if first == len(p.Steps) {
		return InSlab
	}
	step := &p.Steps[first]
	if p.InPlace != nil && first == len(p.Steps)-1 && step.Verbatim() && !step.OnDevice && p.InPlace(step.From, step.Size) {
		p.end, p.Steps = step.To, p.Steps[:first]
		return step.From
	}
	return InSlab | uintptr(step.To)
}

func (p *Plan) push(step Step) {
	if step.Size > 0 {
		step.To = p.end
		// Saturating keeps an absurd array's size absurd, so that it is refused.
		p.end = min(p.end+step.Size, 4*layout.MaxBytes)
		p.Steps = append(p.Steps, step)
	}
}

func (p *Plan) copy(at uintptr, size int64, onDevice bool) {
	p.push(Step{op: opCopy, From: at, Size: size, OnDevice: onDevice})
}

// addLiteral plans a buffer whose bytes were worked out while planning.
func (p *Plan) addLiteral(bytes []byte) uintptr {
	first := len(p.Steps)
	p.open()
	p.push(Step{op: opLiteral, literal: bytes, Size: int64(len(bytes))})
	return p.close(first)
}

// Bind returns the address that a planned one has in a slab at base.
func Bind(planned, base uintptr) uintptr {
	if planned&InSlab == 0 {
		return planned
	}
	return base + planned&^InSlab
}

// Used returns the end of the last byte that a step writes.
func (p *Plan) Used() int64 { return p.end }
