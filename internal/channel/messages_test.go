package channel

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/wire"
)

// value is what a part must hold. The bytes of an array with a dictionary are its indices.
type value struct {
	partType          abi.PartType
	bytes, dictionary []byte
}

func (v value) part() Part {
	span := layout.Span{Address: address.Of(v.bytes), Size: int64(len(v.bytes))}
	switch v.partType {
	case abi.PartTypeText:
		return Part{Part: wire.Part{Type: v.partType, Text: string(v.bytes)}}
	case abi.PartTypeTensor:
		return Part{Part: wire.Part{Type: v.partType, Span: span, Tensor: wire.Tensor{Code: 1, Bits: 8, Lanes: 1, Shape: []int64{span.Size}}}}
	case abi.PartTypeArray:
		data := bytesData(span)
		if v.dictionary != nil {
			data.Layout, _ = layout.New([]layout.Spec{{Format: "C", HasDictionary: true}, {Format: "C"}})
			data.Nodes = append(data.Nodes, layout.Node{Length: int64(len(v.dictionary)), Buffers: [3]uintptr{1: address.Of(v.dictionary)}})
		}
		return Part{Array: array.New(data, device.Host(), nil, array.Memory{Owner: array.Callback(func() { _ = v })})}
	default:
		return Part{Part: wire.Part{Span: span}}
	}
}

func bytesOf(a *array.Array, node int) []byte {
	return address.Bytes(a.Nodes[node].Buffers[1], a.Nodes[node].Length)
}

func (v value) isIn(a *array.Array) bool {
	return bytes.Equal(bytesOf(a, 0), v.bytes) && (v.dictionary == nil || bytes.Equal(bytesOf(a, 1), v.dictionary))
}

func (l *link) sendValues(mark abi.Mark, w wait.Wait, values ...value) error {
	parts := make([]Part, len(values))
	defer ReleaseParts(parts)
	defer runtime.KeepAlive(values)
	for k, v := range values {
		parts[k] = v.part()
	}
	return l.writer.SendMessage(mark, parts, 0, w)
}

// traffic is a writer and some readers that act at random, and what each reader must get.
type traffic struct {
	*link
	*rand.Rand
	noise   []byte
	readers []*Reader
	// unread has a queue for each reader of a broadcast, and otherwise one.
	unread [][][]value
	kept   []keptPart
}

type keptPart struct {
	value
	array *array.Array
}

func (t *traffic) someBytes(size int) []byte { return t.noise[t.IntN(len(t.noise)-size):][:size] }

func (t *traffic) send() {
	values := make([]value, t.IntN(6))
	for k := range values {
		size := t.IntN([]int{1, 100, 5000, 70_000, 300_000}[t.IntN(5)])
		values[k] = value{partType: abi.PartType(t.IntN(4)), bytes: t.someBytes(size)}
		if values[k].partType == abi.PartTypeArray && t.IntN(2) == 0 {
			values[k].dictionary = t.noise[t.IntN(3):][:256]
		}
	}
	err := t.sendValues(abi.MarkNone, wait.Wait{}, values...)
	if status := abi.StatusOf(err); status == abi.StatusTimeout || status == abi.StatusNoMemory {
		return
	}
	t.must(err)
	for k := range t.unread {
		t.unread[k] = append(t.unread[k], values)
	}
}

func (t *traffic) receive(reader int) {
	queue := &t.unread[reader%len(t.unread)]
	v, err := viewOf(t.readers[reader].ReceiveMessage(Receiving{Lane: -1, ByCopy: t.IntN(8) == 0, Quick: t.IntN(2) == 0}, wait.Wait{}))
	if err == errNotQuick { //nolint:errorlint // Any other timeout is a failure.
		v, err = viewOf(t.readers[reader].ReceiveMessage(Receiving{Lane: -1}, wait.Wait{}))
	}
	if len(*queue) == 0 && abi.StatusOf(err) == abi.StatusTimeout {
		return
	}
	t.must(err)
	defer v.Release()
	values := (*queue)[0]
	if *queue = (*queue)[1:]; len(v.Parts) != len(values) {
		t.Fatalf("got %d parts, want %d", len(v.Parts), len(values))
	}
	for _, k := range t.Perm(len(values)) {
		if values[k].partType != abi.PartTypeText {
			t.keep(v, k, values[k])
		} else if v.Parts[k].Text != string(values[k].bytes) {
			t.Fatalf("text %d differs", k)
		}
	}
}

// keep checks a part, and may modify it, as its receiver is allowed to.
func (t *traffic) keep(v *View, k int, want value) {
	a, err := v.Array(int64(k))
	t.must(err)
	if !want.isIn(a) {
		t.Fatalf("part %d of message %d differs", k, v.Sequence)
	}
	if t.IntN(3) == 0 {
		want.bytes = t.someBytes(len(want.bytes))
		copy(bytesOf(a, 0), want.bytes)
	}
	if t.kept = append(t.kept, keptPart{want, a}); t.IntN(2) == 0 {
		_, err = v.ReleasePart(int64(k))
		t.must(err)
	}
}

func (t *traffic) keepOnly(count int) {
	for len(t.kept) > count {
		k := t.IntN(len(t.kept))
		if !t.kept[k].isIn(t.kept[k].array) {
			t.Fatalf("a kept part of %d bytes has changed", len(t.kept[k].bytes))
		}
		t.kept[k].array.Release()
		t.kept = slices.Delete(t.kept, k, k+1)
	}
}

func (t *traffic) step() {
	switch action := t.IntN(100); {
	case action < 30:
		t.send()
	case action < 85:
		t.receive(t.IntN(len(t.readers)))
	case action < 98:
		t.keepOnly(t.IntN(20))
	case action == 98:
		t.must(t.writer.Close())
		var err error
		t.writer, err = t.arena.OpenWriter(0)
		t.must(err)
		// The reader has seen this writer's end, so the next belongs to a new epoch.
		t.restart()
	case len(t.readers) == 1:
		t.replaceReader()
		t.readers[0] = t.reader
	}
}

func (t *traffic) restart() {
	for _, r := range t.readers {
		t.must(r.NextEpoch())
	}
	t.must(t.writer.Reset())
	clear(t.unread)
}

func TestMessagesArriveWholeAndKeptPartsNeverChange(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for k, config := range []arena.Config{
		{}, {Limit: 2 << 20}, {Readers: 2}, {Readers: 2, Broadcast: true},
		{Capacity: 4 << 20}, {Capacity: 4 << 20, Kind: arena.Ring}, {Capacity: 4 << 20, Readers: 2}, {Capacity: 4 << 20, Readers: 2, Broadcast: true},
	} {
		t.Run(fmt.Sprint(k), func(t *testing.T) {
			l := linkOver(t, config, arena.Host{})
			run := traffic{link: l, Rand: rand.New(rand.NewPCG(1, uint64(k))), noise: noise, readers: []*Reader{l.reader}, unread: make([][][]value, 1)}
			if config.Readers > 1 {
				second, err := l.arena.OpenReader(false, 0)
				l.must(err)
				defer func() { l.must(second.Release()) }()
				run.readers = append(run.readers, second)
			}
			if config.Broadcast {
				run.unread = append(run.unread, nil)
			}
			for range 2000 {
				run.step()
			}
			run.keepOnly(0)
		})
	}
}
