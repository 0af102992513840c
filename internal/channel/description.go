// Package channel puts bytes and arrays into arena units, and gives them back
// as views. docs/message-format.md describes what it writes.
package channel

import (
	"hash/crc32"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/host/address"
)

// A unit's Note.Index is the offset of its description, or one of these.
const (
	// rawUnit was written step by step.
	rawUnit = -1
	// onePart less a size marks a unit that is that many bytes and no more.
	onePart = -2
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

// encoder builds a description. In it a buffer is 0 if absent, a planned
// address if it is in the slab, and else 1 more than its offset in the data region.
type encoder struct {
	words []int64
	data  uintptr
}

func (e *encoder) put(words ...int64) { e.words = append(e.words, words...) }

func (e *encoder) buffer(planned uintptr) int64 {
	if planned == 0 || planned&pack.InSlab != 0 {
		return int64(planned)
	}
	return int64(planned-e.data) + 1
}

func (e *encoder) text(text string) {
	first := len(e.words) + 1
	e.put(int64(len(text)))
	e.words = append(e.words, make([]int64, (len(text)+7)/8)...)
	copy(address.Recast[byte](e.words[first:]), text)
}

// nodes writes a packed array, less the dictionaries of the fields in skip.
func (e *encoder) nodes(d *layout.Data, skip []int) {
	for i := 0; i < len(d.Nodes); i++ {
		f, n := &d.Layout.Fields[i], &d.Nodes[i]
		e.put(n.Length, n.NullCount)
		for _, planned := range n.Buffers[:f.NBuffers] {
			e.put(e.buffer(planned))
		}
		switch {
		case f.Kind == layout.Binary:
			e.put(n.DataSize)
		case f.Kind == layout.View:
			e.put(int64(n.NSpans))
			for _, span := range d.SpansOf(i) {
				e.put(e.buffer(span.Address), span.Size)
			}
		case len(skip) > 0 && skip[0] == i:
			i, skip = f.End-1, skip[1:]
		}
	}
}

// decoder reads a private copy of a description. After a failure it gives zeros.
type decoder struct {
	words  []int64
	slab   int64
	data   uintptr
	failed bool
}

func (d *decoder) word() int64 {
	if len(d.words) == 0 {
		d.failed = true
		return 0
	}
	word := d.words[0]
	d.words = d.words[1:]
	return word
}

// count reads how many items follow, each of at least one word.
func (d *decoder) count() int64 {
	n := d.word()
	if n < 0 || n > int64(len(d.words)) {
		d.failed = true
		return 0
	}
	return n
}

// buffer returns an address that is yet to be checked.
func (d *decoder) buffer() uintptr {
	switch word := d.word(); {
	case word == 0:
		return 0
	case word < 0:
		return pack.Bind(uintptr(word), d.data+uintptr(d.slab))
	default:
		return d.data + uintptr(word-1)
	}
}

func (d *decoder) text() string {
	size := d.word()
	if size < 0 || size > 8*int64(len(d.words)) {
		d.failed = true
		return ""
	}
	text := string(address.Recast[byte](d.words)[:size])
	d.words = d.words[(size+7)/8:]
	return text
}

func (d *decoder) node(data *layout.Data, i int) {
	f, n := &data.Layout.Fields[i], &data.Nodes[i]
	n.Length, n.NullCount = d.word(), d.word()
	for b := range f.NBuffers {
		n.Buffers[b] = d.buffer()
	}
	switch f.Kind {
	case layout.Binary:
		n.DataSize = d.word()
	case layout.View:
		n.FirstSpan, n.NSpans = int32(len(data.Spans)), int32(min(d.count(), layout.MaxDataBuffers))
		for range n.NSpans {
			data.Spans = append(data.Spans, layout.Span{Address: d.buffer(), Size: d.word()})
		}
	}
}

func damaged(format string, args ...any) error {
	return abi.Errorf(abi.StatusDamaged, "a unit's description is damaged, and the unit is dropped: "+format, args...)
}
