package ipc

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowarray "github.com/apache/arrow-go/v18/arrow/array"

	"arrowdev/abi"
	"arrowdev/internal/interop/arrowgo"
	"arrowdev/internal/telemetry"
)

func TestEachBatchKeepsTheDictionaryThatItCameWith(t *testing.T) {
	for name, values := range everyLayout(t) {
		if name == "dictionary" {
			continue // It is wrapped in a struct, and the property tests have those.
		}
		rows := int64(values.Len())
		for k, batch := range mustRead(t, withDeltas(t, values, 20, true)) {
			data, err := arrowgo.ToArrow(&batch.Data, 2, values.DataType())
			must(t, err)
			got := arrowarray.MakeFromData(data)
			if int64(got.Len()) != int64(k+1)*rows {
				t.Fatalf("%s: batch %d has a dictionary of %d", name, k, got.Len())
			}
			for from := int64(0); from < int64(got.Len()); from += rows {
				if !arrowarray.SliceEqual(got, from, from+rows, values, 0, rows) {
					t.Fatalf("%s: batch %d has the dictionary %v", name, k, got)
				}
			}
		}
	}
}

// The batches are all kept, so a copy of the dictionary for each would show.
func TestMemoryIsLinearInDeltas(t *testing.T) {
	for name, values := range everyLayout(t) {
		content, before := withDeltas(t, values, 500, true), telemetry.Total(abi.CounterLiveBytes)
		batches := mustRead(t, content)
		if held := telemetry.Total(abi.CounterLiveBytes) - before; held > 2*int64(len(content)) {
			t.Errorf("%s: %d bytes hold a stream of %d", name, held, len(content))
		}
		if spans := len(batches[500].Spans); spans > 1 {
			t.Errorf("%s: the last batch has %d data buffers", name, spans)
		}
	}
}

func TestADictionaryCannotOutgrowItsOffsets(t *testing.T) {
	runs := fromJSON(t, arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int8), "[1"+strings.Repeat(", 1", 9999)+"]")
	mustRead(t, withDeltas(t, runs, 2, false))
	_, err := read(t, withDeltas(t, runs, 3, false))
	fails(t, err, abi.StatusLimit, "grows to 40000, which its 16-bit offsets cannot reach")
}

func TestAnInnerDictionaryMustCoverTheIndicesOfEveryDelta(t *testing.T) {
	content := withDeltas(t, everyLayout(t)["dictionary"], 1, false)
	// The messages are a schema, the inner dictionary, the outer one, its delta and a batch.
	starts := boundaries(content)
	delta := content[starts[3]:starts[4]]
	places := root(delta[8:]).child(messageHeader).child(dictionaryData).vector(batchBuffers, pairBytes)
	delta[8+binary.LittleEndian.Uint32(delta[4:])+binary.LittleEndian.Uint32(places[2*pairBytes:])] = 2
	_, err := read(t, content)
	fails(t, err, abi.StatusInvalidData, "field c.<dictionary>.d: it has index 2 into a dictionary of 2")
	_, err = read(t, slices.Delete(withDeltas(t, everyLayout(t)["dictionary"], 1, false), starts[1], starts[2]))
	fails(t, err, abi.StatusInvalidData, "into a dictionary of 0")
}
