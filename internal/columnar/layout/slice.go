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
	chosen := make([]Named, len(columns))
	for k, column := range columns {
		i, err := d.columnNode(column)
		if err != nil {
			return Data{}, err
		}
		child := d.Subtree(i)
		chosen[k] = Named{d.Layout.Fields[i].Name, &child}
	}
	return structOf(d.Layout.Fields[0].Spec, d.Nodes[0], chosen)
}

// Named is a column of a batch.
type Named struct {
	Name string
	Data *Data
}

// Join returns a struct of the columns of batch, which may be nil, and some
// more. One with the name of a column of batch takes its place.
func Join(batch *Data, more []Named) (Data, error) {
	root, columns, places := Spec{Format: "+s"}, []Named(nil), map[string]int{}
	switch {
	case batch != nil:
		if f := &batch.Layout.Fields[0]; f.Kind != Struct {
			return Data{}, errNoColumns(f)
		}
		root = batch.Layout.Fields[0].Spec
	case len(more) == 0:
		return Data{}, abi.Errorf(abi.StatusInvalidArgument, "there is neither a batch nor a column to join")
	}
	for k := range root.NChildren {
		column, err := batch.Column(int64(k))
		if err != nil {
			return Data{}, err
		}
		name := column.Layout.Fields[0].Name
		columns, places[name] = append(columns, Named{name, &column}), k
	}
	if batch == nil {
		batch = more[0].Data
	}
	rows := batch.Nodes[0].Length
	for _, column := range more {
		if n := column.Data.Nodes[0].Length; n != rows {
			return Data{}, abi.Errorf(abi.StatusInvalidArgument, "column %.64q has %d rows, but the batch has %d", column.Name, n, rows)
		}
		if k, replaces := places[column.Name]; replaces {
			columns[k] = column
			delete(places, column.Name)
		} else {
			columns = append(columns, column)
		}
	}
	return structOf(root, Node{Length: rows}, columns)
}

func structOf(root Spec, node Node, columns []Named) (Data, error) {
	root.NChildren = len(columns)
	specs, joined := []Spec{root}, Data{Nodes: []Node{node}}
	for _, column := range columns {
		at := len(specs)
		specs = append(specs, column.Data.Layout.Specs(0)...)
		if len(specs) > MaxFields {
			return Data{}, errTooManyFields()
		}
		specs[at].Name = column.Name
		// A column may come twice, and no two nodes may share spans.
		joined.Nodes = append(joined.Nodes, column.Data.Nodes...)
		joined.Graft(at, column.Data)
	}
	var err error
	joined.Layout, err = New(specs)
	return joined, err
}
