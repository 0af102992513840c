package ipc

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"

	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/host/address"
	"arrowdev/internal/interop/arrowgo"
)

// packed is just an array's rows, with no offsets anywhere and empty
// dictionaries. Its holder releases its memory.
type packed struct {
	layout.Data
	memory *heap
}

// packRows, with borrow, leaves the buffers that need no change where they are.
func packRows(source *layout.Data, borrow bool) (packed, error) {
	var plan pack.Plan
	plan.Reset(pack.DefaultAlignment)
	if borrow {
		plan.InPlace = func(at uintptr, _ int64) bool { return at%8 == 0 }
	}
	data, err := plan.Add(contents.Reader{Data: source}, source.Layout.Dictionaries)
	if err != nil {
		return packed{}, err
	}
	slab := new(heap)
	space, err := slab.allocate(plan.Size()+1, true)
	if err != nil {
		return packed{}, err
	}
	plan.Fill(address.Of(space))
	data.Relocate(0, len(data.Nodes), func(planned uintptr) uintptr { return pack.Bind(planned, address.Of(space)) })
	return packed{data, slab}, nil
}

// packSlice is packRows, borrowing, for the rows from one to before another.
func packSlice(source *layout.Data, from, to int64) (packed, error) {
	rows, err := source.Slice(from, to-from)
	if err != nil {
		return packed{}, err
	}
	return packRows(&rows, true)
}

// sameBytes is a quick way to find most equal arrays equal, and no others.
func (p *packed) sameBytes(other *packed) bool {
	for i, f := range outside(p.Layout, 0) {
		if a, b := &p.Nodes[i], &other.Nodes[i]; a.Length != b.Length || a.NullCount != b.NullCount || a.NSpans != b.NSpans {
			return false
		}
		for b := range f.NBuffers {
			if !bytes.Equal(bufferOf(&p.Data, i, b), bufferOf(&other.Data, i, b)) {
				return false
			}
		}
		for k, span := range p.SpansOf(i) {
			if theirs := other.SpansOf(i)[k]; !bytes.Equal(address.Bytes(span.Address, span.Size), address.Bytes(theirs.Address, theirs.Size)) {
				return false
			}
		}
	}
	return true
}

// encode has arrow-go make a batch message of some fields. What it allocates goes in p's memory.
func (p *packed) encode(columns []int, options []arrowipc.Option) (arrowipc.Payload, error) {
	fields, arrays := make([]arrow.Field, len(columns)), make([]arrow.Array, len(columns))
	for k, i := range columns {
		fields[k] = arrow.Field{Type: arrowgo.Storage(p.Layout, i), Nullable: true}
		column, err := arrowgo.ToArrow(&p.Data, i, fields[k].Type)
		if err != nil {
			return arrowipc.Payload{}, err
		}
		arrays[k] = array.MakeFromData(column)
	}
	batch := array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, p.Nodes[0].Length)
	return arrowipc.GetRecordBatchPayload(batch, append(options, arrowipc.WithAllocator(allocator{p.memory}))...)
}

// allocator lets arrow-go allocate from a heap. It has no way to fail but to
// panic, which guard turns into the error.
type allocator struct{ *heap }

func (a allocator) Allocate(size int) []byte {
	bytes, err := a.allocate(int64(size), true)
	if err != nil {
		panic(err)
	}
	return bytes
}

func (a allocator) Reallocate(size int, old []byte) []byte {
	if size <= len(old) {
		return old[:size]
	}
	bytes := a.Allocate(size)
	copy(bytes, old)
	return bytes
}

func (allocator) Free([]byte) {}
