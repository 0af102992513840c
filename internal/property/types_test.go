package property

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"pgregory.net/rapid"
)

var (
	primitive = arrow.PrimitiveTypes
	fixed     = arrow.FixedWidthTypes

	indexTypes = []arrow.DataType{
		primitive.Int8, primitive.Uint8, primitive.Int16, primitive.Uint16,
		primitive.Int32, primitive.Uint32, primitive.Int64, primitive.Uint64,
	}
	runEndTypes = []arrow.DataType{primitive.Int16, primitive.Int32, primitive.Int64}

	fixedTypes = append([]arrow.DataType{
		fixed.Float16, primitive.Float32, primitive.Float64,
		fixed.Date32, fixed.Date64, fixed.Time32s, fixed.Time32ms, fixed.Time64us, fixed.Time64ns,
		fixed.Duration_s, fixed.Duration_ns, fixed.MonthInterval, fixed.DayTimeInterval, fixed.MonthDayNanoInterval,
		&arrow.TimestampType{Unit: arrow.Millisecond}, &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "+01:00"},
		&arrow.Decimal32Type{Precision: 9, Scale: 2}, &arrow.Decimal64Type{Precision: 18, Scale: -1},
		&arrow.Decimal128Type{Precision: 38, Scale: 4}, &arrow.Decimal256Type{Precision: 76},
		&arrow.FixedSizeBinaryType{ByteWidth: 3},
	}, indexTypes...)
	otherLeaves = []arrow.DataType{
		arrow.Null, fixed.Boolean,
		arrow.BinaryTypes.Binary, arrow.BinaryTypes.String, arrow.BinaryTypes.LargeBinary, arrow.BinaryTypes.LargeString,
		arrow.BinaryTypes.BinaryView, arrow.BinaryTypes.StringView,
	}
)

func pick[T any](t *rapid.T, from []T) T { return rapid.SampledFrom(from).Draw(t, "choice") }

func between(t *rapid.T, least, most int) int { return rapid.IntRange(least, most).Draw(t, "number") }

func drawFields(t *rapid.T, depth int) []arrow.Field {
	fields := make([]arrow.Field, between(t, 1, 3))
	for i := range fields {
		fields[i] = arrow.Field{Name: fmt.Sprintf("f%d", i), Type: drawType(t, depth), Nullable: true}
		if between(t, 0, 3) == 3 {
			fields[i].Metadata = arrow.NewMetadata([]string{"clé"}, []string{"a\x00b"})
		}
	}
	return fields
}

func drawType(t *rapid.T, depth int) arrow.DataType {
	kinds := []string{"fixed", "leaf", "leaf"}
	if depth > 0 {
		kinds = append([]string{"list", "large list", "list view", "large list view", "fixed list", "map", "struct", "sparse", "dense", "runs", "dictionary"}, kinds...)
	}
	// rapid favours the start of a list, so the start is turned.
	switch kind := kinds[(between(t, 0, len(kinds))+int(rapid.Uint16().Draw(t, "turn")))%len(kinds)]; kind {
	case "fixed":
		return fixedTypes[int(rapid.Uint16().Draw(t, "type"))%len(fixedTypes)]
	case "leaf":
		return pick(t, otherLeaves)
	case "list":
		return arrow.ListOf(drawType(t, depth-1))
	case "large list":
		return arrow.LargeListOf(drawType(t, depth-1))
	case "list view":
		return arrow.ListViewOf(drawType(t, depth-1))
	case "large list view":
		return arrow.LargeListViewOf(drawType(t, depth-1))
	case "fixed list":
		return arrow.FixedSizeListOf(int32(between(t, 1, 3)), drawType(t, depth-1))
	case "map":
		sorted := arrow.MapOf(arrow.BinaryTypes.String, drawType(t, depth-1))
		sorted.KeysSorted = between(t, 0, 1) == 1
		return sorted
	case "struct":
		return arrow.StructOf(drawFields(t, depth-1)...)
	case "sparse", "dense":
		fields, mode := drawFields(t, depth-1), arrow.SparseMode
		if kind == "dense" {
			mode = arrow.DenseMode
		}
		return arrow.UnionOf(mode, fields, []arrow.UnionTypeCode{5, 0, 126}[:len(fields)])
	case "runs":
		return arrow.RunEndEncodedOf(pick(t, runEndTypes), drawTypeOtherThan(t, depth-1, arrow.RUN_END_ENCODED))
	default:
		return &arrow.DictionaryType{IndexType: pick(t, indexTypes), ValueType: drawTypeOtherThan(t, depth-1, arrow.DICTIONARY), Ordered: between(t, 0, 1) == 1}
	}
}

// drawTypeOtherThan avoids the two direct nestings that arrow-go or IPC refuses.
func drawTypeOtherThan(t *rapid.T, depth int, refused arrow.Type) arrow.DataType {
	if drawn := drawType(t, depth); drawn.ID() != refused {
		return drawn
	}
	return primitive.Int32
}
