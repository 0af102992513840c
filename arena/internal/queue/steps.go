package queue

import (
	"errors"
	"time"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/space"
)

// Memory gives ranges of the arena's file memory and takes it away. It keeps the lane's Backed up to date.
type Memory interface {
	// Back backs all of the ranges or none.
	Back(ranges ...format.Range) error
	// Punch reports whether the memory has gone. If not, the range is as it was.
	Punch(r format.Range) bool
}

// ErrNoAddresses is the refusal of a lane whose spare addresses have no gap for another step.
var ErrNoAddresses = errors.New("no addresses are left")

// A step for small units is a quarter of those before it, within these bounds.
const (
	leastStep = 256 << 10
	mostStep  = 64 << 20
	// Free space that does not fit what is asked for goes at once beyond this, and
	// beyond what is in use.
	tolerableWaste = 16 << 20
)

// steps manages the memory behind a lane's spare addresses and its tables.
//
// A granule is Unusable while its memory comes or goes, so whoever takes over
// after a death never trusts a hole and never loses a page.
type steps struct {
	lane   *format.Lane
	memory Memory
	spare  *space.Allocator
	// usedAt is, for each granule, zero if it has no memory and otherwise the
	// clock when bytes of it were last freed.
	usedAt  []uint32
	clock   uint32
	stepped int64
	ready   [format.TableKinds]int64
	free    []space.Block
	// cannotPunch is set once the system has refused to make a hole.
	cannotPunch bool
}

// tick is the unit of the clock, which lasts for 13 years.
const tick = 100 * time.Millisecond

// SetClock tells the time since the producer was made, by which Trim judges what is idle.
func (s *steps) SetClock(age time.Duration) { s.clock = max(s.clock, uint32(age/tick)+1) }

// Steps lists the lane's steps.
func (s *steps) Steps() (list []Extent) {
	for from, to := range runsOf(len(s.usedAt), func(i int) uint32 { return min(s.usedAt[i], 1) }) {
		list = append(list, s.extentOf(from, to))
	}
	return list
}

// HasSteps reports whether any of the spare addresses have memory.
func (s *steps) HasSteps() bool { return s.stepped > 0 }

// runsOf yields the longest runs of indices that have one value other than zero.
func runsOf(length int, value func(int) uint32) func(yield func(from, to int) bool) {
	return func(yield func(from, to int) bool) {
		for from := 0; from < length; {
			first, to := value(from), from+1
			for to < length && value(to) == first {
				to++
			}
			if first != 0 && !yield(from, to) {
				return
			}
			from = to
		}
	}
}

func (s *steps) extentOf(from, to int) Extent {
	return Extent{s.lane.SpareBase + int64(from)*format.Granule, int64(to-from) * format.Granule}
}

func (s *steps) rangeOf(from, to int) format.Range {
	extent := s.extentOf(from, to)
	return format.Range{Offset: s.lane.DataOffset + extent.Offset, Size: extent.Size}
}

func (s *steps) granuleAt(offset int64) int { return int((offset - s.lane.SpareBase) / format.Granule) }

func (s *steps) mark(from, to int, number uint32) {
	for i := from; i < to; i++ {
		s.lane.Steps()[i].Store(number)
	}
}

func (s *steps) touch(offset, size int64) {
	for i, last := s.granuleAt(offset), s.granuleAt(offset+size-1); i <= last; i++ {
		s.usedAt[i] = s.clock
	}
}

// adopt returns the steps that the lane has, and clears up what a death left half done.
func (s *steps) adopt() (found []Extent) {
	s.SetClock(0)
	for kind := range s.ready {
		s.ready[kind] = s.lane.Ready(kind)
	}
	if s.lane.Spare == 0 {
		return nil
	}
	s.usedAt = make([]uint32, s.ready[format.ByGranule])
	for from, to := range runsOf(len(s.usedAt), func(i int) uint32 { return s.lane.Steps()[i].Load() }) {
		if s.lane.Steps()[from].Load() == format.Unusable && (s.punch(from, to) || s.back(from, to) != nil) {
			continue
		}
		step := s.extentOf(from, to)
		s.touch(step.Offset, step.Size)
		s.stepped += step.Size
		found = append(found, step)
	}
	s.lane.Backed.Store(uint64(s.lane.TableBytes() + s.stepped))
	return found
}

// lengthen gives memory to at least some length of one kind of table.
func (s *steps) lengthen(kind int, length int64) error {
	const least, most = 64, 1 << 16
	have := s.ready[kind]
	if length <= have {
		return nil
	}
	length = min(max(length, have+min(max(have, least), most)), s.lane.Length(kind))
	if err := s.lane.Reach(kind, length); err != nil {
		return err
	}
	if err := s.memory.Back(s.lane.TablePages(kind, have, length)...); err != nil {
		return err
	}
	s.ready[kind] = length
	// Release (tables).
	s.lane.Lengths[kind].Store(uint64(length))
	if kind == format.ByGranule {
		s.usedAt = append(s.usedAt, make([]uint32, length-have)...)
	}
	return nil
}

// grow adds a step with room for size bytes, while used are in use.
func (s *steps) grow(size, used int64) error {
	need, free := format.Align(size, format.Granule), s.spare.FreeBytes()
	if free > used+2*need+tolerableWaste {
		s.trim(0)
	}
	generous := need
	switch usual := min(max(s.stepped/4, leastStep), mostStep); {
	case s.lane.Capacity > 0:
	case size < usual:
		generous = format.Align(usual/size*size, format.Granule)
	case free >= need/2:
		// Sizes are creeping up, so the next may be larger again.
		generous = format.Align(need+need/8, format.Granule)
	}
	err := s.add(generous)
	if err != nil && generous > need {
		err = s.add(need)
	}
	if err != nil && s.trim(0) {
		err = s.add(need)
	}
	return err
}

func (s *steps) add(size int64) error {
	count, from := int(size/format.Granule), 0
	for i := 0; i < min(from+count, len(s.usedAt)); i++ {
		if s.usedAt[i] != 0 {
			from = i + 1
		}
	}
	to := from + count
	if int64(to) > s.lane.Length(format.ByGranule) {
		return ErrNoAddresses
	}
	if err := s.lengthen(format.ByGranule, int64(to)); err != nil {
		return err
	}
	if err := s.back(from, to); err != nil {
		return err
	}
	step := s.extentOf(from, to)
	s.touch(step.Offset, step.Size)
	s.spare.Add(step.Offset, step.Size)
	s.stepped += size
	return nil
}

// back makes some granules a step.
func (s *steps) back(from, to int) error {
	s.mark(from, to, format.Unusable)
	if err := s.memory.Back(s.rangeOf(from, to)); err != nil {
		s.mark(from, to, 0)
		return err
	}
	s.mark(from, to, uint32(s.lane.StepsMade.Add(1)%(format.Unusable-1))+1)
	return nil
}

func (s *steps) trim(idle time.Duration) bool {
	before := s.stepped
	s.free = s.spare.AppendFree(s.free[:0], format.Granule)
	for _, block := range s.free {
		offset := s.spare.Offset(block)
		first, end := s.granuleAt(offset+format.Granule-1), s.granuleAt(offset+s.spare.Size(block))
		isIdle := func(i int) uint32 {
			if s.clock-s.usedAt[first+i] >= uint32(idle/tick) {
				return 1
			}
			return 0
		}
		for from, to := range runsOf(end-first, isIdle) {
			if s.cannotPunch || !s.punch(first+from, first+to) {
				return s.stepped < before
			}
			gone := s.extentOf(first+from, first+to)
			block = s.spare.Remove(block, gone.Offset, gone.Size)
			s.stepped -= gone.Size
		}
	}
	return s.stepped < before
}

// punch makes a hole of part of one step, or leaves it as it was and reports false.
func (s *steps) punch(from, to int) bool {
	number := s.lane.Steps()[from].Load()
	s.mark(from, to, format.Unusable)
	// Release (trim).
	s.lane.Trims.Add(1)
	if s.cannotPunch = !s.memory.Punch(s.rangeOf(from, to)); s.cannotPunch {
		s.mark(from, to, number)
		return false
	}
	s.mark(from, to, 0)
	clear(s.usedAt[from:to])
	return true
}
