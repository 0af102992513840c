package transfer

import (
	"testing"

	"arrowdev/backends"
)

func TestRangesAreNotJoinedAcrossTheStartOfAnAllocation(t *testing.T) {
	for from, want := range map[uintptr]int{0x1048: 1, 0x10C0: 2, 0x10C8: 2} {
		first := []backends.Range{{To: 0x9000, From: from, Size: 48}}
		if got := appendJoined(first, backends.Range{To: 0x9040, From: from + 64, Size: 8}, true); len(got) != want {
			t.Errorf("from %#x: got %v, want %d ranges", from, got, want)
		}
	}
}
