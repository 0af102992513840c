package ipc

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// joiner appends one packed array to another, in new memory. arrow-go's
// Concatenate lacks unions and gets nested runs wrong. An offset that
// overflows turns negative, which validating the result finds.
type joiner struct {
	first, second *layout.Data
	out           layout.Data
	memory        allocator
}

// join leaves out the dictionaries, as packData does.
func join(first, second *layout.Data, into *heap) layout.Data {
	j := joiner{first: first, second: second, out: layout.Empty(first.Layout), memory: allocator{into}}
	for i := 0; i < len(j.out.Nodes); i++ {
		j.node(i)
		if f := &first.Layout.Fields[i]; f.HasDictionary {
			i = f.End - 1
		}
	}
	return j.out
}

func (j *joiner) node(i int) {
	f, a, b, out := &j.out.Layout.Fields[i], &j.first.Nodes[i], &j.second.Nodes[i], &j.out.Nodes[i]
	out.Length, out.NullCount = a.Length+b.Length, a.NullCount+b.NullCount
	if f.Validity && out.NullCount > 0 {
		j.bits(i, 0)
	}
	values := func(buffer int, width int64) []byte { return j.bytes(i, buffer, a.Length*width, b.Length*width) }
	switch f.Kind {
	case layout.Bool:
		j.bits(i, 1)
	case layout.Fixed:
		added := values(1, f.Width)
		if i > 0 && f.Parent == i-1 && j.out.Layout.Fields[i-1].Kind == layout.RunEnd {
			shift(added, f.Width, j.first.Nodes[i-1].Length)
		}
	case layout.Binary:
		shift(j.bytes(i, 1, a.Length*f.Width, (b.Length+1)*f.Width), f.Width, a.DataSize)
		j.bytes(i, 2, a.DataSize, b.DataSize)
		out.DataSize = a.DataSize + b.DataSize
	case layout.List:
		shift(j.bytes(i, 1, a.Length*f.Width, (b.Length+1)*f.Width), f.Width, j.first.Nodes[i+1].Length)
	case layout.ListView:
		shift(values(1, f.Width), f.Width, j.first.Nodes[i+1].Length)
		values(2, f.Width)
	case layout.View:
		j.views(i, address.Recast[layout.ViewHeader](values(1, f.Width)))
	case layout.SparseUnion:
		values(0, 1)
	case layout.DenseUnion:
		offsets := address.Recast[int32](values(1, f.Width))
		for row, id := range values(0, 1) {
			offsets[row] += int32(j.first.Nodes[f.Children[f.ChildOf[id]]].Length)
		}
	}
}

// bytes joins the starts of two buffers, and returns the second's part.
func (j *joiner) bytes(i, buffer int, firstSize, secondSize int64) []byte {
	joined := j.memory.Allocate(int(firstSize + secondSize))
	copy(joined, address.Bytes(j.first.Nodes[i].Buffers[buffer], firstSize))
	copy(joined[firstSize:], address.Bytes(j.second.Nodes[i].Buffers[buffer], secondSize))
	j.out.Nodes[i].Buffers[buffer] = address.Of(joined)
	return joined[firstSize:]
}

// bits takes an absent bitmap for one that is all set.
func (j *joiner) bits(i, buffer int) {
	joined, at := j.memory.Allocate(int(j.out.Nodes[i].Length+7)/8), int64(0)
	for _, n := range []*layout.Node{&j.first.Nodes[i], &j.second.Nodes[i]} {
		if n.Buffers[buffer] == 0 {
			bitutil.SetBitsTo(joined, at, n.Length, true)
		} else {
			bitutil.CopyBitmap(address.Bytes(n.Buffers[buffer], (n.Length+7)/8), 0, int(n.Length), joined, int(at))
		}
		at += n.Length
	}
	j.out.Nodes[i].Buffers[buffer] = address.Of(joined)
}

func (j *joiner) views(i int, added []layout.ViewHeader) {
	for k := range added {
		if added[k].Length > layout.InlineSize {
			added[k].Buffer += j.first.Nodes[i].NSpans
		}
	}
	out := &j.out.Nodes[i]
	out.FirstSpan = int32(len(j.out.Spans))
	for _, part := range []*layout.Data{j.first, j.second} {
		for _, span := range part.SpansOf(i) {
			copied := j.memory.Allocate(int(span.Size))
			copy(copied, address.Bytes(span.Address, span.Size))
			j.out.Spans = append(j.out.Spans, layout.Span{Address: address.Of(copied), Size: span.Size})
			out.NSpans++
		}
	}
}

func shift(integers []byte, width, by int64) {
	source := contents.Integers{Bytes: integers, Width: width}
	var word [8]byte
	for k := range int64(len(integers)) / width {
		binary.LittleEndian.PutUint64(word[:], uint64(source.At(k)+by))
		copy(integers[k*width:], word[:width])
	}
}
