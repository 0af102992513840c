package arena

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"golang.org/x/sys/unix"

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
	uncheckedSize = 1 << 20
	// Memory is taken in pieces of this size, since other processes are taking it too.
	backingPiece = 32 << 20
)

// laneMemory backs and punches one lane's part of the file, within the arena's
// limit and what the system has free.
type laneMemory struct {
	arena *Arena
	lane  *format.Lane
	// windows is nil unless the manager is the lane's writer.
	windows *writerWindows
	// tightest had headroom left at readAt, and spent has been taken since.
	tightest        MemoryLimit
	headroom, spent int64
	readAt          time.Duration
	mostLimits      int
}

// backed is all of the arena's memory.
func (a *Arena) backed() int64 {
	size := a.reserved
	for i := range a.usedLanes() {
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
			err := m.checkFreeMemory(left)
			if err == nil {
				err = m.fillPiece(r, at, size)
			}
			if err != nil {
				for _, done := range ranges[:i+1] {
					_ = platform.Punch(a.file.fd, done.Offset, done.Size)
					m.unmap(done)
				}
				return err
			}
			m.spent, left = m.spent+size, left-size
		}
	}
	return nil
}

// fillPiece maps a step as it backs it, so that the writer takes no page faults there.
func (m *laneMemory) fillPiece(r format.Range, at, size int64) (err error) {
	if step, isStep := m.stepAt(r); !isStep {
		err = platform.Allocate(m.arena.file.fd, at, size)
	} else if memory, problem := m.windows.mapStep(step); problem != nil {
		return problem
	} else {
		err = platform.Reserve(m.arena.file.fd, at, memory[at-r.Offset:][:size])
	}
	if err != nil {
		return systemError(err, "get %s more", Bytes(r.Size))
	}
	return nil
}

// stepAt reports whether a range of the file is in the data region, and mapped by this manager.
func (m *laneMemory) stepAt(r format.Range) (Extent, bool) {
	return Extent{Offset: r.Offset - m.lane.DataOffset, Size: r.Size}, m.windows != nil && r.Offset >= m.lane.DataOffset
}

func (m *laneMemory) unmap(r format.Range) {
	if step, isStep := m.stepAt(r); isStep {
		m.windows.unmapStep(step)
	}
}

// checkFreeMemory refuses what would bring the OOM killer, which is all that a full cgroup
// has to say to shared memory.
func (m *laneMemory) checkFreeMemory(size int64) error {
	if m.arena.backed() <= uncheckedSize {
		return nil
	}
	trusted := min(readingBytes, m.headroom/int64(2*len(m.arena.usedLanes())))
	if m.readAt == 0 || now()-m.readAt > readingLife || m.spent+size > trusted && (m.spent != 0 || size <= m.headroom) {
		m.read()
	}
	if m.spent+size <= m.headroom {
		return nil
	}
	return abi.Errorf(abi.StatusNoMemory, "%s has only %s of its %s free, of which %s are left to the processes",
		m.tightest.Source, Bytes(m.tightest.Free), Bytes(m.tightest.Total), Bytes(m.tightest.Free-m.headroom))
}

func (m *laneMemory) read() {
	limits := MemoryLimits(m.arena.file.directory())
	// A process that has run out of descriptors cannot read them all, so its last reading stands.
	if m.readAt = now(); len(limits) < m.mostLimits && isOutOfDescriptors(m.arena.file.fd) {
		return
	}
	m.headroom, m.spent, m.mostLimits = math.MaxInt64, 0, max(m.mostLimits, len(limits))
	for _, limit := range limits {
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

func isOutOfDescriptors(fd int) bool {
	spare, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	return err != nil || unix.Close(spare) != nil
}

// Punch gives a range's memory back, if the file system can.
func (m *laneMemory) Punch(r format.Range) bool {
	if platform.Punch(m.arena.file.fd, r.Offset, r.Size) != nil {
		return false
	}
	m.unmap(r)
	m.lane.Backed.Add(uint64(-r.Size))
	m.readAt = 0
	return true
}

// describeMemory says how much the arena has, and of how much.
func (a *Arena) describeMemory() string {
	if a.geometry.Limit > 0 {
		return fmt.Sprintf("%s of its limit of %s", Bytes(a.backed()), Bytes(a.geometry.Limit))
	}
	return Bytes(a.backed()).String()
}
