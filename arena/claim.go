package arena

import (
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
	"arrowdev/arena/internal/queue"
)

// A lane's rank orders the choice of "any lane", supposing that its lock is
// free. A lane that the reader is waiting to see claimed comes first; were a
// finished one taken in its place, the stream would never end.
const (
	rankAwaited = iota
	rankLost
	rankFinished
)

func rankOf(status format.Status, epoch uint64) int {
	lost := status.Phase() == format.PhaseActive || status.Phase() == format.PhaseFailed
	switch {
	case status.Epoch() > epoch:
		return rankFinished
	case lost && status.Epoch() == epoch:
		return rankLost
	}
	return rankAwaited
}

// OpenWriter claims a lane, or any free one if lane is -1. The writer joins the
// reader's epoch, after whatever the lane's earlier writers committed.
func (a *Arena) OpenWriter(lane int) (*Writer, error) {
	if err := a.checkLane(lane, -1); err != nil {
		return nil, err
	}
	lock, err := a.openEndpoint()
	if err != nil {
		return nil, err
	}
	w, err := a.claimLane(lock, lane)
	if err != nil {
		a.countEndpoints(-1)
		a.closeEndpoint(lock)
	}
	return w, err
}

// openEndpoint returns the descriptor that an endpoint locks through, and
// retains the arena for it.
func (a *Arena) openEndpoint() (int, error) {
	if !a.tryRetain() {
		return -1, errClosed("arena")
	}
	lock, err := -1, a.checkHeader()
	if !a.countEndpoints(1) {
		err = errClosed("arena")
	}
	if err == nil {
		lock, err = a.host.reopen(a.file.fd)
	}
	if err != nil {
		a.countEndpoints(-1)
		a.Release()
	}
	return lock, err
}

func (a *Arena) closeEndpoint(lock int) {
	a.host.closePrivate(lock)
	a.Release()
}

func (a *Arena) claimLane(lock, lane int) (*Writer, error) {
	if lane >= 0 {
		locked, err := tryLock(lock, format.LockWriter+int64(lane), platform.Exclusive)
		if err != nil {
			return nil, err
		}
		if !locked {
			return nil, abi.Errorf(abi.StatusBusy, "lane %d has a writer already; close that one, or claim another lane", lane).InLane(lane)
		}
		return a.takeOver(lock, &a.lanes[lane])
	}
	for rank := rankAwaited; rank <= rankFinished; rank++ {
		for i := range a.lanes {
			suits := func() bool { return rankOf(a.lanes[i].LoadStatus(), a.header.Epoch.Load()) <= rank }
			if !suits() {
				continue
			}
			locked, err := tryLock(lock, format.LockWriter+int64(i), platform.Exclusive)
			if err != nil {
				return nil, err
			}
			// A sibling may have come and gone between the look and the lock.
			if locked && suits() {
				return a.takeOver(lock, &a.lanes[i])
			}
			unlock(lock, format.LockWriter+int64(i))
		}
	}
	return nil, abi.Errorf(abi.StatusBusy, "all %d lanes have a writer; close one, or create the arena with more writers", len(a.lanes))
}

// takeOver can be cut short anywhere and done again: only the last store makes
// the lane this writer's.
func (a *Arena) takeOver(lock int, lane *format.Lane) (*Writer, error) {
	before := lane.LoadStatus()
	if !before.Valid() {
		return nil, queue.Damaged(lane, "an impossible state")
	}
	if before.Incarnation() == format.MaxIncarnation {
		return nil, abi.Errorf(abi.StatusLimit, "lane %d has had its limit of %d writers; create the arena again",
			lane.Index, format.MaxIncarnation).InLane(lane.Index)
	}
	if err := lockSpace(lock, lane); err != nil {
		return nil, err
	}
	windows := &writerWindows{windows: windows{arena: a, lane: lane}, loans: map[*Loan]bool{}}
	space, err := a.manageSpace(lane, windows)
	if err == nil {
		err = a.mapLane(lane, windows, space.producer.Steps())
	}
	if err != nil {
		windows.close()
		return nil, err
	}
	producer := space.producer
	w := &Writer{
		arena: a, lane: lane, lock: lock, space: space, producer: producer, windows: windows, copy: a.host.newCopy(), patrol: newPatrol(),
		// Epochs never fall along a lane, even after a writer that ran ahead.
		epoch:       max(a.epochToJoin(before), producer.LastEpoch()),
		label:       queue.Label{Incarnation: before.Incarnation() + 1, Restarts: lane.Restarts.Load()},
		collectable: min(lazyBytes, space.most/256),
	}
	w.waiter.init(&lane.WriterBell)
	lane.Starved.Store(0)
	lane.WakeAt.Store(0)
	lane.History[before.Incarnation()%format.HistorySize].Store(uint64(before))
	w.publish(format.PhaseActive)
	a.wakeReader()
	if lane.Growing || a.severalReaders() || producer.HasSteps() {
		space.share()
		space.leave()
	}
	return w, nil
}

// lockSpace waits for any process that is tending the lane.
func lockSpace(lock int, lane *format.Lane) error {
	const patience = 10 * time.Second
	for start := now(); now()-start < patience; time.Sleep(time.Millisecond) {
		if locked, err := tryLock(lock, format.LockSpace+int64(lane.Index), platform.Exclusive); locked || err != nil {
			return err
		}
	}
	return abi.Errorf(abi.StatusBusy, "a process that was giving back the memory of lane %d has stopped; let it go on, or kill it",
		lane.Index).InLane(lane.Index)
}

// mapLane maps and prefaults the memory that a lane has, for its new writer.
func (a *Arena) mapLane(lane *format.Lane, ws *writerWindows, steps []Extent) error {
	if len(steps) > 0 {
		// Held units may have left thousands of small steps, so one window spans them all.
		last := steps[len(steps)-1]
		hull := Extent{Offset: steps[0].Offset, Size: last.Offset + last.Size - steps[0].Offset}
		if _, err := ws.mapStep(hull); err != nil {
			return err
		}
		for i, step := range steps[1:] {
			end := steps[i].Offset + steps[i].Size
			ws.unmapStep(Extent{Offset: end, Size: step.Offset - end})
		}
	}
	for _, step := range steps {
		platform.Prefault(ws.at(step.Offset).bytes(step))
	}
	if lane.Growing {
		return nil
	}
	capacity, err := ws.mapStep(Extent{Offset: lane.Base, Size: lane.Capacity})
	if err == nil {
		platform.Prefault(capacity)
		platform.Prefault(a.memory[:a.geometry.ControlSize()])
	}
	return err
}
