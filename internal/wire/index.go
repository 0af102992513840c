package wire

// kind says how to read a unit. It is kept in the index of the unit's note,
// with a value of 48 bits.
type kind int64

const (
	// raw was written step by step: each extent is one part.
	raw kind = iota
	// plainBytes is one part. The value is its size.
	plainBytes
	// plainDescribed has a description. The value is its offset.
	plainDescribed
	// messageBytes is a message of one unnamed part. The value is its size, times 256, plus its hint.
	messageBytes
	// messageDescribed is plainDescribed with a mark, names and types.
	messageDescribed
	// streamEnd has no bytes. The value is the stream's number.
	streamEnd
	// streamFailure is a reason. The value is its size.
	streamFailure
)

const (
	valueBits = 48
	// signature, plus a kind, is the top of an index. Any other index is the
	// writer's own business, so that a program on package arena may use the word freely.
	signature = -0x5830
	hintBits  = 8
)

func indexOf(k kind, value int64) int64 { return (signature+int64(k))<<valueBits | value }

// Format is the version that an arena was created in.
type Format int

func (f Format) parse(index int64) (kind, int64) {
	if k := kind(index>>valueBits - signature); k > raw && k <= streamFailure {
		return k, index & (1<<valueBits - 1)
	}
	return f.parseStored(index)
}

// RawIndex is the index of a unit that was written step by step.
const RawIndex = -1

// EndIndex is the index of the empty unit that ends a stream.
func EndIndex(stream int64) int64 { return indexOf(streamEnd, stream) }

// FailureIndex is the index of a unit that holds only why a stream failed.
func FailureIndex(size int64) int64 { return indexOf(streamFailure, size) }

// BytesIndex is the index of a unit that holds only a part's bytes, if that needs no description.
func BytesIndex(head Head, part *Part) (index int64, ok bool) {
	switch {
	case part.Size >= 1<<(valueBits-hintBits):
		return 0, false
	case head.Plain:
		return indexOf(plainBytes, part.Size), true
	}
	undescribed := head.Mark == 0 && part.Type == 0 && part.Name == "" && part.Hint < 1<<hintBits
	return indexOf(messageBytes, part.Size<<hintBits|int64(part.Hint)), undescribed
}
