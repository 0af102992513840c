package layout

import (
	"arrowdev/abi"
	"arrowdev/internal/host/address"
)

// Read checks a C array's structure and describes it.
func (l *Layout) Read(source *abi.ArrowArray) (Data, error) {
	d := Empty(l)
	err := l.walk(0, source, 0, &d)
	return d, err
}

// Check is Read without the description.
func (l *Layout) Check(source *abi.ArrowArray) error { return l.walk(0, source, 0, nil) }

// walk checks the array of field i, whose parent reaches into needed rows.
func (l *Layout) walk(i int, a *abi.ArrowArray, needed int64, d *Data) error {
	f := &l.Fields[i]
	if a == nil || a.Release == 0 {
		return l.Errorf(i, "the array is NULL, released or moved")
	}
	var scratch Node
	n := &scratch
	if d != nil {
		n = &d.Nodes[i]
	}
	n.Length, n.Offset, n.NullCount, n.DataSize = a.Length, a.Offset, a.NullCount, Unknown
	if a.NBuffers == int64(f.NBuffers) && a.Buffers != 0 && f.Kind != View {
		for b := range f.NBuffers {
			n.Buffers[b] = *address.At[uintptr](a.Buffers + uintptr(b)*8)
		}
	} else if err := l.readOddBuffers(i, a, n, d); err != nil {
		return err
	}
	if err := l.checkNode(i, n, needed); err != nil {
		return err
	}
	switch {
	case a.NChildren != int64(f.NChildren) || a.NChildren > 0 && a.Children == 0:
		return l.Errorf(i, "the schema has %d children, but the array has %d or a NULL list of them", f.NChildren, a.NChildren)
	case f.HasDictionary != (a.Dictionary != 0):
		return l.Errorf(i, "only one of the schema and the array has a dictionary")
	case f.HasDictionary:
		return l.walk(i+1, address.At[abi.ArrowArray](a.Dictionary), 0, d)
	}
	needed = f.childRows(n)
	for c, at := range address.Slice[uintptr](a.Children, a.NChildren) {
		child := address.At[abi.ArrowArray](at)
		if k := f.Children[c]; l.Fields[k].isUsualLeaf(child, needed) {
			if d != nil {
				d.Nodes[k].readLeaf(child)
			}
		} else if err := l.walk(k, child, needed, d); err != nil {
			return err
		}
		if f.Kind == RunEnd {
			needed = child.Length
		}
	}
	return nil
}

// isUsualLeaf passes, at a fraction of walk's cost, the columns that most
// batches are made of. It passes nothing that walk would refuse or adjust.
func (f *Field) isUsualLeaf(a *abi.ArrowArray, needed int64) bool {
	if !f.leaf || a == nil || a.Release == 0 || a.NBuffers != int64(f.NBuffers) || a.Buffers == 0 ||
		uintptr(a.NChildren)|a.Dictionary != 0 || uint64(a.Length|a.Offset) > uint64(f.maxRows/2) || a.Length < max(needed, 1) {
		return false
	}
	buffers := address.At[[2]uintptr](a.Buffers)
	return buffers[1] != 0 && (a.NullCount == 0 || buffers[0] != 0 && a.NullCount >= Unknown && a.NullCount <= a.Length)
}

func (n *Node) readLeaf(a *abi.ArrowArray) {
	n.Length, n.Offset, n.NullCount, n.DataSize = a.Length, a.Offset, a.NullCount, Unknown
	*(*[2]uintptr)(n.Buffers[:]) = *address.At[[2]uintptr](a.Buffers)
	if a.NBuffers == 3 {
		n.Buffers[2] = address.At[[3]uintptr](a.Buffers)[2]
	}
}

// readOddBuffers handles views, and the spare NULL buffer that some producers
// give to types with no validity bitmap.
func (l *Layout) readOddBuffers(i int, a *abi.ArrowArray, n *Node, d *Data) error {
	f := &l.Fields[i]
	if a.NBuffers < 0 || a.NBuffers > 0 && a.Buffers == 0 {
		return l.Errorf(i, "n_buffers is %d but there are no such buffers", a.NBuffers)
	}
	if f.Kind == View && a.NBuffers > MaxDataBuffers+3 {
		return abi.Errorf(abi.StatusLimit, "field %s has more than the limit of %d data buffers", l.Path(i), MaxDataBuffers)
	}
	switch buffers := address.Slice[uintptr](a.Buffers, min(a.NBuffers, MaxDataBuffers+3)); {
	case f.Kind == View && len(buffers) >= 3:
		copy(n.Buffers[:], buffers[:2])
		data, sizes := buffers[2:len(buffers)-1], buffers[len(buffers)-1]
		if len(data) == 0 {
			return nil
		}
		if sizes == 0 {
			return l.Errorf(i, "the buffer of data buffer sizes is NULL")
		}
		if d != nil {
			n.Buffers[2], n.FirstSpan, n.NSpans = sizes, int32(len(d.Spans)), int32(len(data))
			for _, at := range data {
				d.Spans = append(d.Spans, Span{at, Unknown})
			}
		}
	case f.Kind == View:
		return l.Errorf(i, "format %q takes at least 3 buffers, not %d", f.Format, a.NBuffers)
	case !f.Validity && len(buffers) == f.NBuffers+1 && buffers[0] == 0:
		copy(n.Buffers[:], buffers[1:])
	case len(buffers) != f.NBuffers:
		return l.Errorf(i, "format %.64q takes %d buffers, not %d", f.Format, f.NBuffers, a.NBuffers)
	}
	return nil
}

// checkNode also gives the node the null count that its structure implies.
func (l *Layout) checkNode(i int, n *Node, needed int64) error {
	f := &l.Fields[i]
	switch {
	case n.Length < 0 || n.Offset < 0:
		return l.Errorf(i, "length %d or offset %d is negative", n.Length, n.Offset)
	case n.Length > f.maxRows || n.Offset > f.maxRows-n.Length:
		return abi.Errorf(abi.StatusLimit, "field %s: %d rows at offset %d pass the limit of 2^56 bytes", l.Path(i), n.Length, n.Offset)
	case n.Length < needed:
		return l.Errorf(i, "it has %d rows, but its parent needs %d", n.Length, needed)
	case n.NullCount < Unknown || n.NullCount > n.Length:
		return l.Errorf(i, "null_count is %d for %d rows", n.NullCount, n.Length)
	case f.Kind == Null:
		n.NullCount = n.Length
		return nil
	case !f.Validity || n.Buffers[0] == 0 || n.Length == 0:
		if n.NullCount > 0 {
			return l.Errorf(i, "null_count is %d but there is no validity bitmap", n.NullCount)
		}
		n.NullCount = 0
	}
	if n.Length == 0 {
		return nil
	}
	for b := range f.NBuffers {
		if n.Buffers[b] == 0 && !f.mayLack(b) {
			return l.Errorf(i, "buffer %d is NULL for %d rows", b, n.Length)
		}
	}
	return nil
}

// mayLack reports whether a buffer can be empty in an array that has rows.
func (f *Field) mayLack(buffer int) bool {
	return buffer == 0 && f.Validity || buffer == 2 && f.Kind == Binary || f.Kind == Fixed && f.Width == 0
}

// childRows is how many rows the node's structure alone needs of its children.
func (f *Field) childRows(n *Node) int64 {
	switch {
	case n.Length == 0:
		return 0
	case f.Kind == Struct || f.Kind == SparseUnion:
		return n.Offset + n.Length
	case f.Kind == FixedList:
		return (n.Offset + n.Length) * f.Width
	case f.Kind == RunEnd:
		return 1
	default:
		return 0
	}
}

// Check does for nodes that were not read from C what Read does.
func (d *Data) Check() error {
	l := d.Layout
	for i := range d.Nodes {
		needed := int64(0)
		if p := l.Fields[i].Parent; p >= 0 {
			needed = l.Fields[p].childRows(&d.Nodes[p])
			if l.Fields[p].Kind == RunEnd && i != p+1 {
				needed = d.Nodes[p+1].Length
			}
		}
		if err := l.checkNode(i, &d.Nodes[i], needed); err != nil {
			return err
		}
	}
	return nil
}
