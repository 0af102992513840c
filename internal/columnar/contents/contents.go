// Package contents reads what is in an array's buffers, wherever they are.
// Packing and full validation share it, and with it their bounds checks.
package contents

import (
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// Remote brings a device's bytes to the host. What it returns stays valid
// until its user is done.
type Remote interface {
	Fetch(at uintptr, size int64) (uintptr, error)
	// FetchSizes is Fetch for the sizes of a view's data buffers, which most
	// producers keep on the host.
	FetchSizes(at uintptr, size int64) (uintptr, error)
}

// Reader reads one array. With no Remote, the array is on the host.
type Reader struct {
	*layout.Data
	Remote Remote
}

// Bytes returns part of a buffer.
func (r Reader) Bytes(buffer uintptr, from, size int64) ([]byte, error) {
	at := buffer + uintptr(from)
	if r.Remote != nil && size > 0 {
		var err error
		if at, err = r.Remote.Fetch(at, size); err != nil {
			return nil, err
		}
	}
	return address.Bytes(at, size), nil
}

// Bits returns n bits of a buffer. An absent buffer reads as all set.
func (r Reader) Bits(buffer uintptr, from, n int64) (Bits, error) {
	if buffer == 0 || n == 0 {
		return Bits{First: from}, nil
	}
	bytes, err := r.Bytes(buffer, from/8, (from%8+n+7)/8)
	return Bits{Bytes: bytes, First: from &^ 7}, err
}

// Validity returns which of n rows are valid. Rows count from the start of
// the node's buffers, here and below.
func (r Reader) Validity(i int, from, n int64) (Bits, error) {
	node := &r.Nodes[i]
	if node.NullCount == 0 || !r.Layout.Fields[i].Validity {
		return Bits{}, nil
	}
	return r.Bits(node.Buffers[0], from, n)
}

// CountNulls counts the nulls in a node's bitmap.
func (r Reader) CountNulls(i int) (int64, error) {
	node := &r.Nodes[i]
	valid, err := r.Bits(node.Buffers[0], node.Offset, node.Length)
	if err != nil {
		return 0, err
	}
	return node.Length - valid.Count(node.Offset, node.Length), nil
}

// Integers returns n integers of one of a node's buffers.
func (r Reader) Integers(i, buffer int, from, n int64) (Integers, error) {
	width := r.Layout.Fields[i].Width
	bytes, err := r.Bytes(r.Nodes[i].Buffers[buffer], from*width, n*width)
	return Integers{Bytes: bytes, Width: width, First: from}, err
}

// OffsetLimit is the most that an offset of a binary or list node may be.
func (r Reader) OffsetLimit(i int) int64 {
	switch node := &r.Nodes[i]; {
	case r.Layout.Fields[i].Kind != layout.Binary:
		return r.Nodes[i+1].Length
	case node.Buffers[2] == 0:
		return 0
	case node.DataSize == layout.Unknown:
		return layout.MaxBytes
	default:
		return node.DataSize
	}
}

// CheckRange checks that the offsets from and to, of a row or rows, are in order and in bounds.
func (r Reader) CheckRange(i int, row, from, to int64) error {
	limit := r.OffsetLimit(i)
	switch row -= r.Nodes[i].Offset; {
	case from == to && from >= 0 && r.Layout.Fields[i].Kind == layout.Binary && r.Nodes[i].Buffers[2] == 0:
		return nil
	case from < 0 || to < from:
		return r.Layout.Errorf(i, "the offsets at row %d run from %d to %d", row, from, to)
	case to > limit:
		return r.Layout.Errorf(i, "the offsets at row %d reach %d, past the end of the values at %d", row, to, limit)
	}
	return nil
}

// DataBuffers returns a view node's data buffers, with their sizes.
func (r Reader) DataBuffers(i int) ([]layout.Span, error) {
	spans, at := r.SpansOf(i), r.Nodes[i].Buffers[2]
	if at == 0 {
		return spans, nil
	}
	if r.Remote != nil {
		var err error
		if at, err = r.Remote.FetchSizes(at, 8*int64(len(spans))); err != nil {
			return nil, err
		}
	}
	sized := make([]layout.Span, len(spans))
	for k, size := range address.Slice[int64](at, int64(len(spans))) {
		if size < 0 || size > layout.MaxBytes || size > 0 && spans[k].Address == 0 {
			return nil, r.Layout.Errorf(i, "data buffer %d has size %d at address %#x", k, size, spans[k].Address)
		}
		sized[k] = layout.Span{Address: spans[k].Address, Size: size}
	}
	return sized, nil
}

// Views returns n views.
func (r Reader) Views(i int, from, n int64) ([]layout.ViewHeader, error) {
	bytes, err := r.Bytes(r.Nodes[i].Buffers[1], from*layout.ViewSize, n*layout.ViewSize)
	return address.Recast[layout.ViewHeader](bytes), err
}

// CheckView checks that a view's bytes are inside the data buffers.
func (r Reader) CheckView(i int, row int64, view layout.ViewHeader, buffers []layout.Span) error {
	switch row -= r.Nodes[i].Offset; {
	case view.Length < 0:
		return r.Layout.Errorf(i, "the view at row %d has length %d", row, view.Length)
	case view.Length <= layout.InlineSize:
	case view.Buffer < 0 || int(view.Buffer) >= len(buffers):
		return r.Layout.Errorf(i, "the view at row %d names data buffer %d of %d", row, view.Buffer, len(buffers))
	case view.Offset < 0 || int64(view.Offset)+int64(view.Length) > buffers[view.Buffer].Size:
		return r.Layout.Errorf(i, "the view at row %d takes %d bytes at %d from a data buffer of %d",
			row, view.Length, view.Offset, buffers[view.Buffer].Size)
	}
	return nil
}

// UnionChild returns the position among a union's children that a type id selects.
func (r Reader) UnionChild(i int, row int64, id byte) (int, error) {
	ids := r.Layout.Fields[i].ChildOf
	if int(id) >= len(ids) || ids[id] < 0 {
		return 0, r.Layout.Errorf(i, "row %d has type id %d, which the union lacks", row-r.Nodes[i].Offset, int8(id))
	}
	return int(ids[id]), nil
}

// CheckUnionOffset checks a dense union's offset into the child at a position.
func (r Reader) CheckUnionOffset(i int, row int64, position int, offset int64) error {
	if rows := r.Nodes[r.Layout.Fields[i].Children[position]].Length; offset < 0 || offset >= rows {
		return r.Layout.Errorf(i, "row %d has offset %d into a child of %d rows", row-r.Nodes[i].Offset, offset, rows)
	}
	return nil
}

// RunEnds returns a run-end encoded node's run ends, numbered from 0, having
// checked that the last covers the node's rows.
func (r Reader) RunEnds(i int) (Integers, error) {
	node, child := &r.Nodes[i], &r.Nodes[i+1]
	ends, err := r.Integers(i+1, 1, child.Offset, child.Length)
	ends.First = 0
	if err == nil && node.Length > 0 && ends.At(child.Length-1) < node.Offset+node.Length {
		err = r.Layout.Errorf(i, "the last run ends at %d, before row %d", ends.At(child.Length-1), node.Offset+node.Length)
	}
	return ends, err
}
