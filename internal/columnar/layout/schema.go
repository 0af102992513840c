package layout

import (
	"fmt"
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/host/address"
)

// FromSchema parses a C schema, and keeps nothing of it.
func FromSchema(schema *abi.ArrowSchema) (*Layout, error) {
	var f flattener
	if err := f.add(schema); err != nil {
		return nil, err
	}
	return New(f.specs)
}

type flattener struct {
	specs     []Spec
	ancestors []*abi.ArrowSchema
	textBytes int64
}

func (f *flattener) add(s *abi.ArrowSchema) error {
	switch {
	case s == nil:
		return f.errorf("is NULL")
	case s.Release == 0:
		return f.errorf("is released or moved")
	case slices.Contains(f.ancestors, s):
		return f.errorf("is its own ancestor: the schema is cyclic")
	case len(f.ancestors) == MaxDepth:
		return errTooDeep()
	case len(f.specs) == MaxFields || s.NChildren > MaxFields:
		return errTooManyFields()
	case s.Format == 0:
		return f.errorf("has no format")
	case s.NChildren < 0 || s.NChildren > 0 && s.Children == 0:
		return f.errorf("has n_children %d but no such children", s.NChildren)
	}
	spec := Spec{
		Format: f.text(s.Format), Name: f.text(s.Name),
		Flags: s.Flags, NChildren: int(s.NChildren), HasDictionary: s.Dictionary != 0,
	}
	size := metadataSize(s.Metadata, MaxText-f.textBytes)
	if size < 0 {
		return f.errorf("has a negative length in its metadata")
	}
	f.textBytes += size
	if f.textBytes > MaxText {
		return abi.Errorf(abi.StatusLimit, "the schema's names and metadata pass the limit of %d MiB", MaxText>>20)
	}
	spec.Metadata = string(address.Bytes(s.Metadata, size))
	f.specs = append(f.specs, spec)

	f.ancestors = append(f.ancestors, s)
	if spec.HasDictionary {
		if err := f.add(address.At[abi.ArrowSchema](s.Dictionary)); err != nil {
			return err
		}
	}
	for _, child := range address.Slice[uintptr](s.Children, s.NChildren) {
		if err := f.add(address.At[abi.ArrowSchema](child)); err != nil {
			return err
		}
	}
	f.ancestors = f.ancestors[:len(f.ancestors)-1]
	return nil
}

func (f *flattener) text(at uintptr) string {
	text := address.String(at, MaxText-f.textBytes+1)
	f.textBytes += int64(len(text))
	return text
}

func (f *flattener) errorf(format string, args ...any) error {
	subject := "the schema"
	if len(f.ancestors) > 0 {
		subject = "a field under schema"
		for _, ancestor := range f.ancestors {
			if name := address.String(ancestor.Name, 64); name != "" {
				subject += "." + name
			}
		}
	}
	return abi.Errorf(abi.StatusInvalidData, "%s %s", subject, fmt.Sprintf(format, args...))
}

// metadataSize measures encoded metadata. It stops once past the limit, and
// gives -1 for a negative count or length.
func metadataSize(at uintptr, limit int64) int64 {
	if at == 0 {
		return 0
	}
	pairs := int64(*address.At[int32](at))
	if pairs < 0 {
		return -1
	}
	if 8*pairs > limit {
		return 8 * pairs
	}
	size := int64(4)
	for n := 2 * pairs; n > 0 && size <= limit; n-- {
		length := int64(*address.At[int32](at + uintptr(size)))
		if length < 0 {
			return -1
		}
		size += 4 + length
	}
	return size
}
