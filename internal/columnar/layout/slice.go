package layout

import (
	"slices"

	"arrowdev/abi"
)

// Slice returns some of the rows.
func (d *Data) Slice(offset, length int64) (Data, error) {
	if rows := d.Nodes[0].Length; offset < 0 || length < 0 || offset > rows || length > rows-offset {
		return Data{}, abi.Errorf(abi.StatusInvalidArgument, "cannot take %d rows at offset %d from an array of %d", length, offset, rows)
	}
	sliced := Data{Layout: d.Layout, Nodes: slices.Clone(d.Nodes), Spans: d.Spans}
	sliced.narrow(0, offset, length)
	return sliced, nil
}

func (d *Data) narrow(i int, offset, length int64) {
	n := &d.Nodes[i]
	switch {
	case n.NullCount == 0 || length == n.Length:
	case n.NullCount == n.Length || length == 0:
		n.NullCount = length
	default:
		n.NullCount = Unknown
	}
	if length > 0 {
		n.Offset += offset
	}
	n.Length = length
}

// Ragged reports whether Flatten has anything to do.
func (d *Data) Ragged() bool {
	f, root := &d.Layout.Fields[0], &d.Nodes[0]
	if f.Kind != Struct || root.NullCount != 0 {
		return false
	}
	for _, c := range f.Children {
		if d.Nodes[c].Length != root.Length {
			return true
		}
	}
	return root.Offset != 0
}

// Settled reports whether every null count is known, and d is not Ragged.
func (d *Data) Settled() bool {
	for i := range d.Nodes {
		if d.Nodes[i].NullCount == Unknown {
			return false
		}
	}
	return !d.Ragged()
}

// Flatten moves a batch's offset and length into its columns, where
// consumers of record batches expect them. It changes d, which is Ragged.
func (d *Data) Flatten() {
	root := &d.Nodes[0]
	for _, c := range d.Layout.Fields[0].Children {
		d.narrow(c, root.Offset, root.Length)
	}
	root.Offset, root.Buffers[0] = 0, 0
}

func (d *Data) columnNode(column int64) (int, error) {
	switch f := &d.Layout.Fields[0]; {
	case f.Kind != Struct:
		return 0, errNoColumns(f)
	case column < 0 || column >= int64(f.NChildren):
		return 0, abi.Errorf(abi.StatusInvalidArgument, "there is no column %d among %d", column, f.NChildren)
	default:
		return f.Children[column], nil
	}
}

func errNoColumns(f *Field) error {
	return abi.Errorf(abi.StatusInvalidArgument, "only a struct array has columns; this one has format %.64q", f.Format)
}

// Column returns a struct's child, cut to the struct's rows.
func (d *Data) Column(column int64) (Data, error) {
	i, err := d.columnNode(column)
	if err != nil {
		return Data{}, err
	}
	root := &d.Nodes[0]
	if root.NullCount != 0 {
		return Data{}, abi.Errorf(abi.StatusUnsupported, "the struct may have null rows, which its column alone would not show; select the column instead")
	}
	child := d.Subtree(i)
	child.Nodes = slices.Clone(child.Nodes)
	child.narrow(0, root.Offset, root.Length)
	return child, nil
}

// Select returns a struct of some of a struct's children.
func (d *Data) Select(columns []int64) (Data, error) {
	if f := &d.Layout.Fields[0]; f.Kind != Struct {
		return Data{}, errNoColumns(f)
	}
	specs, nodes := []Spec{d.Layout.Fields[0].Spec}, []Node{d.Nodes[0]}
	specs[0].NChildren = len(columns)
	selected := Data{Nodes: nodes}
	for _, column := range columns {
		i, err := d.columnNode(column)
		if err != nil {
			return Data{}, err
		}
		if specs = append(specs, d.Layout.Specs(i)...); len(specs) > MaxFields {
			return Data{}, errTooManyFields()
		}
		// A column may be chosen twice, and no two nodes may share spans.
		child, at := d.Subtree(i), len(selected.Nodes)
		selected.Nodes = append(selected.Nodes, child.Nodes...)
		selected.Graft(at, &child)
	}
	var err error
	selected.Layout, err = New(specs)
	return selected, err
}
