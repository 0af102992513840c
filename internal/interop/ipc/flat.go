package ipc

import (
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Field numbers in the tables of Arrow's Message.fbs, Schema.fbs and File.fbs.
// arrow-go's accessors for them are internal.
const (
	messageVersion, messageKind, messageHeader, messageBodyLength = 0, 1, 2, 3

	schemaEndianness, schemaFields, schemaMetadata = 0, 1, 2

	fieldName, fieldNullable, fieldTypeTag, fieldType = 0, 1, 2, 3
	fieldDictionary, fieldChildren, fieldMetadata     = 4, 5, 6

	encodingID, encodingIndexType, encodingOrdered = 0, 1, 2
	pairKey, pairValue                             = 0, 1

	batchLength, batchNodes, batchBuffers, batchCompression, batchVariadicCounts = 0, 1, 2, 3, 4
	compressionCodec, compressionMethod                                          = 0, 1
	dictionaryID, dictionaryData, dictionaryIsDelta                              = 0, 1, 2

	footerVersion, footerSchema, footerDictionaries, footerBatches = 0, 1, 2, 3

	// maxSlots is the field count of the largest of those tables.
	maxSlots = 7
	// pairBytes is the size of a batch's entry for a node or a buffer.
	pairBytes = 16
)

// Values of Message.header_type and Message.version.
const (
	kindSchema, kindDictionary, kindBatch = 1, 2, 3
	versionV4, versionV5                  = 3, 4
)

type offset = flatbuffers.UOffsetT

// table is a flatbuffer table from outside. A read beyond its buffer panics,
// and callers run under guard. The zero table is an absent one, with defaults.
type table struct{ flatbuffers.Table }

func root(buffer []byte) table {
	return table{flatbuffers.Table{Bytes: slices.Clip(buffer), Pos: flatbuffers.GetUOffsetT(buffer)}}
}

func (t table) present() bool { return t.Bytes != nil }

// at returns a field's distance from the table's start, or 0 if it is absent.
func (t table) at(slot int) offset {
	if !t.present() {
		return 0
	}
	return offset(t.Offset(flatbuffers.VOffsetT(4 + 2*slot)))
}

// number reads a signed field of the given width in bytes.
func (t table) number(slot, width int, otherwise int64) int64 {
	at := t.at(slot)
	switch {
	case at == 0:
		return otherwise
	case width == 1:
		return int64(t.GetInt8(t.Pos + at))
	case width == 2:
		return int64(t.GetInt16(t.Pos + at))
	case width == 4:
		return int64(t.GetInt32(t.Pos + at))
	default:
		return t.GetInt64(t.Pos + at)
	}
}

func (t table) flag(slot int) bool { return t.number(slot, 1, 0) != 0 }

func (t table) follow(position offset) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t table) child(slot int) table {
	if at := t.at(slot); at != 0 {
		return t.follow(t.Pos + at)
	}
	return table{}
}

// vector returns the bytes of a vector or string, which are all in the buffer.
func (t table) vector(slot, itemBytes int) []byte {
	at := t.at(slot)
	if at == 0 {
		return nil
	}
	return slices.Clip(t.Bytes[t.Vector(at):][:t.VectorLen(at)*itemBytes])
}

// tables iterates over a vector of tables.
func (t table) tables(slot int) func(func(table) bool) {
	return func(yield func(table) bool) {
		for i := 0; i < len(t.vector(slot, 4)); i += 4 {
			if !yield(t.follow(t.Vector(t.at(slot)) + offset(i))) {
				return
			}
		}
	}
}

// builder writes flatbuffers.
type builder struct{ *flatbuffers.Builder }

func newBuilder() builder { return builder{flatbuffers.NewBuilder(1024)} }

// slots are the fields of a table. An offset of 0 is left out.
type slots [maxSlots]any

func (b builder) table(fields slots) offset {
	b.StartObject(maxSlots)
	for slot, field := range fields {
		switch value := field.(type) {
		case bool:
			b.PrependBool(value)
		case int8:
			b.PrependInt8(value)
		case int16:
			b.PrependInt16(value)
		case int32:
			b.PrependInt32(value)
		case int64:
			b.PrependInt64(value)
		case offset:
			if value == 0 {
				continue
			}
			b.PrependUOffsetT(value)
		default:
			continue
		}
		b.Slot(slot)
	}
	return b.EndObject()
}

// structs writes a vector whose items are already encoded.
func (b builder) structs(items []byte, itemBytes int) offset {
	b.StartVector(itemBytes, len(items)/itemBytes, 8)
	for i := len(items) - 1; i >= 0; i-- {
		b.PlaceByte(items[i])
	}
	return b.EndVector(len(items) / itemBytes)
}

// embed copies the whole buffer of a table and returns the table's place in
// it. Offsets inside a flatbuffer are relative, so they stay right.
func (b builder) embed(t table) offset {
	b.Prep(8, len(t.Bytes))
	return b.CreateByteVector(t.Bytes) - flatbuffers.SizeUOffsetT - t.Pos
}

func (b builder) finish(fields slots) []byte {
	b.Finish(b.table(fields))
	return b.FinishedBytes()
}

func (b builder) message(version int16, kind int8, header offset, bodyLength int64) []byte {
	return b.finish(slots{messageVersion: version, messageKind: kind, messageHeader: header, messageBodyLength: bodyLength})
}
