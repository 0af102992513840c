package ipc

import (
	"encoding/binary"
	"io"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
)

const (
	// maxMetadataBytes leaves room for the largest schema that a layout takes.
	maxMetadataBytes = 4 * layout.MaxText
	// headBytes is how much of an input tells its form.
	headBytes = 8
)

// message is one IPC message. Its receiver releases its memory.
type message struct {
	kind, version int64
	header        table
	body          []byte
	memory        *heap
	// size is the bytes of its metadata and body.
	size int64
}

// messages is either form of IPC. next returns io.EOF after the last, and can
// be repeated after a wait that ended early.
type messages interface {
	next(limit wait.Wait) (message, error)
}

// input is bytes in order.
type input interface {
	// read returns 0 only at the end.
	read(limit wait.Wait, into []byte) (int, error)
	// seekable says that seek works, and that a read never waits for long.
	seekable() bool
	// seek is io.Seeker's.
	seek(offset int64, whence int) (int64, error)
	close() error
}

// lacks reports whether so many more bytes are known not to be there. It may
// move the input, and may be slow: a compressed file finds its end by reading.
func lacks(in input, bytes int64) bool {
	if !in.seekable() {
		return false
	}
	position, err := in.seek(0, io.SeekCurrent)
	if err != nil {
		return false
	}
	end, err := in.seek(0, io.SeekEnd)
	return err == nil && bytes > end-position
}

// part is a piece of a message, which may arrive over several calls.
type part struct {
	bytes  []byte
	filled int
}

// fill reports false if the input ends first.
func (p *part) fill(in input, limit wait.Wait) (bool, error) {
	for p.filled < len(p.bytes) {
		n, err := in.read(limit, p.bytes[p.filled:])
		if n == 0 {
			return false, err
		}
		p.filled += n
	}
	return true, nil
}

// sequence reads messages that follow one another, and nothing past them.
type sequence struct {
	in    input
	count int

	prefix, metadata, body part
	scratch, memory        *heap
}

func (s *sequence) drop() {
	s.scratch.release()
	s.memory.release()
	*s = sequence{in: s.in, count: s.count}
}

func (s *sequence) truncated(what string, size int64) error {
	return invalid("it is truncated: it ends inside the %d-byte %s of message %d", size, what, s.count)
}

// fill allocates a part on its first call. Pages that no input reaches are
// never touched, so a false size costs nothing.
func (s *sequence) fill(limit wait.Wait, p *part, from **heap, size int64, what string) (err error) {
	if *from == nil {
		*from = new(heap)
		p.bytes, err = (*from).allocate(size, false)
		if err != nil && lacks(s.in, size) {
			return s.truncated(what, size)
		} else if err != nil {
			return err
		}
	}
	whole, err := p.fill(s.in, limit)
	if !whole && err == nil {
		return s.truncated(what, size)
	}
	return err
}

// metadataSize reads a prefix, which lacked the continuation before Arrow 0.15.
// A stream may end with a size of 0, or by just ending.
func (s *sequence) metadataSize(limit wait.Wait) (int64, error) {
	if s.prefix.bytes == nil {
		s.prefix.bytes = make([]byte, 4, 8)
	}
	whole, err := s.prefix.fill(s.in, limit)
	if whole && string(s.prefix.bytes) == continuation {
		s.prefix.bytes = s.prefix.bytes[:8]
		whole, err = s.prefix.fill(s.in, limit)
	}
	if err != nil || s.prefix.filled == 0 {
		return 0, err
	} else if !whole {
		return 0, s.truncated("prefix", int64(len(s.prefix.bytes)))
	}
	size := int64(binary.LittleEndian.Uint32(s.prefix.bytes[len(s.prefix.bytes)-4:]))
	if size > maxMetadataBytes {
		return 0, invalid("message %d claims %d bytes of metadata, over the limit of %d MiB", s.count, size, maxMetadataBytes>>20)
	}
	return size, nil
}

func (s *sequence) next(limit wait.Wait) (message, error) {
	size, err := s.metadataSize(limit)
	if err != nil {
		return message{}, err
	} else if size == 0 {
		return message{}, io.EOF
	}
	if err := s.fill(limit, &s.metadata, &s.scratch, size, "metadata"); err != nil {
		return message{}, err
	}
	size = root(s.metadata.bytes).number(messageBodyLength, 8, 0)
	if size < 0 {
		return message{}, invalid("message %d has a body of %d bytes", s.count, size)
	}
	if err := s.fill(limit, &s.body, &s.memory, size, "body"); err != nil {
		return message{}, err
	}
	t := root(append([]byte(nil), s.metadata.bytes...))
	m := message{
		kind: t.number(messageKind, 1, 0), version: t.number(messageVersion, 2, 0), header: t.child(messageHeader),
		body: s.body.bytes, memory: s.memory, size: int64(len(t.Bytes)) + size,
	}
	if m.version < versionV4 || m.version > versionV5 {
		return message{}, abi.Errorf(abi.StatusUnsupported, "its metadata has version V%d; only V4 and V5 (Arrow 0.8 and later) can be read", m.version+1)
	}
	s.memory = nil
	s.count++
	s.drop()
	return m, nil
}

// rewound is an input whose first bytes were read to tell its form.
type rewound struct {
	head []byte
	input
}

func (r *rewound) read(limit wait.Wait, into []byte) (int, error) {
	if len(r.head) == 0 {
		return r.input.read(limit, into)
	}
	n := copy(into, r.head)
	r.head = r.head[n:]
	return n, nil
}
