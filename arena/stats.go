package arena

import (
	"cmp"
	"time"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/queue"
)

// LaneState is a lane's state in the reader's epoch.
type LaneState int

// The states of a lane.
const (
	Unclaimed LaneState = iota
	Open
	Finished
	Failed
	Dead
)

// LaneStats are a lane's figures. They are exact for a lane at rest. In a
// broadcast, a unit is unread until every reader has taken it.
type LaneStats struct {
	State LaneState
	// UsedBytes is the space of the unread, held and open units.
	UsedBytes int64
	// HighWaterBytes is the most that the writer ever had in use. It may count
	// up to 16 KiB that had been returned already.
	HighWaterBytes int64
	UnreadUnits    int64
	HeldUnits      int64
	HeldBytes      int64
	CommittedUnits int64
	// ReaderBlocked includes the waits for any lane, and adds several readers up.
	WriterBlocked, ReaderBlocked time.Duration
	// SentBytes and CopiedBytes add up the calls of Writer.Tally.
	SentBytes, CopiedBytes int64
}

// LaneStats reads a lane's figures. Any attached process may.
func (a *Arena) LaneStats(lane int) (LaneStats, error) {
	if err := a.checkLane(lane, 0); err != nil {
		return LaneStats{}, err
	}
	if !a.tryRetain() {
		return LaneStats{}, errClosed("arena")
	}
	defer a.Release()
	if lane >= len(a.usedLanes()) {
		return LaneStats{}, a.checkHeader()
	}
	l := &a.lanes[lane]
	usage := queue.Measure(l)
	stats := LaneStats{
		State:          a.stateOf(l),
		UsedBytes:      usage.Unread.Bytes + usage.Held.Bytes,
		HighWaterBytes: int64(l.HighWater.Load()),
		UnreadUnits:    usage.Unread.Units,
		HeldUnits:      usage.Held.Units,
		HeldBytes:      usage.Held.Bytes,
		CommittedUnits: int64(usage.Committed),
		WriterBlocked:  time.Duration(l.WriterBlockedNs.Load()),
		SentBytes:      int64(l.SentBytes.Load()),
		CopiedBytes:    int64(l.CopiedBytes.Load()),
	}
	for i, cursor := range l.Cursors {
		stats.ReaderBlocked += time.Duration(cursor.ReaderBlockedNs.Load() + a.places[i].BlockedNs.Load())
	}
	if stats.State != Dead {
		stats.UsedBytes += int64(l.OpenBytes.Load())
	}
	return stats, a.checkHeader()
}

func (a *Arena) stateOf(lane *format.Lane) LaneState {
	status := lane.LoadStatus()
	switch {
	case status.Phase() == format.PhaseFailed:
		return Failed
	case status.Phase() > format.PhaseActive && (status.Epoch() > a.header.Epoch.Load() || a.isOpen()):
		return Finished
	case status.Phase() == format.PhaseAbandoned && lane.Reported.Load() == status.Incarnation():
		return Failed
	case !status.Attached():
		return Unclaimed
	// A successor holds the lock for a while before it sets the status.
	case lane.Reported.Load() == status.Incarnation() || a.writerIsDead(lane, status):
		return Dead
	}
	return Open
}

// ReaderStats are the figures of a reader's place, over all lanes.
type ReaderStats struct {
	// State is Finished once the reader has closed, and never Failed.
	State LaneState
	// Process is the latest reader's id, in its own PID namespace. It is zero if
	// there has been none, or none that recorded it.
	Process int
	// Slowest marks the one of several readers that most holds the writers back. In a
	// broadcast it has the most units unread; else it holds the most bytes, or has taken
	// the fewest units.
	Slowest bool
	// TakenUnits counts those of the place's earlier readers too. The readers of a work
	// queue have the same UnreadUnits.
	TakenUnits, UnreadUnits int64
	HeldUnits, HeldBytes    int64
	// LostUnits counts those that the place's readers died holding, and those that a
	// broadcast sent past it while it was empty.
	LostUnits int64
	Blocked   time.Duration
	// CopiedBytes and UploadedBytes add up the calls of Unit.Tally.
	CopiedBytes, UploadedBytes int64
}

// Tally adds to figures that the arena keeps for its user. The writer must be open.
func (w *Writer) Tally(sent, copied int64) {
	w.lane.SentBytes.Put(w.lane.SentBytes.Load() + uint64(sent))
	w.lane.CopiedBytes.Put(w.lane.CopiedBytes.Load() + uint64(copied))
}

// Tally adds to figures that the arena keeps for its user. Any goroutine that holds a reference may call it.
func (u *Unit) Tally(copied, uploaded int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.source == nil {
		return
	}
	r := u.source.reader
	if copied != 0 {
		r.lanes[0].cursor.CopiedBytes.Add(uint64(copied))
	}
	if uploaded != 0 {
		r.lanes[0].cursor.UploadedBytes.Add(uint64(uploaded))
	}
}

// ReaderStats reads the figures of every place. Any attached process may.
func (a *Arena) ReaderStats() ([]ReaderStats, error) {
	if !a.tryRetain() {
		return nil, errClosed("arena")
	}
	defer a.Release()
	stats, _ := a.measureReaders(a.usedLanes(), true)
	return stats, a.checkHeader()
}

// measureReaders also returns the slowest place. Counting what is held takes time
// in proportion to the units.
func (a *Arena) measureReaders(lanes []format.Lane, countHeld bool) (all []ReaderStats, slowest int) {
	census, gone := a.takeCensus(), a.holderVerdicts()
	for i := range a.places {
		place, tallies := &a.places[i], a.lanes[0].Cursors[i]
		all = append(all, ReaderStats{
			State: census.states[i], Process: int(place.Process.Load()), Blocked: time.Duration(place.BlockedNs.Load()),
			CopiedBytes: int64(tallies.CopiedBytes.Load()), UploadedBytes: int64(tallies.UploadedBytes.Load()),
		})
	}
	for i := range lanes {
		lane, held := &lanes[i], map[uint32]queue.Amount{}
		for place, cursor := range lane.Cursors {
			stats, taken := &all[place], lane.TakenBy(lane.GroupOf(place)).Load()
			stats.UnreadUnits += max(int64(lane.Committed.Load()-taken), 0)
			stats.TakenUnits += int64(cursor.Units.Load())
			stats.LostUnits += int64(cursor.Orphans.Load())
			stats.Blocked += time.Duration(cursor.ReaderBlockedNs.Load())
		}
		for group := 0; countHeld && group < lane.Groups; group++ {
			queue.Holdings(lane, group, held)
		}
		for holder, amount := range held {
			if stats := &all[queue.PlaceOf(lane, holder)]; gone(holder) {
				stats.LostUnits += amount.Units
			} else {
				stats.HeldUnits, stats.HeldBytes = stats.HeldUnits+amount.Units, stats.HeldBytes+amount.Bytes
			}
		}
	}
	for i := range all {
		if a.compareDelay(&all[i], &all[slowest]) > 0 {
			slowest = i
		}
	}
	all[slowest].Slowest = a.severalReaders() && all[slowest].UnreadUnits+all[slowest].HeldUnits > 0
	return all, slowest
}

// compareDelay orders readers by how much they hold writers back.
func (a *Arena) compareDelay(x, y *ReaderStats) int {
	awaited := func(s *ReaderStats) int {
		if s.State == Open || s.State == Unclaimed && a.geometry.Broadcast != 0 || s.HeldUnits > 0 {
			return 1
		}
		return 0
	}
	return cmp.Or(awaited(x)-awaited(y), cmp.Compare(x.UnreadUnits, y.UnreadUnits), cmp.Compare(x.HeldBytes, y.HeldBytes),
		cmp.Compare(y.TakenUnits, x.TakenUnits))
}
