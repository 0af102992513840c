package arena

import (
	"cmp"
	"os"
	"slices"
	"unsafe"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
	"arrowdev/arena/internal/queue"
)

var pageSize = int64(os.Getpagesize())

// window is one mapping of part of the data region. No extent crosses a step, so each writer
// and reader maps a step when it first uses it, and its addresses follow the arena's memory.
type window struct {
	memory []byte
	// offset is where memory starts in the data region.
	offset int64
	// refs counts the granules that lead here and the holds. The last one unmaps the window.
	refs int
	// private is set if the mapping is copy-on-write.
	private bool
	// lasting is set if the arena unmaps it instead.
	lasting bool
	// edges is set in a retired window, which serves only the holds that it has. It counts,
	// for each page, the holds that start or end there.
	edges []int32
	// unchecked is for a broadcast.
	unchecked uncheckedExtents
}

func (w *window) isRetired() bool { return w.edges != nil }

func (w *window) contains(extent Extent) bool {
	return extent.Offset >= w.offset && extent.Offset+extent.Size <= w.offset+int64(len(w.memory))
}

func (w *window) bytes(extent Extent) []byte {
	from := extent.Offset - w.offset
	return w.memory[from : from+extent.Size : from+extent.Size]
}

func (w *window) release() {
	if w.refs--; w.refs == 0 && !w.lasting {
		platform.Unmap(w.memory)
	}
}

func addressOf(memory []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(memory))) }

// pagesOf rounds an extent outwards to whole pages.
func pagesOf(extent Extent) Extent {
	from := extent.Offset &^ (pageSize - 1)
	return Extent{Offset: from, Size: format.Align(extent.Offset+extent.Size, pageSize) - from}
}

// hold is the use of one extent by the program. It has a reference to its window until it is dropped.
type hold struct {
	Extent
	window *window
	// children counts the forked children that see the extent's pages in the arena.
	children int32
	// copied is set once the pages are this process's own, and returned once a separate extent has gone back.
	copied, returned bool
}

func (h *hold) attach(w *window) {
	h.window = w
	w.refs++
	if w.isRetired() {
		first, last := h.edgePages()
		w.edges[first]++
		w.edges[last]++
	}
}

func (h *hold) edgePages() (first, last int64) {
	from := h.Offset - h.window.offset
	return from / pageSize, (from + h.Size - 1) / pageSize
}

// drop also frees the pages of a retired window that no other hold has bytes in.
func (h *hold) drop() {
	w := h.window
	if w.isRetired() && w.private && w.refs > 1 {
		first, last := h.edgePages()
		w.edges[first]--
		w.edges[last]--
		if from, to := first+int64(min(w.edges[first], 1)), last+1-int64(min(w.edges[last], 1)); from < to {
			_ = platform.DropPages(w.memory[from*pageSize : to*pageSize])
		}
	}
	h.window = nil
	w.release()
}

// windows is one writer's or reader's mappings of a lane. Its owner has a lock for it.
type windows struct {
	arena   *Arena
	lane    *format.Lane
	private bool
	// capacity and byGranule lead from an offset to its window, or to nil.
	capacity  *window
	byGranule []*window
	// trims is the lane's count when the windows were last swept.
	trims uint64
}

// entriesFor returns the entries that lead to an extent's window.
func (ws *windows) entriesFor(extent Extent) []*window {
	if extent.Offset < ws.lane.SpareBase {
		return unsafe.Slice(&ws.capacity, 1)
	}
	from := extent.Offset - ws.lane.SpareBase
	end := int(format.Align(from+extent.Size, format.Granule) / format.Granule)
	if more := end - len(ws.byGranule); more > 0 {
		ws.byGranule = append(ws.byGranule, make([]*window, more)...)
	}
	return ws.byGranule[from/format.Granule : end]
}

func (ws *windows) at(offset int64) *window {
	if offset < ws.lane.SpareBase {
		return ws.capacity
	}
	if granule := (offset - ws.lane.SpareBase) / format.Granule; granule < int64(len(ws.byGranule)) {
		return ws.byGranule[granule]
	}
	return nil
}

// mapStepOf returns a window for an extent that is in use.
func (ws *windows) mapStepOf(extent Extent) (*window, error) {
	if extent.Offset < ws.lane.SpareBase {
		return ws.cover(Extent{Offset: ws.lane.Base, Size: ws.lane.Capacity})
	}
	if err := ws.lane.Reach(format.ByGranule, ws.lane.Ready(format.ByGranule)); err != nil {
		return nil, err
	}
	step := findStep(ws.lane, extent.Offset)
	if extent.Offset+extent.Size > step.Offset+step.Size {
		return nil, queue.Damaged(ws.lane, "a unit in space that has no memory")
	}
	return ws.cover(Extent{Offset: step.Offset, Size: step.Size})
}

// cover has a step or the capacity lead to one window, which is new unless one spans it already.
func (ws *windows) cover(step Extent) (w *window, err error) {
	if at := slices.IndexFunc(ws.byGranule, func(w *window) bool { return w != nil && w.contains(step) }); at >= 0 {
		w = ws.byGranule[at]
	} else if w, err = ws.mapPages(pagesOf(step)); err != nil {
		return nil, err
	}
	point(ws.entriesFor(step), w)
	return w, nil
}

func (ws *windows) mapPages(pages Extent) (*window, error) {
	memory, err := platform.Map(ws.arena.file.fd, ws.lane.DataOffset+pages.Offset, pages.Size, ws.private)
	if err != nil {
		return nil, errMapping(err, pages.Size)
	}
	if pages.Offset < ws.lane.SpareBase {
		platform.PreferHugePages(memory)
	}
	return &window{memory: memory, offset: pages.Offset, private: ws.private}, nil
}

// point has some entries lead to a window, or to none.
func point(entries []*window, w *window) {
	for i, old := range entries {
		if entries[i] = w; w != nil {
			w.refs++
		}
		if old != nil {
			old.release()
		}
	}
}

// replace has whatever leads to one window lead to another, or to none.
func (ws *windows) replace(old, w *window) {
	entries := ws.entriesFor(Extent{Offset: old.offset, Size: int64(len(old.memory))})
	for i := range entries {
		if entries[i] == old {
			point(entries[i:i+1], w)
		}
	}
}

// sweep lets go of the granules whose memory has been given back.
func (ws *windows) sweep() {
	trims := ws.lane.Trims.Load()
	if trims == ws.trims {
		return
	}
	ws.trims = trims
	steps := ws.lane.Steps()
	for i := range min(len(ws.byGranule), len(steps)) {
		if number := steps[i].Load(); number == 0 || number == format.Unusable {
			point(ws.byGranule[i:i+1], nil)
		}
	}
}

// close leaves mapped only the windows that have holds.
func (ws *windows) close() {
	point(ws.byGranule, nil)
	point(unsafe.Slice(&ws.capacity, 1), nil)
	ws.byGranule = nil
}

// retire takes a window out of use, and shares its pages out among retired windows for its
// holds, which must all be given. It returns the memory that is left over, for the caller to unmap.
func (ws *windows) retire(w *window, holds []*hold) (leftover [][]byte) {
	// Holds that are closer than this share a mapping, since a process may have only about 65,000.
	const widestGap = 1 << 20
	ws.replace(w, nil)
	slices.SortFunc(holds, func(a, b *hold) int { return cmp.Compare(a.Offset, b.Offset) })
	done := w.offset
	for len(holds) > 0 {
		run, n := pagesOf(holds[0].Extent), 1
		for ; n < len(holds) && holds[n].Offset-run.Offset-run.Size <= widestGap; n++ {
			last := pagesOf(holds[n].Extent)
			run.Size = max(run.Size, last.Offset+last.Size-run.Offset)
		}
		part := &window{memory: w.bytes(run), offset: run.Offset, private: w.private, lasting: w.lasting, edges: make([]int32, run.Size/pageSize)}
		for _, h := range holds[:n] {
			h.attach(part)
		}
		leftover = append(leftover, w.bytes(Extent{Offset: done, Size: run.Offset - done}))
		done, holds = run.Offset+run.Size, holds[n:]
	}
	if w.lasting {
		return nil
	}
	return append(leftover, w.memory[done-w.offset:])
}

// makePrivate remaps a retired window copy-on-write, so that writes to it no longer reach the arena.
func (ws *windows) makePrivate(w *window) error {
	if w.private {
		return nil
	}
	fd, offset := ws.arena.file.fd, ws.lane.DataOffset+w.offset
	if err := platform.RemapPrivate(fd, offset, w.memory); err != nil {
		platform.RemapShared(fd, offset, w.memory)
		return systemError(err, "map %s copy-on-write, which `ulimit -d`, vm.max_map_count or vm.overcommit_memory may forbid", Bytes(len(w.memory)))
	}
	w.private = true
	return nil
}

func unmapAll(mappings [][]byte) {
	for _, memory := range mappings {
		platform.Unmap(memory)
	}
}
