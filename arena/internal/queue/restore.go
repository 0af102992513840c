package queue

import "arrowdev/arena/internal/format"

// StoredUnit is an unread unit of an arena that is being migrated.
type StoredUnit struct {
	Label
	// Extents starts with the one in the unit's entry, which may be empty.
	Extents []StoredExtent
}

// StoredExtent is a run of a StoredUnit's bytes.
type StoredExtent struct {
	Extent
	// Continues is set if it carries on a binary from the extent before.
	Continues bool
}

// Restore gives a lane that has had no unit some steps, and then commits units at the offsets that they
// had before. The lane's counts of units taken must be set already, and the producer is of no further use.
func (p *Producer) Restore(steps []Extent, units []StoredUnit) error {
	for _, step := range steps {
		from, to := p.granuleAt(step.Offset), p.granuleAt(step.Offset+step.Size)
		if err := p.lengthen(format.ByGranule, int64(to)); err != nil {
			return err
		}
		if err := p.back(from, to); err != nil {
			return err
		}
	}
	if err := p.lengthen(format.ByEntry, int64(min(p.next+uint64(len(units))+2, uint64(len(p.lane.Queue))))); err != nil {
		return err
	}
	p.mayGrow = true
	for _, unit := range units {
		for _, extent := range unit.Extents {
			if !p.findSlot() {
				return p.refusal
			}
			own := p.addPiece(run{}, format.Align(extent.Size, p.lane.Grain))
			own.offset, own.used, own.continues = extent.Offset, extent.Size, extent.Continues
		}
		pieces := p.pieces
		p.Commit(&unit.Label)
		// Some of a broadcast's readers may have had the unit.
		for group := range p.lane.Groups {
			for i := 0; p.lane.TakenBy(group).Load() >= p.next && i < len(pieces); i++ {
				Return(p.lane, group, pieces[i].ticket)
			}
		}
	}
	return nil
}
