package arena

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

const (
	// The system's free memory is read again after so long, or so many bytes.
	readingLife  = 50 * time.Millisecond
	readingBytes = 8 << 20
	// An arena this small asks nobody, since asking costs more than making it. A
	// full file system refuses safely, and a cgroup so full is lost anyway.
	trifle = 1 << 20
	// Memory is taken in pieces of this size, since other processes are taking it too.
	backingPiece = 32 << 20
)

// laneMemory backs and punches one lane's part of the file, within the arena's
// limit and what the system has free.
type laneMemory struct {
	arena *Arena
	lane  *format.Lane
	// tightest had headroom left at readAt, and spent has been taken since.
	tightest        MemoryLimit
	headroom, spent int64
	readAt          time.Duration
}

// backed is all of the arena's memory.
func (a *Arena) backed() int64 {
	size := a.reserved
	for i := range a.lanes {
		size += int64(a.lanes[i].Backed.Load())
	}
	return size
}

// errAtLimit is made once, because a blocked writer meets it at each try.
var errAtLimit = errors.New("the arena is at its limit")

// Back backs all of the ranges or none. It counts them before it looks at the
// total, so of two lanes that grow together at least one sees the other.
func (m *laneMemory) Back(ranges ...format.Range) error {
	size, limit := format.SizeOf(ranges), m.arena.geometry.Limit
	if limit > 0 && m.arena.backed()+size > limit {
		return errAtLimit
	}
	m.lane.Backed.Add(uint64(size))
	err := errAtLimit
	if limit == 0 || m.arena.backed() <= limit {
		err = m.fill(ranges, size)
	}
	if err != nil {
		m.lane.Backed.Add(uint64(-size))
	}
	return err
}

func (m *laneMemory) fill(ranges []format.Range, left int64) error {
	a := m.arena
	for i, r := range ranges {
		for at, end := r.Offset, r.Offset+r.Size; at < end; at += backingPiece {
			size := min(backingPiece, end-at)
			err := m.afford(left)
			if err == nil {
				if err = platform.Reserve(a.file.fd, at, a.memory[at:at+size]); err != nil {
					err = systemError(err, "get %s more", Bytes(left))
				}
			}
			if err != nil {
				for _, done := range ranges[:i+1] {
					platform.Punch(a.file.fd, done.Offset, done.Size)
				}
				return err
			}
			m.spent, left = m.spent+size, left-size
		}
	}
	return nil
}

// afford refuses what would bring the OOM killer, which is all that a full cgroup
// has to say to shared memory.
func (m *laneMemory) afford(size int64) error {
	if m.arena.backed() <= trifle {
		return nil
	}
	trusted := min(readingBytes, m.headroom/int64(2*len(m.arena.lanes)))
	if m.readAt == 0 || now()-m.readAt > readingLife || m.spent+size > trusted && (m.spent != 0 || size <= m.headroom) {
		m.read()
	}
	if m.spent+size <= m.headroom {
		return nil
	}
	return abi.Errorf(abi.StatusNoMemory, "%s has only %s of its %s free", m.tightest.Source, Bytes(m.tightest.Free), Bytes(m.tightest.Total))
}

func (m *laneMemory) read() {
	m.headroom, m.spent, m.readAt = math.MaxInt64, 0, now()
	for _, limit := range MemoryLimits(m.arena.file.directory()) {
		// The processes need some memory besides. A file system can be filled safely.
		headroom := limit.Free
		if !strings.HasPrefix(limit.Source, fileSystemSource) {
			headroom -= min(max(limit.Total/16, 16<<20), 512<<20)
		}
		if headroom < m.headroom {
			m.tightest, m.headroom = limit, headroom
		}
	}
}

// Punch gives a range's memory back.
func (m *laneMemory) Punch(r format.Range) {
	platform.Punch(m.arena.file.fd, r.Offset, r.Size)
	m.lane.Backed.Add(uint64(-r.Size))
	m.readAt = 0
}

// describeMemory says how much the arena has, and of how much.
func (a *Arena) describeMemory() string {
	if a.geometry.Limit > 0 {
		return fmt.Sprintf("%s of its limit of %s", Bytes(a.backed()), Bytes(a.geometry.Limit))
	}
	return Bytes(a.backed()).String()
}
