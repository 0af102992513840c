package contents

import (
	"encoding/binary"
	"math/bits"
)

// Bits is part of a bitmap. With no Bytes, every bit is set.
type Bits struct {
	Bytes []byte
	// First is the number of the lowest bit of Bytes[0].
	First int64
}

// At returns a bit.
func (b Bits) At(bit int64) bool {
	bit -= b.First
	return b.Bytes == nil || b.Bytes[bit>>3]>>(bit&7)&1 != 0
}

// Count returns how many of n bits are set.
func (b Bits) Count(from, n int64) int64 {
	if b.Bytes == nil {
		return n
	}
	count := 0
	for bit, end := from-b.First, from-b.First+n; bit < end; {
		if bit&7 == 0 && end-bit >= 64 {
			count += bits.OnesCount64(binary.LittleEndian.Uint64(b.Bytes[bit>>3:]))
			bit += 64
			continue
		}
		taken := min(8-bit&7, end-bit)
		count += bits.OnesCount8(b.Bytes[bit>>3] >> (bit & 7) << (8 - taken))
		bit += taken
	}
	return int64(count)
}
