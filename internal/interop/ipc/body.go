package ipc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"arrowdev/abi"
)

// codec is one way to compress a buffer.
type codec struct {
	// maxRatio is the most bytes that one compressed byte can stand for.
	maxRatio int64
	// expand fails unless the result fills into exactly.
	expand func(into, compressed []byte) error
}

// codecs are in the order of Message.fbs. The ratios are those of an lz4 length
// byte, and of a 4-byte zstd block that repeats a byte 128 Ki times.
var codecs = [...]codec{{255, expandLZ4}, {1 << 15, expandZstd}}

var errOtherSize = errors.New("it holds another number of bytes")

var lz4Readers = sync.Pool{New: func() any { return lz4.NewReader(nil) }}

func expandLZ4(into, compressed []byte) error {
	r := lz4Readers.Get().(*lz4.Reader)
	defer lz4Readers.Put(r)
	defer r.Reset(nil)
	r.Reset(bytes.NewReader(compressed))
	if _, err := io.ReadFull(r, into); err != nil {
		return err
	}
	if n, err := r.Read(make([]byte, 1)); n > 0 {
		return errOtherSize
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// With the cap limit, the size in a frame's own header allocates nothing.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

func expandZstd(into, compressed []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	expanded, err := decoder.DecodeAll(compressed, into[:0])
	if err == nil && len(expanded) != len(into) {
		return errOtherSize
	}
	copy(into, expanded) // It costs nothing unless the decoder moved to memory of its own.
	return err
}

// body gives a message's buffers in turn.
type body struct {
	message *message
	// places lists the buffers to come, each of which is known to lie in the body.
	places []byte
	// codec is nil for a plain body.
	codec *codec
	// expanded takes the decompressed buffers. inUse says that some buffer is in the body itself.
	expanded *heap
	inUse    bool
}

func openBody(m *message, batch table) (*body, error) {
	b := &body{message: m, places: batch.vector(batchBuffers, pairBytes)}
	if compression := batch.child(batchCompression); compression.present() {
		number, method := compression.number(compressionCodec, 1, 0), compression.number(compressionMethod, 1, 0)
		if number < 0 || number >= int64(len(codecs)) || method != 0 {
			return nil, abi.Errorf(abi.StatusUnsupported, "it uses compression codec %d by method %d; only lz4 and zstd, buffer by buffer, can be read", number, method)
		}
		b.codec, b.expanded = &codecs[number], new(heap)
	}
	total, used := int64(len(m.body)), int64(0)
	for places := b.places; len(places) > 0; {
		at, size := nextPair(&places)
		if size != 0 && (at < 0 || size < 0 || size > total-at) {
			return nil, invalid("a buffer of %d bytes at %d lies outside its message's %d bytes", size, at, total)
		}
		used += size
	}
	// Each would be expanded anew, so a small message could ask for any amount of memory.
	if b.codec != nil && used > total {
		return nil, invalid("a message's compressed buffers overlap: they have %d bytes, in a body of %d", used, total)
	}
	return b, nil
}

func (b *body) skip() { nextPair(&b.places) }

func (b *body) next() ([]byte, error) {
	at, size := nextPair(&b.places)
	if size == 0 {
		return nil, nil
	}
	stored := b.message.body[at:][:size]
	if b.codec != nil {
		if size < 8 {
			return nil, invalid("a compressed buffer has only %d bytes", size)
		}
		const notCompressed = -1
		if claimed := int64(binary.LittleEndian.Uint64(stored)); claimed != notCompressed {
			return b.expand(stored[8:], claimed)
		}
		stored = stored[8:]
	}
	if at%8 != 0 {
		return nil, invalid("a buffer starts at byte %d of its message, which is not a multiple of 8", at)
	}
	b.inUse = true
	return stored, nil
}

func (b *body) expand(compressed []byte, size int64) ([]byte, error) {
	if size == 0 {
		return nil, nil
	} else if size < 0 || size/b.codec.maxRatio > int64(len(compressed)) {
		return nil, invalid("a compressed buffer of %d bytes claims to hold %d", len(compressed), size)
	}
	into, err := b.expanded.allocate(size, false)
	if err != nil {
		return nil, err
	}
	if err := b.codec.expand(into, compressed); err != nil {
		return nil, invalid("a compressed buffer that claims to hold %d bytes is damaged (%v)", size, err)
	}
	return into, nil
}

// close leaves the message with the memory of the buffers that were given, and frees the rest.
func (b *body) close() {
	if b.expanded == nil {
		return
	}
	if b.inUse {
		b.expanded.absorb(b.message.memory)
	} else {
		b.message.memory.release()
	}
	b.message.memory, b.message.body = b.expanded, nil
}
