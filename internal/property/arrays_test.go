package property

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// maker fills arrays at random. Every level is a slice of something longer.
type maker struct{ *rand.Rand }

func (m maker) sliced(dt arrow.DataType, rows int, nulls bool) arrow.ArrayData {
	before := []int{0, 0, 1, 7, 8, 9}[m.IntN(6)]
	return array.NewSliceData(m.whole(dt, before+rows+m.IntN(3), nulls), int64(before), int64(before+rows))
}

// bytes are masked, since a float must not be NaN, which is unequal to itself.
func (m maker) bytes(size int, mask byte) *memory.Buffer {
	random := make([]byte, size, size+8)
	for i := range random {
		random[i] = byte(m.Uint32()) & mask
	}
	return memory.NewBufferBytes(random)
}

func integers(width int, values []int) *memory.Buffer {
	encoded := make([]byte, 0, width*len(values)+8)
	for _, value := range values {
		encoded = binary.LittleEndian.AppendUint64(encoded, uint64(value))[:len(encoded)+width]
	}
	return memory.NewBufferBytes(encoded)
}

func (m maker) numbers(count, below int) []int {
	values := make([]int, count)
	for i := range values {
		values[i] = m.IntN(below)
	}
	return values
}

func (m maker) offsets(rows, longest int) []int {
	offsets := m.numbers(rows+1, longest+1)
	for i := range rows {
		offsets[i+1] += offsets[i]
	}
	return offsets
}

func (m maker) text() string {
	return strings.Repeat("é", m.IntN(10)) + string(rune('a' + m.IntN(26)))[:m.IntN(2)]
}

func widthOf(dt arrow.DataType, buffer int) int { return dt.Layout().Buffers[buffer].ByteWidth }

func (m maker) whole(dt arrow.DataType, rows int, nulls bool) arrow.ArrayData {
	buffers, nullCount := []*memory.Buffer{nil}, 0
	if nulls && m.IntN(3) > 0 {
		buffers[0], nullCount = m.bytes((rows+7)/8, 0xff), array.UnknownNullCount
	}
	var children []arrow.ArrayData
	switch dt := dt.(type) {
	case *arrow.NullType:
		buffers[0], nullCount = nil, rows
	case *arrow.BooleanType:
		buffers = append(buffers, m.bytes((rows+7)/8, 0xff))
	case *arrow.DictionaryType:
		values := m.sliced(dt.ValueType, 1+m.IntN(5), true)
		buffers = append(buffers, integers(widthOf(dt.IndexType, 1), m.numbers(rows, values.Len())))
		return array.NewDataWithDictionary(dt, rows, buffers, nullCount, 0, values.(*array.Data))
	case arrow.FixedWidthDataType:
		buffers = append(buffers, m.bytes(rows*dt.Bytes(), 0x3f))
	case arrow.BinaryViewDataType:
		buffers = append(buffers, m.views(rows)...)
	case arrow.BinaryDataType:
		text, offsets := "skipped", []int{7}
		for range rows {
			text += m.text()
			offsets = append(offsets, len(text))
		}
		buffers = append(buffers, integers(widthOf(dt, 1), offsets), memory.NewBufferBytes([]byte(text)))
	case *arrow.ListViewType, *arrow.LargeListViewType:
		reach := 1 + m.IntN(1+3*rows)
		buffers = append(buffers, integers(widthOf(dt, 1), m.numbers(rows, reach)), integers(widthOf(dt, 1), m.numbers(rows, 3)))
		children = append(children, m.sliced(dt.(arrow.ListLikeType).Elem(), reach+2, true))
	case *arrow.FixedSizeListType:
		children = append(children, m.sliced(dt.Elem(), rows*int(dt.Len()), true))
	case arrow.ListLikeType:
		offsets := m.offsets(rows, 2)
		buffers = append(buffers, integers(widthOf(dt, 1), offsets))
		children = append(children, m.sliced(dt.Elem(), offsets[rows]+m.IntN(2), dt.ElemField().Nullable))
	case *arrow.StructType:
		for _, field := range dt.Fields() {
			children = append(children, m.sliced(field.Type, rows, field.Nullable))
		}
	case arrow.UnionType:
		return m.union(dt, rows)
	case *arrow.RunEndEncodedType:
		var ends []int
		for end := 0; end < rows; {
			end += 1 + m.IntN(4)
			ends = append(ends, end)
		}
		skipped := m.IntN(2)
		encoded := integers(widthOf(dt.RunEnds(), 1), append(make([]int, skipped), ends...))
		buffers[0], nullCount = nil, 0
		children = append(children, array.NewData(dt.RunEnds(), len(ends), []*memory.Buffer{nil, encoded}, nil, 0, skipped), m.sliced(dt.Encoded(), len(ends), true))
	}
	return array.NewData(dt, rows, buffers, children, nullCount, 0)
}

// views spreads long values over two data buffers, with gaps of any size.
func (m maker) views(rows int) []*memory.Buffer {
	headers, data, gap := make([]arrow.ViewHeader, rows), [2][]byte{}, []int{1, 300}[m.IntN(2)]
	for i := range headers {
		text := m.text()
		if headers[i].SetString(text); !headers[i].IsInline() {
			buffer := m.IntN(2)
			data[buffer] = append(data[buffer], make([]byte, m.IntN(gap))...)
			headers[i].SetIndexOffset(int32(buffer), int32(len(data[buffer])))
			data[buffer] = append(data[buffer], text...)
		}
	}
	return []*memory.Buffer{memory.NewBufferBytes(arrow.ViewHeaderTraits.CastToBytes(headers)), memory.NewBufferBytes(data[0]), memory.NewBufferBytes(data[1])}
}

func (m maker) union(dt arrow.UnionType, rows int) arrow.ArrayData {
	ids, offsets, lengths := m.numbers(rows, dt.NumFields()), make([]int, rows), make([]int, dt.NumFields())
	for row, position := range ids {
		offsets[row] = lengths[position] + m.IntN(2)
		ids[row], lengths[position] = int(dt.TypeCodes()[position]), offsets[row]+1
	}
	buffers := []*memory.Buffer{nil, integers(1, ids)}
	if dt.Mode() == arrow.DenseMode {
		buffers = append(buffers, integers(4, offsets))
	}
	var children []arrow.ArrayData
	for position, field := range dt.Fields() {
		if dt.Mode() == arrow.SparseMode {
			lengths[position] = rows
		}
		children = append(children, m.sliced(field.Type, lengths[position], true))
	}
	return array.NewData(dt, rows, buffers, children, 0, 0)
}
