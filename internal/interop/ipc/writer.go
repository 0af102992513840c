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
	// batchBlocks are the footer's entries.
	batchBlocks []byte
	// sent is by field. inOrder has each dictionary after those inside it, as readers need them.
	sent    map[int]*sent
	inOrder []*sent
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
	for _, s := range w.inOrder {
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

func (w *writer) end(limit wait.Wait) (err error) {
	defer guard(&err, abi.StatusInvalidData, "a dictionary cannot be encoded")
	w.sink.limit = limit
	if !w.asFile {
		w.putMetadata(nil)
		return w.out.Flush()
	}
	dictionaryBlocks, err := w.dictionaryBlocks()
	if err != nil {
		return err
	}
	w.putMetadata(nil)
	b := newBuilder()
	footer := b.finish(slots{
		footerVersion: int16(versionV5), footerSchema: b.schema(w.layout),
		footerDictionaries: b.structs(dictionaryBlocks, blockBytes), footerBatches: b.structs(w.batchBlocks, blockBytes),
	})
	w.put(footer)
	w.put(append(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), fileMagic...))
	return w.out.Flush()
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
	block, err := w.message(&rows, w.layout.Fields[0].Children, func(_ builder, batch offset) (int8, offset) { return kindBatch, batch })
	if err != nil {
		return err
	}
	if w.asFile {
		w.batchBlocks = append(w.batchBlocks, block...)
	}
	return w.out.Flush()
}

func (w *writer) dictionaryMessage(field int, values *packed, isDelta bool) (block []byte, err error) {
	return w.message(values, []int{0}, func(b builder, batch offset) (int8, offset) {
		return kindDictionary, b.table(slots{dictionaryID: int64(field), dictionaryData: batch, dictionaryIsDelta: isDelta})
	})
}

// message writes some fields as columns, has header make the message's header
// of them, and returns the entry that a footer would have for it.
func (w *writer) message(rows *packed, columns []int, header func(builder, offset) (int8, offset)) (block []byte, err error) {
	payload, err := rows.encode(columns, w.options)
	if err != nil {
		return nil, err
	}
	encoded, b, start := root(payload.Meta().Bytes()), newBuilder(), w.position
	bodyLength := encoded.number(messageBodyLength, 8, 0)
	kind, content := header(b, b.embed(encoded.child(messageHeader)))
	w.putMetadata(b.message(versionV5, kind, content, bodyLength))
	for _, number := range []int64{start, w.position - start, bodyLength} {
		block = binary.LittleEndian.AppendUint64(block, uint64(number))
	}
	w.position += bodyLength
	return block, payload.SerializeBody(w.out)
}
