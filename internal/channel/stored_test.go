package channel

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/validate"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
	"arrowdev/internal/wire"
)

var store = flag.Bool("store", false, "add this format version's arena to testdata")

var storedDictionary, storedBytes = pattern(300, 3), pattern(100, 5)

// storeArena leaves an array that needs the memo, one that defines its own
// schema, one part, two parts, and a unit written step by step.
// A growing arena also gets a message and a stream.
func storeArena(t *testing.T, config arena.Config, suffix string) {
	l, path := &link{TB: t}, filepath.Join(t.TempDir(), "arena")
	config.Name = path
	a, err := arena.Create(config, arena.Host{})
	l.must(err)
	l.open(a)
	for _, name := range []string{"x", "x", "y"} {
		l.send(name, storedDictionary)
	}
	l.expect("x", storedDictionary)
	part := Part{Part: wire.Part{Span: layout.Span{Address: address.Of(storedBytes), Size: int64(len(storedBytes))}}}
	l.must(l.writer.Send([]Part{part}, 1, wait.Wait{}))
	l.must(l.writer.Send([]Part{part, part}, 2, wait.Wait{}))
	l.must(l.writer.Begin(part.Size, wait.Wait{}))
	_, err = l.writer.Write(part.Address, part.Size, wait.Wait{})
	l.must(err)
	_, err = l.writer.Commit(3)
	l.must(err)
	if config.Capacity == 0 {
		l.storeMessages()
	}
	version := a.Info().FormatVersion
	l.close()

	contents, err := os.ReadFile(path)
	l.must(err)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, err = zipper.Write(contents)
	l.must(err)
	l.must(zipper.Close())
	l.must(os.WriteFile(fmt.Sprintf("testdata/format%d%s.arena.gz", version, suffix), packed.Bytes(), 0o644))
}

var storedValues = pattern(arena.SeparateSize, 7)

func storedParts() []wire.Part {
	values := layout.Span{Address: address.Of(storedValues), Size: int64(len(storedValues))}
	tensor := wire.Tensor{Code: 2, Bits: 32, Lanes: 1, Shape: []int64{64, 256}, Order: []int64{1, 0}}
	return []wire.Part{
		{Name: "tensor", Type: abi.PartTypeTensor, Hint: 5, Span: values, Tensor: tensor},
		{Span: values},
		{Name: "text", Type: abi.PartTypeText, Text: "stored"},
		{Name: "integer", Type: abi.PartTypeInteger, Scalar: -7},
	}
}

func (l *link) storeMessages() {
	var parts []Part
	for _, part := range storedParts() {
		parts = append(parts, Part{Part: part})
	}
	l.must(l.writer.SendMessage(abi.MarkNone, parts, 4, wait.Wait{}))
	l.must(l.writer.SendMessage(abi.MarkNone, parts[1:2], 5, wait.Wait{}))
	batch, err := fuzzBatch()
	l.must(err)
	defer batch.Release()
	batches, err := stream.Of(batch.Layout, []*array.Array{batch, batch})
	l.must(err)
	defer batches.Release()
	l.must(l.writer.SendStream(batches, 6, wait.Wait{}))
	l.must(l.writer.FailStreams("a stored failure"))
}

func (l *link) expectMessages() {
	for _, want := range [][]wire.Part{storedParts(), storedParts()[1:2]} {
		v, err := viewOf(l.reader.ReceiveMessage(Receiving{Lane: -1}, wait.Wait{}))
		l.must(err)
		same := func(got Part, want wire.Part) bool {
			values := bytes.Equal(address.Bytes(got.Address, got.Size), address.Bytes(want.Address, want.Size))
			got.Span = want.Span
			return values && fmt.Sprint(got.Part) == fmt.Sprint(want)
		}
		if v.Plain || !slices.EqualFunc(v.Parts, want, same) {
			l.Errorf("the message with tag %d has %v", v.Tag, v.Parts)
		}
		v.Release()
	}
	batches, err := l.reader.ReceiveStream(-1, false, wait.Wait{})
	l.must(err)
	defer batches.Release()
	var rows int64
	batch, err := batches.Next(wait.Wait{})
	for ; err == nil; batch, err = batches.Next(wait.Wait{}) {
		l.must(validate.Full(contents.Reader{Data: &batch.Data}))
		rows += batch.Nodes[0].Length
		batch.Release()
	}
	_, failure := l.reader.ReceiveMessage(Receiving{Lane: -1}, wait.Wait{})
	if rows != 4 || abi.StatusOf(err) != abi.StatusEnd || !strings.Contains(fmt.Sprint(failure), "a stored failure") {
		l.Errorf("the stream had %d rows and ended with %v, and then came %v", rows, err, failure)
	}
}

func TestAnArenaStoredInAnyReleasedFormatOpensWhole(t *testing.T) {
	if *store {
		storeArena(t, arena.Config{Capacity: 64 << 10}, "")
		storeArena(t, arena.Config{Limit: 8 << 20}, "-growing")
	}
	files, _ := filepath.Glob("testdata/format*.arena.gz")
	if len(files) == 0 {
		t.Fatal("there is no stored arena")
	}
	for _, file := range files {
		l, path := &link{TB: t}, filepath.Join(t.TempDir(), "arena")
		packed, err := os.ReadFile(file)
		l.must(err)
		unzipper, err := gzip.NewReader(bytes.NewReader(packed))
		l.must(err)
		contents, err := io.ReadAll(unzipper)
		l.must(err)
		l.must(os.WriteFile(path, contents, 0o600))
		a, err := arena.Attach(path, 0, arena.Host{})
		l.must(err)
		l.open(a)
		l.must(l.writer.Do((*arena.Writer).Finish))

		l.expect("x", storedDictionary)
		l.expect("y", storedDictionary)
		for k, parts := range []int{1, 2, 1} {
			v, err := viewOf(l.reader.Receive(-1, false, wait.Wait{}))
			l.must(err)
			if last := v.Parts[len(v.Parts)-1]; v.Tag != uint64(k+1) || len(v.Parts) != parts || !bytes.Equal(address.Bytes(last.Address, last.Size), storedBytes) {
				t.Errorf("%s: the unit with tag %d has %d parts, or other bytes", file, v.Tag, len(v.Parts))
			}
			v.Release()
		}
		if a.Info().Capacity == 0 {
			l.expectMessages()
		}
		if _, err := l.reader.Receive(-1, false, wait.Wait{}); abi.StatusOf(err) != abi.StatusEnd {
			t.Errorf("%s: after the last unit came %v", file, err)
		}
		l.close()
	}
}
