package pack

import (
	"cmp"
	"slices"
	"sort"
)

// listViews plans a list view, with only the child's rows that it refers to.
func (w *walker) listViews(i int, wanted rows) error {
	in, out, hull := &w.Nodes[i], &w.out.Nodes[i], wanted.hull()
	offsets, err := w.Integers(i, 1, hull.from, hull.n)
	if err != nil {
		return err
	}
	sizes, err := w.Integers(i, 2, hull.from, hull.n)
	if err != nil {
		return err
	}
	valid, err := w.Validity(i, hull.from, hull.n)
	if err != nil {
		return err
	}
	var used []reach
	// furthest covers null and empty rows too, which must also stay in bounds.
	furthest := uint64(0)
	for row := range wanted.each {
		from, size := offsets.At(row), sizes.At(row)
		furthest = max(furthest, uint64(from), uint64(size), uint64(from+size))
		if size != 0 && valid.At(row) {
			if err := w.CheckRange(i, row, from, from+size); err != nil {
				return err
			}
			used = append(used, reach{from, from + size})
		}
	}
	used = merged(used)
	mark, starts := len(w.ranges), make([]int64, len(used)+1)
	for k, r := range used {
		w.want(mark, i+1, r.from, r.size())
		starts[k+1] = starts[k] + r.size()
	}
	if len(used) == 1 && used[0].from == 0 && furthest <= uint64(used[0].to) {
		out.Buffers[1], out.Buffers[2] = w.values(in.Buffers[1], wanted, offsets.Width), w.values(in.Buffers[2], wanted, sizes.Width)
		return w.descend(i+1, mark)
	}
	var newOffsets, newSizes []byte
	for row := range wanted.each {
		from, size := int64(0), int64(0)
		if sizes.At(row) != 0 && valid.At(row) {
			from, size = offsets.At(row), sizes.At(row)
			k := sort.Search(len(used), func(k int) bool { return used[k].to > from })
			from += starts[k] - used[k].from
		}
		newOffsets, newSizes = offsets.Append(newOffsets, from), sizes.Append(newSizes, size)
	}
	out.Buffers[1], out.Buffers[2] = w.addLiteral(newOffsets), w.addLiteral(newSizes)
	return w.descend(i+1, mark)
}

// merged sorts reaches and joins those that touch, or all of them where the
// gaps are not worth leaving out.
func merged(reaches []reach) []reach {
	slices.SortFunc(reaches, func(a, b reach) int { return cmp.Compare(a.from, b.from) })
	out := reaches[:0]
	for _, r := range reaches {
		if last := len(out) - 1; last >= 0 && r.from <= out[last].to {
			out[last].include(r.from, r.to)
		} else {
			out = append(out, r)
		}
	}
	var all reach
	referenced := int64(0)
	for _, r := range out {
		all.include(r.from, r.to)
		referenced += r.size()
	}
	if len(out) > 1 && !sparse(all.size(), referenced) {
		return append(out[:0], all)
	}
	return out
}

func (w *walker) denseUnion(i int, wanted rows) error {
	children, in, out, hull := w.Layout.Fields[i].Children, &w.Nodes[i], &w.out.Nodes[i], wanted.hull()
	ids, err := w.Bytes(in.Buffers[0], hull.from, hull.n)
	if err != nil {
		return err
	}
	offsets, err := w.Integers(i, 1, hull.from, hull.n)
	if err != nil {
		return err
	}
	reaches := make([]reach, len(children))
	for row := range wanted.each {
		position, err := w.UnionChild(i, row, ids[row-hull.from])
		if err != nil {
			return err
		}
		if err := w.CheckUnionOffset(i, row, position, offsets.At(row)); err != nil {
			return err
		}
		reaches[position].include(offsets.At(row), offsets.At(row)+1)
	}
	out.Buffers[0] = w.values(in.Buffers[0], wanted, 1)
	if slices.ContainsFunc(reaches, func(r reach) bool { return r.from != 0 }) {
		rebased := make([]byte, 0, out.Length*offsets.Width)
		for row := range wanted.each {
			position := w.Layout.Fields[i].ChildOf[ids[row-hull.from]]
			rebased = offsets.Append(rebased, offsets.At(row)-reaches[position].from)
		}
		out.Buffers[1] = w.addLiteral(rebased)
	} else {
		out.Buffers[1] = w.values(in.Buffers[1], wanted, offsets.Width)
	}
	for position, child := range children {
		if err := w.part(child, reaches[position].from, reaches[position].size()); err != nil {
			return err
		}
	}
	return nil
}

// runs plans a run-end encoded node, with its runs cut to the wanted rows.
func (w *walker) runs(i int, wanted rows) error {
	children := w.Layout.Fields[i].Children
	if len(wanted) == 0 {
		return cmp.Or(w.part(children[0], 0, 0), w.part(children[1], 0, 0))
	}
	ends, err := w.RunEnds(i)
	if err != nil {
		return err
	}
	nRuns := w.Nodes[children[0]].Length
	if len(wanted) == 1 && wanted[0] == (rowRange{0, ends.At(nRuns - 1)}) {
		return cmp.Or(w.whole(children[0]), w.part(children[1], 0, nRuns))
	}
	var cut []byte
	mark, total, previous := len(w.ranges), int64(0), int64(-1)
	for _, r := range wanted {
		run := int64(sort.Search(int(nRuns), func(k int) bool { return ends.At(int64(k)) > r.from }))
		for row := r.from; row < r.end(); run++ {
			if run >= nRuns || run < previous || ends.At(run) <= row {
				return w.Layout.Errorf(i, "its run ends do not increase")
			}
			end := min(ends.At(run), r.end())
			total, row = total+end-row, end
			if run == previous {
				cut = cut[:int64(len(cut))-ends.Width]
			} else {
				w.want(mark, children[1], run, 1)
			}
			cut, previous = ends.Append(cut, total), run
		}
	}
	out := &w.out.Nodes[children[0]]
	out.Length, out.Buffers[1] = int64(len(cut))/ends.Width, w.addLiteral(cut)
	return w.descend(children[1], mark)
}
