package channel

import (
	"slices"

	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
)

// The bounds on what a reader keeps for a lane, beyond the latest unit's needs.
const (
	maxSchemas         = 64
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
	// source keeps the buffers alive, so that their addresses identify values.
	source *array.Array
	values layout.Data
	bytes  int64
}

// definitions is the writer's record of what its reader keeps.
type definitions struct {
	schemas         []*schema
	lastID          int64
	attempt         uint64
	dictionaryBytes int64
	// forgotten lists the ids that the next unit tells the reader to drop.
	forgotten []int64
	// replaced holds what the current attempt pushed out, and may still use.
	replaced []*dictionary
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
	at := slices.IndexFunc(d.schemas, func(s *schema) bool { return s.layout == l })
	if at < 0 {
		at = slices.IndexFunc(d.schemas, func(s *schema) bool { return s.layout.Equal(l) })
	}
	if at < 0 {
		at = len(d.schemas)
		d.schemas = append(d.schemas, &schema{definition: d.define(), dictionaries: make([]*dictionary, len(l.Dictionaries))})
	}
	s := d.schemas[at]
	s.layout, s.lastUsed = l, d.attempt
	return s
}

// dictionaryFor returns the definition of a's k-th dictionary.
func (d *definitions) dictionaryFor(s *schema, k int, a *array.Array) *dictionary {
	node := a.Layout.Dictionaries[k] + 1
	values := a.Subtree(node)
	if last := s.dictionaries[k]; last != nil && last.values.SameBuffers(&values) {
		return last
	}
	d.drop(s.dictionaries[k])
	// A dictionary with memory of its own does not need the batch, which may be holding a unit.
	if at := slices.IndexFunc(a.Dictionaries, func(shared array.Dictionary) bool { return shared.Node == node }); at >= 0 {
		a = a.Dictionaries[at].Values
		values = a.Data
	}
	s.dictionaries[k] = &dictionary{definition: d.define(), source: a.Retain(), values: values}
	return s.dictionaries[k]
}

func (d *definitions) drop(old *dictionary) {
	if old != nil {
		d.dictionaryBytes -= old.bytes
		d.forget(&old.definition)
		d.replaced = append(d.replaced, old)
	}
}

func (d *definitions) forget(def *definition) {
	if def.known || def.written == d.attempt {
		d.forgotten = append(d.forgotten, def.id)
	}
}

// evict drops the least recently used schemas that this attempt does not use, down to the bounds.
func (d *definitions) evict() {
	for len(d.schemas) > maxSchemas || d.dictionaryBytes > maxDictionaryBytes {
		oldest := slices.MinFunc(d.schemas, func(a, b *schema) int { return int(a.lastUsed - b.lastUsed) })
		if oldest.lastUsed == d.attempt {
			return
		}
		d.dropSchema(oldest)
	}
}

func (d *definitions) dropSchema(old *schema) {
	for _, dictionary := range old.dictionaries {
		d.drop(dictionary)
	}
	d.forget(&old.definition)
	d.schemas = slices.DeleteFunc(d.schemas, func(s *schema) bool { return s == old })
}

// clear drops everything, as when the reader is replaced.
func (d *definitions) clear() {
	for len(d.schemas) > 0 {
		d.dropSchema(d.schemas[0])
	}
}

// takeReplaced returns what the caller is to release, with no lock held.
func (d *definitions) takeReplaced() []*dictionary {
	replaced := d.replaced
	d.replaced = nil
	return replaced
}

func releaseSources(dictionaries []*dictionary) {
	for _, dictionary := range dictionaries {
		dictionary.source.Release()
	}
}
