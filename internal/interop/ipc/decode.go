package ipc

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"arrowdev/abi"
)

// maxRatio is the most that one compressed byte can stand for, by codec: an
// lz4 length byte, and a 4-byte zstd block that repeats a byte 128 Ki times.
var maxRatio = [...]int64{255, 1 << 15}

// decoder has arrow-go turn the bodies of messages into columns.
type decoder struct {
	reader *arrowipc.Reader
	memory allocator
	slot   slot
}

// slot hands arrow-go the one message that it is to decode next.
type slot struct{ message *arrowipc.Message }

func (s *slot) Message() (*arrowipc.Message, error) { return s.message, nil }
func (s *slot) Retain()                             {}
func (s *slot) Release()                            {}

func newDecoder(columns []arrow.Field) (d *decoder, err error) {
	described := arrowipc.GetSchemaPayload(arrow.NewSchema(columns, nil), memory.NewGoAllocator())
	d = &decoder{slot: slot{arrowipc.NewMessage(described.Meta(), memory.NewBufferBytes(nil))}}
	d.reader, err = arrowipc.NewReaderFromMessageReader(&d.slot, arrowipc.WithAllocator(&d.memory))
	return d, err
}

// decode returns the batch as a struct. Its buffers are in m.memory, which it
// replaces with a smaller one where it can.
func (d *decoder) decode(m *message, batch table) (arrow.ArrayData, error) {
	bodyInUse, err := checkBuffers(batch, m.body)
	if err != nil {
		return nil, err
	}
	if !bodyInUse {
		defer m.memory.release()
		m.memory = new(heap)
	}
	// A fresh envelope makes a dictionary a batch, and sheds unchecked metadata.
	b := newBuilder()
	envelope := b.message(int16(m.version), kindBatch, b.embed(batch), int64(len(m.body)))
	d.memory.current = m.memory
	d.slot.message = arrowipc.NewMessage(memory.NewBufferBytes(envelope), memory.NewBufferBytes(m.body))
	record, err := d.reader.Read()
	if errors.As(err, new(*abi.Error)) {
		return nil, err
	} else if err != nil {
		return nil, invalid("a batch does not match its schema, or is damaged (%v)", err)
	}
	columns := make([]arrow.ArrayData, record.NumCols())
	for i, column := range record.Columns() {
		columns[i] = column.Data()
	}
	return array.NewData(arrow.Null, int(batch.number(batchLength, 8, 0)), []*memory.Buffer{nil}, columns, 0, 0), nil
}

// decode is decoder.decode in the schema's byte order, for the fields from to end.
func (s *schema) decode(d *decoder, m *message, batch table, from, end int) (_ arrow.ArrayData, err error) {
	if s.bigEndian {
		if batch, err = littleEndian(m, batch, s.layout, from, end); err != nil {
			return nil, err
		}
	}
	return d.decode(m, batch)
}

// checkBuffers bounds what arrow-go takes on trust, and reports whether some
// buffer will lie in the body itself.
func checkBuffers(batch table, body []byte) (bodyInUse bool, err error) {
	if !batch.present() {
		return false, invalid("a message has no batch in it")
	}
	buffers, compression := batch.vector(batchBuffers, pairBytes), batch.child(batchCompression)
	codec := compression.number(compressionCodec, 1, 0)
	if codec < 0 || codec >= int64(len(maxRatio)) {
		return false, abi.Errorf(abi.StatusUnsupported, "it uses compression codec %d; only lz4 and zstd can be read", codec)
	}
	for count := range slices.Chunk(batch.vector(batchVariadicCounts, 8), 8) {
		if n := binary.LittleEndian.Uint64(count); n > uint64(len(buffers)/pairBytes) {
			return false, invalid("a column of views claims %d data buffers in a batch of %d buffers", n, len(buffers)/pairBytes)
		}
	}
	for buffer := range slices.Chunk(buffers, pairBytes) {
		at, size := binary.LittleEndian.Uint64(buffer), binary.LittleEndian.Uint64(buffer[8:])
		switch total := uint64(len(body)); {
		case size == 0:
		case at > total || size > total-at:
			return false, invalid("a buffer of %d bytes at %d lies outside its message's %d bytes", size, at, total)
		case compression.present() && size < 8:
			return false, invalid("a compressed buffer has only %d bytes", size)
		case !compression.present() || int64(binary.LittleEndian.Uint64(body[at:])) == -1:
			if at%8 != 0 {
				return false, invalid("a buffer starts at byte %d of its message, which is not a multiple of 8", at)
			}
			bodyInUse = true
		case binary.LittleEndian.Uint64(body[at:]) > size*uint64(maxRatio[codec]):
			return false, invalid("a compressed buffer of %d bytes claims to hold %d", size, binary.LittleEndian.Uint64(body[at:]))
		}
	}
	return bodyInUse, nil
}
