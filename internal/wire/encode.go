package wire

import (
	"container/list"

	"arrowdev/abi"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/host/address"
)

// Encoder describes one writer's units, in turn: Begin, the parts, End, Store, and Committed if it was.
// It keeps its memory between units, so that a send allocates nothing.
type Encoder struct {
	// Plan fills the unit's slab.
	Plan pack.Plan
	// SelfContained makes each unit define all that it uses, for readers that do not see every unit.
	SelfContained bool

	head        Head
	definitions definitions
	// whole is the description up to its parts, which End appends.
	whole, parts words
	nParts       int64
	defined      []*definition
	definedBytes int64
	skip         []int
	values       layout.Data
}

// Init prepares for a writer. offsetOf gives the offset in the data region of a byte in its open unit.
func (e *Encoder) Init(offsetOf func(at uintptr) int64) {
	e.whole.offsetOf, e.parts.offsetOf = offsetOf, offsetOf
	e.definitions.byEncoding = map[string]*list.Element{}
}

// Clear forgets all that the reader has been given, as when it is replaced.
func (e *Encoder) Clear() { e.definitions.clear() }

// Begin starts a unit. inPlace, if set, says which bytes are in the unit already.
func (e *Encoder) Begin(head Head, inPlace func(at uintptr, size int64) bool) {
	e.definitions.attempt++
	e.definitions.passing = trimmed(e.definitions.passing)
	e.Plan.Reset(pack.DefaultAlignment)
	e.Plan.InPlace, e.head, e.nParts, e.definedBytes = inPlace, head, 0, 0
	e.whole.all, e.parts.all, e.defined = append(trimmed(e.whole.all), make([]int64, headerWords)...), trimmed(e.parts.all), e.defined[:0]
	if !head.Plain {
		e.whole.put(int64(head.Mark), head.Stream)
	}
}

func (e *Encoder) label(p *Part, partType abi.PartType) {
	e.nParts++
	if !e.head.Plain {
		e.parts.put(int64(partType) | int64(p.Hint)<<32)
		e.parts.text(p.Name)
	}
}

// Add adds any part but an array. The caller has put its Span, if it has one, in the Plan.
func (e *Encoder) Add(p *Part, planned uintptr) {
	e.label(p, p.Type)
	switch p.Type {
	case abi.PartTypeTensor:
		e.parts.tensor(&p.Tensor)
		fallthrough
	case abi.PartTypeBytes:
		e.parts.put(p.Size, e.parts.buffer(planned))
	case abi.PartTypeText:
		e.parts.text(p.Text)
	default:
		e.parts.put(p.Scalar)
	}
}

// AddArray adds an array, and defines what the reader lacks for it. plan puts it in the Plan, less the
// dictionaries of some fields. constant gives the dictionary at a node if that never changes, and
// else nil. With no such function, the dictionaries are not read here, and travel with the array.
func (e *Encoder) AddArray(p *Part, a *layout.Data, plan func(skip []int) (layout.Data, error), constant func(node int) Values) error {
	e.label(p, abi.PartTypeArray)
	s := e.definitions.schemaFor(a.Layout)
	if e.definitions.needs(&s.definition) {
		e.defined = append(e.defined, &s.definition)
		e.whole.put(definesSchema, s.id)
		e.whole.text(a.Layout.Encoding())
	}
	e.parts.put(arrayPart, s.id)
	e.skip = e.skip[:0]
	for k, field := range a.Layout.Dictionaries {
		// Under id 0 a dictionary travels with its array, and nobody copies it out.
		if e.SelfContained || constant == nil {
			e.parts.put(0)
			continue
		}
		e.values = a.Subtree(field + 1)
		id, err := e.defineDictionary(s, k, constant(field+1))
		if err != nil {
			return err
		}
		e.parts.put(id)
		e.skip = append(e.skip, field)
	}
	packed, err := plan(e.skip)
	if err == nil {
		e.parts.nodes(&packed, e.skip)
	}
	return err
}

func (e *Encoder) defineDictionary(s *schema, k int, constant Values) (id int64, err error) {
	defs := &e.definitions
	d, err := defs.dictionaryFor(s, k, &e.values, constant)
	if err != nil {
		return 0, err
	}
	if !defs.needs(&d.definition) {
		return d.id, nil
	}
	before := e.Plan.Size()
	packed, err := e.Plan.Add(contents.Reader{Data: &e.values}, nil)
	if err != nil {
		return 0, err
	}
	size := e.Plan.Size() - before
	defs.dictionaryBytes, d.bytes = defs.dictionaryBytes-d.bytes+size, size
	e.defined, e.definedBytes = append(e.defined, &d.definition), e.definedBytes+size
	e.whole.put(definesDictionary, d.id, s.id, int64(k))
	e.whole.nodes(&packed, nil)
	return d.id, nil
}

// PartsSize is the bytes that the parts' buffers take, without the dictionaries defined for them.
func (e *Encoder) PartsSize() int64 { return e.Plan.Size() - e.definedBytes }

// End returns the bytes that the unit needs: the slab, and then the description.
func (e *Encoder) End() int64 {
	defs := &e.definitions
	if e.SelfContained {
		defs.clear()
	}
	defs.evict()
	e.whole.put(e.parts.all...)
	e.whole.put(defs.forgotten...)
	e.whole.put(defs.passing...)
	all := e.whole.all
	all[wordCount], all[wordDefinitions] = int64(len(all)), int64(len(e.defined))
	all[wordParts], all[wordForgotten] = e.nParts, int64(len(defs.forgotten)+len(defs.passing))
	return e.Plan.Size() + 8*int64(len(all))
}

// Store writes the description after a slab at an offset and an address, and returns the unit's index.
func (e *Encoder) Store(slab int64, at uintptr) (index int64) {
	all, offset := e.whole.all, slab+e.Plan.Size()
	all[wordSlab] = slab
	all[wordChecksum] = checksum(all)
	copy(address.Slice[int64](at+uintptr(e.Plan.Size()), int64(len(all))), all)
	if e.head.Plain {
		return indexOf(plainDescribed, offset)
	}
	return indexOf(messageDescribed, offset)
}

// Committed notes that the reader will see the unit's definitions.
func (e *Encoder) Committed() {
	for _, def := range e.defined {
		def.known = true
	}
	clear(e.defined)
	e.definitions.forgotten = e.definitions.forgotten[:0]
}
