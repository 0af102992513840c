package channel

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/wire"
)

var store = flag.Bool("store", false, "add this format version's arena to testdata")

var storedDictionary, storedBytes = pattern(300, 3), pattern(100, 5)

// storeArena leaves an array that needs the memo, one that defines its own
// schema, one part, two parts, and a unit written step by step.
func storeArena(t *testing.T) {
	l, path := &link{TB: t}, filepath.Join(t.TempDir(), "arena")
	a, err := arena.Create(arena.Config{Capacity: 64 << 10, Name: path}, arena.Host{})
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
	version := a.Info().FormatVersion
	l.close()

	contents, err := os.ReadFile(path)
	l.must(err)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, err = zipper.Write(contents)
	l.must(err)
	l.must(zipper.Close())
	l.must(os.WriteFile(fmt.Sprintf("testdata/format%d.arena.gz", version), packed.Bytes(), 0o644))
}

func TestAnArenaStoredInAnyReleasedFormatOpensWhole(t *testing.T) {
	if *store {
		storeArena(t)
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
			v, err := l.reader.Receive(-1, false, wait.Wait{})
			l.must(err)
			if last := v.Parts[len(v.Parts)-1]; v.Tag != uint64(k+1) || len(v.Parts) != parts || !bytes.Equal(address.Bytes(last.Address, last.Size), storedBytes) {
				t.Errorf("%s: the unit with tag %d has %d parts, or other bytes", file, v.Tag, len(v.Parts))
			}
			v.Release()
		}
		if _, err := l.reader.Receive(-1, false, wait.Wait{}); abi.StatusOf(err) != abi.StatusEnd {
			t.Errorf("%s: after the last unit came %v", file, err)
		}
		l.close()
	}
}
