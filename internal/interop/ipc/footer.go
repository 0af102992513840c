package ipc

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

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
	sequence *sequence
	// start is the position of the magic, and size the bytes from there on.
	start, size     int64
	trailer, footer part

	blocks []byte
	// inBlock says that the first of blocks is partly read, and taken counts the bytes of those before it.
	inBlock bool
	taken   int64
}

// newIndexed takes a seekable input whose magic is at start.
func newIndexed(file input, start int64, s *sequence) (*indexed, error) {
	end, err := file.seek(0, io.SeekEnd)
	s.in = file
	return &indexed{sequence: s, start: start, size: end - start}, err
}

// fill reads the size bytes that come before the file's last so many.
func (x *indexed) fill(limit wait.Wait, p *part, size, last int64) error {
	if p.bytes == nil {
		if size > min(x.size-last-headBytes, maxMetadataBytes) {
			return invalid("it is truncated: it starts as an Arrow IPC file but has no whole footer")
		}
		if _, err := x.sequence.in.seek(x.start+x.size-last-size, io.SeekStart); err != nil {
			return err
		}
		p.bytes = make([]byte, size)
	}
	whole, err := p.fill(x.sequence.in, limit)
	if !whole && err == nil {
		return invalid("it was truncated while its footer was being read")
	}
	return err
}

func (x *indexed) schema(limit wait.Wait) (message, error) {
	if err := x.fill(limit, &x.trailer, int64(trailerBytes), 0); err != nil {
		return message{}, err
	} else if string(x.trailer.bytes[4:]) != fileMagic {
		return message{}, invalid("it is truncated, or still being written: it starts as an Arrow IPC file but does not end as one")
	}
	if err := x.fill(limit, &x.footer, int64(binary.LittleEndian.Uint32(x.trailer.bytes)), int64(trailerBytes)); err != nil {
		return message{}, err
	}
	footer := root(x.footer.bytes)
	x.blocks = slices.Concat(footer.vector(footerDictionaries, blockBytes), footer.vector(footerBatches, blockBytes))
	x.sequence.count++
	return message{kind: kindSchema, header: footer.child(footerSchema)}, nil
}

func (x *indexed) next(limit wait.Wait) (message, error) {
	if x.sequence.count == 0 {
		return x.schema(limit)
	} else if len(x.blocks) == 0 {
		return message{}, io.EOF
	}
	position := int64(binary.LittleEndian.Uint64(x.blocks))
	missing := func() error { return invalid("its footer lists a message at byte %d, where there is none", position) }
	if position < headBytes || position >= x.size {
		return message{}, missing()
	}
	if !x.inBlock {
		if _, err := x.sequence.in.seek(x.start+position, io.SeekStart); err != nil {
			return message{}, err
		}
		x.inBlock = true
	}
	m, err := x.sequence.next(limit)
	if errors.Is(err, io.EOF) {
		return message{}, missing()
	} else if err != nil {
		return message{}, err
	}
	x.blocks, x.inBlock = x.blocks[blockBytes:], false
	// A small file could otherwise list one delta until its dictionary filled the machine.
	x.taken += m.size
	if x.taken > x.size {
		m.memory.release()
		return message{}, invalid("its footer lists messages that overlap")
	}
	return m, nil
}

// spool keeps a file form in a nameless temporary file: one that is read from a pipe, since
// the footer comes last, or one that is being written, until its dictionaries are known.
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

// copyTo writes all that the file holds, with a wait of its own for each piece.
func (s *spool) copyTo(out output, patience Patience) error {
	for {
		limit := patience()
		n, err := s.file.read(limit, s.buffer)
		if n == 0 {
			return err
		}
		if err := limit.Cancelled(); err != nil {
			return err
		}
		if err := out.write(limit, s.buffer[:n]); err != nil {
			return err
		}
	}
}
