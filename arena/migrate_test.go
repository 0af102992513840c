package arena

import (
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"arrowdev/abi"
)

// Release 0.2.0 stored these arenas. internal/channel has others, with messages, from every release.
func storedBytes(t *testing.T, kind string) []byte {
	file := closing(t, must(os.Open("testdata/format2-"+kind+".arena.gz")))
	return must(io.ReadAll(must(gzip.NewReader(file))))
}

func storedFile(t *testing.T, contents []byte) string {
	name := t.TempDir() + "/a"
	ok(t, os.WriteFile(name, contents, 0o600))
	return name
}

// The ring has one unit: 64 bytes, and then a binary that was split. Its note has the binary's offset.
func TestABinaryThatAStoredRingHadSplitIsReadWhole(t *testing.T) {
	a := closing(t, must(Attach(storedFile(t, storedBytes(t, "ring")), 0, Host{})))
	u := must(readerOf(t, a, ReaderConfig{}).Next(anyLane, 0))
	equal(t, "the binary", string(must(u.Bytes(u.Note.Index, 6300))), strings.Repeat("0123456", 900))
	u.Release()
	ok(t, writerOf(t, a, 0).Begin(6400, 0))
}

func TestAMigrationByRootKeepsTheOwner(t *testing.T) {
	name := storedFile(t, storedBytes(t, "ring"))
	if err := os.Chown(name, 1234, 1234); err != nil {
		t.Skip("only root can give a file away")
	}
	a := closing(t, must(Attach(name, 0, Host{})))
	equal(t, "the owner", must(statRegular(a.file.fd)).Uid, 1234)
}

// Lane 0 has failed. Of lane 1's four units, one reader has had three and the other one.
func TestEachReaderOfAStoredBroadcastGoesOnWhereItWas(t *testing.T) {
	name := storedFile(t, storedBytes(t, "broadcast"))
	var racers sync.WaitGroup
	attached := make([]*Arena, 4)
	for i := range attached {
		racers.Go(func() { attached[i] = closing(t, must(Attach(name, 0, Host{}))) })
	}
	racers.Wait()
	equal(t, "the files", len(must(os.ReadDir(filepath.Dir(name)))), 1)
	readers := []*Reader{readerOf(t, attached[0], ReaderConfig{}), readerOf(t, attached[3], ReaderConfig{})}
	for place, first := range []int64{3, 1} {
		fails(t, errOf(readers[place].Next(0, 0)), abi.StatusWriterFailed, "a stored failure")
		for index := first; index < 4; index++ {
			receive(t, readers[place], index)
		}
		fails(t, errOf(readers[place].Next(anyLane, 0)), abi.StatusEnd)
	}
	equal(t, "the bytes in use", must(attached[1].LaneStats(1)).UsedBytes, 0)
}

func TestADamagedStoredArenaIsRefusedOrOpensAndNothingCrashes(t *testing.T) {
	whole, random, refused := storedBytes(t, "ring"), rand.New(rand.NewPCG(1, 0)), 0
	for range 60 {
		damaged := bytes.Clone(whole)
		for changed := 0; changed < 4; {
			if at := random.IntN(len(damaged) / 2); damaged[at] != 0 {
				damaged[at], changed = byte(random.Uint32()), changed+1
			}
		}
		a, err := Attach(storedFile(t, damaged), 0, Host{})
		if err != nil {
			refused++
			continue
		}
		ok(t, a.Close())
	}
	if refused == 0 || refused == 60 {
		t.Fatalf("%d of 60 were refused", refused)
	}
}
