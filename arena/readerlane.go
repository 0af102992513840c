package arena

import (
	"strings"
	"sync/atomic"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/queue"
)

// Units are made in blocks when their slots are first used. A writer prefers
// slots that it has used before, so a lane soon has all that it needs.
const unitsPerBlock = 64

// readerLane is the reader's side of one lane.
type readerLane struct {
	*format.Lane
	reader *Reader
	cursor *format.Cursor
	group  *format.Group
	queue  queue.Consumer
	head   queue.Head
	units  []*[unitsPerBlock]Unit

	// refs counts the held units, plus one while the reader is open.
	refs atomic.Int64

	settled uint64
	// dead is the status of a writer whose lock was found free.
	dead format.Status
	// exitedFinished is that of a writer that finished its only epoch and then exited.
	exitedFinished format.Status
	// loss is the status of the writer that a verdict of lost is about.
	loss format.Status

	// These are as of the last patrol.
	takenThen, starvedThen uint64
	// starvedAt is when the writer was last seen to try for space.
	starvedAt time.Duration
	// inherited is whether earlier readers may still hold units.
	inherited bool
	// neverClaimed is how long the reader has waited for the lane's first writer.
	neverClaimed time.Duration
}

func (l *readerLane) open(r *Reader, lane *format.Lane) {
	l.Lane, l.reader, l.cursor, l.group = lane, r, lane.Cursors[r.place.index], lane.GroupOf(r.place.index)
	l.settled = min(l.cursor.Settled.Load(), format.MaxIncarnation)
	l.queue = queue.NewConsumer(lane, l.group, r.holder)
	l.refs.Store(1)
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
	// The status is read first: a queue that is empty afterwards holds nothing
	// that was committed before that status was set.
	status := l.LoadStatus()
	if found, err := l.queue.Peek(&l.head); found || err != nil {
		switch {
		case err != nil:
			return idle, err
		case l.head.Incarnation > l.settled+1 && l.lostBefore(l.head.Incarnation, epoch):
			return lost, nil
		case l.head.Epoch < epoch && l.head.Epoch >= l.reader.firstWantedEpoch():
			return idle, nil
		case l.head.Epoch < epoch:
			return stale, nil
		case l.head.Epoch > epoch:
			return ended, nil
		}
		return ready, nil
	}
	switch {
	case status == 0:
		return vacant, nil
	case !status.Valid():
		return idle, queue.Damaged(l.Lane, "an impossible state")
	case status.Incarnation() > l.settled+1 && l.lostBefore(status.Incarnation(), epoch):
		return lost, nil
	}
	unsettled := l.settled < status.Incarnation()
	// A writer that vanishes after it has finished has done its part in this epoch.
	died := status == l.dead && (status.Phase() == format.PhaseActive || status.Epoch() <= epoch)
	switch {
	case status == l.exitedFinished:
		return vacant, nil
	case unsettled && (died || status.Phase() == format.PhaseFailed):
		l.loss = status
		return lost, nil
	case status.Epoch() > epoch || !unsettled && l.cursor.LostIn.Load() == epoch+1:
		return ended, nil
	case unsettled && status.Attached():
		return idle, nil
	}
	return vacant, nil
}

// lostBefore settles the replaced writers before an incarnation, whose units
// have all been taken, up to the first whose end has to be reported.
func (l *readerLane) lostBefore(incarnation, epoch uint64) bool {
	if incarnation > l.settled+1+format.HistorySize {
		l.settle(incarnation - 1 - format.HistorySize)
	}
	for next := l.settled + 1; next < incarnation; next++ {
		last := format.Status(l.History[next%format.HistorySize].Load())
		// A death cost nothing if its epoch has been given up and its lane refilled.
		died := last.Phase() == format.PhaseActive && last.Epoch() >= epoch
		if last.Incarnation() == next && (died || last.Phase() == format.PhaseFailed) {
			l.loss = last
			return true
		}
		l.settle(next)
	}
	return false
}

func (l *readerLane) settle(incarnation uint64) {
	l.settled = incarnation
	l.cursor.Settled.Store(incarnation)
}

// reportLoss follows a verdict of lost, and is the only report of that loss.
func (l *readerLane) reportLoss(epoch uint64) error {
	incarnation := l.loss.Incarnation()
	l.cursor.LostIn.Store(epoch + 1)
	l.settle(incarnation)
	if l.loss.Phase() != format.PhaseFailed {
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
	head, r := &l.head, l.reader
	if !l.queue.Claim(head) {
		return nil, nil //nolint:nilnil // losing the race is no error
	}
	u := l.unitAt(head.Ticket.Slot())
	if u.state.Load() >= oneReference {
		return nil, queue.Damaged(l.Lane, "a unit in the slot of one that is still held")
	}
	u.Sequence = l.queue.Taken()
	if err := l.queue.Take(head, &u.shape); err != nil {
		return nil, err
	}
	u.Incarnation, u.Epoch, u.Span = head.Incarnation, head.Epoch+head.Restarts, u.shape.Span
	u.Note = Note{Tag: head.Tag, Index: head.Index}
	u.state.Store(oneReference | uint64(min(len(u.shape.Separate), 1))*separateBit | uint64(head.Ticket&parityBit))
	l.refs.Add(1)
	recallWriter(l.Lane)
	if r.arena.severalReaders() {
		l.cursor.Units.Put(l.cursor.Units.Load() + 1)
	}
	if !r.tended && l.Backed.Load() != 0 {
		r.tended = true
		r.arena.startTending()
	}
	return u, nil
}

func (l *readerLane) unitAt(slot int) *Unit {
	if slot/unitsPerBlock >= len(l.units) || l.units[slot/unitsPerBlock] == nil {
		l.makeUnits(slot / unitsPerBlock)
	}
	return &l.units[slot/unitsPerBlock][slot%unitsPerBlock]
}

func (l *readerLane) makeUnits(block int) {
	units := new([unitsPerBlock]Unit)
	for i := range units {
		u := &units[i]
		u.Lane, u.home, u.slot = l.Index, l, queue.Ticket(block*unitsPerBlock+i)<<1
		u.shape.Extents = u.first[:0]
	}
	l.reader.unitsMu.Lock()
	defer l.reader.unitsMu.Unlock()
	for len(l.units) <= block {
		l.units = append(l.units, nil)
	}
	l.units[block] = units
}

// drop returns head unread, and reports whether this reader was the one to take it.
func (l *readerLane) drop() (bool, error) {
	u, err := l.take()
	if u == nil {
		return false, err
	}
	defer u.Release()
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
	l.inherited = false
	returned := queue.ReturnOrphans(l.Lane, l.group, func(holder uint32) bool {
		if holder == l.reader.holder {
			return false
		}
		l.inherited = l.inherited || !gone(holder)
		return gone(holder)
	})
	if returned {
		ringWriter(l.Lane)
	}
}
