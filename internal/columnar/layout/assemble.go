package layout

import "arrowdev/abi"

// Assemble describes an array from flat lists of nodes and of their buffers,
// and checks its structure and that each buffer is big enough.
func (l *Layout) Assemble(nodes []abi.Node, buffers []abi.Buffer) (Data, error) {
	if len(nodes) != len(l.Fields) {
		return Data{}, abi.Errorf(abi.StatusInvalidArgument, "the layout has %d nodes, but %d were given", len(l.Fields), len(nodes))
	}
	d := Empty(l)
	rest := buffers
	for i, given := range nodes {
		f, n := &l.Fields[i], &d.Nodes[i]
		extra := given.NBuffers - int64(f.NBuffers)
		if extra < 0 || extra > 0 && f.Kind != View || extra > MaxDataBuffers || given.NBuffers > int64(len(rest)) {
			return Data{}, l.Errorf(i, "format %.64q takes %d buffers; its node asks for %d of the %d left",
				f.Format, f.NBuffers, given.NBuffers, len(rest))
		}
		*n = Node{Length: given.Length, Offset: given.Offset, NullCount: given.NullCount, FirstSpan: int32(len(d.Spans)), NSpans: int32(extra)}
		for b, buffer := range rest[:given.NBuffers] {
			switch {
			case buffer.Size < 0 || buffer.Size > MaxBytes || buffer.Size > 0 && buffer.Address == 0:
				return Data{}, l.Errorf(i, "buffer %d has size %d at address %#x", b, buffer.Size, buffer.Address)
			case b >= f.NBuffers:
				d.Spans = append(d.Spans, Span{buffer.Address, buffer.Size})
			case buffer.Size > 0:
				n.Buffers[b], n.DataSize = buffer.Address, buffer.Size
			}
		}
		if n.Buffers[2] == 0 {
			n.DataSize = 0
		}
		rest = rest[given.NBuffers:]
	}
	if len(rest) > 0 {
		return Data{}, abi.Errorf(abi.StatusInvalidArgument, "%d buffers belong to no node", len(rest))
	}
	if err := d.Check(); err != nil {
		return Data{}, err
	}
	return d, d.checkSizes(nodes, buffers)
}

func (d *Data) checkSizes(nodes []abi.Node, buffers []abi.Buffer) error {
	for i, given := range nodes {
		for b := range d.Layout.Fields[i].NBuffers {
			if needed := d.BufferSize(i, b); buffers[b].Size < needed {
				return d.Layout.Errorf(i, "buffer %d has %d bytes, but its rows need %d", b, buffers[b].Size, needed)
			}
		}
		buffers = buffers[given.NBuffers:]
	}
	return nil
}
