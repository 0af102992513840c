package ipc

import (
	"encoding/binary"
	"errors"
	"io"
	"os"

	"arrowdev/internal/host/wait"
)

const (
	// blockBytes is the size of a footer's entry: a position, a metadata size
	// and a body size, each in 8 bytes.
	blockBytes = 24
	// trailerBytes is the footer's size and the magic.
	trailerBytes = 4 + len(fileMagic)
)

// indexed reads the file form through its footer: the schema, every
// dictionary, and then the batches. Not every writer's file also reads as a stream.
type indexed struct {
	file     *descriptor
	start    int64
	sequence *sequence

	schema table
	blocks []byte
}

// readFooter takes a regular file whose magic is at start.
func readFooter(file *descriptor, start int64, s *sequence) (*indexed, error) {
	readBefore := func(end, size int64) ([]byte, error) {
		if size > min(end-start-headBytes, maxMetadataBytes) {
			return nil, invalid("it is truncated: it starts as an Arrow IPC file but has no whole footer")
		}
		file.position = end - size
		p := part{bytes: make([]byte, size)}
		_, err := p.fill(file, wait.Wait{})
		return p.bytes, err
	}
	trailer, err := readBefore(file.size, int64(trailerBytes))
	if err != nil {
		return nil, err
	} else if string(trailer[4:]) != fileMagic {
		return nil, invalid("it is truncated, or still being written: it starts as an Arrow IPC file but does not end as one")
	}
	encoded, err := readBefore(file.size-int64(trailerBytes), int64(binary.LittleEndian.Uint32(trailer)))
	if err != nil {
		return nil, err
	}
	footer := root(encoded)
	blocks := append([]byte(nil), footer.vector(footerDictionaries, blockBytes)...)
	blocks = append(blocks, footer.vector(footerBatches, blockBytes)...)
	s.in = file
	return &indexed{file: file, start: start, sequence: s, schema: footer.child(footerSchema), blocks: blocks}, nil
}

func (x *indexed) next(limit wait.Wait) (message, error) {
	if x.sequence.count == 0 {
		x.sequence.count++
		return message{kind: kindSchema, header: x.schema}, nil
	} else if len(x.blocks) == 0 {
		return message{}, io.EOF
	}
	position := int64(binary.LittleEndian.Uint64(x.blocks))
	x.blocks = x.blocks[blockBytes:]
	if position >= headBytes && position < x.file.size-x.start {
		x.file.position = x.start + position
		if m, err := x.sequence.next(limit); !errors.Is(err, io.EOF) {
			return m, err
		}
	}
	return message{}, invalid("its footer lists a message at byte %d, where there is none", position)
}

// spool keeps a piped file form in a nameless temporary file, since the footer
// comes last.
type spool struct {
	file   *descriptor
	buffer []byte
}

func newSpool() (*spool, error) {
	temporary, err := os.CreateTemp("", "arrowdev-ipc-")
	if err != nil {
		return nil, systemError(err)
	}
	defer temporary.Close()
	if err := os.Remove(temporary.Name()); err != nil {
		return nil, systemError(err)
	}
	file, err := duplicate(int(temporary.Fd()))
	if err != nil {
		return nil, err
	}
	return &spool{file: file, buffer: make([]byte, 1<<16)}, nil
}

// fill can be repeated after a wait that ended early.
func (s *spool) fill(in input, limit wait.Wait) error {
	for {
		n, err := in.read(limit, s.buffer)
		if n == 0 {
			return err
		}
		if err := s.file.write(limit, s.buffer[:n]); err != nil {
			return err
		}
		s.file.size += int64(n)
	}
}
