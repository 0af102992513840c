package channel

import (
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/wire"
)

// Release 0.1.0 had no marks. Its Python package, and programs that write for
// it, use these tags of plain units in their place.
const (
	tagTable = 3 + iota
	tagEmptyTable
	tagBatch
	tagEnd
	tagFailure
)

func mayBeMark(tag uint64) bool { return tag >= tagTable && tag <= tagFailure }

// markByTag gives a plain unit the mark that its tag stands for, if it has the parts for that.
func (v *View) markByTag() {
	if !v.Plain || !mayBeMark(v.Tag) {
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
