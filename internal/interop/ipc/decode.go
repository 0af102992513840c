package ipc

import (
	"encoding/binary"
	"iter"

	"arrowdev/abi"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/validate"
	"arrowdev/internal/host/address"
)

// outside yields the fields, from first on, that are in no dictionary's values.
// Those are the ones that a message holds.
func outside(l *layout.Layout, first int) iter.Seq2[int, *layout.Field] {
	return func(yield func(int, *layout.Field) bool) {
		for i := first; i < len(l.Fields) && yield(i, &l.Fields[i]); i++ {
			if l.Fields[i].HasDictionary {
				i = l.Fields[i].End - 1
			}
		}
	}
}

// nextPair takes the first entry from a list of nodes or of buffers.
func nextPair(list *[]byte) (first, second int64) {
	entry := (*list)[:pairBytes]
	*list = (*list)[pairBytes:]
	return int64(binary.LittleEndian.Uint64(entry)), int64(binary.LittleEndian.Uint64(entry[8:]))
}

// hasOldBitmap reports whether a field lists a validity bitmap that it has lacked since Arrow 1.0.
func hasOldBitmap(f *layout.Field, version int64) bool {
	return version == versionV4 && !f.Validity && f.Kind != layout.Null
}

// countBuffers gives each field's node its number of buffers, having checked
// that the batch lists just the nodes and buffers that the fields take.
func countBuffers(m *message, batch table, l *layout.Layout, first int) ([]abi.Node, error) {
	nodes := make([]abi.Node, len(l.Fields))
	for i := range nodes {
		nodes[i].NBuffers = int64(l.Fields[i].NBuffers)
	}
	listedNodes, listedBuffers := len(batch.vector(batchNodes, pairBytes))/pairBytes, int64(len(batch.vector(batchBuffers, pairBytes))/pairBytes)
	// Counts to spare are passed over, since they say nothing about any field.
	counts := batch.vector(batchVariadicCounts, 8)
	wantedNodes, wantedBuffers := 0, int64(0)
	for i, f := range outside(l, first) {
		if f.Kind == layout.View {
			if len(counts) == 0 {
				return nil, l.Errorf(i, "the message does not say how many data buffers its views have")
			}
			count := binary.LittleEndian.Uint64(counts)
			if count > uint64(listedBuffers) {
				return nil, l.Errorf(i, "its views claim %d data buffers in a batch of %d buffers", count, listedBuffers)
			}
			nodes[i].NBuffers, counts = nodes[i].NBuffers+int64(count), counts[8:]
		}
		if hasOldBitmap(f, m.version) {
			wantedBuffers++
		}
		wantedNodes, wantedBuffers = wantedNodes+1, wantedBuffers+nodes[i].NBuffers
	}
	if listedNodes != wantedNodes || listedBuffers != wantedBuffers {
		return nil, invalid("a batch does not match its schema: it lists %d fields and %d buffers, not %d and %d",
			listedNodes, listedBuffers, wantedNodes, wantedBuffers)
	}
	return nodes, nil
}

// decode describes a batch whose columns are the fields of l from first on: 1
// under a schema's root, or 0 for a dictionary's values. The structure and the
// buffers' sizes are checked, and the dictionaries left empty. The buffers are
// in m.memory, which it replaces with a smaller one where it can.
func (s *schema) decode(m *message, batch table, l *layout.Layout, first int) (layout.Data, error) {
	if !batch.present() {
		return layout.Data{}, invalid("a message has no batch in it")
	}
	nodes, err := countBuffers(m, batch, l, first)
	if err != nil {
		return layout.Data{}, err
	}
	body, err := openBody(m, batch)
	if err != nil {
		return layout.Data{}, err
	}
	defer body.close()

	rows, entries := batch.number(batchLength, 8, 0), batch.vector(batchNodes, pairBytes)
	nodes[0].Length = rows
	var buffers []abi.Buffer
	described := 0
	// The root and the dictionaries' values have buffers that no message lists.
	skipTo := func(i int) {
		for ; described < i; described++ {
			buffers = append(buffers, make([]abi.Buffer, nodes[described].NBuffers)...)
		}
	}
	for i, f := range outside(l, first) {
		skipTo(i)
		described++
		n := &nodes[i]
		n.Length, n.NullCount = nextPair(&entries)
		if f.Parent == first-1 && n.Length != rows {
			return layout.Data{}, l.Errorf(i, "it has %d rows in a batch of %d", n.Length, rows)
		}
		if hasOldBitmap(f, m.version) {
			if n.NullCount != 0 {
				return layout.Data{}, l.Errorf(i, "it has nulls of its own, which Arrow 1.0 did away with")
			}
			body.skip()
		} else if f.Kind == layout.SparseUnion || f.Kind == layout.DenseUnion {
			n.NullCount = 0 // Some writers count the children's.
		}
		for b := range int(n.NBuffers) {
			var bytes []byte
			// Nothing would check what is in a buffer that no row uses.
			if n.Length == 0 || b == 0 && f.Validity && n.NullCount == 0 {
				body.skip()
			} else if bytes, err = body.next(); err != nil {
				return layout.Data{}, about("read field", l.Path(i), err)
			}
			if s.bigEndian && b > 0 && b < f.NBuffers && len(bytes) > 0 {
				swapBuffer(f, b, bytes)
			}
			buffers = append(buffers, abi.Buffer{Address: address.Of(bytes), Size: int64(len(bytes))})
		}
	}
	skipTo(len(nodes))
	return l.Assemble(nodes, buffers)
}

// validateRows checks all of an array's contents but its dictionaries'.
func validateRows(data *layout.Data) error {
	for i := range outside(data.Layout, 0) {
		if err := validate.Node(contents.Reader{Data: data}, i); err != nil {
			return err
		}
	}
	return nil
}

// validateValues is validateRows for a dictionary's values, which come apart
// from the dictionaries inside them. Their indices may have any size.
func validateValues(values *layout.Data) error {
	unbounded := values.Clone()
	for _, i := range values.Layout.Dictionaries {
		unbounded.Nodes[i+1].Length = layout.MaxBytes
	}
	return validateRows(&unbounded)
}
