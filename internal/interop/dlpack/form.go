// Package dlpack shares arrays as DLPack tensors, and tensors as arrays.
package dlpack

import (
	"encoding/json"
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
)

// MaxDimensions bounds a tensor's shape.
const MaxDimensions = 64

const (
	extensionName     = "ARROW:extension:name"
	extensionMetadata = "ARROW:extension:metadata"
	fixedShapeTensor  = "arrow.fixed_shape_tensor"
)

// Form is a tensor's type and shape.
type Form struct {
	// Code is a DLDataTypeCode.
	Code, Bits int32
	// Strides count elements; nil means row-major.
	Shape, Strides []int64
}

type elementType struct{ code, bits int32 }

var elementTypes = map[string]elementType{
	"c": {0, 8}, "s": {0, 16}, "i": {0, 32}, "l": {0, 64},
	"C": {1, 8}, "S": {1, 16}, "I": {1, 32}, "L": {1, 64},
	"e": {2, 16}, "f": {2, 32}, "g": {2, 64},
}

// tensorMetadata is that of Arrow's fixed-shape tensor type.
type tensorMetadata struct {
	Shape       []int64 `json:"shape"`
	Permutation []int   `json:"permutation,omitempty"`
}

func unsupported(format string, args ...any) error {
	return abi.Errorf(abi.StatusUnsupported, format, args...)
}

// product multiplies sizes, and gives -1 if one is negative or the result too large.
func product(sizes ...int64) int64 {
	n, empty := int64(1), false
	for _, size := range sizes {
		if size < 0 || size > layout.MaxBytes/n {
			return -1
		}
		n, empty = n*max(size, 1), empty || size == 0
	}
	if empty {
		return 0
	}
	return n
}

func rowMajor(shape []int64) []int64 {
	strides, stride := make([]int64, len(shape)), int64(1)
	for k := len(shape) - 1; k >= 0; k-- {
		strides[k], stride = stride, stride*max(shape[k], 1)
	}
	return strides
}

// formOf describes an array whose nodes are a chain of fixed-size lists that ends in numbers.
func formOf(d *layout.Data) (Form, error) {
	form, order := Form{Shape: []int64{d.Nodes[0].Length}}, []int{0}
	i := 0
	for ; d.Layout.Fields[i].Kind == layout.FixedList; i++ {
		inner, err := shapeOf(d.Layout, i)
		if err != nil {
			return form, err
		}
		for _, k := range inner.Permutation {
			order = append(order, len(form.Shape)+k)
		}
		form.Shape = append(form.Shape, inner.Shape...)
	}
	f := &d.Layout.Fields[i]
	element, ok := elementTypes[f.Format]
	switch {
	case f.Kind == layout.Bool:
		return form, unsupported("field %s holds bit-packed booleans, which DLPack cannot share; cast it to uint8", d.Layout.Path(i))
	case !ok || f.HasDictionary:
		return form, unsupported("field %s (format %.64q) is not plain numbers, so it cannot be a tensor", d.Layout.Path(i), f.Format)
	case len(order) > MaxDimensions:
		return form, abi.Errorf(abi.StatusLimit, "the tensor would pass the limit of %d dimensions", MaxDimensions)
	}
	stored, strides := slices.Clone(form.Shape), rowMajor(form.Shape)
	for k, from := range order {
		form.Shape[k], form.Strides = stored[from], append(form.Strides, strides[from])
	}
	form.Code, form.Bits = element.code, element.bits
	return form, nil
}

// shapeOf returns the stored shape of a fixed-size list's values, and their permutation.
func shapeOf(l *layout.Layout, i int) (tensorMetadata, error) {
	f := &l.Fields[i]
	m := tensorMetadata{Shape: []int64{f.Width}}
	if f.Lookup(extensionName) == fixedShapeTensor {
		m.Shape = nil
		if json.Unmarshal([]byte(f.Lookup(extensionMetadata)), &m) != nil || product(m.Shape...) != f.Width {
			return m, l.Errorf(i, "its tensor metadata gives no shape of %d values", f.Width)
		}
	}
	identity := make([]int, len(m.Shape))
	for k := range identity {
		identity[k] = k
	}
	if m.Permutation == nil {
		m.Permutation = identity
	} else if !slices.Equal(slices.Sorted(slices.Values(m.Permutation)), identity) {
		return m, l.Errorf(i, "its tensor metadata has the invalid permutation %v", m.Permutation)
	}
	return m, nil
}

// checkWithin checks that a form reads only the first size bytes, and fills in its strides.
func (f *Form) checkWithin(size int64) error {
	elements := product(f.Shape...)
	if f.Bits <= 0 || f.Bits > 255 || f.Bits%8 != 0 || f.Code < 0 || f.Code > 255 || elements < 0 {
		return abi.Errorf(abi.StatusInvalidArgument, "there is no tensor of type code %d, %d bits and shape %v", f.Code, f.Bits, f.Shape)
	}
	if f.Strides == nil {
		f.Strides = rowMajor(f.Shape)
	}
	if elements == 0 {
		return nil
	}
	reach := int64(1)
	for k, n := range f.Shape {
		step := product(n-1, f.Strides[k])
		reach += step
		if step < 0 {
			reach = -1
			break
		}
	}
	if bytes := product(reach, int64(f.Bits/8)); bytes < 0 || bytes > size {
		return abi.Errorf(abi.StatusInvalidArgument, "shape %v with strides %v does not lie within the array's %d bytes", f.Shape, f.Strides, size)
	}
	return nil
}
