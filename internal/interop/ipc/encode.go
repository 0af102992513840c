package ipc

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/host/address"
	"arrowdev/internal/interop/arrowgo"
)

// packData gives just an array's rows, with no offsets anywhere and no
// dictionaries. With borrow, the buffers that need no change stay where they are.
func packData(source *layout.Data, borrow bool) (layout.Data, *heap, error) {
	var plan pack.Plan
	plan.Reset(pack.DefaultAlignment)
	if borrow {
		plan.InPlace = func(at uintptr, _ int64) bool { return at%8 == 0 }
	}
	data, err := plan.Add(contents.Reader{Data: source}, source.Layout.Dictionaries)
	if err != nil {
		return data, nil, err
	}
	slab := new(heap)
	space, err := slab.allocate(plan.Size()+1, true)
	if err != nil {
		return data, nil, err
	}
	plan.Fill(address.Of(space))
	data.Relocate(0, len(data.Nodes), func(planned uintptr) uintptr { return pack.Bind(planned, address.Of(space)) })
	return data, slab, nil
}

// packed is packData for arrow-go.
func packed(source *layout.Data, borrow bool) (arrow.ArrayData, *heap, error) {
	data, slab, err := packData(source, borrow)
	if err != nil {
		return nil, nil, err
	}
	rows, err := arrowgo.ToArrow(&data, 0, arrowgo.Storage(source.Layout, 0))
	if err != nil {
		slab.release()
		return nil, nil, err
	}
	return rows, slab, nil
}

// sameBytes is a quick way to find most equal arrays equal.
func sameBytes(a, b arrow.ArrayData) bool {
	return a.Len() == b.Len() && slices.EqualFunc(a.Children(), b.Children(), sameBytes) &&
		slices.EqualFunc(a.Buffers(), b.Buffers(), func(x, y *memory.Buffer) bool {
			return x == y || x != nil && y != nil && bytes.Equal(x.Bytes(), y.Bytes())
		})
}

func startsWith(values, prefix arrow.ArrayData) bool {
	n := int64(prefix.Len())
	return values.Len() >= prefix.Len() && array.SliceEqual(array.MakeFromData(values), 0, n, array.MakeFromData(prefix), 0, n)
}
