package ipc

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"arrowdev/abi"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// growing is an array that rows are added to, in time that depends only on the
// rows added. A copy of its Data stays valid while memory is held: no row is
// changed once written, and a buffer that is full is copied but not freed.
// The nodes of its dictionaries stay empty.
type growing struct {
	layout.Data
	memory *heap
	// buffers are by node, with a view's data buffers last. Their spare capacity is zeroed.
	buffers [][][]byte
}

func newGrowing(l *layout.Layout) *growing {
	g := &growing{Data: layout.Empty(l), memory: new(heap), buffers: make([][][]byte, len(l.Fields))}
	for i, f := range outside(l, 0) {
		g.buffers[i] = make([][]byte, f.NBuffers)
	}
	return g
}

// add appends valid rows. After a failure only memory may be used.
func (g *growing) add(rows *layout.Data) error {
	added, err := packRows(rows, true)
	if err != nil {
		return err
	}
	defer added.memory.release()
	a := addition{growing: g, added: &added.Data, before: slices.Clone(g.Nodes)}
	g.Spans = nil
	for i, f := range outside(g.Layout, 0) {
		if added.Nodes[i].Length > 0 {
			a.node(i, f)
		}
		n := &g.Nodes[i]
		n.FirstSpan, n.NSpans = int32(len(g.Spans)), int32(len(g.buffers[i])-f.NBuffers)
		for b, buffer := range g.buffers[i] {
			if b < f.NBuffers {
				n.Buffers[b] = address.Of(buffer)
			} else {
				g.Spans = append(g.Spans, layout.Span{Address: address.Of(buffer), Size: int64(len(buffer))})
			}
		}
	}
	if a.err != nil {
		return a.err
	}
	return g.Check()
}

// addition is one add. After its first failure its methods do nothing, and give no bytes.
type addition struct {
	*growing
	added  *layout.Data
	before []layout.Node
	err    error
}

func (a *addition) node(i int, f *layout.Field) {
	n, added := &a.Nodes[i], &a.added.Nodes[i]
	n.Length, n.NullCount = n.Length+added.Length, n.NullCount+added.NullCount
	if f.Validity && n.NullCount > 0 {
		a.bits(i, 0)
	}
	switch f.Kind {
	case layout.Bool:
		a.bits(i, 1)
	case layout.Fixed:
		values := a.whole(i, 1)
		if i > 0 && f.Parent == i-1 && a.Layout.Fields[i-1].Kind == layout.RunEnd {
			a.shift(i, values, a.before[i-1].Length, a.added.Nodes[i-1].Length)
		}
	case layout.Binary:
		a.shift(i, a.offsets(i), n.DataSize, added.DataSize)
		a.whole(i, 2)
		n.DataSize += added.DataSize
	case layout.List:
		a.shift(i, a.offsets(i), a.before[i+1].Length, a.added.Nodes[i+1].Length)
	case layout.ListView:
		a.shift(i, a.whole(i, 1), a.before[i+1].Length, a.added.Nodes[i+1].Length)
		a.whole(i, 2)
	case layout.View:
		a.views(i)
	case layout.SparseUnion:
		a.whole(i, 0)
	case layout.DenseUnion:
		for _, child := range f.Children {
			a.checkFits(i, a.before[child].Length+a.added.Nodes[child].Length)
		}
		ids := a.whole(i, 0)
		offsets := address.Recast[int32](a.whole(i, 1))
		for row := range offsets {
			offsets[row] += int32(a.before[f.Children[f.ChildOf[ids[row]]]].Length)
		}
	}
}

// extend lengthens a buffer, and returns the new part.
func (a *addition) extend(i, buffer int, size int64) []byte {
	old := a.buffers[i][buffer]
	grown, length := old, int64(len(old))+size
	if a.err == nil && length > int64(cap(old)) {
		grown, a.err = a.memory.allocate(max(length, 2*int64(cap(old))), true)
		copy(grown, old)
	}
	if a.err != nil {
		return nil
	}
	a.buffers[i][buffer] = grown[:length]
	return grown[len(old):length]
}

func (a *addition) bytes(i, buffer int, bytes []byte) []byte {
	part := a.extend(i, buffer, int64(len(bytes)))
	copy(part, bytes)
	return part
}

func (a *addition) whole(i, buffer int) []byte {
	return a.bytes(i, buffer, bufferOf(a.added, i, buffer))
}

// offsets leaves out the first of the added ones where the last of the old stands for it.
func (a *addition) offsets(i int) []byte {
	if a.before[i].Length == 0 {
		return a.whole(i, 1)
	}
	return a.bytes(i, 1, bufferOf(a.added, i, 1)[a.Layout.Fields[i].Width:])
}

// bits takes an absent bitmap for one that is all set.
func (a *addition) bits(i, buffer int) {
	rows, addedRows, had := a.before[i].Length, a.added.Nodes[i].Length, int64(len(a.buffers[i][buffer]))
	a.extend(i, buffer, (rows+addedRows+7)/8-had)
	if a.err != nil {
		return
	}
	bitmap := a.buffers[i][buffer]
	if had == 0 {
		bitutil.SetBitsTo(bitmap, 0, rows, true)
	}
	if added := bufferOf(a.added, i, buffer); added == nil {
		bitutil.SetBitsTo(bitmap, rows, addedRows, true)
	} else {
		bitutil.CopyBitmap(added, 0, int(addedRows), bitmap, int(rows))
	}
}

// shift raises a node's added integers, none of which is above most.
func (a *addition) shift(i int, bytes []byte, by, most int64) {
	a.checkFits(i, by+most)
	integers := contents.Integers{Bytes: bytes, Width: a.Layout.Fields[i].Width}
	for k := range int64(len(bytes)) / integers.Width {
		setInteger(integers, k, integers.At(k)+by)
	}
}

func (a *addition) checkFits(i int, offset int64) {
	if width := a.Layout.Fields[i].Width; a.err == nil && offset > largest(width, true) {
		a.err = abi.Errorf(abi.StatusLimit, "field %s: it grows to %d, which its %d-bit offsets cannot reach", a.Layout.Path(i), offset, 8*width)
	}
}

// views puts the added data in the last data buffer while that has room, since
// a buffer for each addition would lengthen the description of every batch.
func (a *addition) views(i int) {
	first := a.Layout.Fields[i].NBuffers
	var moved []layout.ViewHeader
	for _, span := range a.added.SpansOf(i) {
		if last := len(a.buffers[i]) - 1; last < first || int64(len(a.buffers[i][last]))+span.Size > math.MaxInt32 {
			a.buffers[i] = append(a.buffers[i], nil)
		}
		last := len(a.buffers[i]) - 1
		moved = append(moved, layout.ViewHeader{Buffer: int32(last - first), Offset: int32(len(a.buffers[i][last]))})
		a.bytes(i, last, address.Bytes(span.Address, span.Size))
	}
	views, valid := address.Recast[layout.ViewHeader](a.whole(i, 1)), validityOf(a.added, i)
	for row := range views {
		if view := &views[row]; !valid.At(int64(row)) {
			*view = layout.ViewHeader{}
		} else if view.Length > layout.InlineSize {
			to := moved[view.Buffer]
			view.Buffer, view.Offset = to.Buffer, to.Offset+view.Offset
		}
	}
}
