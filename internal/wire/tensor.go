package wire

import (
	"slices"

	"arrowdev/internal/columnar/layout"
)

// MaxDimensions bounds a tensor's shape.
const MaxDimensions = 64

// Tensor describes values that lie together with no gaps.
type Tensor struct {
	// These are DLPack's type.
	Code, Bits uint8
	Lanes      uint16
	Shape      []int64
	// Order lists the dimensions as they lie in memory, outermost first. Empty means row-major.
	Order []int64
}

// ElementSize is the bytes of one value, or 0 if they are not whole.
func (t *Tensor) ElementSize() int64 {
	if bits := int64(t.Bits) * int64(t.Lanes); bits%8 == 0 {
		return bits / 8
	}
	return 0
}

// Size is the bytes of all the values, or -1 if there can be no such tensor.
func (t *Tensor) Size() int64 {
	size := t.ElementSize()
	if size == 0 || len(t.Shape) > MaxDimensions || len(t.Order) != 0 && len(t.Order) != len(t.Shape) {
		return -1
	}
	var seen uint64
	for _, k := range t.Order {
		if k < 0 || k >= int64(len(t.Order)) || seen&(1<<k) != 0 {
			return -1
		}
		seen |= 1 << k
	}
	for _, n := range t.Shape {
		if n < 0 || n > layout.MaxBytes/size {
			return -1
		}
		size *= max(n, 1)
	}
	if slices.Contains(t.Shape, 0) {
		return 0
	}
	return size
}

// Strides fills in each dimension's stride, in elements.
func (t *Tensor) Strides(strides []int64) []int64 {
	stride := int64(1)
	for position := len(t.Shape) - 1; position >= 0; position-- {
		k := int64(position)
		if len(t.Order) > 0 {
			k = t.Order[position]
		}
		strides[k], stride = stride, stride*max(t.Shape[k], 1)
	}
	return strides
}

func (w *words) tensor(t *Tensor) {
	w.put(int64(t.Code)|int64(t.Bits)<<8|int64(t.Lanes)<<16, int64(len(t.Shape)))
	w.put(t.Shape...)
	w.put(int64(len(t.Order)))
	w.put(t.Order...)
}

func (c *cursor) tensor() Tensor {
	element := c.word()
	return Tensor{Code: uint8(element), Bits: uint8(element >> 8), Lanes: uint16(element >> 16), Shape: c.list(), Order: c.list()}
}
