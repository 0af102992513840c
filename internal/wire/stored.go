package wire

import "arrowdev/abi"

// A migration keeps each unit's note, which a program on package arena may have used freely. So what
// the notes meant to earlier releases is here, and applies only to an arena that they created.

// parseStored reads an index with no signature, which in format 1 described a plain unit.
func (f Format) parseStored(index int64) (kind, int64) {
	switch {
	case f != 1 || index == RawIndex:
		return raw, 0
	case index < 0:
		return plainBytes, -2 - index
	}
	return plainDescribed, index
}

// Before format 3, these tags of plain units stood for marks.
const (
	tagTable = 3 + iota
	tagEmptyTable
	tagBatch
	tagEnd
	tagFailure
)

// MayBeMark reports whether StoredMark has any use for a tag.
func (f Format) MayBeMark(tag uint64) bool { return f < 3 && tag >= tagTable && tag <= tagFailure }

// StoredMark returns the mark that such a tag stands for, if the unit has the parts for that.
func StoredMark(tag uint64, parts int, allArrays bool) abi.Mark {
	switch {
	case (tag == tagTable || tag == tagEmptyTable) && allArrays && parts > 0:
		return abi.MarkTable
	case tag == tagBatch && allArrays && parts == 1:
		return abi.MarkBatch
	case tag == tagEnd && parts == 0:
		return MarkEnd
	case tag == tagFailure && !allArrays && parts == 1:
		return abi.MarkFailure
	}
	return abi.MarkNone
}
