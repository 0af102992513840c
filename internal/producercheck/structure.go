package producercheck

import (
	"strings"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

const pointerSize = int64(unsafe.Sizeof(uintptr(0)))

// splitField takes apart an error from layout.Errorf.
func splitField(err error) (field, problem string) {
	if rest, ok := strings.CutPrefix(err.Error(), "field "); ok {
		if field, problem, ok = strings.Cut(rest, ": "); ok {
			return field, problem
		}
	}
	return "", err.Error()
}

// pointers returns a list of n pointers, if the host can read it.
func pointers(at uintptr, n int64) ([]uintptr, bool) {
	if n < 0 || n > layout.MaxDataBuffers || n > 0 && unreadable(at, n*pointerSize) {
		return nil, false
	}
	return address.Slice[uintptr](at, n), true
}

// checkStructure checks the structs of field i and all below it, and reports
// whether they can be walked. The field's parent reaches into needed rows.
func (c *checker) checkStructure(l *layout.Layout, i int, a *abi.ArrowArray, needed int64) bool {
	f, path := &l.Fields[i], l.Path(i)
	c.checkCounts(f, path, a, needed)
	walkable := c.checkBuffers(f, path, a)

	children, ok := pointers(a.Children, a.NChildren)
	switch {
	case a.NChildren != int64(f.NChildren):
		c.must(abi.RuleChildren, path, "the schema has %d children and the array %d", f.NChildren, a.NChildren)
		return false
	case !ok:
		c.must(abi.RuleChildren, path, "the list of children, at %#x, cannot be read", a.Children)
		return false
	case f.HasDictionary != (a.Dictionary != 0):
		c.must(abi.RuleChildren, path, "only one of the schema and the array has a dictionary")
		return false
	case f.HasDictionary:
		return c.checkChild(l, i+1, a.Dictionary, 0) && walkable
	}
	for k, child := range children {
		walkable = c.checkChild(l, f.Children[k], child, rowsOfChild(f, a)) && walkable
	}
	if f.Kind == layout.RunEnd && walkable {
		ends, values := address.At[abi.ArrowArray](children[0]), address.At[abi.ArrowArray](children[1])
		if values.Length < ends.Length || ends.Length == 0 && a.Length > 0 {
			c.must(abi.RuleLength, path, "%d rows have %d run ends and %d values", a.Length, ends.Length, values.Length)
		}
	}
	return walkable
}

func (c *checker) checkChild(l *layout.Layout, i int, at uintptr, needed int64) bool {
	if unreadable(at, int64(unsafe.Sizeof(abi.ArrowArray{}))) || address.At[abi.ArrowArray](at).Release == 0 {
		c.must(abi.RuleLive, l.Path(i), "the array is NULL, unreadable or already released")
		return false
	}
	return c.checkStructure(l, i, address.At[abi.ArrowArray](at), needed)
}

func rowsOfChild(f *layout.Field, a *abi.ArrowArray) int64 {
	switch {
	case a.Length <= 0:
		return 0
	case f.Kind == layout.Struct || f.Kind == layout.SparseUnion:
		return a.Offset + a.Length
	case f.Kind == layout.FixedList:
		return (a.Offset + a.Length) * f.Width
	default:
		return 0
	}
}

func (c *checker) checkCounts(f *layout.Field, path string, a *abi.ArrowArray, needed int64) {
	switch {
	case a.Length < 0 || a.Offset < 0 || a.Offset+a.Length < 0:
		c.must(abi.RuleLength, path, "the length is %d and the offset %d", a.Length, a.Offset)
		return
	case a.Length < needed:
		c.must(abi.RuleLength, path, "it has %d rows, and its parent reaches into %d", a.Length, needed)
	}
	switch {
	case a.NullCount == layout.Unknown:
	case a.NullCount < 0 || a.NullCount > a.Length:
		c.must(abi.RuleNullCount, path, "null_count is %d for %d rows", a.NullCount, a.Length)
	case f.Kind == layout.Null && a.NullCount != a.Length:
		c.must(abi.RuleNullCount, path, "null_count is %d for %d rows of the null type", a.NullCount, a.Length)
	case f.Kind != layout.Null && !f.Validity && a.NullCount != 0:
		c.must(abi.RuleNullCount, path, "null_count is %d for a type with no nulls of its own", a.NullCount)
	}
}

func (c *checker) checkBuffers(f *layout.Field, path string, a *abi.ArrowArray) bool {
	buffers, ok := pointers(a.Buffers, a.NBuffers)
	switch {
	case f.Kind == layout.View && a.NBuffers <= int64(f.NBuffers):
		c.must(abi.RuleBufferCount, path, "format %q takes at least 3 buffers, not %d", f.Format, a.NBuffers)
		return ok
	case f.Kind != layout.View && a.NBuffers != int64(f.NBuffers):
		c.must(abi.RuleBufferCount, path, "format %q takes %d buffers, not %d", f.Format, f.NBuffers, a.NBuffers)
		return ok
	case !ok:
		c.must(abi.RuleBufferCount, path, "the list of %d buffers, at %#x, cannot be read", a.NBuffers, a.Buffers)
		return false
	}
	for b, at := range buffers {
		if at == 0 && !mayBeNull(f, a, b) {
			c.must(abi.RuleNullBuffer, path, "buffer %d is NULL, with length %d and null_count %d", b, a.Length, a.NullCount)
		}
		if need := alignment(f, b); a.Length > 0 && at%need != 0 {
			c.should(abi.RuleAlignment, path, "buffer %d, at %#x, is not aligned to %d bytes", b, at, need)
		}
	}
	return true
}

// mayBeNull leaves data buffers, whose sizes are in other buffers, to checkMemory.
func mayBeNull(f *layout.Field, a *abi.ArrowArray, buffer int) bool {
	empty := a.Offset+a.Length == 0
	switch {
	case buffer == 0 && f.Validity:
		return empty || a.NullCount == 0
	case buffer == 1 && (f.Kind == layout.Binary || f.Kind == layout.List):
		return false // Even no rows have one offset.
	case buffer >= 2 && f.Kind == layout.View:
		return buffer == 2 || int64(buffer) < a.NBuffers-1
	case buffer == 2 && f.Kind == layout.Binary, f.Kind == layout.Fixed && f.Width == 0:
		return true
	default:
		return empty
	}
}

func alignment(f *layout.Field, buffer int) uintptr {
	switch {
	case buffer == 0, buffer > 1 && f.Kind != layout.ListView, f.Kind == layout.Bool, strings.HasPrefix(f.Format, "w:"):
		return 1
	case f.Kind == layout.View || f.Format == "tiD":
		return 4
	default:
		return uintptr(min(f.Width, 8))
	}
}
