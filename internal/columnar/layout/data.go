package layout

import (
	"slices"
	"unsafe"
)

// Unknown stands for a null count or a size that has not been found out.
const Unknown = -1

// Span is a run of bytes.
type Span struct {
	Address uintptr
	Size    int64
}

// Node is one field of an array. It holds no Go pointer.
type Node struct {
	Length, Offset, NullCount int64
	// Buffers are in Arrow's order. For a View, the third is where a foreign
	// producer put the sizes of the data buffers, or 0.
	Buffers [3]uintptr
	// DataSize is the size of a Binary's third buffer, or Unknown.
	DataSize int64
	// A View's data buffers are Data.Spans[FirstSpan:][:NSpans].
	FirstSpan, NSpans int32
}

// Data is an array's structure: one node for each of the layout's fields.
// It is not changed once it is shared.
type Data struct {
	Layout *Layout
	Nodes  []Node
	// Spans have Unknown sizes where their node says where to find those.
	Spans []Span
}

// Empty returns an array of no rows and no buffers.
func Empty(l *Layout) Data {
	first, ok := l.spare.Get().(*Node)
	if !ok {
		return Data{Layout: l, Nodes: make([]Node, len(l.Fields))}
	}
	nodes := unsafe.Slice(first, len(l.Fields))
	clear(nodes)
	return Data{Layout: l, Nodes: nodes}
}

// Recycle keeps the nodes for a later Empty, which spares the collector most
// of an array's garbage. Nothing else may refer to them.
func (d *Data) Recycle() {
	d.Layout.spare.Put(&d.Nodes[:len(d.Layout.Fields)][0])
	d.Nodes = nil
}

// Clone returns a copy that may be changed.
func (d *Data) Clone() Data {
	return Data{Layout: d.Layout, Nodes: slices.Clone(d.Nodes), Spans: slices.Clone(d.Spans)}
}

// SpansOf returns a node's data buffers.
func (d *Data) SpansOf(i int) []Span {
	n := &d.Nodes[i]
	return d.Spans[n.FirstSpan:][:n.NSpans]
}

// BufferSize returns how many bytes of a buffer the node's rows reach into,
// or Unknown.
func (d *Data) BufferSize(i, buffer int) int64 {
	f, n := &d.Layout.Fields[i], &d.Nodes[i]
	rows := n.Offset + n.Length
	switch {
	case n.Buffers[buffer] == 0:
		return 0
	case buffer == 0 && f.Validity || f.Kind == Bool:
		return (rows + 7) / 8
	case buffer == 0:
		return rows
	case buffer == 2 && f.Kind == Binary:
		return n.DataSize
	case f.Kind == Binary || f.Kind == List:
		return (rows + 1) * f.Width
	default:
		return rows * f.Width
	}
}

// Buffers yields a node's buffers, with a view's data buffers last.
func (d *Data) Buffers(i int) func(yield func(Span) bool) {
	return func(yield func(Span) bool) {
		for b := range d.Layout.Fields[i].NBuffers {
			if !yield(Span{d.Nodes[i].Buffers[b], d.BufferSize(i, b)}) {
				return
			}
		}
		for _, span := range d.SpansOf(i) {
			if !yield(span) {
				return
			}
		}
	}
}

// AnyAddress returns the address of some buffer that is not empty, or 0.
func (d *Data) AnyAddress() uintptr {
	for i := range d.Nodes {
		for buffer := range d.Buffers(i) {
			if buffer.Size > 0 && d.Nodes[i].Length > 0 {
				return buffer.Address
			}
		}
	}
	return 0
}

// Relocate passes the address of each buffer of nodes from to end through move.
func (d *Data) Relocate(from, end int, move func(uintptr) uintptr) {
	for i := from; i < end; i++ {
		n := &d.Nodes[i]
		for b, at := range n.Buffers[:d.Layout.Fields[i].NBuffers] {
			if at != 0 {
				n.Buffers[b] = move(at)
			}
		}
		spans := d.SpansOf(i)
		for k := range spans {
			spans[k].Address = move(spans[k].Address)
		}
	}
}

// Graft replaces the subtree at node i with another array of its layout.
func (d *Data) Graft(i int, subtree *Data) {
	for k, n := range subtree.Nodes {
		n.FirstSpan = int32(len(d.Spans))
		d.Nodes[i+k] = n
		d.Spans = append(d.Spans, subtree.SpansOf(k)...)
	}
}

// Subtree returns the array below and including a node. It shares d's slices.
func (d *Data) Subtree(i int) Data {
	return Data{Layout: d.Layout.Subtree(i), Nodes: d.Nodes[i:d.Layout.Fields[i].End], Spans: d.Spans}
}

// SameBuffers reports whether two arrays are the same rows of the same memory.
func (d *Data) SameBuffers(other *Data) bool {
	if len(d.Nodes) != len(other.Nodes) {
		return false
	}
	for i := range d.Nodes {
		a, b, used := &d.Nodes[i], &other.Nodes[i], d.Layout.Fields[i].NBuffers
		if a.Length == 0 && b.Length == 0 {
			continue
		}
		if a.Length != b.Length || a.Offset != b.Offset || !slices.Equal(a.Buffers[:used], b.Buffers[:used]) ||
			!slices.EqualFunc(d.SpansOf(i), other.SpansOf(i), func(x, y Span) bool { return x.Address == y.Address }) {
			return false
		}
	}
	return true
}
