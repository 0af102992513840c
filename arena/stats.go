package arena

import (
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

// LaneStats are a lane's figures. They are exact for a lane at rest.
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
	// ReaderBlocked includes the waits for any lane.
	WriterBlocked, ReaderBlocked time.Duration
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
	l := &a.lanes[lane]
	usage := queue.Measure(l)
	stats := LaneStats{
		State:          a.stateOf(l),
		UsedBytes:      usage.UnreadBytes + usage.HeldBytes,
		HighWaterBytes: int64(l.HighWater.Load()),
		UnreadUnits:    usage.UnreadUnits,
		HeldUnits:      usage.HeldUnits,
		HeldBytes:      usage.HeldBytes,
		CommittedUnits: int64(usage.Committed),
		WriterBlocked:  time.Duration(l.WriterBlockedNs.Load()),
		ReaderBlocked:  time.Duration(l.ReaderBlockedNs.Load() + a.header.ReaderBlockedNs.Load()),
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
	case status.Phase() != format.PhaseActive && status.Epoch() > a.header.Epoch.Load():
		return Finished
	case !status.Attached():
		return Unclaimed
	// A successor holds the lock for a while before it sets the status.
	case lane.Settled.Load() == status.Incarnation() || a.writerIsDead(lane, status):
		return Dead
	}
	return Open
}
