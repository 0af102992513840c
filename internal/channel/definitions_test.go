package channel

import (
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/wire"
)

type link struct {
	testing.TB
	arena  *Arena
	writer *Writer
	reader *Reader
}

func (l *link) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *link) open(a *arena.Arena) {
	var err error
	l.arena = Over(a)
	l.writer, err = l.arena.OpenWriter(0)
	l.must(err)
	l.reader, err = l.arena.OpenReader(false, 0)
	l.must(err)
}

func (l *link) close() {
	l.must(l.writer.Close())
	l.must(l.reader.Release())
	l.must(l.arena.Close())
}

func newLink(t *testing.T) *link { return linkWith(t, 0, arena.Host{}) }

func linkWith(t *testing.T, memoSize int64, host arena.Host) *link {
	return linkOver(t, arena.Config{Capacity: 4 << 20, MemoSize: memoSize}, host)
}

func linkOver(t testing.TB, config arena.Config, host arena.Host) *link {
	l, before := &link{TB: t}, telemetry.Total(abi.CounterLiveArrays)
	a, err := arena.Create(config, host)
	l.must(err)
	l.open(a)
	t.Cleanup(func() {
		l.close()
		if leaked := telemetry.Total(abi.CounterLiveArrays) - before; leaked != 0 {
			t.Errorf("%d arrays leaked", leaked)
		}
	})
	return l
}

func (l *link) replaceReader() {
	l.must(l.reader.Release())
	var err error
	l.reader, err = l.arena.OpenReader(false, 0)
	l.must(err)
}

// send sends one index into a dictionary of the given bytes.
func (l *link) send(name string, dictionary []byte) {
	parsed, err := layout.New([]layout.Spec{{Format: "c", Name: name, HasDictionary: true}, {Format: "C"}})
	l.must(err)
	data := layout.Data{Layout: parsed, Nodes: []layout.Node{
		{Length: 1, Buffers: [3]uintptr{1: address.Of(dictionary)}},
		{Length: int64(len(dictionary)), Buffers: [3]uintptr{1: address.Of(dictionary)}},
	}}
	a := array.New(data, device.Host(), nil, array.Memory{Owner: array.Callback(func() { _ = dictionary[0] })})
	defer a.Release()
	l.must(l.writer.Send([]Part{{Array: a}}, 0, wait.Wait{}))
}

func (l *link) expect(name string, dictionary []byte) (span int64) {
	l.Helper()
	a, origin, err := l.reader.ReceiveArray(-1, false, wait.Wait{})
	l.must(err)
	defer a.Release()
	if got := address.Bytes(a.Nodes[1].Buffers[1], a.Nodes[1].Length); a.Layout.Fields[0].Name != name || !slices.Equal(got, dictionary) {
		l.Fatalf("got %q with a dictionary of %d bytes, want %q with %d", a.Layout.Fields[0].Name, len(got), name, len(dictionary))
	}
	return origin.Span
}

func pattern(n int, seed byte) []byte {
	bytes := make([]byte, n)
	for i := range bytes {
		bytes[i] = byte(i) * seed
	}
	return bytes
}

func TestEachReplacementReaderGetsTheArraysThatWereLeftUnread(t *testing.T) {
	l, dictionaries := newLink(t), [][]byte{pattern(1000, 3), pattern(40000, 5), pattern(7, 7)}
	for _, dictionary := range dictionaries {
		for range 3 {
			l.send("x", dictionary)
		}
	}
	for _, dictionary := range dictionaries {
		for range 3 {
			l.expect("x", dictionary)
			l.replaceReader()
		}
	}
}

func TestADictionaryTooBigForTheMemoIsReportedAndThenSentAgain(t *testing.T) {
	l, big := newLink(t), pattern(200_000, 3)
	l.send("x", big)
	l.send("x", big)
	l.expect("x", big)
	l.replaceReader()
	if _, _, err := l.reader.ReceiveArray(-1, false, wait.Wait{}); abi.StatusOf(err) != abi.StatusDamaged {
		t.Fatalf("got %v", err)
	}
	l.send("x", big)
	l.expect("x", big)
}

func TestAMemoThatWasBeingWrittenFallsBackToTheOneBefore(t *testing.T) {
	l, first, second := newLink(t), pattern(100, 3), pattern(100, 5)
	l.send("x", first)
	l.send("y", second)
	l.send("x", first)
	l.send("x", first)
	l.expect("x", first)
	l.expect("y", second)
	_, _, err := l.reader.Next(-1, wait.Wait{})
	l.must(err)
	// The second memo is in the first half.
	l.reader.current().whole.unit.Memo()[100] ^= 1
	l.replaceReader()
	l.expect("x", first)
}

func TestALargerMemoCarriesALargerDictionaryOver(t *testing.T) {
	l, big := linkWith(t, 1<<20, arena.Host{}), pattern(500_000, 3)
	l.send("x", big)
	l.send("x", big)
	l.expect("x", big)
	l.replaceReader()
	l.expect("x", big)
}

func TestAReaderKilledBeforeItsMemoLosesNoLaterUnit(t *testing.T) {
	var lock int
	l, dictionary := linkWith(t, 0, arena.Host{OpenPrivate: func(path string, flags int) (_ int, err error) {
		lock, err = unix.Open(path, flags, 0)
		return lock, err
	}}), pattern(1000, 3)
	l.send("x", dictionary)
	l.send("x", dictionary)
	// The reader takes the unit with the definitions, and its locks go as they would at a kill.
	_, err := l.reader.lanes.Next(-1, 0)
	l.must(err)
	l.must(unix.Close(lock))
	l.reader, err = l.arena.OpenReader(false, 0)
	l.must(err)
	l.expect("x", dictionary)
	if _, _, err := l.reader.ReceiveArray(-1, false, wait.Wait{}); abi.StatusOf(err) != abi.StatusTimeout {
		t.Fatalf("got %v after the last unit", err)
	}
	if stats, err := l.arena.LaneStats(0); err != nil || stats.HeldUnits != 0 {
		t.Fatalf("got %+v, %v", stats, err)
	}
}

func TestDefinitionsSurviveADiscardAndAreBounded(t *testing.T) {
	l, dictionary := newLink(t), pattern(5000, 3)
	for i := range 3 * wire.MaxSchemas {
		name := fmt.Sprint(i % (wire.MaxSchemas + 10))
		l.send(name, dictionary)
		_, err := l.reader.Discard(-1)
		l.must(err)
		l.send(name, dictionary)
		if span := l.expect(name, dictionary); span > 256 {
			t.Fatalf("a unit of %d bytes defined something again", span)
		}
	}
	if schemas, dictionaries := l.reader.decoder.Known(0); schemas != wire.MaxSchemas || dictionaries != wire.MaxSchemas {
		t.Fatalf("the reader keeps %d schemas and %d dictionaries", schemas, dictionaries)
	}
}
