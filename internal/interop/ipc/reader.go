package ipc

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
)

// Reader is a stream.Source of the validated batches of either form. A call
// that timed out or was cancelled can be repeated; any other failure is final.
type Reader struct {
	// Closed, if set, is called at the end of Close.
	Closed func()

	name    string
	file    input
	failure error

	head     part
	rewound  *rewound
	spool    *spool
	sequence sequence
	messages messages

	// dictionaries is nil until the schema is read.
	*dictionaries
}

// Open reads a file as far as its schema. A pipe is not read yet.
func Open(path string) (*Reader, error) {
	file, err := openPath(path, unix.O_RDONLY)
	if err != nil {
		return nil, about("read", path, err)
	}
	return newReader(path, file)
}

// OpenDescriptor is Open for a descriptor, which the caller keeps.
func OpenDescriptor(number int) (*Reader, error) {
	name := fmt.Sprintf("descriptor %d", number)
	file, err := duplicate(number)
	if err != nil {
		return nil, about("read", name, err)
	}
	return newReader(name, file)
}

// OpenCallbacks is Open for the host program's own input, which is like a pipe
// if it cannot seek.
func OpenCallbacks(given Callbacks) (*Reader, error) {
	if given.Read == 0 {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "the read callback is NULL")
	}
	return newReader("the input", &callbacks{Callbacks: given})
}

func newReader(name string, file input) (*Reader, error) {
	r := &Reader{name: name, file: file, head: part{bytes: make([]byte, headBytes)}}
	if file.seekable() {
		if _, err := r.Layout(wait.Wait{}); err != nil && !canRepeat(err) {
			r.Close()
			return nil, err
		}
	}
	return r, nil
}

// Close leaves the batches that were handed out valid.
func (r *Reader) Close() {
	r.sequence.drop()
	if r.dictionaries != nil {
		r.release()
	}
	if r.spool != nil {
		_ = r.spool.file.close() // Nothing is lost by failing to close an input.
	}
	_ = r.file.close()
	if r.Closed != nil {
		r.Closed()
	}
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
	if !canRepeat(err) {
		r.failure = err
	}
	return err
}

// Layout returns the layout of the batches.
func (r *Reader) Layout(limit wait.Wait) (*layout.Layout, error) {
	if r.dictionaries == nil {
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
	file, start := r.file, int64(0)
	if file.seekable() {
		if start, err = file.seek(0, io.SeekCurrent); err != nil {
			return err
		}
		start -= int64(r.head.filled)
	} else {
		if r.spool == nil {
			if r.spool, err = newSpool(); err != nil {
				return err
			}
		}
		if err := r.spool.fill(r.rewound, limit); err != nil {
			return err
		}
		file = r.spool.file
	}
	r.messages, err = newIndexed(file, start, &r.sequence)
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
	r.dictionaries, err = newDictionaries(decoded)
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
				err = r.update(&m, r.messages == &r.sequence)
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
	data, err := r.decode(m, m.header, r.layout, 1)
	if err != nil {
		return nil, err
	}
	var shared []array.Dictionary
	for _, i := range r.layout.Dictionaries {
		values, err := r.current(i)
		if err != nil {
			return nil, err
		}
		data.Graft(i+1, &values.Data)
		shared = append(shared, array.Dictionary{Node: i + 1, Values: values})
	}
	if err := validateRows(&data); err != nil {
		return nil, err
	}
	for _, d := range shared {
		d.Values.Retain()
	}
	batch := (&holdings{heaps: []*heap{m.memory}}).newArray(data)
	batch.Dictionaries = shared
	return batch, nil
}
