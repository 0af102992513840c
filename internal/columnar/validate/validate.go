// Package validate checks what is in the buffers of an array whose structure
// has been checked already.
package validate

import (
	"bytes"
	"unicode/utf8"

	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// Full checks null counts, offsets, UTF-8, dictionary indices, union ids,
// views and run ends, and names the first field that is wrong.
func Full(r contents.Reader) error {
	for i := range r.Nodes {
		if err := Node(r, i); err != nil {
			return err
		}
	}
	return nil
}

// Node is Full for one node.
func Node(r contents.Reader, i int) error {
	n := &r.Nodes[i]
	if n.Length == 0 {
		return nil
	}
	c := checker{Reader: r, i: i, field: &r.Layout.Fields[i], node: n, end: n.Offset + n.Length}
	if err := c.nulls(); err != nil {
		return err
	}
	switch c.field.Kind {
	case layout.Fixed:
		return c.indices()
	case layout.Binary, layout.List:
		return c.offsets()
	case layout.View:
		return c.views()
	case layout.ListView:
		return c.listViews()
	case layout.SparseUnion, layout.DenseUnion:
		return c.union()
	case layout.RunEnd:
		return c.runEnds()
	default:
		return nil
	}
}

type checker struct {
	contents.Reader
	i     int
	field *layout.Field
	node  *layout.Node
	end   int64
	valid contents.Bits
}

func (c *checker) errorf(format string, args ...any) error {
	return c.Layout.Errorf(c.i, format, args...)
}

func (c *checker) nulls() (err error) {
	if !c.field.Validity {
		return nil
	}
	if c.valid, err = c.Bits(c.node.Buffers[0], c.node.Offset, c.node.Length); err != nil {
		return err
	}
	nulls := c.node.Length - c.valid.Count(c.node.Offset, c.node.Length)
	if c.node.NullCount != layout.Unknown && c.node.NullCount != nulls {
		return c.errorf("null_count is %d, but the bitmap has %d nulls", c.node.NullCount, nulls)
	}
	if role := c.roleWithoutNulls(); role != "" && nulls > 0 {
		return c.errorf("%s cannot be null", role)
	}
	return nil
}

func (c *checker) roleWithoutNulls() string {
	fields := c.Layout.Fields
	switch p := c.field.Parent; {
	case p < 0 || p != c.i-1:
		return ""
	case fields[p].Kind == layout.RunEnd:
		return "run ends"
	case fields[p].Format == "+m":
		return "a map's entries"
	case p > 0 && fields[p-1].Format == "+m":
		return "a map's keys"
	default:
		return ""
	}
}

func (c *checker) indices() error {
	if !c.field.HasDictionary {
		return nil
	}
	indices, err := c.Integers(c.i, 1, c.node.Offset, c.node.Length)
	if err != nil {
		return err
	}
	size := c.Nodes[c.i+1].Length
	for row := c.node.Offset; row < c.end; row++ {
		index := indices.At(row)
		if !c.field.Signed && c.field.Width < 8 {
			index &= 1<<(8*c.field.Width) - 1
		}
		if (index < 0 || index >= size) && c.valid.At(row) {
			return c.errorf("row %d has index %d into a dictionary of %d", row-c.node.Offset, index, size)
		}
	}
	return nil
}

func (c *checker) offsets() error {
	offsets, err := c.Integers(c.i, 1, c.node.Offset, c.node.Length+1)
	if err != nil {
		return err
	}
	for row := c.node.Offset; row < c.end; row++ {
		if err := c.CheckRange(c.i, row, offsets.At(row), offsets.At(row+1)); err != nil {
			return err
		}
	}
	if !c.field.Text {
		return nil
	}
	first := offsets.At(c.node.Offset)
	text, err := c.Bytes(c.node.Buffers[2], first, offsets.At(c.end)-first)
	for row := c.node.Offset; row < c.end && err == nil; row++ {
		if c.valid.At(row) {
			err = c.text(row, text[offsets.At(row)-first:offsets.At(row+1)-first])
		}
	}
	return err
}

func (c *checker) text(row int64, value []byte) error {
	if c.field.Text && !utf8.Valid(value) {
		return c.errorf("row %d is not valid UTF-8", row-c.node.Offset)
	}
	return nil
}

var zeroPadding [layout.InlineSize]byte

func (c *checker) views() error {
	spans, err := c.DataBuffers(c.i)
	if err != nil {
		return err
	}
	views, err := c.Views(c.i, c.node.Offset, c.node.Length)
	fetched := make([][]byte, len(spans))
	for k := 0; k < len(views) && err == nil; k++ {
		row, view := c.node.Offset+int64(k), views[k]
		if !c.valid.At(row) {
			continue
		}
		if err := c.CheckView(c.i, row, view, spans); err != nil {
			return err
		}
		if view.Length <= layout.InlineSize {
			// Consumers compare short values by comparing their whole views.
			inline := address.Recast[byte](views[k : k+1])[4:]
			if !bytes.Equal(inline[view.Length:], zeroPadding[view.Length:]) {
				return c.errorf("the view at row %d is not padded with zeros", k)
			}
			err = c.text(row, inline[:view.Length])
			continue
		}
		if fetched[view.Buffer] == nil {
			span := spans[view.Buffer]
			if fetched[view.Buffer], err = c.Bytes(span.Address, 0, span.Size); err != nil {
				return err
			}
		}
		value := fetched[view.Buffer][view.Offset:][:view.Length]
		if !bytes.HasPrefix(value, view.Prefix[:]) {
			return c.errorf("the view at row %d has a prefix that its value does not start with", k)
		}
		err = c.text(row, value)
	}
	return err
}

// listViews checks null rows too, which Arrow requires to be in bounds.
func (c *checker) listViews() error {
	offsets, err := c.Integers(c.i, 1, c.node.Offset, c.node.Length)
	if err != nil {
		return err
	}
	sizes, err := c.Integers(c.i, 2, c.node.Offset, c.node.Length)
	for row := c.node.Offset; row < c.end && err == nil; row++ {
		err = c.CheckRange(c.i, row, offsets.At(row), offsets.At(row)+sizes.At(row))
	}
	return err
}

func (c *checker) union() error {
	ids, err := c.Bytes(c.node.Buffers[0], c.node.Offset, c.node.Length)
	dense := c.field.Kind == layout.DenseUnion
	var offsets contents.Integers
	if dense && err == nil {
		offsets, err = c.Integers(c.i, 1, c.node.Offset, c.node.Length)
	}
	for row := c.node.Offset; row < c.end && err == nil; row++ {
		var position int
		if position, err = c.UnionChild(c.i, row, ids[row-c.node.Offset]); dense && err == nil {
			err = c.CheckUnionOffset(c.i, row, position, offsets.At(row))
		}
	}
	return err
}

func (c *checker) runEnds() error {
	ends, err := c.RunEnds(c.i)
	if err != nil {
		return err
	}
	previous := int64(0)
	for run := range c.Nodes[c.i+1].Length {
		end := ends.At(run)
		if end <= previous {
			return c.errorf("run %d ends at %d, which is not after %d", run, end, previous)
		}
		previous = end
	}
	return nil
}
