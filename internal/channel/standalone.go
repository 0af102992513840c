package channel

import (
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/wire"
)

// This file makes views of memory that is in no arena, such as the items of shared data.

// ViewOfBytes returns a view whose one part is some host memory. It takes over the memory's owner.
func ViewOfBytes(memory layout.Span, hint uint32, owner array.Owner) *View {
	v := viewOver(memory, owner)
	part := v.Add()
	part.Span, part.Hint = memory, hint
	return v
}

// ViewOfMessage decodes a self-contained message, given its wire index. It takes over the memory's owner.
func ViewOfMessage(memory layout.Span, index int64, format wire.Format, owner array.Owner) (_ *View, err error) {
	v, decoder := viewOver(memory, owner), wire.NewDecoder(format, 1, true)
	defer decoder.Close()
	extents := []arena.MappedExtent{{Extent: arena.Extent{Size: memory.Size}, Address: memory.Address}}
	var unit arena.Unit
	unit.Note.Index = index
	if v.Head, err = decoder.Decode(&unit, extents, v); err != nil {
		v.Release()
		return nil, err
	}
	return v, nil
}

func viewOver(memory layout.Span, owner array.Owner) *View {
	v, bytes := newView(), array.New(bytesData(memory), device.Host(), nil, array.Memory{Owner: owner})
	bytes.Slab = memory
	v.Origin, v.whole = Origin{}, backing{copied: bytes}
	return v
}
