package ipc

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowarray "github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/klauspost/compress/zstd"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
)

func names(t testing.TB) []arrow.Array {
	return []arrow.Array{fromJSON(t, arrow.BinaryTypes.String, `["a", null, "ccc"]`), fromJSON(t, arrow.BinaryTypes.String, `["dd"]`)}
}

// boundaries returns where each message of a stream starts, and the end marker.
func boundaries(stream []byte) []int {
	for starts := []int{0}; ; {
		at := starts[len(starts)-1]
		size := int(binary.LittleEndian.Uint32(stream[at+4:]))
		if size == 0 {
			return starts
		}
		starts = append(starts, at+8+size+int(root(stream[at+8:]).number(messageBodyLength, 8, 0)))
	}
}

func TestACutAnywhereButBetweenAStreamsMessagesIsCalledTruncation(t *testing.T) {
	stream := encoded(t, names(t))
	ends := boundaries(stream)[1:]
	for size := 1; size < len(stream); size++ {
		batches, err := read(t, stream[:size])
		if whole := slices.Index(ends, size); whole < 0 {
			fails(t, err, abi.StatusInvalidData, "truncated")
		} else if err != nil || len(batches) != whole {
			t.Fatalf("a stream that ends after %d batches gave %d and %v", whole, len(batches), err)
		}
	}
	file := written(t, mustRead(t, stream), abi.IPCOptions{Form: abi.FormFile})
	for size := 1; size < len(file); size++ {
		_, err := read(t, file[:size])
		fails(t, err, abi.StatusInvalidData, "truncated")
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	for content, name := range map[string]string{
		"PAR1\x15\x04\x15\x10":     "Parquet",
		"FEA1\x00\x00\x00\x00":     "Feather version 1",
		"\x1f\x8b\x08\x00\x00\x00": "gzip",
		"\x28\xb5\x2f\xfd\x04\x58": "zstd",
		"id,name\n1,a\n":           "CSV",
		"année,été\n":              "CSV",
		`{"id": 1}`:                "JSON",
		"":                         "empty",
		"\x7fELF\x02\x01\x01\x00":  "not Arrow IPC",
	} {
		_, err := read(t, []byte(content))
		fails(t, err, abi.StatusInvalidData, name)
	}
	_, err := Open(scratch(t))
	fails(t, err, abi.StatusNotFound, "batches")
	_, err = Open(t.TempDir())
	fails(t, err, abi.StatusIO, "directory")
}

func TestAPipeFedByteByByteLosesNothingToTimeouts(t *testing.T) {
	stream := encoded(t, names(t), arrowipc.WithZstd())
	for _, content := range [][]byte{stream, written(t, mustRead(t, stream), abi.IPCOptions{Form: abi.FormFile})} {
		out, in, err := os.Pipe()
		must(t, err)
		r, err := OpenDescriptor(int(out.Fd()))
		must(t, err)
		must(t, out.Close())
		var batches []*array.Array
		for at := range len(content) - 1 {
			_, err := in.Write(content[at : at+1])
			must(t, err)
			if batch, err := r.Next(wait.Wait{}); err == nil {
				t.Cleanup(batch.Release)
				batches = append(batches, batch)
			} else {
				fails(t, err, abi.StatusTimeout, "more input")
			}
		}
		_, err = in.Write(content[len(content)-1:])
		must(t, err)
		must(t, in.Close())
		rest, err := drain(t, r)
		must(t, err)
		expectColumns(t, append(batches, rest...), names(t)...)
	}
}

func TestAStreamFromBeforeContinuationMarkersIsRead(t *testing.T) {
	stream := encoded(t, names(t))
	var legacy []byte
	starts := boundaries(stream)
	for i, at := range starts[:len(starts)-1] {
		size := int(binary.LittleEndian.Uint32(stream[at+4:]))
		metadata := root(stream[at+8 : at+8+size])
		metadata.MutateInt16(metadata.Pos+metadata.at(messageVersion), versionV4)
		legacy = append(legacy, words(binary.LittleEndian, int32(size+4), metadata.Bytes, int32(0), stream[at+8+size:starts[i+1]])...)
	}
	expectColumns(t, mustRead(t, append(legacy, 0, 0, 0, 0)), names(t)...)
}

func TestBigEndianDataIsSwapped(t *testing.T) {
	big := func(values ...any) []byte { return words(binary.BigEndian, values...) }
	compressor, err := zstd.NewWriter(nil)
	must(t, err)
	const long = "longer than twelve"
	for _, c := range []struct {
		specs []layout.Spec
		batch rawBatch
		dt    arrow.DataType
		rows  string
	}{
		{[]layout.Spec{{Format: "g"}}, rawBatch{lengths: []int64{1}, buffers: [][]byte{nil, big(1.5)}}, arrow.PrimitiveTypes.Float64, `[1.5]`},
		{[]layout.Spec{{Format: "w:2"}}, rawBatch{lengths: []int64{1}, buffers: [][]byte{nil, {1, 2}}}, &arrow.FixedSizeBinaryType{ByteWidth: 2}, `["AQI="]`},
		{[]layout.Spec{{Format: "d:9,0"}}, rawBatch{lengths: []int64{1}, buffers: [][]byte{nil, big(int64(0), int64(258))}}, &arrow.Decimal128Type{Precision: 9}, `["258"]`},
		{[]layout.Spec{{Format: "tiD"}}, rawBatch{lengths: []int64{1}, buffers: [][]byte{nil, big(int32(1), int32(2))}}, arrow.FixedWidthTypes.DayTimeInterval, `[{"days": 1, "milliseconds": 2}]`},
		{[]layout.Spec{{Format: "tin"}}, rawBatch{lengths: []int64{1}, buffers: [][]byte{nil, big(int32(1), int32(2), int64(3))}}, arrow.FixedWidthTypes.MonthDayNanoInterval, `[{"months": 1, "days": 2, "nanoseconds": 3}]`},
		{[]layout.Spec{{Format: "u"}}, rawBatch{lengths: []int64{2}, buffers: [][]byte{nil, big([]int32{0, 1, 3}), []byte("abc")}}, arrow.BinaryTypes.String, `["a", "bc"]`},
		{[]layout.Spec{{Format: "vu"}}, rawBatch{lengths: []int64{2}, variadic: []int64{1}, buffers: [][]byte{nil, big(int32(12), []byte("twelve bytes"), int32(len(long)), []byte("long"), int32(0), int32(1)), []byte("-" + long)}}, arrow.BinaryTypes.StringView, `["twelve bytes", "` + long + `"]`},
		{[]layout.Spec{{Format: "+vl", NChildren: 1}, {Format: "s"}}, rawBatch{lengths: []int64{1, 2}, buffers: [][]byte{nil, big(int32(1)), big(int32(1)), nil, big([]int16{1, 2})}}, arrow.ListViewOf(arrow.PrimitiveTypes.Int16), `[[2]]`},
		{[]layout.Spec{{Format: "+r", NChildren: 2}, {Format: "i"}, {Format: "s"}}, rawBatch{lengths: []int64{2, 1, 1}, buffers: [][]byte{nil, big(int32(2)), nil, big(int16(7))}}, arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int16), `[7, 7]`},
	} {
		t.Run(c.specs[0].Format, func(t *testing.T) {
			expectColumns(t, mustRead(t, append(rawSchema(t, 1, c.specs...), c.batch.bytes()...)), fromJSON(t, c.dt, c.rows))
			c.batch.compressed = true
			for i, buffer := range c.batch.buffers {
				if buffer != nil {
					c.batch.buffers[i] = compressor.EncodeAll(buffer, words(binary.LittleEndian, int64(len(buffer))))
				}
			}
			expectColumns(t, mustRead(t, append(rawSchema(t, 1, c.specs...), c.batch.bytes()...)), fromJSON(t, c.dt, c.rows))
		})
	}
}

func TestFalseSizesAndBadContentsAreRefused(t *testing.T) {
	little := func(values ...any) []byte { return words(binary.LittleEndian, values...) }
	for words, c := range map[string]struct {
		format string
		batch  rawBatch
	}{
		"truncated":       {"i", rawBatch{lengths: []int64{1}, bodyLength: 1 << 60}},
		"a body of -8":    {"i", rawBatch{lengths: []int64{1}, bodyLength: -8}},
		"lies outside":    {"i", rawBatch{lengths: []int64{4}, buffers: [][]byte{nil, make([]byte, 16)}, bodyLength: 8}},
		"its rows need":   {"w:4", rawBatch{lengths: []int64{1 << 40}, buffers: [][]byte{nil, make([]byte, 16)}}},
		"claims to hold":  {"i", rawBatch{lengths: []int64{1}, compressed: true, buffers: [][]byte{nil, little(int64(1<<40), int64(0))}}},
		"data buffers":    {"vu", rawBatch{lengths: []int64{0}, variadic: []int64{1 << 40}, buffers: [][]byte{nil, nil}}},
		"does not say":    {"vu", rawBatch{lengths: []int64{0}, buffers: [][]byte{nil, nil}}},
		"lists 2 fields":  {"i", rawBatch{lengths: []int64{0, 0}, buffers: [][]byte{nil, nil}}},
		"and 3 buffers":   {"i", rawBatch{lengths: []int64{0}, buffers: [][]byte{nil, nil, nil}}},
		"does not match":  {"i", rawBatch{lengths: []int64{1}}},
		"not valid UTF-8": {"u", rawBatch{lengths: []int64{1}, buffers: [][]byte{nil, little([]int32{0, 1}), {0xff}}}},
	} {
		_, err := read(t, append(rawSchema(t, 0, layout.Spec{Format: c.format}), c.batch.bytes()...))
		fails(t, err, abi.StatusInvalidData, words)
	}
}

func TestWhatOtherLibrariesReadOfANullOrShortValueIsChecked(t *testing.T) {
	little := func(values ...any) []byte { return words(binary.LittleEndian, values...) }
	padded := rawBatch{lengths: []int64{1}, variadic: []int64{0}, buffers: [][]byte{nil, little(int32(1), []byte("a"), [10]byte{}, byte(1))}}
	_, err := read(t, append(rawSchema(t, 0, layout.Spec{Format: "vu"}), padded.bytes()...))
	fails(t, err, abi.StatusInvalidData, "not padded with zeros")

	content := encoded(t, []arrow.Array{fromJSON(t, arrow.ListViewOf(arrow.PrimitiveTypes.Int8), `[null]`)})
	batch := content[boundaries(content)[1]:]
	sizes := root(batch[8:]).child(messageHeader).vector(batchBuffers, pairBytes)[2*pairBytes:]
	batch[8+binary.LittleEndian.Uint32(batch[4:])+binary.LittleEndian.Uint32(sizes)] = 9
	_, err = read(t, content)
	fails(t, err, abi.StatusInvalidData, "reach 9, past the end")
}

func TestANameMustBeText(t *testing.T) {
	_, err := read(t, rawSchema(t, 0, layout.Spec{Format: "i", Name: "caf\xe9"}))
	fails(t, err, abi.StatusInvalidData, `field "caf\xe9": its name or time zone is not valid UTF-8`)
}

func TestAPipeCannotClaimMoreThanTheMachineHas(t *testing.T) {
	out, in, err := os.Pipe()
	must(t, err)
	_, err = in.Write(append(rawSchema(t, 0, layout.Spec{Format: "i"}), rawBatch{lengths: []int64{1}, bodyLength: 1 << 60}.bytes()...))
	must(t, err)
	r, err := OpenDescriptor(int(out.Fd()))
	must(t, err)
	_, err = drain(t, r)
	fails(t, err, abi.StatusNoMemory, "available")
	must(t, in.Close())
	must(t, out.Close())
}

func TestASchemaThatRepeatsItselfMeetsALimit(t *testing.T) {
	b := newBuilder()
	const tagStruct = int8(13)
	name := b.CreateString(string(bytes.Repeat([]byte("n"), 1<<16)))
	var children []offset
	for range 60 {
		field := b.table(slots{fieldName: name, fieldTypeTag: tagStruct, fieldChildren: b.CreateVectorOfTables(children)})
		children = []offset{field, field}
	}
	_, err := read(t, framed(b.message(versionV5, kindSchema, b.table(slots{schemaFields: b.CreateVectorOfTables(children)}), 0), nil))
	fails(t, err, abi.StatusLimit, "limit")
}

// changing has a dictionary that stays, then grows, then is replaced.
func changing(t testing.TB) (columns []arrow.Array) {
	dt := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String, Ordered: true}
	for _, c := range [][2]string{{`[0, 1]`, `["a", "b"]`}, {`[1]`, `["a", "b"]`}, {`[2, 0]`, `["a", "b", "c"]`}, {`[0]`, `["z"]`}} {
		columns = append(columns, arrowarray.NewDictionaryArray(dt, fromJSON(t, dt.IndexType, c[0]), fromJSON(t, dt.ValueType, c[1])))
	}
	return columns
}

func TestADictionaryIsSharedUntilADeltaOrAReplacement(t *testing.T) {
	batches := mustRead(t, encoded(t, changing(t), arrowipc.WithDictionaryDeltas(true), arrowipc.WithLZ4()))
	expectColumns(t, batches, changing(t)...)
	first, second := batches[0].Subtree(2), batches[1].Subtree(2)
	if !first.SameBuffers(&second) || batches[0].Dictionaries[0] != batches[1].Dictionaries[0] {
		t.Error("an unchanged dictionary moved")
	}
	if batches[1].Dictionaries[0] == batches[2].Dictionaries[0] {
		t.Error("a changed dictionary passes for the old one")
	}
}

func TestAFileCannotReplaceADictionaryOrListOneTwice(t *testing.T) {
	stream := encoded(t, changing(t), arrowipc.WithDictionaryDeltas(true))
	// The messages are a schema, a dictionary, two batches, a delta, a batch, a replacement and a batch.
	_, err := read(t, asFile(stream, 1, 6, 2))
	fails(t, err, abi.StatusInvalidData, "field c: it comes twice")
	_, err = read(t, asFile(stream, append([]int{1}, slices.Repeat([]int{4}, 100)...)...))
	fails(t, err, abi.StatusInvalidData, "overlap")
}

func TestATypeThatArrowLacksIsNamedWithItsColumn(t *testing.T) {
	for words, c := range map[string]struct {
		tag        int8
		parameters slots
	}{
		"int128, a 128-bit integer":      {tagInt, slots{int32(128), true}},
		"uint128":                        {tagInt, slots{int32(128), false}},
		"a float of precision number 3":  {tagFloat, slots{int16(3)}},
		"a 64-bit time in unit number 0": {tagTime, slots{int16(0), int32(64)}},
		"a timestamp in unit number 7":   {tagTimestamp, slots{int16(7)}},
	} {
		const tagStruct = int8(13)
		b := newBuilder()
		inner := b.table(slots{fieldName: b.CreateString("id"), fieldTypeTag: c.tag, fieldType: b.table(c.parameters)})
		outer := b.table(slots{fieldName: b.CreateString("user"), fieldTypeTag: tagStruct, fieldChildren: b.CreateVectorOfTables([]offset{inner})})
		_, err := read(t, framed(b.message(versionV5, kindSchema, b.table(slots{schemaFields: b.CreateVectorOfTables([]offset{outer})}), 0), nil))
		fails(t, err, abi.StatusInvalidData, `field "user.id": its type is `+words)
	}
}
