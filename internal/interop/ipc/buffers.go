package ipc

import (
	"encoding/binary"
	"iter"

	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// bufferOf returns as much of a host array's buffer as its rows reach into.
func bufferOf(d *layout.Data, i, buffer int) []byte {
	return address.Bytes(d.Nodes[i].Buffers[buffer], d.BufferSize(i, buffer))
}

func integersOf(d *layout.Data, i, buffer int) contents.Integers {
	return contents.Integers{Bytes: bufferOf(d, i, buffer), Width: d.Layout.Fields[i].Width}
}

// validityOf takes a node with no offset, as every decoded or packed one is.
func validityOf(d *layout.Data, i int) contents.Bits {
	if !d.Layout.Fields[i].Validity || d.Nodes[i].NullCount == 0 {
		return contents.Bits{}
	}
	return contents.Bits{Bytes: bufferOf(d, i, 0)}
}

// indicesOf yields each valid row of a dictionary-encoded node with no offset, and its index.
func indicesOf(d *layout.Data, i int) iter.Seq2[int64, int64] {
	return func(yield func(row, index int64) bool) {
		f, indices, valid := &d.Layout.Fields[i], integersOf(d, i, 1), validityOf(d, i)
		mask := int64(-1)
		if !f.Signed && f.Width < 8 {
			mask = largest(f.Width, false)
		}
		for row := range d.Nodes[i].Length {
			if valid.At(row) && !yield(row, indices.At(row)&mask) {
				return
			}
		}
	}
}

// largest is the most that an integer of so many bytes holds, as far as an int64 can say.
func largest(width int64, signed bool) int64 {
	if signed || width == 8 {
		return 1<<(8*width-1) - 1
	}
	return 1<<(8*width) - 1
}

func setInteger(integers contents.Integers, k, value int64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], uint64(value))
	copy(integers.Run(k, 1), word[:])
}
