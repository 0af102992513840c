// Package layout parses an Arrow schema once into a flat list of fields, and
// describes an array as the matching list of nodes. It reads no buffer.
package layout

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"arrowdev/abi"
)

// The limits on a schema and an array.
const (
	MaxDepth  = 64
	MaxFields = 1_000_000
	// MaxText bounds a schema's formats, names and metadata together.
	MaxText = 64 << 20
	// MaxBytes bounds a buffer and a row count, so that sums of them cannot overflow.
	MaxBytes = 1 << 56
	// MaxDataBuffers bounds the data buffers of one array of views.
	MaxDataBuffers = 1 << 24
)

// Kind is a physical layout, which many types can share.
type Kind uint8

// The kinds. A map is a List, and a dictionary's indices are Fixed.
const (
	Null Kind = iota
	Bool
	Fixed
	Binary
	View
	List
	ListView
	FixedList
	Struct
	SparseUnion
	DenseUnion
	RunEnd
)

// Spec is one field of a schema as Arrow's C interface gives it.
type Spec struct {
	Format, Name string
	// Metadata is in the C interface's encoding; empty means none.
	Metadata      string
	Flags         int64
	NChildren     int
	HasDictionary bool
}

// Field is a parsed Spec. Its indices are into Layout.Fields.
type Field struct {
	Kind Kind
	// Validity says that buffer 0 is a validity bitmap.
	Validity bool
	// Text marks UTF-8, and Integer and Signed the integer types.
	Text, Integer, Signed bool
	// leaf marks a field with a bitmap, values or offsets, and nothing below it.
	leaf bool
	// NBuffers leaves out a view's data buffers and their sizes.
	NBuffers int
	// Width is the bytes of a value, view or offset, or a fixed-size list's length.
	Width   int64
	maxRows int64
	// Parent is -1 for the root. The field's subtree ends before End.
	Parent, End int
	// Children are in order. A dictionary is not one: it is the next field.
	Children []int
	// ChildOf maps a union's type ids to positions in Children, or to -1.
	ChildOf *[128]int8
	Spec
}

// Layout is a parsed schema. It never changes.
type Layout struct {
	// Fields are in depth-first order.
	Fields []Field
	// Dictionaries lists the dictionary-encoded fields outside any dictionary.
	Dictionaries []int
	encoding     func() string
	subtrees     sync.Map
	// spare holds the first of each list of nodes that Recycle was given.
	spare sync.Pool
}

// New parses specs, which are in depth-first order.
func New(specs []Spec) (*Layout, error) {
	if len(specs) > MaxFields {
		return nil, errTooManyFields()
	}
	l := &Layout{Fields: make([]Field, len(specs))}
	l.encoding = sync.OnceValue(l.encode)
	end, err := l.parse(specs, 0, -1, 1)
	if err != nil {
		return nil, err
	}
	if end != len(specs) {
		return nil, abi.Errorf(abi.StatusInvalidData, "the schema has fields outside its root")
	}
	for i := 0; i < end; i++ {
		if l.Fields[i].HasDictionary {
			l.Dictionaries = append(l.Dictionaries, i)
			i = l.Fields[i].End - 1
		}
	}
	return l, nil
}

func (l *Layout) parse(specs []Spec, i, parent, depth int) (int, error) {
	if depth > MaxDepth {
		return 0, errTooDeep()
	}
	if i >= len(specs) || specs[i].NChildren < 0 || specs[i].NChildren > len(specs) {
		return 0, abi.Errorf(abi.StatusInvalidData, "the schema ends before its last field")
	}
	f := &l.Fields[i]
	f.Spec, f.Parent = specs[i], parent
	if problem := f.parseFormat(); problem != "" {
		return 0, l.Errorf(i, "%s", problem)
	}
	next, err := i+1, error(nil)
	if f.HasDictionary {
		next, err = l.parse(specs, next, i, depth+1)
	}
	for c := 0; c < f.NChildren && err == nil; c++ {
		f.Children = append(f.Children, next)
		next, err = l.parse(specs, next, i, depth+1)
	}
	if err != nil {
		return 0, err
	}
	f.End = next
	return next, l.checkChildren(i)
}

func (l *Layout) checkChildren(i int) error {
	f := &l.Fields[i]
	switch {
	case f.Format == "+m":
		if entries := &l.Fields[i+1]; entries.Kind != Struct || entries.NChildren != 2 {
			return l.Errorf(i, "a map's child must be a struct of a key and a value")
		}
	case f.Kind == RunEnd:
		if ends := &l.Fields[i+1]; !ends.Signed || ends.Width == 1 || ends.HasDictionary {
			return l.Errorf(i, "run ends must be int16, int32 or int64, not %q", ends.Format)
		}
	}
	return nil
}

func errTooDeep() error {
	return abi.Errorf(abi.StatusLimit, "the schema is nested deeper than the limit of %d", MaxDepth)
}

func errTooManyFields() error {
	return abi.Errorf(abi.StatusLimit, "the schema has more than the limit of %d fields", MaxFields)
}

// Path names a field, such as "user.tags.item". A field with no name is
// given by its position.
func (l *Layout) Path(i int) string {
	var steps []string
	for ; i > 0; i = l.Fields[i].Parent {
		parent := &l.Fields[l.Fields[i].Parent]
		switch {
		case parent.HasDictionary:
			steps = append(steps, "<dictionary>")
		case l.Fields[i].Name == "":
			steps = append(steps, fmt.Sprintf("<%d>", slices.Index(parent.Children, i)))
		default:
			steps = append(steps, l.Fields[i].Name)
		}
	}
	if root := l.Fields[0].Name; root != "" {
		steps = append(steps, root)
	}
	if steps == nil {
		return "<root>"
	}
	slices.Reverse(steps)
	return strings.Join(steps, ".")
}

// Errorf reports invalid data in a field.
func (l *Layout) Errorf(i int, format string, args ...any) error {
	return abi.Errorf(abi.StatusInvalidData, "field %s: %s", l.Path(i), fmt.Sprintf(format, args...))
}

// Specs returns the specs of a field and all below it.
func (l *Layout) Specs(i int) []Spec {
	specs := make([]Spec, l.Fields[i].End-i)
	for k := range specs {
		specs[k] = l.Fields[i+k].Spec
	}
	return specs
}

// Subtree returns the layout of one field.
func (l *Layout) Subtree(i int) *Layout {
	cached, ok := l.subtrees.Load(i)
	if !ok {
		cached, _ = l.subtrees.LoadOrStore(i, must(New(l.Specs(i))))
	}
	return cached.(*Layout)
}

// Equal reports whether two layouts are of the same schema.
func (l *Layout) Equal(other *Layout) bool { return l == other || l.Encoding() == other.Encoding() }

// Bytes is the layout of a uint8 array.
var Bytes = must(New([]Spec{{Format: "C"}}))

// must is for specs that are known to be valid.
func must(l *Layout, err error) *Layout {
	if err != nil {
		panic(err)
	}
	return l
}
