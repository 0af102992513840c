package ipc

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	arrowarray "github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/interop/arrowgo"
	"arrowdev/internal/stream"
	"arrowdev/internal/telemetry"
)

func patience() wait.Wait { return wait.For(time.Minute) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t testing.TB, err error, status abi.Status, words string) {
	t.Helper()
	if abi.StatusOf(err) != status || !strings.Contains(err.Error(), words) {
		t.Fatalf("got status %d (%v), want %d with %q", abi.StatusOf(err), err, status, words)
	}
}

// watchMemory checks at the end that no memory was left behind.
func watchMemory(t testing.TB) {
	before := telemetry.Total(abi.CounterLiveBytes)
	t.Cleanup(func() {
		if bytes := telemetry.Total(abi.CounterLiveBytes) - before; bytes != 0 {
			t.Errorf("%d bytes leaked", bytes)
		}
	})
}

func scratch(t testing.TB) string {
	watchMemory(t)
	return filepath.Join(t.TempDir(), "batches")
}

// inMemory is an input, and outMemory an output, that cost no system calls.
type (
	inMemory  struct{ *bytes.Reader }
	outMemory struct{ bytes.Buffer }
)

func (m inMemory) read(_ wait.Wait, into []byte) (int, error) {
	n, _ := m.Read(into) // It fails only at the end.
	return n, nil
}

func (m inMemory) seek(offset int64, whence int) (int64, error) { return m.Seek(offset, whence) }
func (inMemory) seekable() bool                                 { return true }
func (inMemory) close() error                                   { return nil }

func (m *outMemory) write(_ wait.Wait, bytes []byte) error {
	_, err := m.Write(bytes)
	return err
}

func open(content []byte) (*Reader, error) {
	return newReader("memory", inMemory{bytes.NewReader(content)})
}

// drain closes the reader, so what it returns also shows that batches outlive it.
func drain(t testing.TB, r *Reader) (batches []*array.Array, err error) {
	defer r.Close()
	for {
		batch, err := r.Next(patience())
		if abi.StatusOf(err) == abi.StatusEnd {
			return batches, nil
		} else if err != nil {
			return batches, err
		}
		t.Cleanup(batch.Release)
		batches = append(batches, batch)
	}
}

func read(t testing.TB, content []byte) ([]*array.Array, error) {
	watchMemory(t)
	r, err := open(content)
	if err != nil {
		return nil, err
	}
	return drain(t, r)
}

func mustRead(t testing.TB, content []byte) []*array.Array {
	t.Helper()
	batches, err := read(t, content)
	must(t, err)
	return batches
}

func streamOf(t testing.TB, batches []*array.Array) *stream.Stream {
	s, err := stream.Of(batches[0].Layout, batches)
	must(t, err)
	t.Cleanup(s.Release)
	return s
}

func written(t testing.TB, batches []*array.Array, options abi.IPCOptions) []byte {
	t.Helper()
	var out outMemory
	must(t, writeAll(streamOf(t, batches), &out, options, patience))
	return out.Bytes()
}

// asFile gives a stream a footer that lists some of its messages, by number.
func asFile(stream []byte, numbers ...int) []byte {
	var blocks []byte
	starts := boundaries(stream)
	for _, number := range numbers {
		blocks = append(blocks, words(binary.LittleEndian, int64(headBytes+starts[number]), int64(0), int64(0))...)
	}
	b := newBuilder()
	footer := b.finish(slots{footerSchema: b.embed(root(stream[8:starts[1]]).child(messageHeader)), footerBatches: b.structs(blocks, blockBytes)})
	return words(binary.LittleEndian, []byte(fileMagic+"\x00\x00"), stream, footer, int32(len(footer)), []byte(fileMagic))
}

func fromJSON(t testing.TB, dt arrow.DataType, rows string) arrow.Array {
	t.Helper()
	column, _, err := arrowarray.FromJSON(memory.DefaultAllocator, dt, strings.NewReader(rows))
	must(t, err)
	return column
}

// encoded has arrow-go write a stream with one column, and a batch for each array.
func encoded(t testing.TB, columns []arrow.Array, options ...arrowipc.Option) []byte {
	t.Helper()
	var out bytes.Buffer
	w := arrowipc.NewWriter(&out, options...)
	for _, column := range columns {
		schema := arrow.NewSchema([]arrow.Field{{Name: "c", Type: column.DataType(), Nullable: true}}, nil)
		must(t, w.Write(arrowarray.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))))
	}
	must(t, w.Close())
	return out.Bytes()
}

func expectColumns(t testing.TB, batches []*array.Array, want ...arrow.Array) {
	t.Helper()
	if len(batches) != len(want) {
		t.Fatalf("got %d batches, want %d", len(batches), len(want))
	}
	for i, batch := range batches {
		data, err := arrowgo.ToArrow(&batch.Data, 1, want[i].DataType())
		must(t, err)
		if got := arrowarray.MakeFromData(data); !arrowarray.Equal(got, want[i]) {
			t.Errorf("batch %d is %v, want %v", i, got, want[i])
		}
	}
}

func words(order binary.ByteOrder, values ...any) []byte {
	var out []byte
	for _, value := range values {
		out, _ = binary.Append(out, order, value)
	}
	return out
}

func framed(metadata, body []byte) []byte {
	metadata = append(metadata, make([]byte, -len(metadata)&7)...)
	return append(words(binary.LittleEndian, int32(-1), int32(len(metadata)), metadata), body...)
}

// rawSchema is the schema message of one column.
func rawSchema(t testing.TB, bigEndian int16, column ...layout.Spec) []byte {
	l, err := layout.New(append([]layout.Spec{{Format: "+s", NChildren: 1}}, column...))
	must(t, err)
	b := newBuilder()
	return framed(b.message(versionV5, kindSchema, b.table(slots{schemaEndianness: bigEndian, schemaFields: b.children(l, 0)}), 0), nil)
}

// rawBatch is a batch message with no nulls, that may say anything.
type rawBatch struct {
	lengths, variadic []int64
	buffers           [][]byte
	compressed        bool
	// bodyLength, if set, replaces the true one.
	bodyLength int64
}

func (r rawBatch) bytes() []byte {
	var nodes, places, body []byte
	for _, length := range r.lengths {
		nodes = append(nodes, words(binary.LittleEndian, length, int64(0))...)
	}
	for _, buffer := range r.buffers {
		places = append(places, words(binary.LittleEndian, int64(len(body)), int64(len(buffer)))...)
		body = append(append(body, buffer...), make([]byte, -len(buffer)&7)...)
	}
	b := newBuilder()
	batch := slots{
		batchLength: r.lengths[0], batchNodes: b.structs(nodes, 16), batchBuffers: b.structs(places, 16),
		batchVariadicCounts: b.structs(words(binary.LittleEndian, r.variadic), 8),
	}
	if r.compressed {
		batch[batchCompression] = b.table(slots{compressionCodec: int8(1)})
	}
	if r.bodyLength == 0 {
		r.bodyLength = int64(len(body))
	}
	return framed(b.message(versionV5, kindBatch, b.table(batch), r.bodyLength), body)
}
