package ipc

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/validate"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/interop/arrowgo"
	"arrowdev/internal/stream"
)

// Reader is a stream.Source of the validated batches of either form. A call
// that timed out or was cancelled can be repeated; any other failure is final.
type Reader struct {
	name    string
	file    *descriptor
	failure error

	head     part
	rewound  *rewound
	spool    *spool
	sequence sequence
	messages messages

	dictionaries
	decoder *decoder
}

// Open reads a file as far as its schema. A pipe is not read yet.
func Open(path string) (*Reader, error) {
	file, err := openPath(path, unix.O_RDONLY)
	return newReader(path, file, err)
}

// OpenDescriptor is Open for a descriptor, which the caller keeps.
func OpenDescriptor(number int) (*Reader, error) {
	file, err := duplicate(number)
	return newReader(fmt.Sprintf("descriptor %d", number), file, err)
}

func newReader(name string, file *descriptor, err error) (*Reader, error) {
	if err != nil {
		return nil, about("read", name, err)
	}
	r := &Reader{name: name, file: file, head: part{bytes: make([]byte, headBytes)}}
	if file.regular {
		if _, err := r.Layout(wait.Wait{}); err != nil {
			r.Close()
			return nil, err
		}
	}
	return r, nil
}

// Close leaves the batches that were handed out valid.
func (r *Reader) Close() {
	r.sequence.drop()
	r.release()
	if r.spool != nil {
		_ = r.spool.file.close() // Nothing is lost by failing to close an input.
	}
	_ = r.file.close()
}

// step runs one call's work under the rules for failures.
func (r *Reader) step(work func() error) error {
	if r.failure != nil {
		return r.failure
	}
	err := func() (err error) {
		defer guard(&err, abi.StatusInvalidData, "its metadata is damaged")
		return work()
	}()
	if errors.Is(err, io.EOF) {
		r.failure = stream.End
		return r.failure
	}
	err = about("read", r.name, err)
	if status := abi.StatusOf(err); status != abi.StatusTimeout && status != abi.StatusCancelled {
		r.failure = err
	}
	return err
}

// Layout returns the layout of the batches.
func (r *Reader) Layout(limit wait.Wait) (*layout.Layout, error) {
	if r.decoder == nil {
		if err := r.step(func() error { return r.readSchema(limit) }); err != nil {
			return nil, err
		}
	}
	return r.layout, nil
}

func (r *Reader) chooseForm(limit wait.Wait) (err error) {
	if r.rewound == nil {
		if _, err := r.head.fill(r.file, limit); err != nil {
			return err
		}
		r.head.bytes = r.head.bytes[:r.head.filled]
		if err := refuseOtherFormat(r.head.bytes); err != nil {
			return err
		}
		r.rewound = &rewound{head: r.head.bytes, input: r.file}
	}
	if !bytes.HasPrefix([]byte(fileMagic+"\x00\x00"), r.head.bytes) {
		r.sequence.in, r.messages = r.rewound, &r.sequence
		return nil
	}
	file, start := r.file, r.file.position-int64(r.head.filled)
	if !file.regular {
		if r.spool == nil {
			if r.spool, err = newSpool(); err != nil {
				return err
			}
		}
		if err := r.spool.fill(r.rewound, limit); err != nil {
			return err
		}
		file, start = r.spool.file, 0
	}
	r.messages, err = readFooter(file, start, &r.sequence)
	return err
}

func (r *Reader) readSchema(limit wait.Wait) error {
	if r.messages == nil {
		if err := r.chooseForm(limit); err != nil {
			return err
		}
	}
	m, err := r.messages.next(limit)
	defer m.memory.release()
	if errors.Is(err, io.EOF) || err == nil && m.kind != kindSchema {
		return invalid("it does not start with a schema, so it is not a whole Arrow IPC stream")
	} else if err != nil {
		return err
	}
	decoded, err := decodeSchema(m.header)
	if err != nil {
		return err
	}
	if r.dictionaries, err = newDictionaries(decoded); err != nil {
		return err
	}
	r.decoder, err = newDecoder(arrowgo.Storage(r.layout, 0).(*arrow.StructType).Fields())
	return err
}

// DeviceType is always the CPU.
func (r *Reader) DeviceType(wait.Wait) (abi.DeviceType, error) { return abi.DeviceCPU, nil }

// Next gives the caller a reference to the next batch.
func (r *Reader) Next(limit wait.Wait) (batch *array.Array, err error) {
	_, err = r.Layout(limit)
	for batch == nil && err == nil {
		err = r.step(func() error {
			m, err := r.messages.next(limit)
			defer func() { m.memory.release() }()
			switch {
			case err != nil:
			case m.kind == kindDictionary:
				err = r.update(&m)
			case m.kind == kindBatch:
				batch, err = r.batch(&m)
			default:
				err = invalid("message %d has type %d, which is neither a batch nor a dictionary", r.sequence.count-1, m.kind)
			}
			return err
		})
	}
	return batch, err
}

func (r *Reader) batch(m *message) (*array.Array, error) {
	columns, err := r.decode(r.decoder, m, m.header, 1, len(r.layout.Fields))
	if err != nil {
		return nil, err
	}
	data, err := arrowgo.FromArrow(r.layout, columns, r.below(0))
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(data.Nodes); i++ {
		if err := validate.Node(contents.Reader{Data: &data}, i); err != nil {
			return nil, err
		}
		if f := &r.layout.Fields[i]; f.HasDictionary {
			if err := r.refresh(&data, i); err != nil {
				return nil, err
			}
			i = f.End - 1
		}
	}
	batch := onHeaps(data, m.memory)
	for _, i := range r.layout.Dictionaries {
		batch.Dictionaries = append(batch.Dictionaries, array.Dictionary{Node: i + 1, Values: r.shared[i].values.Retain()})
	}
	return batch, nil
}
