package pack

import (
	"slices"

	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// rowRange is a run of at least one row.
type rowRange struct{ from, n int64 }

func (r rowRange) end() int64 { return r.from + r.n }

// rows are the rows wanted of a node, counted from the start of its buffers.
// The ranges are in order and apart. There is usually one; scattered list
// views want several.
type rows []rowRange

func (r rows) count() (n int64) {
	for _, run := range r {
		n += run.n
	}
	return n
}

// hull is the one range that covers them all.
func (r rows) hull() rowRange {
	if len(r) == 0 {
		return rowRange{}
	}
	return rowRange{r[0].from, r[len(r)-1].end() - r[0].from}
}

func (r rows) each(yield func(int64) bool) {
	for _, run := range r {
		for row := run.from; row < run.end(); row++ {
			if !yield(row) {
				return
			}
		}
	}
}

type walker struct {
	*Plan
	contents.Reader
	out layout.Data
	// skip lists the dictionary-encoded fields whose values are left out.
	skip []int
}

// Add plans an array, and returns its description with planned addresses,
// which is valid until Reset. The values of the dictionary-encoded fields in
// skip, which is sorted, are left out and their nodes zero.
func (p *Plan) Add(source contents.Reader, skip []int) (layout.Data, error) {
	first := len(p.nodes)
	p.nodes = append(p.nodes, make([]layout.Node, len(source.Nodes))...)
	w := walker{Plan: p, Reader: source, skip: skip, out: layout.Data{Layout: source.Layout, Nodes: p.nodes[first:]}}
	err := w.whole(0)
	return w.out, err
}

func (w *walker) whole(i int) error { return w.part(i, 0, w.Nodes[i].Length) }

// part plans n of a node's rows, counted from its offset.
func (w *walker) part(i int, from, n int64) error {
	mark := len(w.ranges)
	w.want(mark, i, from, n)
	return w.descend(i, mark)
}

// want adds n rows, counted from the node's offset, to the ranges from mark on.
func (w *walker) want(mark, i int, from, n int64) {
	from += w.Nodes[i].Offset
	switch last := len(w.ranges) - 1; {
	case n == 0:
	case last >= mark && w.ranges[last].end() == from:
		w.ranges[last].n += n
	default:
		w.ranges = append(w.ranges, rowRange{from, n})
	}
}

// descend plans the ranges from mark on, and drops them.
func (w *walker) descend(i, mark int) error {
	err := w.node(i, w.ranges[mark:])
	w.ranges = w.ranges[:mark]
	return err
}

func (w *walker) node(i int, wanted rows) error {
	f, in, out := &w.Layout.Fields[i], &w.Nodes[i], &w.out.Nodes[i]
	out.Length = wanted.count()
	if err := w.validity(i, wanted); err != nil {
		return err
	}
	switch f.Kind {
	case layout.Null:
		out.NullCount = out.Length
	case layout.Bool:
		var err error
		out.Buffers[1], err = w.bits(in.Buffers[1], wanted, contents.Bits{})
		return err
	case layout.Fixed:
		out.Buffers[1] = w.values(in.Buffers[1], wanted, f.Width)
		if _, skipped := slices.BinarySearch(w.skip, i); f.HasDictionary && !skipped {
			return w.whole(i + 1)
		}
	case layout.Binary, layout.List:
		return w.offsets(i, wanted)
	case layout.View:
		return w.views(i, wanted)
	case layout.ListView:
		return w.listViews(i, wanted)
	case layout.FixedList:
		return w.children(i, wanted, f.Width)
	case layout.Struct:
		return w.children(i, wanted, 1)
	case layout.SparseUnion:
		out.Buffers[0] = w.values(in.Buffers[0], wanted, 1)
		return w.children(i, wanted, 1)
	case layout.DenseUnion:
		return w.denseUnion(i, wanted)
	case layout.RunEnd:
		return w.runs(i, wanted)
	}
	return nil
}

// children plans children that have scale rows for each of their parent's.
func (w *walker) children(i int, wanted rows, scale int64) error {
	for _, child := range w.Layout.Fields[i].Children {
		mark := len(w.ranges)
		for _, run := range wanted {
			w.want(mark, child, run.from*scale, run.n*scale)
		}
		if err := w.descend(child, mark); err != nil {
			return err
		}
	}
	return nil
}

// values plans a buffer of fixed-width values.
func (w *walker) values(buffer uintptr, wanted rows, width int64) uintptr {
	first := len(w.Ops)
	w.open()
	for _, run := range wanted {
		w.copy(buffer+uintptr(run.from*width), run.n*width, w.Remote != nil)
	}
	return w.close(first)
}

// validity leaves out a bitmap with no null among the wanted rows.
func (w *walker) validity(i int, wanted rows) (err error) {
	in, out := &w.Nodes[i], &w.out.Nodes[i]
	if !w.Layout.Fields[i].Validity || in.NullCount == 0 {
		return nil
	}
	var valid contents.Bits
	if out.Length == in.Length && in.NullCount != layout.Unknown {
		out.NullCount = in.NullCount
	} else {
		hull := wanted.hull()
		if valid, err = w.Validity(i, hull.from, hull.n); err != nil {
			return err
		}
		for _, run := range wanted {
			out.NullCount += run.n - valid.Count(run.from, run.n)
		}
	}
	if out.NullCount > 0 {
		out.Buffers[0], err = w.bits(in.Buffers[0], wanted, valid)
	}
	return err
}

// bits plans a bitmap. source is its wanted part, if that has been read.
func (w *walker) bits(buffer uintptr, wanted rows, source contents.Bits) (planned uintptr, err error) {
	hull, size := wanted.hull(), (wanted.count()+7)/8
	if len(wanted) <= 1 && hull.from%8 == 0 {
		return w.AddBytes(buffer+uintptr(hull.from/8), size, w.Remote != nil), nil
	}
	if source.Bytes == nil {
		if source, err = w.Bits(buffer, hull.from, hull.n); err != nil {
			return 0, err
		}
	}
	if len(wanted) == 1 {
		w.open()
		w.push(Op{kind: opShiftBits, From: address.Of(source.Bytes), Size: size, change: hull.from % 8, sourceSize: int64(len(source.Bytes))})
		return w.close(len(w.Ops) - 1), nil
	}
	gathered, k := make([]byte, size), 0
	for row := range wanted.each {
		if source.At(row) {
			gathered[k/8] |= 1 << (k % 8)
		}
		k++
	}
	return w.addLiteral(gathered), nil
}

var zeroOffset [8]byte

// offsets plans a binary or list node, with offsets that start at 0.
func (w *walker) offsets(i int, wanted rows) error {
	f, in, out := &w.Layout.Fields[i], &w.Nodes[i], &w.out.Nodes[i]
	mark, total := len(w.ranges), int64(0)
	if len(wanted) == 0 {
		out.Buffers[1] = w.addLiteral(zeroOffset[:f.Width])
	} else {
		hull := wanted.hull()
		offsets, err := w.Integers(i, 1, hull.from, hull.n+1)
		if err != nil {
			return err
		}
		first, previous := len(w.Ops), int64(0)
		w.open()
		for k, run := range wanted {
			from, to := offsets.At(run.from), offsets.At(run.end())
			if err := w.CheckRange(i, run.from, from, to); err != nil {
				return err
			}
			if err := w.CheckRange(i, run.from, previous, from); err != nil {
				return err
			}
			if k == len(wanted)-1 {
				run.n++
			}
			w.rebased(offsets.Run(run.from, run.n), f.Width, total-from)
			if f.Kind == layout.List {
				w.want(mark, i+1, from, to-from)
			} else if to > from {
				w.ranges = append(w.ranges, rowRange{from, to - from})
			}
			total, previous = total+to-from, to
		}
		out.Buffers[1] = w.close(first)
	}
	if f.Kind == layout.List {
		return w.descend(i+1, mark)
	}
	out.Buffers[2], out.DataSize = w.values(in.Buffers[2], w.ranges[mark:], 1), total
	w.ranges = w.ranges[:mark]
	return nil
}

// rebased appends offsets that are on the host, each changed by the same amount.
func (w *walker) rebased(offsets []byte, width, change int64) {
	op := Op{kind: opRebase32, From: address.Of(offsets), Size: int64(len(offsets)), change: change}
	if change == 0 {
		op.kind = opCopy
	} else if width == 8 {
		op.kind = opRebase64
	}
	w.push(op)
}
