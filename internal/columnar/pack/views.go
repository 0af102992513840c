package pack

import (
	"math"

	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
)

// reach is the part of a buffer or a child that some rows refer to.
type reach struct{ from, to int64 }

func (r *reach) include(from, to int64) {
	if r.to == 0 {
		r.from = from
	}
	r.from, r.to = min(r.from, from), max(r.to, to)
}

func (r reach) size() int64 { return r.to - r.from }

// sparse reports whether gathering the referenced part of a reach saves
// enough to be worth an op for each row.
func sparse(reached, referenced int64) bool { return reached-referenced > referenced/4 }

// viewNode is the wanted part of a node of string or binary views.
type viewNode struct {
	wanted  rows
	views   []layout.ViewHeader
	valid   contents.Bits
	buffers []layout.Span
}

// long yields the valid views that point into a data buffer, with their rows.
func (v *viewNode) long(yield func(int64, layout.ViewHeader) bool) {
	first := v.wanted.hull().from
	for row := range v.wanted.each {
		if view := v.views[row-first]; uint32(view.Length) > layout.InlineSize && v.valid.At(row) && !yield(row, view) {
			return
		}
	}
}

// rewrite returns the wanted views, with each long one moved and nulls zeroed.
func (v *viewNode) rewrite(move func(*layout.ViewHeader)) []byte {
	out, first := make([]layout.ViewHeader, v.wanted.count()), v.wanted.hull().from
	k := -1
	for row := range v.wanted.each {
		k++
		if !v.valid.At(row) {
			continue
		}
		out[k] = v.views[row-first]
		if uint32(out[k].Length) > layout.InlineSize {
			move(&out[k])
		}
	}
	return address.Recast[byte](out)
}

func (w *walker) views(i int, wanted rows) (err error) {
	v, hull := viewNode{wanted: wanted}, wanted.hull()
	if v.buffers, err = w.DataBuffers(i); err != nil {
		return err
	}
	if v.views, err = w.Views(i, hull.from, hull.n); err != nil {
		return err
	}
	if v.valid, err = w.Validity(i, hull.from, hull.n); err != nil {
		return err
	}
	reaches, referenced, reached := make([]reach, len(v.buffers)), int64(0), int64(0)
	for row, view := range v.long {
		if err := w.CheckView(i, row, view, v.buffers); err != nil {
			return err
		}
		reaches[view.Buffer].include(int64(view.Offset), int64(view.Offset)+int64(view.Length))
		referenced += int64(view.Length)
	}
	for _, r := range reaches {
		reached += r.size()
	}
	out := &w.out.Nodes[i]
	out.FirstSpan = int32(len(w.out.Spans))
	if sparse(reached, referenced) {
		w.gatherViews(i, &v)
	} else {
		w.trimViews(i, &v, reaches)
	}
	out.NSpans = int32(len(w.out.Spans)) - out.FirstSpan
	return nil
}

// trimViews copies the reach of each data buffer whole.
func (w *walker) trimViews(i int, v *viewNode, reaches []reach) {
	out := &w.out.Nodes[i]
	renumbered, moved := make([]int32, len(reaches)), false
	for b, r := range reaches {
		if r.size() > 0 {
			renumbered[b] = int32(len(w.out.Spans)) - out.FirstSpan
			moved = moved || r.from != 0 || int(renumbered[b]) != b
			planned := w.AddBytes(v.buffers[b].Address+uintptr(r.from), r.size(), w.Remote != nil)
			w.out.Spans = append(w.out.Spans, layout.Span{Address: planned, Size: r.size()})
		}
	}
	if !moved {
		out.Buffers[1] = w.values(w.Nodes[i].Buffers[1], v.wanted, layout.ViewSize)
		return
	}
	rewritten := v.rewrite(func(view *layout.ViewHeader) {
		view.Offset -= int32(reaches[view.Buffer].from)
		view.Buffer = renumbered[view.Buffer]
	})
	out.Buffers[1] = w.addLiteral(rewritten)
}

// gatherViews copies each value, into as few data buffers as 32-bit offsets allow.
func (w *walker) gatherViews(i int, v *viewNode) {
	out := &w.out.Nodes[i]
	first, size := len(w.Ops), int64(0)
	finish := func() {
		w.out.Spans = append(w.out.Spans, layout.Span{Address: w.close(first), Size: size})
		first, size = len(w.Ops), 0
		w.open()
	}
	w.open()
	rewritten := v.rewrite(func(view *layout.ViewHeader) {
		from, length := v.buffers[view.Buffer].Address+uintptr(view.Offset), int64(view.Length)
		if size+length > math.MaxInt32 {
			finish()
		}
		view.Buffer, view.Offset = int32(len(w.out.Spans))-out.FirstSpan, int32(size)
		w.copy(from, length, w.Remote != nil)
		size += length
	})
	finish()
	out.Buffers[1] = w.addLiteral(rewritten)
}
