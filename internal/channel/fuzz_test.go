package channel

import (
	"bytes"
	"errors"
	"hash/crc32"
	"testing"
	"time"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/validate"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/transfer"
	"arrowdev/internal/wire"
)

// These are globals so that they stay where they are.
var (
	fuzzOffsets = [...]int32{0, 1, 3}
	fuzzIndices = [...]int8{1, 0}
	fuzzText    = [...]byte{12: 'z'}
	fuzzViews   = [2]layout.ViewHeader{{Length: 13}}
)

func bufferOf[T any](values []T) abi.Buffer {
	return abi.Buffer{Address: address.Of(values), Size: int64(len(address.Recast[byte](values)))}
}

// fuzzBatch has two rows of a list of bytes, a dictionary of strings and views.
func fuzzBatch() (*array.Array, error) {
	l, err := layout.New([]layout.Spec{
		{Format: "+s", NChildren: 3}, {Format: "+l", NChildren: 1}, {Format: "C"},
		{Format: "c", HasDictionary: true}, {Format: "u"}, {Format: "vz"},
	})
	if err != nil {
		return nil, err
	}
	offsets, text := bufferOf(fuzzOffsets[:]), bufferOf(fuzzText[:])
	data, err := l.Assemble(
		[]abi.Node{{Length: 2, NBuffers: 1}, {Length: 2, NBuffers: 2}, {Length: 3, NBuffers: 2}, {Length: 2, NBuffers: 2}, {Length: 2, NBuffers: 3}, {Length: 2, NBuffers: 3}},
		[]abi.Buffer{{}, {}, offsets, {}, text, {}, bufferOf(fuzzIndices[:]), {}, offsets, text, {}, bufferOf(fuzzViews[:]), text})
	if err != nil {
		return nil, err
	}
	return array.New(data, device.Host(), nil, array.Memory{}), nil
}

func fuzzParts(batch *array.Array) []Part {
	values := layout.Span{Address: address.Of(fuzzText[:]), Size: 12}
	tensor := wire.Tensor{Code: 1, Bits: 16, Lanes: 1, Shape: []int64{2, 3}, Order: []int64{1, 0}}
	return []Part{
		{Part: wire.Part{Name: "tensor", Type: abi.PartTypeTensor, Span: values, Tensor: tensor}},
		{Part: wire.Part{Type: abi.PartTypeText, Text: "nine long"}},
		{Part: wire.Part{Type: abi.PartTypeInteger, Scalar: 7}},
		{Part: wire.Part{Span: values}},
		{Array: batch},
	}
}

// FuzzDescription changes two words of a real description and mends its
// checksum. The unit must be refused as damaged, or be safe to read.
func FuzzDescription(f *testing.F) {
	for word := range uint8(255) {
		for _, change := range []int64{1, -1, 1 << 40, -1 << 63} {
			f.Add(word, change, uint8(0), int64(0))
		}
	}
	f.Fuzz(func(t *testing.T, first uint8, firstChange int64, second uint8, secondChange int64) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		created, err := arena.Create(arena.Config{Kind: arena.Pool, Lanes: 1, Capacity: 1 << 14}, arena.Host{})
		must(err)
		channel := Over(created)
		reader, err := channel.OpenReader(false, 0)
		must(err)
		writer, err := channel.OpenWriter(0)
		must(err)
		defer func() { must(errors.Join(writer.Close(), reader.Release(), created.Close())) }()
		batch, err := fuzzBatch()
		must(err)
		defer batch.Release()
		if first%2 == 0 {
			must(writer.Send([]Part{{Array: batch}}, 0, wait.For(time.Minute)))
		} else {
			must(writer.SendMessage(abi.MarkNone, fuzzParts(batch), 0, wait.For(time.Minute)))
		}

		unit, err := reader.lanes.Next(0, time.Minute)
		must(err)
		// The description's offset is in the low 48 bits of the index, and its size in its second word.
		words := address.Recast[int64](created.Data()[unit.Note.Index&(1<<48-1):])
		words = words[:words[1]]
		words[int(first/2)%len(words)] += firstChange
		words[int(second)%len(words)] += secondChange
		words[0] = int64(crc32.Checksum(address.Recast[byte](words[1:]), crc32.MakeTable(crc32.Castagnoli)))

		view, err := reader.decode(undecodedView(unit))
		if err != nil {
			if status := abi.StatusOf(err); status != abi.StatusDamaged && status != abi.StatusInvalidData {
				t.Fatalf("status %d: %v", status, err)
			}
			return
		}
		defer view.Release()
		for _, part := range view.Parts {
			if part.Type == abi.PartTypeTensor && part.Tensor.Size() != int64(len(bytes.Clone(address.Bytes(part.Address, part.Size)))) {
				t.Fatalf("a tensor of shape %v has %d bytes", part.Tensor.Shape, part.Size)
			}
			if part.Array != nil && validate.Full(contents.Reader{Data: &part.Array.Data}) == nil {
				copied, err := transfer.Copy(part.Array, transfer.Target{Location: device.Host()}, wait.Wait{})
				must(err)
				copied.Release()
			}
		}
	})
}
