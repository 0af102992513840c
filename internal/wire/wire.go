// Package wire turns a message's parts into the bytes of a unit, and back. It
// takes no lock and knows no device; docs/internals/message-format.md describes what it writes.
//
// A unit is its parts' buffers and then a description of them, whose offset is in the unit's note. A schema or
// a dictionary is defined by the first unit that needs it, and later units give only its id.
//
// The invariant is that a unit's bytes are never trusted. The description is copied before it is read, and
// each buffer is checked to lie within the unit.
package wire

import (
	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
)

// MaxParts bounds the parts of one unit.
const MaxParts = 1 << 20

// MarkEnd ends a stream. Only the library sends and sees it.
const MarkEnd abi.Mark = -1

// Head is what a unit says of itself as a whole.
type Head struct {
	// Plain units come from the calls for units, and have no mark, names or types.
	Plain bool
	Mark  abi.Mark
	// Stream numbers the writer's streams, for a batch and an end.
	Stream int64
}

// Part is one part of a message, less an array's structure.
type Part struct {
	// Span holds bytes or a tensor's values. In a decoded part it also covers text or a scalar.
	layout.Span
	Type abi.PartType
	Hint uint32
	Name string
	Text string
	// Scalar is an integer, a boolean, or the bits of a real.
	Scalar int64
	Tensor Tensor
}

// Values is a dictionary that never changes, in memory of its own.
type Values interface {
	Contents() *layout.Data
	Size() int64
	Retain()
	Release()
}

// Shared is a dictionary of an array.
type Shared struct {
	// Node is the dictionary's own, which follows the field that it encodes.
	Node   int
	Values Values
}

func damaged(format string, args ...any) error {
	return abi.Errorf(abi.StatusDamaged, "a unit's description is damaged, and the unit is dropped: "+format, args...)
}
