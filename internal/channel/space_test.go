package channel

import (
	"fmt"
	"strings"
	"testing"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
)

func TestADictionaryIsKnownByItsContentsAndNoBatchIsKept(t *testing.T) {
	l, buffer, before := newLink(t), pattern(5000, 3), telemetry.Total(abi.CounterLiveArrays)
	l.send("x", buffer)
	if kept := telemetry.Total(abi.CounterLiveArrays) - before; kept != 0 {
		t.Errorf("the writer keeps %d arrays", kept)
	}
	copy(buffer, pattern(5000, 5))
	l.send("x", buffer)
	l.send("x", pattern(5000, 5))
	l.expect("x", pattern(5000, 3))
	l.expect("x", buffer)
	if span := l.expect("x", buffer); span > 256 {
		t.Errorf("an equal dictionary was sent again, in %d bytes", span)
	}
}

func TestTheSchemasThatAReaderKeepsAreBoundedInBytes(t *testing.T) {
	l, dictionary := newLink(t), pattern(10, 3)
	for i := range 20 {
		name := fmt.Sprint(i, strings.Repeat("x", 1<<20))
		l.send(name, dictionary)
		l.expect(name, dictionary)
	}
	if schemas, _ := l.reader.decoder.Known(0); schemas > 4 {
		t.Errorf("the reader keeps %d schemas of 1 MiB", schemas)
	}
}

func TestAUnitWithANoteOfTheWritersOwnArrivesAsBytes(t *testing.T) {
	l := newLink(t)
	for _, index := range []int64{0, 1, 64, -2, -100, 1 << 40} {
		l.must(l.writer.Do(func(w *arena.Writer) error {
			l.must(w.Begin(64, 0))
			_, err := w.Write(pattern(64, 3), 0)
			l.must(err)
			_, err = w.Commit(arena.Note{Index: index})
			return err
		}))
		v, err := viewOf(l.reader.Receive(-1, false, wait.Wait{}))
		l.must(err)
		if len(v.Parts) != 1 || string(address.Bytes(v.Parts[0].Address, v.Parts[0].Size)) != string(pattern(64, 3)) {
			t.Errorf("index %d gave %v", index, v.Parts)
		}
		v.Release()
	}
}

// BenchmarkSchemas shows that a message's time is linear in its number of different schemas.
func BenchmarkSchemas(b *testing.B) {
	for _, n := range []int{2000, 20000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			parts := make([]Part, n)
			defer ReleaseParts(parts)
			for k := range parts {
				l, _ := layout.New([]layout.Spec{{Format: "c", Name: fmt.Sprint(k)}})
				parts[k].Array = array.New(layout.Empty(l), device.Host(), nil, array.Memory{})
			}
			for b.Loop() {
				l := &link{TB: b}
				a, err := arena.Create(arena.Config{}, arena.Host{})
				l.must(err)
				l.open(a)
				l.must(l.writer.Send(parts, 0, wait.Wait{}))
				v, err := viewOf(l.reader.Receive(-1, false, wait.Wait{}))
				l.must(err)
				v.Release()
				l.close()
			}
		})
	}
}
