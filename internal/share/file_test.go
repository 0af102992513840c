package share

import (
	"strings"
	"testing"

	"arrowdev/abi"
	"arrowdev/internal/host/memory"
)

func TestAStreamStopsBeforeItsCgroupIsFull(t *testing.T) {
	const total, free = 256 << 20, 20 << 20
	f := newGrowingFile(newLabel(""))
	defer f.discard()
	f.limits = func() []memory.Limit {
		return []memory.Limit{{Source: "the cgroup /job", Total: total, Free: free - f.size}}
	}
	var err error
	for piece := make([]byte, 1<<20); err == nil && f.size < free; {
		_, err = f.Write(piece)
	}
	if abi.StatusOf(err) != abi.StatusNoMemory || !strings.Contains(err.Error(), "the cgroup /job has only 16") || f.size != free-total/16 {
		t.Errorf("after %d bytes: %v", f.size, err)
	}
}
