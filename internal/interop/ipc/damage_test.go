package ipc

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowarray "github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/klauspost/compress/zstd"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/validate"
	"arrowdev/internal/stream"
	"arrowdev/internal/telemetry"
)

// everyLayout has a small column of each.
func everyLayout(t testing.TB) map[string]arrow.Array {
	small, text := arrow.PrimitiveTypes.Int16, arrow.BinaryTypes.String
	members := []arrow.Field{{Name: "n", Type: small, Nullable: true}, {Name: "s", Type: text, Nullable: true}}
	const words, lists = `["é", null, "longer than twelve", ""]`, `[[1, 2], null, [], [null]]`
	const either = `[[3, 1], [7, "a"], [3, null]]`
	return map[string]arrow.Array{
		"null":            fromJSON(t, arrow.Null, `[null, null]`),
		"bool":            fromJSON(t, arrow.FixedWidthTypes.Boolean, `[true, null, false]`),
		"int64":           fromJSON(t, arrow.PrimitiveTypes.Int64, `[1, 2, 3]`),
		"decimal":         fromJSON(t, &arrow.Decimal128Type{Precision: 5, Scale: 1}, `["1.5", null]`),
		"timestamp":       fromJSON(t, &arrow.TimestampType{TimeZone: "UTC"}, `[1, null]`),
		"fixed binary":    fromJSON(t, &arrow.FixedSizeBinaryType{ByteWidth: 2}, `["AQI=", null]`),
		"string":          fromJSON(t, text, words),
		"large string":    fromJSON(t, arrow.BinaryTypes.LargeString, words),
		"string view":     fromJSON(t, arrow.BinaryTypes.StringView, words),
		"list":            fromJSON(t, arrow.ListOf(small), lists),
		"large list":      fromJSON(t, arrow.LargeListOf(small), lists),
		"list view":       fromJSON(t, arrow.ListViewOf(small), lists),
		"large list view": fromJSON(t, arrow.LargeListViewOf(small), lists),
		"fixed list":      fromJSON(t, arrow.FixedSizeListOf(2, small), `[[1, null], null]`),
		"struct":          fromJSON(t, arrow.StructOf(members...), `[{"n": 1, "s": "a"}, null]`),
		"map":             fromJSON(t, arrow.MapOf(text, small), `[[{"key": "k", "value": 1}], null]`),
		"sparse union":    fromJSON(t, arrow.SparseUnionOf(members, []arrow.UnionTypeCode{3, 7}), either),
		"dense union":     fromJSON(t, arrow.DenseUnionOf(members, []arrow.UnionTypeCode{3, 7}), either),
		"runs":            fromJSON(t, arrow.RunEndEncodedOf(small, text), `["a", "a", null, "b"]`),
		"dictionary":      fromJSON(t, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: text}, `["a", null, "b", "a"]`),
	}
}

// withDeltas is a stream whose dictionary is some values, and then those again
// after each of several deltas, with a batch each time if asked.
func withDeltas(t testing.TB, values arrow.Array, deltas int, batchEach bool) []byte {
	if values.DataType().ID() == arrow.DICTIONARY {
		values = arrowarray.MakeFromData(arrowarray.NewData(arrow.StructOf(arrow.Field{Name: "d", Type: values.DataType()}), values.Len(),
			arrowarray.NewNull(0).Data().Buffers(), []arrow.ArrayData{values.Data()}, 0, 0))
	}
	dt := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: values.DataType()}
	whole := written(t, mustRead(t, encoded(t, []arrow.Array{arrowarray.NewDictionaryArray(dt, fromJSON(t, dt.IndexType, `[1, 0]`), values)})), abi.IPCOptions{})
	starts := boundaries(whole)
	dictionary, batch, end := starts[len(starts)-3], starts[len(starts)-2], starts[len(starts)-1]
	delta := bytes.Clone(whole[dictionary:batch])
	header := root(delta[8:]).child(messageHeader)
	header.MutateBool(header.Pos+header.at(dictionaryIsDelta), true)
	if batchEach {
		return slices.Concat(whole[:end], bytes.Repeat(append(delta, whole[batch:end]...), deltas), whole[end:])
	}
	return slices.Concat(whole[:batch], bytes.Repeat(delta, deltas), whole[batch:])
}

// smallInputs has every layout as a stream, as a compressed file, and as a dictionary with a delta.
func smallInputs(t testing.TB) map[string][]byte {
	inputs := map[string][]byte{}
	for name, column := range everyLayout(t) {
		plain := encoded(t, []arrow.Array{column})
		inputs[name] = plain
		compression := []abi.Compression{abi.CompressionLZ4, abi.CompressionZstd}[len(name)%2]
		inputs[name+" in a compressed file"] = written(t, mustRead(t, plain), abi.IPCOptions{Form: abi.FormFile, Compression: compression})
		inputs[name+" with a delta"] = withDeltas(t, column, 1, true)
	}
	inputs["a replaced dictionary"] = encoded(t, changing(t), arrowipc.WithDictionaryDeltas(true))
	big := rawBatch{lengths: []int64{1, 1}, variadic: []int64{1}, buffers: [][]byte{
		nil, words(binary.BigEndian, []int32{0, 1}), nil, words(binary.BigEndian, int32(13), []byte("thir"), int64(0)), []byte("thirteen long"),
	}}
	inputs["big-endian"] = append(rawSchema(t, 1, layout.Spec{Format: "+l", NChildren: 1}, layout.Spec{Format: "vu"}), big.bytes()...)
	compressor, err := zstd.NewWriter(nil)
	must(t, err)
	mixed := rawBatch{lengths: []int64{1}, compressed: true, buffers: [][]byte{
		nil, words(binary.LittleEndian, int64(-1), []int32{0, 2}), compressor.EncodeAll([]byte("ab"), words(binary.LittleEndian, int64(2))),
	}}
	inputs["partly compressed"] = append(rawSchema(t, 0, layout.Spec{Format: "u"}), mixed.bytes()...)
	return inputs
}

// checkOwned fails for a buffer that is not all in memory which the array keeps alive.
func checkOwned(a *array.Array) error {
	owners := []*array.Array{a}
	for _, d := range a.Dictionaries {
		owners = append(owners, d.Values)
	}
	var blocks []layout.Span
	for _, owner := range owners {
		for _, h := range owner.Memory().Owner.(*holdings).heaps {
			if h.extraReferences.Load() >= 0 {
				blocks = append(blocks, h.blocks...)
			}
		}
	}
	for i := range a.Nodes {
		for buffer := range a.Buffers(i) {
			within := func(block layout.Span) bool {
				return buffer.Address >= block.Address && buffer.Size <= block.Size-int64(buffer.Address-block.Address)
			}
			if buffer.Size != 0 && !slices.ContainsFunc(blocks, within) {
				return fmt.Errorf("field %s has a buffer of %d bytes in memory that is not its own", a.Layout.Path(i), buffer.Size)
			}
		}
	}
	return nil
}

// judge gives what the reader said of an input, and a fault if it neither
// refused it with a reason nor gave valid batches, which go to use, or if it leaked.
func judge(content []byte, use func([]*array.Array) error) (refusal, fault error) {
	before := telemetry.Total(abi.CounterLiveBytes)
	var batches []*array.Array
	r, refusal := open(content)
	for refusal == nil {
		var batch *array.Array
		if batch, refusal = r.Next(patience()); refusal == nil {
			batches = append(batches, batch)
		}
	}
	if r != nil {
		r.Close()
	}
	switch abi.StatusOf(refusal) {
	case abi.StatusEnd:
		refusal = nil
	case abi.StatusInvalidData, abi.StatusUnsupported, abi.StatusLimit, abi.StatusNoMemory:
	default:
		fault = refusal
	}
	for _, batch := range batches {
		for _, check := range []func() error{batch.Check, func() error { return checkOwned(batch) }, func() error { return validate.Full(contents.Reader{Data: &batch.Data}) }} {
			if fault == nil {
				fault = check()
			}
		}
	}
	if fault == nil && len(batches) > 0 && use != nil {
		fault = use(batches)
	}
	for _, batch := range batches {
		batch.Release()
	}
	if leaked := telemetry.Total(abi.CounterLiveBytes) - before; fault == nil && leaked != 0 {
		fault = fmt.Errorf("%d bytes leaked", leaked)
	}
	return refusal, fault
}

func TestAnyChangedByteGivesAnErrorOrValidData(t *testing.T) {
	for name, content := range smallInputs(t) {
		if refusal, fault := judge(content, writeAgain); refusal != nil || fault != nil {
			t.Fatalf("%s, undamaged: %v, %v", name, refusal, fault)
		}
		random := rand.New(rand.NewPCG(1, 1))
		for at, was := range content {
			for _, content[at] = range []byte{0, was + 1, was ^ 0x80, byte(random.Uint32())} {
				if content[at] == was {
					continue
				}
				refusal, fault := judge(content, nil)
				if fault != nil || abi.StatusOf(refusal) == abi.StatusNoMemory {
					t.Fatalf("%s, with byte %d changed from %d to %d: %v, %v", name, at, was, content[at], refusal, fault)
				}
			}
			content[at] = was
		}
	}
}

func TestAListOfBuffersCutShortIsRefused(t *testing.T) {
	content := encoded(t, []arrow.Array{everyLayout(t)["int64"]})
	batch := root(content[boundaries(content)[1]+8:]).child(messageHeader)
	batch.MutateUint32(batch.Vector(batch.at(batchBuffers))-4, 0)
	_, err := read(t, content)
	fails(t, err, abi.StatusInvalidData, "it lists 1 fields and 0 buffers, not 1 and 2")
}

// writeAgain checks that batches can be written, in the form that does more to
// their dictionaries, and that the result can be read.
func writeAgain(batches []*array.Array) error {
	// A few bytes can stand for any number of nulls or runs, and merging takes time for each.
	for _, batch := range batches {
		if slices.ContainsFunc(batch.Nodes, func(n layout.Node) bool { return n.Length > 1<<12 }) {
			return nil
		}
	}
	s, err := stream.Of(batches[0].Layout, batches)
	if err != nil {
		return err
	}
	defer s.Release()
	var out outMemory
	err = writeAll(s, &out, abi.IPCOptions{Form: abi.FormFile}, patience)
	if abi.StatusOf(err) == abi.StatusUnsupported && len(batches[0].Dictionaries) > 0 {
		return nil
	} else if err != nil {
		return err
	}
	refusal, fault := judge(out.Bytes(), nil)
	if refusal != nil {
		return refusal
	}
	return fault
}

func FuzzReadIPC(f *testing.F) {
	for _, content := range smallInputs(f) {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		// Writing takes four times as long as reading, so only some inputs get that far.
		use := writeAgain
		if crc32.ChecksumIEEE(content)%8 != 0 {
			use = nil
		}
		_, fault := judge(content, use)
		must(t, fault)
	})
}
