package ipc

import (
	"bufio"
	"encoding/binary"

	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"

	"arrowdev/abi"
	"arrowdev/internal/array"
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
	// These are the footer's entries: one for each message of a file.
	dictionaryBlocks, batchBlocks []byte
	// sent is by field.
	sent      map[int]*sent
	hasDeltas bool
}

// output takes bytes in order.
type output interface {
	write(limit wait.Wait, bytes []byte) error
}

// sink writes within the limit of the batch in hand.
type sink struct {
	file  output
	limit wait.Wait
}

func (s *sink) Write(bytes []byte) (int, error) {
	if err := s.file.write(s.limit, bytes); err != nil {
		return 0, err
	}
	return len(bytes), nil
}

func newWriter(file output, l *layout.Layout, options abi.IPCOptions) *writer {
	w := &writer{layout: l, asFile: options.Form == abi.FormFile, sink: sink{file: file}, sent: map[int]*sent{}}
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
	for _, s := range w.sent {
		s.release()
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
	if !w.asFile {
		return w.out.Flush()
	}
	b := newBuilder()
	footer := b.finish(slots{
		footerVersion: int16(versionV5), footerSchema: b.schema(w.layout),
		footerDictionaries: b.structs(w.dictionaryBlocks, blockBytes), footerBatches: b.structs(w.batchBlocks, blockBytes),
	})
	w.put(footer)
	w.put(append(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), fileMagic...))
	return w.out.Flush()
}

// breakOff follows a failure. A stream that stops between two messages reads as whole, so
// this leaves it inside one, if the output takes a prefix without waiting.
func (w *writer) breakOff() {
	if !w.asFile {
		w.sink.limit = wait.Wait{}
		w.put(binary.LittleEndian.AppendUint32([]byte(continuation), 8))
		_ = w.out.Flush() // The first failure is the one to report.
	}
}

// batch writes a host array, and keeps no reference to it.
func (w *writer) batch(limit wait.Wait, a *array.Array) (err error) {
	defer guard(&err, abi.StatusInvalidData, "a batch cannot be encoded; validate it to find out why")
	w.sink.limit = limit
	rows, _, err := w.prepare(&a.Data, 0, a.Dictionaries)
	if err != nil {
		return err
	}
	defer rows.memory.release()
	if rows.Nodes[0].NullCount != 0 {
		return abi.Errorf(abi.StatusUnsupported, "a struct with null rows is not a record batch; make it a column of another struct")
	}
	err = w.message(&rows, w.layout.Fields[0].Children, &w.batchBlocks, func(_ builder, batch offset) (int8, offset) { return kindBatch, batch })
	if err != nil {
		return err
	}
	return w.out.Flush()
}

func (w *writer) dictionaryMessage(field int, values *packed, isDelta bool) error {
	return w.message(values, []int{0}, &w.dictionaryBlocks, func(b builder, batch offset) (int8, offset) {
		return kindDictionary, b.table(slots{dictionaryID: int64(field), dictionaryData: batch, dictionaryIsDelta: isDelta})
	})
}

// message writes some fields as columns, has header make the message's header
// of them, and in a file adds the message's entry to blocks.
func (w *writer) message(rows *packed, columns []int, blocks *[]byte, header func(builder, offset) (int8, offset)) error {
	payload, err := rows.encode(columns, w.options)
	if err != nil {
		return err
	}
	encoded, b, start := root(payload.Meta().Bytes()), newBuilder(), w.position
	bodyLength := encoded.number(messageBodyLength, 8, 0)
	kind, content := header(b, b.embed(encoded.child(messageHeader)))
	w.putMetadata(b.message(versionV5, kind, content, bodyLength))
	if w.asFile {
		*blocks, _ = binary.Append(*blocks, binary.LittleEndian, []int64{start, w.position - start, bodyLength}) // Integers always encode.
	}
	w.position += bodyLength
	return payload.SerializeBody(w.out)
}
