package vector

import (
	"golang.org/x/sys/cpu"

	"arrowdev/internal/address"
)

const line, block = 64, 128

// copyBlocks needs an aligned target, and a size of one or more blocks.
//
//go:noescape
func copyBlocks(to, from *byte, size int)

// Copy copies between buffers of one length that do not overlap, and reports
// whether this processor can.
func Copy(to, from []byte) bool {
	if !cpu.X86.HasAVX2 || len(to) < 2*block {
		return false
	}
	head := copy(to[:-address.Of(to)%line], from)
	body := (len(to) - head) &^ (block - 1)
	copyBlocks(&to[head], &from[head], body)
	copy(to[head+body:], from[head+body:])
	return true
}
