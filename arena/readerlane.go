package arena

import (
	"strings"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
	"arrowdev/arena/internal/queue"
)

// readerLane is the reader's side of one lane.
type readerLane struct {
	*format.Lane
	reader *Reader
	cursor *format.Cursor
	group  int
	queue  queue.Consumer
	head   queue.Head

	// The reader's lock guards these. units has a Unit for each slot that has been used.
	windows windows
	units   []*Unit
	held    int64

	reported uint64
	// resetMark is for IsDiscarded.
	resetMark uint64
	// dead is the status of a writer whose lock was found free.
	dead format.Status
	// standIn is the status that this reader last gave the lane for a lost candidate, and standInFor says who that was.
	standIn    format.Status
	standInFor string
	// exitedFinished is that of a writer that finished its only epoch and then exited.
	exitedFinished format.Status
	// loss is the status of the writer that a verdict of lost is about.
	loss format.Status

	// These are as of the last health check.
	takenThen, starvedThen uint64
	// starvedAt is when the writer was last seen to try for space.
	starvedAt time.Duration
	// earlierHolders is whether earlier readers may still hold units.
	earlierHolders bool
	// neverClaimed is how long the reader has waited for the lane's first writer.
	neverClaimed time.Duration
}

// mapCapacity is all of opening a lane that can fail.
func (l *readerLane) mapCapacity(r *Reader, lane *format.Lane) error {
	l.Lane, l.reader, l.windows = lane, r, windows{arena: r.arena, lane: lane, private: r.arena.geometry.Broadcast != 0}
	if lane.Capacity == 0 {
		return nil
	}
	w, err := l.windows.cover(Extent{Offset: lane.Base, Size: lane.Capacity})
	if err == nil {
		platform.Prefault(w.memory)
	}
	return err
}

func (l *readerLane) open() {
	r, lane := l.reader, l.Lane
	l.cursor, l.group = lane.Cursors[r.index], lane.GroupOf(r.index)
	l.reported = min(l.cursor.Reported.Load(), format.MaxIncarnation)
	l.queue = queue.NewConsumer(lane, l.group, r.holder)
	// With several readers, whoever manages the lane's space returns what dead ones held.
	if !r.arena.severalReaders() {
		l.dropLastOrphan()
		l.returnOrphans()
	}
}

// verdict is what a lane has for the reader in the present epoch.
type verdict int

const (
	// idle has a writer that may yet commit; vacant has none so far.
	idle verdict = iota
	vacant
	ended
	// ready and stale have a unit in head; lost has a death or failure in loss.
	ready
	stale
	lost
)

// inspect consumes nothing that the caller of Next could see.
func (l *readerLane) inspect(epoch uint64) (verdict, error) {
	// Acquire (status). It is read first: a queue that is empty afterwards holds nothing
	// that was committed before that status was set.
	status := l.LoadStatus()
	if found, err := l.queue.Peek(&l.head); found || err != nil {
		switch {
		case err != nil:
			return idle, err
		case l.head.Incarnation > l.reported+1 && l.lostBefore(l.head.Incarnation, epoch):
			return lost, nil
		case l.head.Epoch < epoch && l.head.Epoch >= l.reader.firstWantedEpoch():
			return idle, nil
		case l.head.Epoch < epoch:
			return stale, nil
		case l.head.Epoch > epoch && !l.reader.arena.isOpen():
			return ended, nil
		}
		return ready, nil
	}
	switch {
	case status == 0:
		return vacant, nil
	case !status.Valid():
		return idle, queue.Damaged(l.Lane, "an impossible state")
	case status.Incarnation() > l.reported+1 && l.lostBefore(status.Incarnation(), epoch):
		return lost, nil
	}
	unreported, open := l.reported < status.Incarnation(), l.reader.arena.isOpen()
	// A writer that vanishes after it has finished has done its part in this epoch.
	died := status == l.dead && (status.Phase() == format.PhaseActive || status.Epoch() <= epoch && !open)
	switch {
	case status == l.exitedFinished:
		return vacant, nil
	case unreported && (died || status.Phase() == format.PhaseFailed):
		l.loss = status
		return lost, nil
	case open:
		return idle, nil
	case !unreported && l.cursor.LostIn.Load() == epoch+1:
		return ended, nil
	case l.wasCutOff(epoch):
		return idle, nil
	case status.Epoch() > epoch:
		return ended, nil
	case unreported && status.Attached():
		return idle, nil
	}
	return vacant, nil
}

// wasCutOff reports whether a shutdown from elsewhere refused a unit in or before an epoch. The lane then stays
// unfinished, although its writer closes, as it must to clean up. Whoever stopped the writers knows that it did.
func (l *readerLane) wasCutOff(epoch uint64) bool {
	a, first := l.reader.arena, l.CutOffIn.Load()
	return first != 0 && first <= epoch+1 && a.isShutDown() && !a.shutDownHere.Load()
}

// lostBefore passes over the replaced writers before an incarnation, whose units
// have all been taken, up to the first whose end has to be reported.
func (l *readerLane) lostBefore(incarnation, epoch uint64) bool {
	if incarnation > l.reported+1+format.HistorySize {
		l.markReported(incarnation - 1 - format.HistorySize)
	}
	for next := l.reported + 1; next < incarnation; next++ {
		last := format.Status(l.History[next%format.HistorySize].Load())
		if last.Incarnation() == next && isLoss(last, epoch) {
			l.loss = last
			return true
		}
		l.markReported(next)
	}
	return false
}

// isLoss reports whether a replaced writer's last status is to be reported. A death
// cost nothing if its epoch has been given up and its lane refilled.
func isLoss(last format.Status, epoch uint64) bool {
	return last.Phase() == format.PhaseFailed || last.Phase() == format.PhaseActive && last.Epoch() >= epoch
}

func (l *readerLane) markReported(incarnation uint64) {
	l.reported = incarnation
	l.cursor.Reported.Store(incarnation)
}

// reportLoss follows a verdict of lost, and is the only report of that loss.
func (l *readerLane) reportLoss(epoch uint64) error {
	incarnation := l.loss.Incarnation()
	l.cursor.LostIn.Store(epoch + 1)
	l.markReported(incarnation)
	if l.loss.Phase() < format.PhaseFailed && l.loss == l.standIn {
		return abi.Errorf(abi.StatusPeerDied, "%s", l.standInFor).InLane(l.Index)
	}
	if l.loss.Phase() < format.PhaseFailed {
		return abi.Errorf(abi.StatusPeerDied,
			"writer %d died without closing; all that it committed has been delivered, and a new writer may take its lane",
			l.Index).InLane(l.Index)
	}
	message, intact := messageOf(l.Lane, incarnation).Read(incarnation)
	if !intact {
		message = "its message was overwritten by a later failure"
	}
	return abi.Errorf(abi.StatusWriterFailed, "writer %d failed: %s", l.Index, strings.ToValidUTF8(message, "?")).InLane(l.Index)
}

// probe asks the kernel whether the writer lives. A writer changes its status
// before it unlocks, so an unchanged status with no lock is a death.
func (l *readerLane) probe() {
	status := l.LoadStatus()
	if status.Attached() && status != l.dead && l.reader.arena.writerIsDead(l.Lane, status) {
		l.dead = status
	}
}

func (a *Arena) writerIsDead(lane *format.Lane, status format.Status) bool {
	return !a.isLocked(format.LockWriter+int64(lane.Index)) && lane.LoadStatus() == status
}

// take turns head into a unit with one reference, unless another reader takes it first.
func (l *readerLane) take() (*Unit, error) {
	r := l.reader
	u, duringFork, err := l.lockAndTake()
	if u == nil {
		return nil, err
	}
	if duringFork {
		u.copyForChild()
	}
	wakeWriterAfterTake(l.Lane)
	l.cursor.Units.Put(l.cursor.Units.Load() + 1)
	if !r.arena.maintenance.needed.Load() && l.Backed.Load() != 0 {
		r.arena.startMaintenance()
	}
	return u, nil
}

// lockAndTake maps the unit before it takes it, so that a failure loses nothing.
func (l *readerLane) lockAndTake() (u *Unit, duringFork bool, err error) {
	head, r := &l.head, l.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	if u = l.unitAt(head.Ticket.Slot()); u.source != nil {
		return nil, false, queue.Damaged(l.Lane, "a unit in the slot of one that is still held")
	}
	u.Sequence, u.holds, u.mapped = l.queue.Taken(), u.holds[:0], u.mapped[:0]
	if err = l.queue.Describe(head, &u.shape); err == nil {
		err = l.mapExtents(u)
	}
	if u.source = l; err == nil && r.forking {
		// Another thread's fork has been past this reader, and the child may yet see this unit.
		var leftover [][]byte
		leftover, _, err = r.makePrivate(u.appendUncopied(nil))
		unmapAll(leftover)
	}
	if err != nil || !l.queue.Take(head) {
		for i := range u.holds {
			u.holds[i].drop()
		}
		if u.source = nil; l.queue.Overtaken() {
			err = nil
		}
		return nil, false, err
	}
	u.ticket, u.refs, u.pins, u.evicted, u.readOnly, u.Watched = head.Ticket, 1, 0, false, false, false
	u.Incarnation, u.Epoch, u.Span = head.Incarnation, head.Epoch+head.Restarts, u.shape.Span
	u.Note = Note{Tag: head.Tag, Index: head.Index}
	l.held++
	r.held++
	return u, r.forking, nil
}

func (l *readerLane) mapExtents(u *Unit) (err error) {
	for i, extent := range u.shape.Extents {
		w := l.windows.at(extent.Offset)
		if w == nil || !w.contains(extent) {
			if w, err = l.windows.mapStepOf(extent); err != nil {
				return err
			}
		}
		if w.private {
			l.refresh(w, extent)
		}
		// The fields are set one by one, since copying a struct that was just filled stalls the processor.
		u.holds, u.mapped = append(u.holds, hold{}), append(u.mapped, MappedExtent{})
		h, m := &u.holds[i], &u.mapped[i]
		h.Offset, h.Size, h.window = extent.Offset, extent.Size, w
		m.Offset, m.Size, m.Address = extent.Offset, extent.Size, addressOf(w.memory)+uintptr(extent.Offset-w.offset)
		w.refs++
	}
	return nil
}

func (l *readerLane) unitAt(slot int) *Unit {
	if more := slot + 1 - len(l.units); more > 0 {
		l.units = append(l.units, make([]*Unit, more)...)
	}
	if l.units[slot] == nil {
		l.units[slot] = l.newUnit()
	}
	return l.units[slot]
}

func (l *readerLane) heldUnits() int64 {
	l.reader.mu.Lock()
	defer l.reader.mu.Unlock()
	return l.held
}

// drop returns head unread, and reports whether this reader was the one to take it.
func (l *readerLane) drop() (bool, error) {
	u, err := l.take()
	if u == nil {
		return false, err
	}
	defer u.Release()
	u.MarkReadOnly()
	if dropped := l.reader.config.Dropped; dropped != nil {
		dropped(u)
	}
	return true, nil
}

// dropBefore drops the unread units that come before a sequence and an epoch.
func (l *readerLane) dropBefore(sequence, epoch uint64) (dropped int, err error) {
	for {
		if found, err := l.queue.Peek(&l.head); !found || l.queue.Taken() >= sequence || l.head.Epoch >= epoch {
			return dropped, err
		}
		took, err := l.drop()
		if err != nil {
			return dropped, err
		}
		if took {
			dropped++
		}
	}
}

// dropLastOrphan drops the unit taken last, if its reader died holding it.
func (l *readerLane) dropLastOrphan() {
	before := l.queue
	if l.queue.Rewind(&l.head, l.reader.arena.holderIsGone) {
		if took, _ := l.drop(); took {
			l.cursor.Orphans.Add(1)
			return
		}
	}
	l.queue = before
}

// returnOrphans gives back what dead readers held.
func (l *readerLane) returnOrphans() {
	gone := l.reader.arena.holderVerdicts()
	l.earlierHolders = false
	returned := queue.ReturnOrphans(l.Lane, l.group, func(holder uint32) bool {
		if holder == l.reader.holder {
			return false
		}
		l.earlierHolders = l.earlierHolders || !gone(holder)
		return gone(holder)
	})
	if returned {
		ringWriter(l.Lane)
	}
}
