package arena

import (
	"cmp"
	"fmt"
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

func (a *Arena) rankOf(lane *format.Lane) int {
	if a.isOpen() {
		// The lowest lanes come first, so that few have memory, but no failure's message is overwritten.
		switch {
		case lane.Index >= len(a.usedLanes()) || !a.wouldHideLoss(lane, uint64(len(lane.Messages))) && !a.wouldHideLoss(lane, format.HistorySize):
			return rankAwaited
		case !a.wouldHideLoss(lane, format.HistorySize):
			return rankLost
		}
		return rankFinished
	}
	status, epoch := lane.LoadStatus(), a.header.Epoch.Load()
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
	a.countRefusal(err)
	a.takeRole(err)
	if err != nil {
		a.countEndpoints(-1)
		a.closeEndpoint(lock)
	}
	return w, err
}

// countRefusal lets the readers know of a sender that found no lane. An attachment that has a writer
// is no such sender, and one that gets a lane at a later try takes its refusals back.
func (a *Arena) countRefusal(err error) {
	switch {
	case err == nil:
		a.writers.Add(1)
		taken := uint64(a.refusals.Swap(0))
		for all := a.header.Refusals.Load(); taken > 0 && all-taken >= a.mostRefusalsReported(); all = a.header.Refusals.Load() {
			if a.header.Refusals.CompareAndSwap(all, all-taken) {
				break
			}
		}
	case abi.StatusOf(err) == abi.StatusBusy && a.writers.Load() == 0 && a.refusals.CompareAndSwap(0, 1):
		a.header.Refusals.Add(1)
		a.changeGate(format.Gate.Changed)
		a.wakeReader()
	}
}

func (a *Arena) mostRefusalsReported() (most uint64) {
	for _, cursor := range a.lanes[0].Cursors {
		most = max(most, cursor.Refusals.Load())
	}
	return most
}

func (a *Arena) changeGate(change func(format.Gate) format.Gate) {
	for {
		if gate := a.header.Gate.Load(); a.header.Gate.CompareAndSwap(gate, uint64(change(format.Gate(gate)))) {
			return
		}
	}
}

func (a *Arena) adviceOnLanes() string {
	if a.isOpen() {
		return fmt.Sprintf("at most %d can send at once", len(a.lanes))
	}
	return fmt.Sprintf("the channel is for %d; give it more writers, or writers=None (in C, ARROWDEV_ANY_WRITERS) if they come and go", len(a.lanes))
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
			suits := func() bool { return a.rankOf(&a.lanes[i]) <= rank }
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
	return nil, abi.Errorf(abi.StatusBusy, "every lane has a writer: %s", a.adviceOnLanes())
}

// takeOver can be cut short anywhere and done again: only the last store makes
// the lane this writer's.
func (a *Arena) takeOver(lock int, lane *format.Lane) (*Writer, error) {
	if lane.Index >= len(a.usedLanes()) {
		if err := a.addLanes(lane.Index + 1); err != nil {
			return nil, err
		}
	}
	before := lane.LoadStatus()
	if !before.Valid() {
		return nil, queue.Damaged(lane, "an impossible state")
	}
	if before.Incarnation() == format.MaxIncarnation {
		return nil, abi.Errorf(abi.StatusLimit, "lane %d has had its limit of %d writers; create the arena again",
			lane.Index, format.MaxIncarnation).InLane(lane.Index)
	}
	if a.wouldHideLoss(lane, format.HistorySize) {
		return nil, abi.Errorf(abi.StatusBusy, "lane %d has had %d writers since a failure that the reader has yet to hear of; let it catch up",
			lane.Index, format.HistorySize).InLane(lane.Index)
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
		arena: a, lane: lane, lock: lock, space: space, producer: producer, windows: windows, copy: func(dst, src []byte) { copy(dst, src) }, health: newHealthTimer(),
		label:       queue.Label{Restarts: lane.Restarts.Load()},
		collectable: min(lazyBytes, space.most/256),
	}
	w.waiter.init(&lane.WriterBell)
	w.waiter.showStallsIn(&lane.WriterStalled, a)
	lane.Starved.Store(0)
	lane.WakeAt.Store(0)
	err = w.join()
	if a.wakeReader(); err != nil {
		windows.close()
		return nil, err
	}
	if a.severalReaders() || producer.HasSteps() {
		space.share()
		space.leave()
	}
	return w, nil
}

// join makes the lane this writer's, unless a reader has been given the end of the epoch.
//
// Store-load (gate): it sets the status and then changes the gate. A reader reads the gate, then the
// statuses, and then closes the gate if it is unchanged. So only one of the two succeeds.
func (w *Writer) join() error {
	a, lane := w.arena, w.lane
	for {
		before, gate := lane.LoadStatus(), format.Gate(a.header.Gate.Load())
		// Epochs never fall along a lane, even after a writer that ran ahead.
		w.epoch, w.label.Incarnation = max(a.epochToJoin(before), w.producer.LastEpoch()), before.Incarnation()+1
		if a.isOpen() && a.isShutDown() {
			return errShutdown
		}
		if gate.HasEnded(w.epoch) && a.hasOpenReader() {
			return abi.Errorf(abi.StatusBusy, "the reader has been given the end already; have it start the next epoch first, or else %s", a.adviceOnLanes())
		}
		lane.History[before.Incarnation()%format.HistorySize].Store(uint64(before))
		w.phase = format.PhaseActive
		if !lane.Status.CompareAndSwap(uint64(before), uint64(format.NewStatus(w.label.Incarnation, w.epoch, w.phase))) {
			continue
		}
		if a.passGate(gate, w.epoch) {
			break
		}
		lane.Status.Store(uint64(before))
	}
	lane.Process.Store(uint64(ownProcess))
	if lane.Announced.Store(0); a.announced {
		lane.Announced.Store(1)
	}
	return nil
}

// passGate changes the gate for a writer whose lane is open in an epoch, unless that has ended meanwhile.
// Another writer's join is no reason to start again: a reader may have seen the lane open, and moved on.
func (a *Arena) passGate(gate format.Gate, epoch uint64) bool {
	for !a.header.Gate.CompareAndSwap(uint64(gate), uint64(gate.OpenFrom(min(gate.FirstOpen(), epoch)).Changed())) {
		if gate = format.Gate(a.header.Gate.Load()); gate.HasEnded(epoch) || a.isShutDown() {
			return false
		}
	}
	return true
}

// wouldHideLoss reports whether a new writer would push a death or a failure, which some reader has
// yet to hear of, out of a table that has the last so many.
func (a *Arena) wouldHideLoss(lane *format.Lane, tableSize uint64) bool {
	latest := lane.LoadStatus().Incarnation()
	if latest < tableSize {
		return false
	}
	oldest := latest + 1 - tableSize
	last := format.Status(lane.History[oldest%format.HistorySize].Load())
	if last.Incarnation() != oldest || !isLoss(last, a.header.Epoch.Load()) {
		return false
	}
	for i, cursor := range lane.Cursors {
		if cursor.Reported.Load() < oldest && (!a.severalReaders() || a.places[i].LoadState().IsOpen()) {
			return true
		}
	}
	return false
}

// addLanes gives memory to the tables of an open arena's first lanes. Several processes may do so at once.
func (a *Arena) addLanes(count int) error {
	for used := len(a.usedLanes()); used < count; used = len(a.usedLanes()) {
		lane := &a.lanes[used]
		if limit := a.geometry.Limit; limit > 0 && a.backed()+format.SizeOf(lane.FirstPages()) > limit {
			return abi.Errorf(abi.StatusNoMemory, "no memory for another writer: the arena takes %s", a.describeMemory())
		}
		if err := a.reserveLane(lane); err != nil {
			return systemError(err, "reserve the tables of lane %d", used)
		}
		a.header.LanesUsed.CompareAndSwap(uint64(used), uint64(used+1))
	}
	return nil
}

func (a *Arena) reserveLane(lane *format.Lane) (err error) {
	for _, pages := range lane.FirstPages() {
		err = cmp.Or(err, platform.Allocate(a.file.fd, pages.Offset, pages.Size))
	}
	if err == nil {
		lane.Lengths[format.ByEntry].CompareAndSwap(0, format.FirstEntries)
		lane.Backed.CompareAndSwap(0, uint64(lane.TableBytes()))
	}
	return err
}

// lockSpace waits for any process that is maintaining the lane.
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
	if lane.Capacity == 0 {
		return nil
	}
	capacity, err := ws.mapStep(Extent{Offset: lane.Base, Size: lane.Capacity})
	if err == nil {
		platform.Prefault(capacity)
		platform.Prefault(a.memory[:a.geometry.DataOffset()])
	}
	return err
}
