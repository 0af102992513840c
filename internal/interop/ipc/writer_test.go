package ipc

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	arrowarray "github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
)

func TestADictionaryIsWrittenOnlyWhenItChanges(t *testing.T) {
	stream := written(t, mustRead(t, encoded(t, changing(t))), abi.IPCOptions{})
	if messages := len(boundaries(stream)) - 1; messages != 1+3+4 {
		t.Errorf("got %d messages, want a schema, 3 dictionaries and 4 batches", messages)
	}
	expectColumns(t, mustRead(t, stream), changing(t)...)
}

func TestANearlyEqualDictionaryIsWrittenAgain(t *testing.T) {
	dt := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.PrimitiveTypes.Float64}
	var columns []arrow.Array
	var batches []*array.Array
	for _, values := range []string{`[1]`, `[1.0000001]`} {
		column := arrowarray.NewDictionaryArray(dt, fromJSON(t, dt.IndexType, `[0]`), fromJSON(t, dt.ValueType, values))
		columns, batches = append(columns, column), append(batches, mustRead(t, encoded(t, []arrow.Array{column}))...)
	}
	expectColumns(t, mustRead(t, written(t, batches, abi.IPCOptions{})), columns...)
}

func encodedAs(t testing.TB, dt *arrow.DictionaryType, indices, values string) arrow.Array {
	return arrowarray.NewDictionaryArray(dt, fromJSON(t, dt.IndexType, indices), fromJSON(t, dt.ValueType, values))
}

func TestAFileHoldsOneDictionaryForAllItsBatches(t *testing.T) {
	dt := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	var given, want []arrow.Array
	for _, c := range []struct{ values, indices, merged string }{
		{`["a", "b"]`, `[1, 0]`, `[1, 0]`},
		{`["a", "b", "a", null]`, `[2, 3]`, `[2, 3]`},
		{`["c", "b", "unused"]`, `[0, null, 1]`, `[4, null, 1]`},
		{`["c", "b", "unused"]`, `[1]`, `[1]`},
		{`["c", "b", "unused", null, ""]`, `[0, 3, 4]`, `[4, 3, 6]`},
		{`["a"]`, `[0]`, `[0]`},
	} {
		given = append(given, encodedAs(t, dt, c.indices, c.values))
		want = append(want, encodedAs(t, dt, c.merged, `["a", "b", "a", null, "c", "unused", ""]`))
	}
	for _, deltas := range []bool{false, true} {
		batches, path := mustRead(t, encoded(t, given, arrowipc.WithDictionaryDeltas(deltas))), scratch(t)
		file := written(t, batches, abi.IPCOptions{Form: abi.FormFile})
		expectColumns(t, mustRead(t, file), want...)
		expectColumns(t, mustRead(t, file[headBytes:]), want...)
		expectMessages(t, file, "SDBBBBBB")

		must(t, Write(streamOf(t, batches), path, abi.IPCOptions{Form: abi.FormFile}, patience))
		files, err := os.ReadDir(filepath.Dir(path))
		must(t, err)
		if content, _ := os.ReadFile(path); !bytes.Equal(content, file) || len(files) != 1 {
			t.Errorf("the folder has %v, and the file %q", files, content)
		}
	}

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	file := written(t, mustRead(t, encoded(t, given)), abi.IPCOptions{Form: abi.FormFile})
	expectColumns(t, mustRead(t, file), want...)
	expectMessages(t, file, "SDB+B+BB+BB")
}

// expectMessages spells a file's messages, with S for the schema, D for a dictionary, + for a delta and B
// for a batch. The footer must list each but the schema, in order.
func expectMessages(t *testing.T, file []byte, want string) {
	t.Helper()
	got, blocks, at := "", map[int64][]byte{}, int64(headBytes)
	for {
		size := 8 + int64(binary.LittleEndian.Uint32(file[at+4:]))
		if size == 8 {
			break
		}
		m := root(file[at+8 : at+size])
		kind, body := m.number(messageKind, 1, 0), m.number(messageBodyLength, 8, 0)
		if kind == kindDictionary && m.child(messageHeader).flag(dictionaryIsDelta) {
			got += "+"
		} else {
			got += map[int64]string{kindSchema: "S", kindDictionary: "D", kindBatch: "B"}[kind]
		}
		blocks[kind] = append(blocks[kind], words(binary.LittleEndian, at, size, body)...)
		at += size + body
	}
	footer := root(file[at+8 : len(file)-trailerBytes])
	if got != want {
		t.Errorf("the messages are %s, want %s", got, want)
	}
	if !bytes.Equal(footer.vector(footerDictionaries, blockBytes), blocks[kindDictionary]) || !bytes.Equal(footer.vector(footerBatches, blockBytes), blocks[kindBatch]) {
		t.Error("the footer does not list the file's messages")
	}
	theirs, err := arrowipc.NewFileReader(bytes.NewReader(file))
	must(t, err)
	if theirs.NumDictionaries() != strings.Count(want, "D")+strings.Count(want, "+") {
		t.Errorf("arrow-go finds %d dictionaries", theirs.NumDictionaries())
	}
}

func TestAFileRefusesMoreValuesThanItsIndicesReach(t *testing.T) {
	dt := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.PrimitiveTypes.Int32}
	var columns []arrow.Array
	for value := range 129 {
		columns = append(columns, encodedAs(t, dt, `[0]`, fmt.Sprintf("[%d]", value)))
	}
	batches := mustRead(t, encoded(t, columns))
	written(t, batches[:128], abi.IPCOptions{Form: abi.FormFile})
	err := writeAll(streamOf(t, batches), new(outMemory), abi.IPCOptions{Form: abi.FormFile}, patience)
	fails(t, err, abi.StatusUnsupported, "field c: the batches have 129 values between them, too many for its 8-bit indices")
}

func TestAFailedWriteLeavesTheOldFileAndTheBatch(t *testing.T) {
	path := scratch(t)
	must(t, os.WriteFile(path, []byte("old"), 0o600))
	ordered := changing(t)[0].DataType().(*arrow.DictionaryType)
	reversed := encodedAs(t, ordered, `[0]`, `["b", "a"]`)
	s := streamOf(t, mustRead(t, encoded(t, append(changing(t), reversed))))
	fails(t, Write(s, path, abi.IPCOptions{Form: abi.FormFile}, patience), abi.StatusUnsupported, "it is ordered")
	files, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	if content, _ := os.ReadFile(path); string(content) != "old" || len(files) != 1 {
		t.Errorf("the folder has %v, and the file %q", files, content)
	}

	must(t, Write(s, path, abi.IPCOptions{}, patience))
	content, err := os.ReadFile(path)
	must(t, err)
	expectColumns(t, mustRead(t, content), reversed)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode changed: %v, %v", info, err)
	}
}

func emptyBatch(t *testing.T, specs ...layout.Spec) []*array.Array {
	l, err := layout.New(specs)
	must(t, err)
	batch := array.New(layout.Empty(l), device.Host(), nil, array.Memory{})
	t.Cleanup(batch.Release)
	return []*array.Array{batch}
}

func TestNamesFlagsAndMetadataSurvive(t *testing.T) {
	extension := layout.FormatMetadata([]layout.Pair{{Key: "ARROW:extension:name", Value: "arrow.uuid"}, {Key: "k", Value: "\xff"}, {Key: "k"}})
	specs := []layout.Spec{
		{Format: "+s", NChildren: 6, Metadata: extension},
		{Format: "+m", Name: "m", Flags: flagKeysSorted, NChildren: 1},
		{Format: "+s", Name: "pairs", NChildren: 2, Metadata: extension}, {Format: "u", Name: "word"}, {Format: "w:16", Name: "id", Metadata: extension},
		{Format: "+r", Name: "m", NChildren: 2}, {Format: "s", Name: "ends"}, {Format: "b", Name: "what", Metadata: extension},
		{Format: "S", Flags: flagOrdered | flagNullable, HasDictionary: true}, {Format: "vu", Flags: flagNullable},
		{Format: "w:0"}, {Format: "+w:0", NChildren: 1}, {Format: "n", Flags: flagNullable}, {Format: "+ud:"},
	}
	for _, form := range []abi.Form{abi.FormStream, abi.FormFile} {
		got := mustRead(t, written(t, emptyBatch(t, specs...), abi.IPCOptions{Form: form}))[0].Layout.Specs(0)
		if !slices.Equal(got, specs) {
			t.Errorf("got %+v\nwant %+v", got, specs)
		}
	}
}

func TestWhatIPCCannotHoldIsRefused(t *testing.T) {
	write := func(options abi.IPCOptions, specs ...layout.Spec) error {
		return Write(streamOf(t, emptyBatch(t, specs...)), scratch(t), options, patience)
	}
	indices := layout.Spec{Format: "i", HasDictionary: true}
	fails(t, write(abi.IPCOptions{}, layout.Spec{Format: "i"}), abi.StatusUnsupported, "record batches")
	fails(t, write(abi.IPCOptions{}, layout.Spec{Format: "+s", NChildren: 1}, indices, indices, layout.Spec{Format: "u"}), abi.StatusUnsupported, "dictionary-encoded")
	fails(t, write(abi.IPCOptions{Compression: 3}, layout.Spec{Format: "+s"}), abi.StatusInvalidArgument, "compression 3")
}

func TestAPipeThatNobodyReadsTimesOutAndAClosedOneFails(t *testing.T) {
	large := append(rawSchema(t, 0, layout.Spec{Format: "c"}), rawBatch{lengths: []int64{4 << 20}, buffers: [][]byte{nil, make([]byte, 4<<20)}}.bytes()...)
	s := streamOf(t, mustRead(t, large))
	out, in, err := os.Pipe()
	must(t, err)
	briefly := func() wait.Wait { return wait.For(20 * time.Millisecond) }
	fails(t, WriteDescriptor(s, int(in.Fd()), abi.IPCOptions{}, briefly), abi.StatusTimeout, "the other end")
	must(t, out.Close())
	fails(t, WriteDescriptor(s, int(in.Fd()), abi.IPCOptions{}, patience), abi.StatusIO, "broken pipe")
	must(t, in.Close())
}
