package ipc

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// littleEndian swaps the body of a big-endian batch, whose columns are the
// subtrees of fields from to end, and returns the batch that describes the result.
func littleEndian(m *message, batch table, l *layout.Layout, from, end int) (_ table, err error) {
	if _, err := checkBuffers(batch, m.body); err != nil {
		return batch, err
	}
	if batch.child(batchCompression).present() {
		if batch, err = decompressed(m, batch); err != nil {
			return batch, err
		}
	}
	places, counts := batch.vector(batchBuffers, pairBytes), batch.vector(batchVariadicCounts, 8)
	for i := from; i < end; i++ {
		f := &l.Fields[i]
		if m.version == versionV4 && (f.Kind == layout.SparseUnion || f.Kind == layout.DenseUnion) {
			places = places[pairBytes:] // Unions once had a validity bitmap.
		}
		for b := range f.NBuffers {
			if size := binary.LittleEndian.Uint64(places[8:]); b > 0 && size > 0 {
				swapBuffer(f, b, m.body[binary.LittleEndian.Uint64(places):][:size])
			}
			places = places[pairBytes:]
		}
		if f.Kind == layout.View {
			places, counts = places[pairBytes*binary.LittleEndian.Uint64(counts):], counts[8:]
		}
		if f.HasDictionary {
			i = f.End - 1
		}
	}
	return batch, nil
}

// decompressed gives the message a plain body. arrow-go checks offsets as it
// decodes, so it is shown each buffer as a column of bytes with no rows.
func decompressed(m *message, batch table) (table, error) {
	var spread []byte
	for place := range slices.Chunk(batch.vector(batchBuffers, pairBytes), pairBytes) {
		spread = append(append(spread, make([]byte, pairBytes)...), place...)
	}
	count := len(spread) / (2 * pairBytes)
	d, err := newDecoder(slices.Repeat([]arrow.Field{{Type: &arrow.FixedSizeBinaryType{ByteWidth: 1}}}, count))
	if err != nil {
		return batch, err
	}
	b := newBuilder()
	columns, err := d.decode(m, root(b.finish(slots{
		batchNodes: b.structs(make([]byte, count*pairBytes), pairBytes), batchBuffers: b.structs(spread, pairBytes),
		batchCompression: b.embed(batch.child(batchCompression)),
	})))
	if err != nil {
		return batch, err
	}
	var places []byte
	size := int64(0)
	for _, column := range columns.Children() {
		bytes := int64(column.Buffers()[1].Len())
		places = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(places, uint64(size)), uint64(bytes))
		size += address.AlignUp(bytes, alignment)
	}
	defer m.memory.release()
	m.memory = new(heap)
	if m.body, err = m.memory.allocate(size, true); err != nil {
		return batch, err
	}
	for i, column := range columns.Children() {
		copy(m.body[binary.LittleEndian.Uint64(places[i*pairBytes:]):], column.Buffers()[1].Bytes())
	}
	b = newBuilder()
	return root(b.finish(slots{
		batchLength: batch.number(batchLength, 8, 0), batchNodes: b.structs(batch.vector(batchNodes, pairBytes), pairBytes),
		batchBuffers: b.structs(places, pairBytes), batchVariadicCounts: b.structs(batch.vector(batchVariadicCounts, 8), 8),
	})), nil
}

// swapBuffer takes any buffer of a field but its first, which holds bits or bytes.
func swapBuffer(f *layout.Field, index int, buffer []byte) {
	switch {
	case f.Kind == layout.Bool, f.Kind == layout.Binary && index == 2, strings.HasPrefix(f.Format, "w:"):
	case f.Format == "tiD":
		reverseEach(buffer, 4)
	case f.Format == "tin":
		for value := range whole(buffer, 16) {
			reverseEach(value[:8], 4)
			slices.Reverse(value[8:])
		}
	case f.Kind == layout.View:
		for view := range whole(buffer, layout.ViewSize) {
			if slices.Reverse(view[:4]); binary.LittleEndian.Uint32(view) > layout.InlineSize {
				reverseEach(view[8:], 4)
			}
		}
	default:
		reverseEach(buffer, int(f.Width))
	}
}

func whole(buffer []byte, width int) func(func([]byte) bool) {
	return slices.Chunk(buffer[:len(buffer)-len(buffer)%width], width)
}

func reverseEach(buffer []byte, width int) {
	for value := range whole(buffer, width) {
		slices.Reverse(value)
	}
}
