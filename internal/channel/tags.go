package channel

import (
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/wire"
)

// Release 0.1.0 had no marks. Its Python package, and programs that wrote for it or for 0.2.0,
// used these tags of plain units in their place. They mean that only in an arena that those releases stored.
const (
	tagTable = 3 + iota
	tagEmptyTable
	tagBatch
	tagEnd
	tagFailure
)

func (s *shape) mayBeMark(tag uint64) bool {
	return s.format < 3 && tag >= tagTable && tag <= tagFailure
}

// markByTag gives a plain unit the mark that its tag stands for, if it has the parts for that.
func (s *shape) markByTag(v *View) {
	if !v.Plain || !s.mayBeMark(v.Tag) {
		return
	}
	n := len(v.Parts)
	arrays := n > 0 && !slices.ContainsFunc(v.Parts, func(p Part) bool { return p.Array == nil })
	switch {
	case (v.Tag == tagTable || v.Tag == tagEmptyTable) && arrays:
		v.Mark = abi.MarkTable
	case v.Tag == tagBatch && arrays && n == 1:
		v.Mark = abi.MarkBatch
	case v.Tag == tagEnd && n == 0:
		v.Mark = wire.MarkEnd
	case v.Tag == tagFailure && !arrays && n == 1:
		v.Mark = abi.MarkFailure
	}
}
