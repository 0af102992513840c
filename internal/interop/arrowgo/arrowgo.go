// Package arrowgo converts host arrays between layout.Data and arrow-go, with
// no copy. The layout stays the truth about names, flags and metadata, some of
// which arrow-go's types cannot hold.
package arrowgo

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"arrowdev/abi"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// Storage returns a type with a field's buffers and nothing else: values are
// bytes, a map is a list, and a dictionary-encoded field is only its indices.
func Storage(l *layout.Layout, i int) arrow.DataType {
	f := &l.Fields[i]
	children := make([]arrow.Field, len(f.Children))
	for position, child := range f.Children {
		children[position] = arrow.Field{Type: Storage(l, child), Nullable: true}
	}
	large := f.Width == 8
	switch {
	case f.Kind == layout.Null:
		return arrow.Null
	case f.Kind == layout.Bool:
		return arrow.FixedWidthTypes.Boolean
	case f.Kind == layout.Fixed && f.Signed && f.Width > 1:
		return signed[f.Width]
	case f.Kind == layout.Fixed:
		return &arrow.FixedSizeBinaryType{ByteWidth: int(f.Width)}
	case f.Kind == layout.Binary && large:
		return arrow.BinaryTypes.LargeBinary
	case f.Kind == layout.Binary:
		return arrow.BinaryTypes.Binary
	case f.Kind == layout.View:
		return arrow.BinaryTypes.BinaryView
	case f.Kind == layout.List && large:
		return arrow.LargeListOfField(children[0])
	case f.Kind == layout.List:
		return arrow.ListOfField(children[0])
	case f.Kind == layout.ListView && large:
		return arrow.LargeListViewOfField(children[0])
	case f.Kind == layout.ListView:
		return arrow.ListViewOfField(children[0])
	case f.Kind == layout.FixedList:
		return arrow.FixedSizeListOfField(int32(f.Width), children[0])
	case f.Kind == layout.SparseUnion:
		return arrow.SparseUnionOf(children, typeIDs(f))
	case f.Kind == layout.DenseUnion:
		return arrow.DenseUnionOf(children, typeIDs(f))
	case f.Kind == layout.RunEnd:
		return arrow.RunEndEncodedOf(children[0].Type, children[1].Type)
	default:
		return arrow.StructOf(children...)
	}
}

// signed holds the types that run ends may have, by width.
var signed = [...]arrow.DataType{2: arrow.PrimitiveTypes.Int16, 4: arrow.PrimitiveTypes.Int32, 8: arrow.PrimitiveTypes.Int64}

func typeIDs(f *layout.Field) []arrow.UnionTypeCode {
	ids := make([]arrow.UnionTypeCode, len(f.Children))
	for id, position := range f.ChildOf {
		if position >= 0 {
			ids[position] = arrow.UnionTypeCode(id)
		}
	}
	return ids
}

// ToArrow shows node i to arrow-go as a type that has the same buffers. The
// result holds no reference to them, and needs no release.
func ToArrow(d *layout.Data, i int, as arrow.DataType) (arrow.ArrayData, error) {
	f, n := &d.Layout.Fields[i], &d.Nodes[i]
	buffers, err := buffersOf(contents.Reader{Data: d}, i)
	if err != nil {
		return nil, err
	}
	children := make([]arrow.ArrayData, len(f.Children))
	if nested, ok := as.(arrow.NestedType); ok {
		for position, field := range nested.Fields() {
			if children[position], err = ToArrow(d, f.Children[position], field.Type); err != nil {
				return nil, err
			}
		}
	}
	data := array.NewData(as, int(n.Length), buffers, children, int(n.NullCount), int(n.Offset))
	if encoded, ok := as.(*arrow.DictionaryType); ok {
		values, err := ToArrow(d, i+1, encoded.ValueType)
		if err != nil {
			return nil, err
		}
		data.SetDictionary(values)
	}
	return data, nil
}

// buffersOf follows arrow-go, which keeps a place for a bitmap in every array.
func buffersOf(r contents.Reader, i int) ([]*memory.Buffer, error) {
	f, n := &r.Layout.Fields[i], &r.Nodes[i]
	var buffers []*memory.Buffer
	if !f.Validity {
		buffers = append(buffers, nil)
	}
	for b := range f.NBuffers {
		size := r.BufferSize(i, b)
		if size == layout.Unknown {
			size = 0
			if n.Length > 0 {
				offsets, err := r.Integers(i, 1, n.Offset+n.Length, 1)
				if err != nil {
					return nil, err
				}
				size = offsets.At(n.Offset + n.Length)
			}
		}
		buffers = append(buffers, memory.NewBufferBytes(address.Bytes(n.Buffers[b], size)))
	}
	if f.Validity && n.Buffers[0] == 0 {
		buffers[0] = nil
	}
	if f.Kind != layout.View {
		return buffers, nil
	}
	spans, err := r.DataBuffers(i)
	for _, span := range spans {
		buffers = append(buffers, memory.NewBufferBytes(address.Bytes(span.Address, span.Size)))
	}
	return buffers, err
}

// Dictionaries gives the values of dictionary-encoded field i, whose indices
// are given, or nil if there are none.
type Dictionaries func(i int, indices arrow.ArrayData) arrow.ArrayData

// Visit calls visit with each node of an array, in the layout's order, and
// with its buffers as the C data interface lists them. The nodes of an absent
// dictionary have nil data.
func Visit(l *layout.Layout, i int, data arrow.ArrayData, dictionaries Dictionaries, visit func(i int, data arrow.ArrayData, buffers [][]byte)) {
	f := &l.Fields[i]
	if data == nil {
		for ; i < f.End; i++ {
			visit(i, nil, make([][]byte, l.Fields[i].NBuffers))
		}
		return
	}
	given := data.Buffers()
	if !f.Validity {
		given = given[min(1, len(given)):]
	}
	buffers := make([][]byte, max(f.NBuffers, len(given)))
	for b, buffer := range given {
		if buffer != nil {
			buffers[b] = buffer.Bytes()
		}
	}
	if f.Kind != layout.View {
		buffers = buffers[:f.NBuffers]
	}
	visit(i, data, buffers)
	if f.HasDictionary {
		Visit(l, i+1, dictionaries(i, data), dictionaries, visit)
	}
	for position, child := range f.Children {
		Visit(l, child, data.Children()[position], dictionaries, visit)
	}
}

// FromArrow describes an array of the layout, and checks its structure and
// the sizes of its buffers. The caller keeps those alive and in place.
func FromArrow(l *layout.Layout, data arrow.ArrayData, dictionaries Dictionaries) (layout.Data, error) {
	nodes := make([]abi.Node, len(l.Fields))
	var flat []abi.Buffer
	Visit(l, 0, data, dictionaries, func(i int, data arrow.ArrayData, buffers [][]byte) {
		nodes[i].NBuffers = int64(len(buffers))
		if data != nil {
			nodes[i].Length, nodes[i].Offset, nodes[i].NullCount = int64(data.Len()), int64(data.Offset()), int64(data.NullN())
		}
		for _, buffer := range buffers {
			flat = append(flat, abi.Buffer{Address: address.Of(buffer), Size: int64(len(buffer))})
		}
	})
	return l.Assemble(nodes, flat)
}
