package arena

import (
	"slices"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// privateData is a broadcast reader's copy-on-write mapping of the data region. Pages that
// it only reads are the arena's own, and stay mapped from unit to unit.
type privateData struct {
	arena *Arena
	data  []byte
	pages platform.PageMap
	// The reader's unitsMu guards lanes.
	lanes []privateLane
}

// privateLane is one lane's part of that mapping.
//
// Only a system call tells whether a page was written, and it costs as much as the rest of a small unit.
// So the extents that have returned are looked at together, before any of them is exposed again.
type privateLane struct {
	// writable is how much of the spare addresses has been made so.
	writable int64
	// unchecked has returned extents that may have been written, and hull covers them.
	unchecked []Extent
	hull      Extent
}

// mostUnchecked bounds a hull, and so the written pages that a lane keeps for nothing.
const mostUnchecked = 256 << 10

func (a *Arena) mapPrivately() (*privateData, error) {
	first, size := &a.lanes[0], int64(len(a.Data()))
	data, err := platform.MapPrivate(a.file.fd, first.DataOffset, size)
	if err != nil {
		return nil, errMapping(err, size)
	}
	p := &privateData{arena: a, data: data, pages: platform.OpenPageMap(), lanes: make([]privateLane, len(a.lanes))}
	if first.SpareBase > 0 {
		if err := platform.MakeWritable(data[:first.SpareBase]); err != nil {
			p.close()
			return nil, errMapping(err, first.SpareBase)
		}
	}
	return p, nil
}

// close accepts nil.
func (p *privateData) close() {
	if p != nil {
		p.pages.Close()
		platform.Unmap(p.data)
	}
}

func (p *privateData) pagesOf(extent Extent) []byte {
	grain := p.arena.lanes[0].Grain
	return p.data[extent.Offset&^(grain-1) : format.Align(extent.Offset+extent.Size, grain)]
}

func (p *privateData) expose(lane *format.Lane, extent Extent) error {
	own := &p.lanes[lane.Index]
	if slices.ContainsFunc(own.unchecked, func(e Extent) bool {
		return e.Offset < extent.Offset+extent.Size && extent.Offset < e.Offset+e.Size
	}) {
		p.check(own)
	}
	if from, to := own.writable, format.Align(extent.Offset+extent.Size-lane.SpareBase, format.Granule); to > from {
		if err := platform.MakeWritable(p.data[lane.SpareBase:][from:to]); err != nil {
			return errMapping(err, to)
		}
		own.writable = to
	}
	if !platform.Native {
		// Only Linux promises that a private page shows later writes to its file.
		p.forget(extent)
	}
	return nil
}

// retire has an exposed extent's pages show the arena again, before they are next exposed.
func (r *Reader) retire(lane int, extent Extent) {
	p := r.private
	if extent.Size > mostUnchecked {
		p.reset(extent)
		return
	}
	r.unitsMu.Lock()
	defer r.unitsMu.Unlock()
	own := &p.lanes[lane]
	from, to := min(own.hull.Offset, extent.Offset), max(own.hull.Offset+own.hull.Size, extent.Offset+extent.Size)
	if len(own.unchecked) == 0 || to-from > mostUnchecked {
		p.check(own)
		from, to = extent.Offset, extent.Offset+extent.Size
	}
	own.unchecked, own.hull = append(own.unchecked, extent), Extent{Offset: from, Size: to - from}
}

// check resets a lane's unchecked extents. Held ones may lie among them, and keep their writes.
func (p *privateData) check(own *privateLane) {
	if len(own.unchecked) > 0 && p.pages.Written(p.pagesOf(own.hull)) {
		for _, extent := range own.unchecked {
			p.forget(extent)
		}
	}
	own.unchecked = own.unchecked[:0]
}

func (p *privateData) reset(extent Extent) {
	if p.pages.Written(p.pagesOf(extent)) {
		p.forget(extent)
	}
}

func (p *privateData) forget(extent Extent) {
	first := &p.arena.lanes[0]
	platform.Forget(p.arena.file.fd, first.DataOffset+extent.Offset&^(first.Grain-1), p.pagesOf(extent))
}

// Private returns the data region as this reader may write to it; offsets are the same.
// It is Arena.Data except in a broadcast, where the writes show to nobody else.
func (r *Reader) Private() []byte {
	if r.private != nil {
		return r.private.data
	}
	return r.data
}

// Private returns Reader.Private, having made the unit's bytes there ready for writing.
func (u *Unit) Private() ([]byte, error) {
	r := u.home.reader
	if r.private == nil {
		return r.data, nil
	}
	if u.exposed.Load() {
		return r.private.data, nil
	}
	r.unitsMu.Lock()
	defer r.unitsMu.Unlock()
	if !u.exposed.Load() {
		for extent := range u.heldExtents {
			if err := r.private.expose(u.home.Lane, extent); err != nil {
				return nil, err
			}
		}
		u.exposed.Store(true)
	}
	return r.private.data, nil
}

// Modified reports whether the unit's bytes in Private may differ from those in Arena.Data.
func (u *Unit) Modified() bool {
	if !u.exposed.Load() {
		return false
	}
	private := u.home.reader.private
	for extent := range u.heldExtents {
		if private.pages.Written(private.pagesOf(extent)) {
			return true
		}
	}
	return false
}
