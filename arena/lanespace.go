package arena

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sync"
	"time"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/queue"
)

const (
	// idleLife is how long memory may lie unused before it is given back.
	idleLife = 4 * time.Second
	// Beyond a few units, a growing arena lets this much lie unread, shared among its lanes.
	arenaUnreadBytes = 32 << 20
	leastUnreadBytes = 1 << 20
)

// laneSpace is a lane's space as its one manager sees it: the writer, or a process
// that maintains a lane that has none.
type laneSpace struct {
	arena    *Arena
	lane     *format.Lane
	producer *queue.Producer
	// most is the largest unit that could ever fit.
	most int64

	// Once a writer has shared its space with the background, mu guards all that Commit
	// does not use. A fixed lane with one reader seldom needs to, and so takes no lock.
	shared bool
	mu     sync.Mutex
	// suspended is set while maintenance may be asleep on the writer's bell.
	suspended bool

	born, orphansDue time.Duration
	// pressure is the header's count as far as it has been answered.
	pressure uint64
	census   census
}

// manageSpace needs the lane's LockSpace. Only a writer has windows.
func (a *Arena) manageSpace(lane *format.Lane, windows *writerWindows) (*laneSpace, error) {
	g, lanes := &a.geometry, int64(len(a.usedLanes()))
	s := &laneSpace{arena: a, lane: lane, most: cmp.Or(lane.Capacity, lane.Spare), born: now(), pressure: a.header.Pressure.Load()}
	mostUnread := max(arenaUnreadBytes/lanes, leastUnreadBytes)
	if a.isOpen() {
		// Many more writers may come.
		mostUnread = max(mostUnread/8, leastUnreadBytes)
	}
	if lane.Capacity > 0 {
		// The capacity is the only bound.
		mostUnread = lane.Capacity
	}
	if g.Limit > 0 {
		s.most, mostUnread = min(s.most, max(g.Limit-g.FirstSize(), 0)), min(mostUnread, g.Limit/lanes/2)
	}
	var err error
	s.producer, err = queue.NewProducer(lane, &laneMemory{arena: a, lane: lane, windows: windows}, mostUnread)
	return s, err
}

func (s *laneSpace) enter() {
	if s.shared {
		s.mu.Lock()
		if s.suspended {
			s.resume()
		}
	}
}

func (s *laneSpace) leave() {
	if s.shared {
		s.mu.Unlock()
	}
}

// share has the space maintained while the writer makes no calls. It comes between enter and leave.
func (s *laneSpace) share() {
	if s.shared {
		return
	}
	s.mu.Lock()
	s.shared = true
	maintained := &s.arena.maintenance.lanes[s.lane.Index]
	maintained.space.Store(s)
	maintained.wanted.Store(true)
	s.arena.startMaintenance()
}

// withdraw undoes share for good.
func (s *laneSpace) withdraw() {
	s.enter()
	defer s.leave()
	s.arena.maintenance.lanes[s.lane.Index].space.CompareAndSwap(s, nil)
}

func (s *laneSpace) collect() error {
	if s.census.left != 0 {
		if err := s.skipAbsentReaders(); err != nil {
			return err
		}
	}
	return s.producer.Collect()
}

// maintain frees whatever the readers are done with, and gives idle memory back.
func (s *laneSpace) maintain(clock time.Duration) error {
	a := s.arena
	s.producer.SetClock(max(clock-s.born, 0))
	if a.severalReaders() {
		if err := s.returnDeadReadersUnits(); err != nil {
			return err
		}
	}
	if err := s.producer.CollectAll(); err != nil || !s.producer.HasSteps() {
		return err
	}
	if pressure := a.header.Pressure.Load(); pressure == s.pressure {
		if s.expectsUpload() {
			s.producer.KeepLatestSteps()
		}
		s.producer.Trim(idleLife)
	} else if s.pressure = pressure; s.producer.Trim(0) {
		a.wakeWriters()
	}
	return nil
}

// expectsUpload reports whether the writer has more to send in this epoch, to a reader that
// uploads to a device. That reader has pinned the steps, which is slow to do again.
func (s *laneSpace) expectsUpload() bool {
	uploads := func(c *format.Cursor) bool { return c.UploadedBytes.Load() != 0 }
	return s.lane.LoadStatus().Phase() == format.PhaseActive && slices.ContainsFunc(s.arena.lanes[0].Cursors, uploads)
}

// returnDeadReadersUnits returns what dead readers held, and what was waiting for them.
// It needs no producer.
func (s *laneSpace) returnDeadReadersUnits() error {
	s.census = s.arena.takeCensus()
	if start := now(); start >= s.orphansDue {
		gone := s.arena.holderVerdicts()
		for group := range s.lane.Groups {
			queue.ReturnOrphans(s.lane, group, gone)
		}
		// The search takes time in proportion to the held units, which may be millions.
		s.orphansDue = start + min(20*(now()-start), longestSleep)
	}
	return s.skipAbsentReaders()
}

// skipAbsentReaders moves a broadcast's places whose readers have left along with the
// slowest of the others. It competes for each unit, as a new reader there would.
func (s *laneSpace) skipAbsentReaders() error {
	groups, left := s.lane.Groups, s.census.left
	if groups == 1 || bits.OnesCount64(left) == groups {
		return nil
	}
	slowest := uint64(math.MaxUint64)
	for i := range groups {
		if left>>i&1 == 0 {
			slowest = min(slowest, s.lane.TakenBy(i).Load())
		}
	}
	for ; left != 0; left &= left - 1 {
		// This look follows the counts, so no unit that is committed after a new reader
		// has opened is skipped.
		place := bits.TrailingZeros64(left)
		if s.arena.places[place].LoadState() != s.census.words[place] {
			continue
		}
		proxy := queue.NewConsumer(s.lane, place, uint32(format.Proxy+place))
		skipped, err := proxy.SkipTo(slowest)
		if err != nil {
			return err
		}
		s.lane.Cursors[place].Orphans.Add(skipped)
	}
	return nil
}
