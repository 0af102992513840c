package arena

import (
	"slices"

	"arrowdev/arena/internal/platform"
)

// A broadcast's reader has copy-on-write windows. Pages that it only reads are the arena's own,
// and stay mapped from unit to unit. Those that it wrote must be dropped before they are used again.

// uncheckedExtents have returned, and may have been written. Only a system call tells, and it costs
// as much as the rest of a small unit. So they are looked at together, before any is used again.
type uncheckedExtents struct {
	list []Extent
	hull Extent
}

// mostUnchecked bounds a hull, and so the written pages that a window keeps for nothing.
const mostUnchecked = 256 << 10

// refresh has an extent of a new unit show the arena's bytes.
func (l *readerLane) refresh(w *window, extent Extent) {
	overlaps := func(e Extent) bool { return e.Offset < extent.Offset+extent.Size && extent.Offset < e.Offset+e.Size }
	if slices.ContainsFunc(w.unchecked.list, overlaps) {
		l.checkWrites(w)
	}
	if !platform.Native {
		// Only Linux promises that a private page shows later writes to its file.
		l.forgetWrites(w, extent)
	}
}

// noteWritable follows the last use of an extent that the program may have written to.
func (l *readerLane) noteWritable(w *window, extent Extent) {
	unchecked := &w.unchecked
	from := min(unchecked.hull.Offset, extent.Offset)
	to := max(unchecked.hull.Offset+unchecked.hull.Size, extent.Offset+extent.Size)
	if len(unchecked.list) == 0 || to-from > mostUnchecked {
		l.checkWrites(w)
		from, to = extent.Offset, extent.Offset+extent.Size
	}
	unchecked.list, unchecked.hull = append(unchecked.list, extent), Extent{Offset: from, Size: to - from}
	if extent.Size > mostUnchecked {
		l.checkWrites(w)
	}
}

// checkWrites resets a window's unchecked extents. Held ones may lie among them, and keep their writes.
func (l *readerLane) checkWrites(w *window) {
	if len(w.unchecked.list) > 0 && l.reader.wasWritten(w, w.unchecked.hull) {
		for _, extent := range w.unchecked.list {
			l.forgetWrites(w, extent)
		}
	}
	w.unchecked.list = w.unchecked.list[:0]
}

func (l *readerLane) forgetWrites(w *window, extent Extent) {
	pages := pagesOf(extent)
	platform.Forget(l.reader.arena.file.fd, l.DataOffset+pages.Offset, w.bytes(pages))
}

// wasWritten reports whether an extent's pages in a private window may differ from the arena's.
func (r *Reader) wasWritten(w *window, extent Extent) bool {
	if r.pageMap == nil {
		opened := platform.OpenPageMap()
		r.pageMap = &opened
	}
	return r.pageMap.Written(w.bytes(pagesOf(extent)))
}
