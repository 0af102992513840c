package ipc

import (
	"bufio"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
)

// writer encodes batches of one layout.
type writer struct {
	layout  *layout.Layout
	asFile  bool
	options []arrowipc.Option

	sink sink
	// out remembers its first failure, so only Flush is checked.
	out      *bufio.Writer
	position int64
	// The footer's entries.
	dictionaryBlocks, batchBlocks []byte
	// sent holds a copy of each dictionary as last written, by field.
	sent map[int]dictionary
}

// sink writes within the limit of the batch in hand.
type sink struct {
	file  *descriptor
	limit wait.Wait
}

func (s *sink) Write(bytes []byte) (int, error) {
	if err := s.file.write(s.limit, bytes); err != nil {
		return 0, err
	}
	return len(bytes), nil
}

func newWriter(file *descriptor, l *layout.Layout, options abi.IPCOptions) *writer {
	w := &writer{layout: l, asFile: options.Form == abi.FormFile, sink: sink{file: file}, sent: map[int]dictionary{}}
	w.out = bufio.NewWriterSize(&w.sink, 1<<16)
	switch options.Compression {
	case abi.CompressionLZ4:
		w.options = append(w.options, arrowipc.WithLZ4())
	case abi.CompressionZstd:
		w.options = append(w.options, arrowipc.WithZstd())
	}
	return w
}

func (w *writer) release() {
	for _, d := range w.sent {
		d.memory.release()
	}
}

func (w *writer) put(bytes []byte) {
	_, _ = w.out.Write(bytes)
	w.position += int64(len(bytes))
}

// putMetadata frames a message's metadata. With none it ends the stream.
func (w *writer) putMetadata(metadata []byte) {
	padding := make([]byte, -len(metadata)&7)
	w.put(binary.LittleEndian.AppendUint32([]byte(continuation), uint32(len(metadata)+len(padding))))
	w.put(metadata)
	w.put(padding)
}

func (w *writer) begin(limit wait.Wait) error {
	w.sink.limit = limit
	if w.asFile {
		w.put([]byte(fileMagic + "\x00\x00"))
	}
	b := newBuilder()
	w.putMetadata(b.message(versionV5, kindSchema, b.schema(w.layout), 0))
	return w.out.Flush()
}

func (w *writer) end(limit wait.Wait) error {
	w.sink.limit = limit
	w.putMetadata(nil)
	if w.asFile {
		b := newBuilder()
		footer := b.finish(slots{
			footerVersion: int16(versionV5), footerSchema: b.schema(w.layout),
			footerDictionaries: b.structs(w.dictionaryBlocks, blockBytes), footerBatches: b.structs(w.batchBlocks, blockBytes),
		})
		w.put(footer)
		w.put(append(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), fileMagic...))
	}
	return w.out.Flush()
}

// batch writes host data, and keeps nothing of it.
func (w *writer) batch(limit wait.Wait, data *layout.Data) (err error) {
	defer guard(&err, abi.StatusInvalidData, "a batch cannot be encoded; validate it to find out why")
	w.sink.limit = limit
	rows, memory, err := packed(data, true)
	if err != nil {
		return err
	}
	defer memory.release()
	if rows.NullN() != 0 {
		return abi.Errorf(abi.StatusUnsupported, "a struct with null rows is not a record batch; make it a column of another struct")
	}
	if _, err := w.dictionaries(data, 0); err != nil {
		return err
	}
	return w.message(rows.Len(), rows.Children(), &w.batchBlocks, func(_ builder, batch offset) (int8, offset) { return kindBatch, batch })
}

// message encodes columns, and has header make the message's header of them.
func (w *writer) message(rows int, columns []arrow.ArrayData, blocks *[]byte, header func(builder, offset) (int8, offset)) error {
	fields, arrays := make([]arrow.Field, len(columns)), make([]arrow.Array, len(columns))
	for i, column := range columns {
		fields[i], arrays[i] = arrow.Field{Type: column.DataType(), Nullable: true}, array.MakeFromData(column)
	}
	scratch := allocator{new(heap)}
	defer scratch.current.release()
	payload, err := arrowipc.GetRecordBatchPayload(array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(rows)),
		append(w.options, arrowipc.WithAllocator(&scratch))...)
	if err != nil {
		return err
	}
	encoded, b, start := root(payload.Meta().Bytes()), newBuilder(), w.position
	bodyLength := encoded.number(messageBodyLength, 8, 0)
	kind, content := header(b, b.embed(encoded.child(messageHeader)))
	w.putMetadata(b.message(versionV5, kind, content, bodyLength))
	if w.asFile {
		for _, number := range []int64{start, w.position - start, bodyLength} {
			*blocks = binary.LittleEndian.AppendUint64(*blocks, uint64(number))
		}
	}
	w.position += bodyLength
	if err := payload.SerializeBody(w.out); err != nil {
		return err
	}
	return w.out.Flush()
}

// dictionaries writes those that changed in an array whose root is field base,
// inner ones first, and reports whether it replaced any.
func (w *writer) dictionaries(data *layout.Data, base int) (replaced bool, err error) {
	for _, i := range data.Layout.Dictionaries {
		values := data.Subtree(i + 1)
		inner, err := w.dictionaries(&values, base+i+1)
		if err != nil {
			return false, err
		}
		own, err := w.dictionary(&values, base+i, inner)
		if err != nil {
			return false, err
		}
		replaced = replaced || own
	}
	return replaced, nil
}

func (w *writer) dictionary(source *layout.Data, field int, force bool) (replaced bool, err error) {
	values, borrowed, err := packed(source, true)
	if err != nil {
		return false, err
	}
	defer borrowed.release()
	last, seen := w.sent[field]
	if seen && !force && sameBytes(values, last.values) {
		return false, nil
	}
	isDelta := seen && w.asFile
	if isDelta {
		if !startsWith(values, last.values) {
			return false, abi.Errorf(abi.StatusUnsupported, "field %s: its dictionary is replaced between batches, which the file form cannot hold; write the stream form", w.layout.Path(field))
		} else if values.Len() == last.values.Len() {
			return false, nil
		}
		added, err := source.Slice(int64(last.values.Len()), int64(values.Len()-last.values.Len()))
		if err != nil {
			return false, err
		}
		var memory *heap
		if values, memory, err = packed(&added, true); err != nil {
			return false, err
		}
		defer memory.release()
	}
	var copied dictionary
	if copied.values, copied.memory, err = packed(source, false); err != nil {
		return false, err
	}
	last.memory.release()
	w.sent[field] = copied
	return !isDelta, w.message(values.Len(), []arrow.ArrayData{values}, &w.dictionaryBlocks, func(b builder, batch offset) (int8, offset) {
		return kindDictionary, b.table(slots{dictionaryID: int64(field), dictionaryData: batch, dictionaryIsDelta: isDelta})
	})
}
