package contents

import "encoding/binary"

// Integers is part of a buffer of signed integers of any width.
type Integers struct {
	Bytes []byte
	Width int64
	// First is the number of the integer at Bytes[0].
	First int64
}

// At returns an integer.
func (v Integers) At(k int64) int64 {
	at := v.Bytes[(k-v.First)*v.Width:]
	switch v.Width {
	case 4:
		return int64(int32(binary.NativeEndian.Uint32(at)))
	case 8:
		return int64(binary.NativeEndian.Uint64(at))
	case 2:
		return int64(int16(binary.NativeEndian.Uint16(at)))
	default:
		return int64(int8(at[0]))
	}
}

// Run returns the bytes of n integers.
func (v Integers) Run(from, n int64) []byte { return v.Bytes[(from-v.First)*v.Width:][:n*v.Width] }

// Append adds an integer of this width, which is 2, 4 or 8, to out.
func (v Integers) Append(out []byte, value int64) []byte {
	switch v.Width {
	case 4:
		return binary.NativeEndian.AppendUint32(out, uint32(value))
	case 8:
		return binary.NativeEndian.AppendUint64(out, uint64(value))
	default:
		return binary.NativeEndian.AppendUint16(out, uint16(value))
	}
}
