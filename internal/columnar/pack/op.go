package pack

import (
	"encoding/binary"

	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memcopy"
)

type opKind uint8

const (
	opCopy opKind = iota
	opLiteral
	opShiftBits
	opRebase32
	opRebase64
)

// Op writes Size bytes at offset To of the slab. No two ops overlap.
type Op struct {
	To, Size int64
	From     uintptr
	// OnDevice marks a verbatim op whose source the host cannot read.
	OnDevice bool

	kind opKind
	// change is the bits to shift by, or the amount to add to each offset.
	change int64
	// sourceSize is how many bytes a shift may read.
	sourceSize int64
	literal    []byte
}

// Verbatim reports whether the op is a plain copy from From.
func (s *Op) Verbatim() bool { return s.kind == opCopy }

// Run writes the op's bytes at a host address.
func (s *Op) Run(to uintptr, job memcopy.Job) {
	switch s.kind {
	case opCopy:
		job.Copy(to, s.From, s.Size)
	case opLiteral:
		copy(address.Bytes(to, s.Size), s.literal)
	case opShiftBits:
		shiftBits(address.Bytes(to, s.Size), address.Bytes(s.From, s.sourceSize), uint(s.change))
	case opRebase32:
		rebase(address.Slice[int32](to, s.Size/4), address.Slice[int32](s.From, s.Size/4), int32(s.change))
	case opRebase64:
		rebase(address.Slice[int64](to, s.Size/8), address.Slice[int64](s.From, s.Size/8), s.change)
	}
}

// Fill runs a plan into a host slab, less the ops that are OnDevice.
func (p *Plan) Fill(base uintptr) {
	job := memcopy.For(p.end)
	p.FillBy(job, base)
	job.End()
}

// FillBy is Fill within a job that the caller ends.
func (p *Plan) FillBy(job memcopy.Job, base uintptr) {
	for i := range p.Ops {
		if op := &p.Ops[i]; !op.OnDevice {
			op.Run(base+uintptr(op.To), job)
		}
	}
}

func rebase[T int32 | int64](to, from []T, change T) {
	for i, offset := range from {
		to[i] = offset + change
	}
}

// shiftBits drops the lowest by (1 to 7) bits.
func shiftBits(to, from []byte, by uint) {
	i := 0
	for ; i+9 <= len(from) && i+8 <= len(to); i += 8 {
		binary.LittleEndian.PutUint64(to[i:], binary.LittleEndian.Uint64(from[i:])>>by|uint64(from[i+8])<<(64-by))
	}
	for ; i < len(to); i++ {
		to[i] = from[i] >> by
		if i+1 < len(from) {
			to[i] |= from[i+1] << (8 - by)
		}
	}
}
