package wire

import (
	"container/list"

	"github.com/zeebo/xxh3"

	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memcopy"
)

// The bounds on what a reader keeps for a lane, beyond the latest unit's needs.
const (
	MaxSchemas         = 64
	maxSchemaBytes     = 4 << 20
	maxDictionaryBytes = 256 << 20
)

// definition is a schema or dictionary that the reader is given once.
type definition struct {
	id int64
	// known is set once a unit that defines it is committed. Until then,
	// written says which attempt at a unit has defined it already.
	known   bool
	written uint64
}

type schema struct {
	definition
	layout   *layout.Layout
	lastUsed uint64
	// dictionaries holds the latest for each of the layout's Dictionaries.
	dictionaries []*dictionary
}

type dictionary struct {
	definition
	// A producer may refill a buffer between sends, so a dictionary is known by its
	// contents. One that never changes is kept as well, which saves reading it again.
	fingerprint xxh3.Uint128
	constant    Values
	bytes       int64
}

// definitions is the writer's record of what its reader keeps.
type definitions struct {
	// schemas holds the most recently used first, and byEncoding finds them.
	schemas                      list.List
	byEncoding                   map[string]*list.Element
	lastID                       int64
	attempt                      uint64
	schemaBytes, dictionaryBytes int64
	// forgotten lists the ids that the next unit tells the reader to drop. passing lists
	// those that only this attempt defines, of which the reader hears nothing if it fails.
	forgotten, passing []int64

	scratch struct {
		plan   pack.Plan
		nodes  words
		bytes  []byte
		hasher xxh3.Hasher
	}
}

func (d *definitions) define() definition {
	d.lastID++
	return definition{id: d.lastID}
}

// needs reports whether this attempt is still to write a definition, and notes that it will.
func (d *definitions) needs(def *definition) bool {
	needed := !def.known && def.written != d.attempt
	if needed {
		def.written = d.attempt
	}
	return needed
}

func (d *definitions) schemaFor(l *layout.Layout) *schema {
	entry := d.schemas.Front()
	if entry == nil || entry.Value.(*schema).layout != l {
		if entry = d.byEncoding[l.Encoding()]; entry == nil {
			entry = d.schemas.PushFront(&schema{definition: d.define(), dictionaries: make([]*dictionary, len(l.Dictionaries))})
			d.byEncoding[l.Encoding()] = entry
			d.schemaBytes += int64(len(l.Encoding()))
		}
		d.schemas.MoveToFront(entry)
	}
	s := entry.Value.(*schema)
	s.layout, s.lastUsed = l, d.attempt
	return s
}

// dictionaryFor returns the definition of a schema's k-th dictionary. constant may be nil.
func (d *definitions) dictionaryFor(s *schema, k int, values *layout.Data, constant Values) (*dictionary, error) {
	last := s.dictionaries[k]
	if last != nil && constant != nil && last.constant == constant {
		return last, nil
	}
	fingerprint, err := d.fingerprint(values)
	if err != nil {
		return nil, err
	}
	if last == nil || last.fingerprint != fingerprint {
		d.drop(last)
		s.dictionaries[k] = &dictionary{definition: d.define(), fingerprint: fingerprint}
	}
	s.dictionaries[k].keep(constant)
	return s.dictionaries[k], nil
}

func (d *dictionary) keep(constant Values) {
	if d.constant != nil {
		d.constant.Release()
	}
	if d.constant = constant; constant != nil {
		constant.Retain()
	}
}

// fingerprint hashes all that a definition of the values would hold.
func (d *definitions) fingerprint(values *layout.Data) (xxh3.Uint128, error) {
	s := &d.scratch
	defer func() { s.bytes = trimmed(s.bytes) }()
	s.plan.Reset(pack.DefaultAlignment)
	packed, err := s.plan.Add(contents.Reader{Data: values}, nil)
	if err != nil {
		return xxh3.Uint128{}, err
	}
	s.nodes.all = s.nodes.all[:0]
	s.nodes.nodes(&packed, nil)
	s.hasher.Reset()
	_, _ = s.hasher.Write(address.Recast[byte](s.nodes.all))
	for i := range s.plan.Ops {
		step := &s.plan.Ops[i]
		from := step.From
		if !step.Verbatim() {
			s.bytes = append(s.bytes[:0], make([]byte, step.Size)...)
			from = address.Of(s.bytes)
			step.Run(from, memcopy.Job{})
		}
		_, _ = s.hasher.Write(address.Bytes(from, step.Size))
	}
	return s.hasher.Sum128(), nil
}

func (d *definitions) drop(old *dictionary) {
	if old != nil {
		d.dictionaryBytes -= old.bytes
		d.forget(&old.definition)
		old.keep(nil)
	}
}

func (d *definitions) forget(def *definition) {
	if def.known {
		d.forgotten = append(d.forgotten, def.id)
	} else if def.written == d.attempt {
		d.passing = append(d.passing, def.id)
	}
}

// evict drops the least recently used schemas that this attempt does not use, down to the bounds.
func (d *definitions) evict() {
	for d.schemas.Len() > MaxSchemas || d.schemaBytes > maxSchemaBytes || d.dictionaryBytes > maxDictionaryBytes {
		if d.schemas.Back().Value.(*schema).lastUsed == d.attempt {
			return
		}
		d.dropOldest()
	}
}

func (d *definitions) dropOldest() {
	old := d.schemas.Remove(d.schemas.Back()).(*schema)
	for _, dictionary := range old.dictionaries {
		d.drop(dictionary)
	}
	d.forget(&old.definition)
	delete(d.byEncoding, old.layout.Encoding())
	d.schemaBytes -= int64(len(old.layout.Encoding()))
}

func (d *definitions) clear() {
	for d.schemas.Len() > 0 {
		d.dropOldest()
	}
}

// mostKept bounds the elements of a slice that is kept between messages.
const mostKept = 1 << 16

// trimmed empties a slice that is kept between messages, and lets a large one go.
func trimmed[T any](kept []T) []T {
	if cap(kept) > mostKept {
		return nil
	}
	return kept[:0]
}
