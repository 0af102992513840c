package wire

import (
	"hash/crc32"
	"unsafe"

	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/host/address"
)

// The words that start a description.
const (
	wordChecksum = iota
	wordCount
	wordSlab
	wordDefinitions
	wordParts
	wordForgotten
	headerWords
)

// The words that start a definition or an array part.
const (
	definesSchema     = 1
	definesDictionary = 2
	arrayPart         = -1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(words []int64) int64 {
	return int64(crc32.Checksum(address.Recast[byte](words[wordCount:]), castagnoli))
}

// words builds a description. In it a buffer is 0 if absent, a planned
// address if it is in the slab, and else 1 more than its offset in the data region.
type words struct {
	all []int64
	// offsetOf finds bytes that are in the open unit already.
	offsetOf func(at uintptr) int64
}

func (w *words) put(more ...int64) { w.all = append(w.all, more...) }

func (w *words) buffer(planned uintptr) int64 {
	if planned == 0 || planned&pack.InSlab != 0 {
		return int64(planned)
	}
	return w.offsetOf(planned) + 1
}

func (w *words) text(text string) {
	first := len(w.all) + 1
	w.put(int64(len(text)))
	w.all = append(w.all, make([]int64, (len(text)+7)/8)...)
	copy(address.Recast[byte](w.all[first:]), text)
}

// nodes writes a packed array, less the dictionaries of the fields in skip.
func (w *words) nodes(d *layout.Data, skip []int) {
	for i := 0; i < len(d.Nodes); i++ {
		f, n := &d.Layout.Fields[i], &d.Nodes[i]
		w.put(n.Length, n.NullCount)
		for _, planned := range n.Buffers[:f.NBuffers] {
			w.put(w.buffer(planned))
		}
		switch {
		case f.Kind == layout.Binary:
			w.put(n.DataSize)
		case f.Kind == layout.View:
			w.put(int64(n.NSpans))
			for _, span := range d.SpansOf(i) {
				w.put(w.buffer(span.Address), span.Size)
			}
		case len(skip) > 0 && skip[0] == i:
			i, skip = f.End-1, skip[1:]
		}
	}
}

// cursor reads a private copy of a description. After a failure it gives zeros.
type cursor struct {
	words  []int64
	slab   int64
	data   uintptr
	failed bool
}

func (c *cursor) word() int64 {
	if len(c.words) == 0 {
		c.failed = true
		return 0
	}
	word := c.words[0]
	c.words = c.words[1:]
	return word
}

// count reads how many items follow, each of at least one word.
func (c *cursor) count() int64 {
	n := c.word()
	if n < 0 || n > int64(len(c.words)) {
		c.failed = true
		return 0
	}
	return n
}

// list reads a count and that many words, which it does not copy.
func (c *cursor) list() []int64 {
	n := c.count()
	list := c.words[:n:n]
	c.words = c.words[n:]
	return list
}

// buffer returns an address that is yet to be checked.
func (c *cursor) buffer() uintptr {
	switch word := c.word(); {
	case word == 0:
		return 0
	case word < 0:
		return pack.Bind(uintptr(word), c.data+uintptr(c.slab))
	default:
		return c.data + uintptr(word-1)
	}
}

// text does not copy either.
func (c *cursor) text() string {
	size := c.word()
	if size < 0 || size > 8*int64(len(c.words)) {
		c.failed = true
		return ""
	}
	text := unsafe.String(unsafe.SliceData(address.Recast[byte](c.words)), size)
	c.words = c.words[(size+7)/8:]
	return text
}

func (c *cursor) node(data *layout.Data, i int) {
	f, n := &data.Layout.Fields[i], &data.Nodes[i]
	n.Length, n.NullCount = c.word(), c.word()
	for b := range f.NBuffers {
		n.Buffers[b] = c.buffer()
	}
	switch f.Kind {
	case layout.Binary:
		n.DataSize = c.word()
	case layout.View:
		n.FirstSpan, n.NSpans = int32(len(data.Spans)), int32(min(c.count(), layout.MaxDataBuffers))
		for range n.NSpans {
			data.Spans = append(data.Spans, layout.Span{Address: c.buffer(), Size: c.word()})
		}
	}
}
