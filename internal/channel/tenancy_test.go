package channel

import (
	"bytes"
	"testing"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
)

// reserve puts bytes in the open unit.
func (l *link) reserve(contents []byte) (reserved []byte, offset int64) {
	at, offset, err := l.writer.Reserve(int64(len(contents)), wait.Wait{})
	l.must(err)
	reserved = address.Bytes(at, int64(len(contents)))
	copy(reserved, contents)
	return reserved, offset
}

// overwrite fills whatever space has returned to the writer.
func (l *link) overwrite(size int) {
	for range 4 {
		l.must(l.sendValues(abi.MarkNone, wait.Wait{}, value{bytes: make([]byte, size)}))
	}
}

func TestAChunkTakenAsAMessageLeavesTheOthersTheirMemory(t *testing.T) {
	l, want := linkOver(t, arena.Config{}, arena.Host{}), pattern(largeSize, 3)
	l.must(l.writer.Begin(-1, wait.Wait{}))
	var chunks []value
	for range 2 {
		reserved, _ := l.reserve(want)
		chunks = append(chunks, value{partType: abi.PartTypeArray, bytes: reserved})
	}
	l.must(l.sendValues(abi.MarkTable, wait.Wait{}, chunks...))
	first, _, err := l.reader.ReceiveArray(-1, false, wait.Wait{})
	l.must(err)
	defer first.Release()
	l.receive().Release()
	l.overwrite(largeSize)
	if !bytes.Equal(bytesOf(first, 0), want) {
		t.Error("the first chunk has changed")
	}
}

func TestABinaryOutlivesTheMessageThatItWasReadFrom(t *testing.T) {
	l, want := linkOver(t, arena.Config{}, arena.Host{}), pattern(largeSize, 3)
	l.must(l.writer.Begin(-1, wait.Wait{}))
	_, offset := l.reserve(want)
	l.reserve(want)
	_, err := l.writer.Commit(0)
	l.must(err)
	binary, err := l.reader.ReadBinary(offset, largeSize)
	l.must(err)
	defer binary.Release()
	l.receive().Release()
	l.overwrite(largeSize)
	if !bytes.Equal(address.Bytes(binary.Parts[0].Address, largeSize), want) {
		t.Error("the binary has changed")
	}
}

func TestAskingForASchemaLeavesATableWhole(t *testing.T) {
	l, chunk := newLink(t), value{partType: abi.PartTypeArray, bytes: pattern(10, 3)}
	l.must(l.sendValues(abi.MarkTable, wait.Wait{}, chunk, chunk))
	s, err := l.reader.Stream(-1, false)
	l.must(err)
	defer s.Release()
	_, err = s.Layout(wait.Wait{})
	l.must(err)
	table := l.receive()
	defer table.Release()
	if len(table.Parts) != 2 {
		t.Errorf("the table has %d chunks", len(table.Parts))
	}
}

func TestTheCopyOfAnArrayWithGapsClaimsOnlyItsOwnMemory(t *testing.T) {
	l := newLink(t)
	l.must(l.writer.Begin(2<<20, wait.Wait{}))
	reserved, _ := l.reserve(pattern(1<<20, 3))
	data := bytesData(layout.Span{Address: address.Of(reserved), Size: 8})
	data.Nodes[0].Buffers[0], data.Nodes[0].NullCount = address.Of(reserved[1<<19:]), 8
	parts := []Part{{Array: array.New(data, device.Host(), nil, array.Memory{})}}
	defer ReleaseParts(parts)
	l.must(l.writer.SendMessage(abi.MarkNone, parts, 0, wait.Wait{}))
	v, err := viewOf(l.reader.ReceiveMessage(Receiving{Lane: -1, ByCopy: true}, wait.Wait{}))
	l.must(err)
	defer v.Release()
	if slab, block := v.Parts[0].Array.Slab, v.Parts[0].backing.copied.Slab; slab.Size > block.Size {
		t.Errorf("its next transfer would read %d bytes of a block of %d", slab.Size, block.Size)
	}
}

// BenchmarkLargeParts shows how a message's time depends on its number of extents.
func BenchmarkLargeParts(b *testing.B) {
	for name, n := range map[string]int{"500": 500, "5000": 5000} {
		b.Run(name, func(b *testing.B) {
			l, large := linkOver(b, arena.Config{}, arena.Host{}), make([]byte, largeSize)
			values := make([]value, 2*n)
			for k := range values {
				values[k].bytes = large[:largeSize>>(k%2*10)]
			}
			for k := 0; b.Loop(); k++ {
				l.must(l.sendValues(abi.MarkNone, wait.Wait{}, values...))
				v, err := viewOf(l.reader.ReceiveMessage(Receiving{Lane: -1, ByCopy: k%2 == 0}, wait.Wait{}))
				l.must(err)
				v.Release()
			}
		})
	}
}
