package arena

import (
	"cmp"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/queue"
)

// Note is two words that reach the reader with a unit.
type Note = struct {
	Tag   uint64
	Index int64
}

// Writer is the writing end of one lane. It is for one goroutine at a time,
// except for Cancel.
type Writer struct {
	arena    *Arena
	lane     *format.Lane
	lock     int
	space    *laneSpace
	producer *queue.Producer
	windows  *writerWindows
	// loans has those of the open unit.
	loans  []*Loan
	copy   func(dst, src []byte)
	waiter waiter
	// backoff is how long the reader is expected to need for half of a backlog.
	backoff time.Duration
	stride  stride

	phase format.Phase
	// epoch is that of the next unit, and label that of the open one.
	epoch uint64
	label queue.Label
	// hasEndedEpoch is whether this writer has ended an epoch.
	hasEndedEpoch bool
	// cancelled is set from when the reader has ended the writer's epoch until its next Begin or Finish.
	cancelled bool

	open bool
	// bound is the size of the open unit's extent, or unbounded.
	bound int64
	// uncollected counts the bytes taken since returned units were last
	// collected, which is put off until it passes collectable.
	uncollected, collectable int64
	// refilling puts it off until the lane is full again.
	refilling  bool
	starvation uint32
	cycle      sendCycle
	// takenAtTry is the oldest unread sequence from before the last failed try for space.
	takenAtTry uint64
	shortage   shortage

	health healthTimer
	// candidatesChecked is cleared at each health check.
	candidatesChecked bool
	// A reader was last known to be there, or to be expected, at readerSeenAt, when readers had opened and closed readerWord times.
	readerSeenAt time.Duration
	readerWord   uint64
	poller       *writerPoller
	// onUnclaimed is nil once it has been called.
	onUnclaimed    func(place int)
	unclaimedAfter time.Duration
}

// unbounded is the bound of a unit that takes space as it is written.
const unbounded = -1

// SeparateSize is the least that is put in an extent of its own, which
// Unit.GiveBack can return early, when it is added to a unit that has no room for it.
const SeparateSize = queue.SeparateSize

// Lane is the lane that the writer holds.
func (w *Writer) Lane() int { return w.lane.Index }

// IsOpen reports whether a unit has been begun and not yet ended.
func (w *Writer) IsOpen() bool { return w.open }

// Contains reports whether the bytes lie within what has been written to or
// reserved in the open unit.
func (w *Writer) Contains(offset, n int64) bool {
	_, found := w.producer.Find(func(e Extent) bool { return offset >= e.Offset && n >= 0 && n <= e.Size && offset-e.Offset <= e.Size-n })
	return found
}

// OffsetOf is Contains for an address from Bytes, and gives its offset.
func (w *Writer) OffsetOf(at uintptr, n int64) (offset int64, found bool) {
	_, found = w.producer.Find(func(e Extent) bool {
		if e.Size == 0 {
			return false
		}
		skipped := at - addressOf(w.Bytes(e.Offset, e.Size))
		offset = e.Offset + int64(skipped)
		return n >= 0 && n <= e.Size && skipped <= uintptr(e.Size-n)
	})
	return offset, found
}

// Bytes returns n bytes that lie in one extent of the open unit. They last until the unit is committed or aborted.
func (w *Writer) Bytes(offset, n int64) []byte {
	if n == 0 {
		return w.arena.memory[:0]
	}
	return w.windows.at(offset).bytes(Extent{Offset: offset, Size: n})
}

// ReaderIncarnation changes when a reader replaces an earlier one.
func (w *Writer) ReaderIncarnation() uint64 {
	if w.phase == format.PhaseClosed {
		return 0
	}
	return max(w.arena.header.ReadersOpened.Load(), 1)
}

// Cancel ends the wait in progress, or else the next one, with StatusCancelled.
// Any goroutine may call it.
func (w *Writer) Cancel() { w.waiter.cancel(w.arena) }

// Begin opens a unit. Given a size, it reserves one extent of that size. Given
// a negative one, a pool with a capacity reserves a segment, and any other arena
// takes space as it is written.
func (w *Writer) Begin(size int64, timeout time.Duration) error {
	if err := w.expect(false, "begin a unit"); err != nil {
		return err
	}
	g := &w.arena.geometry
	switch {
	case size > w.space.most:
		return w.neverFits(size)
	case size >= 0:
		size = format.Align(size, format.Alignment)
	case g.Kind == format.KindPool && g.SegmentSize > 0:
		size = g.SegmentSize
	default:
		size = unbounded
	}
	w.label.Epoch, w.cancelled = w.epoch, false
	if w.phase != format.PhaseActive {
		w.publish(format.PhaseActive)
	}
	if err := w.acquire(request{begins: true, size: max(size, 0)}, timeout); err != nil {
		return err
	}
	w.open, w.bound = true, size
	return nil
}

// Write copies p into the open unit and returns its offset in the data region.
func (w *Writer) Write(p []byte, timeout time.Duration) (offset int64, err error) {
	if offset, err = w.reserve(int64(len(p)), false, timeout); err == nil {
		w.copy(w.Bytes(offset, int64(len(p))), p)
	}
	return offset, err
}

// CopyWith makes Write fill the arena with this function.
func (w *Writer) CopyWith(fill func(dst, src []byte)) { w.copy = fill }

// OnUnclaimed sets a function that hears, at most once, of a place that has never had a reader and has
// kept the writer waiting for the given time, or for 30 s if that is zero. Where there is one
// reader, only the creator's writer hears: workers are often far ahead of the parent that will read.
func (w *Writer) OnUnclaimed(after time.Duration, hear func(place int)) {
	if w.arena.severalReaders() || w.arena.isCreator {
		w.onUnclaimed, w.unclaimedAfter = hear, cmp.Or(after, defaultUnclaimedAfter)
	}
}

// Reserve adds n bytes to the open unit, for the caller to fill in place.
func (w *Writer) Reserve(n int64, timeout time.Duration) (offset int64, err error) {
	return w.reserve(n, false, timeout)
}

// Annex is like Reserve, but gives any unit another extent if it has no room.
func (w *Writer) Annex(n int64, timeout time.Duration) (offset int64, err error) {
	return w.reserve(n, true, timeout)
}

func (w *Writer) reserve(n int64, annex bool, timeout time.Duration) (int64, error) {
	if err := w.expect(true, "write"); err != nil {
		return 0, err
	}
	if n < 0 {
		return 0, w.errorf(abi.StatusInvalidArgument, "cannot reserve %d bytes", n)
	}
	room := w.producer.Room()
	if n <= room {
		return w.producer.Advance(n), nil
	}
	total := w.producer.Reserved() - room + min(n, format.MaxCapacity<<8)
	switch {
	case w.bound != unbounded && !annex:
		return 0, w.tooLarge(total, w.producer.Reserved(),
			"the unit needs %s but has %s reserved; raise the segment size, or the size that it is begun with")
	case total > w.space.most:
		return 0, w.neverFits(total)
	}
	if err := w.acquire(request{size: format.Align(n, format.Alignment)}, timeout); err != nil {
		return 0, err
	}
	return w.producer.Advance(n), nil
}

// Commit makes the open unit readable and returns its span, padding included.
func (w *Writer) Commit(note Note) (span int64, err error) {
	if err := w.expect(true, "commit"); err != nil {
		return 0, err
	}
	if w.arena.isOpen() && w.arena.isShutDown() {
		w.rollBack()
		return 0, errShutdown
	}
	w.label.Tag, w.label.Index = note.Tag, note.Index
	span = w.producer.Commit(&w.label)
	w.arena.wakeReader()
	w.endUnit()
	if w.arena.isOpen() && w.arena.isShutDown() && w.missedTheEnd() {
		return 0, errShutdown
	}
	return span, nil
}

// MarkBoundary tells the readers that what has been committed so far belongs together, and is complete. See Reader.EndAtBoundary.
func (w *Writer) MarkBoundary() {
	w.lane.Boundary.Store(w.producer.Committed())
	w.arena.wakeReader()
}

func (w *Writer) endUnit() {
	w.open = false
	if len(w.loans) > 0 {
		w.loans = nil
	}
}

// Abort rolls back the open unit and nothing else. It calls CopyLoans first.
func (w *Writer) Abort() error {
	if err := w.expect(true, "abort"); err != nil {
		return err
	}
	if err := w.CopyLoans(); err != nil {
		return err
	}
	w.rollBack()
	return nil
}

func (w *Writer) rollBack() {
	// A writer that is ending or starting afresh cannot be held up by this.
	_ = w.CopyLoans()
	w.space.enter()
	w.producer.Abort()
	w.space.leave()
	w.endUnit()
	w.clearStarved()
}

// Reset aborts any open unit and starts a new iteration, in the reader's epoch
// if that is later than the writer's. The units committed so far stay readable
// until the reader's Reset.
func (w *Writer) Reset() error {
	if err := w.usable(); err != nil {
		return err
	}
	w.rollBack()
	w.cancelled = false
	committed := w.producer.Committed()
	w.epoch = max(w.epoch, w.arena.header.Epoch.Load())
	if committed > w.lane.ResetSequence.Load() && w.producer.LastEpoch() == w.epoch {
		w.label.Restarts = w.lane.Restarts.Add(1)
	}
	w.lane.ResetSequence.Store(committed)
	w.lane.ResetEpoch.Store(w.epoch)
	w.publish(format.PhaseActive)
	return nil
}

func (w *Writer) publish(phase format.Phase) {
	w.phase = phase
	// Release (status).
	w.lane.Status.Store(uint64(format.NewStatus(w.label.Incarnation, w.epoch, phase)))
}

func (w *Writer) usable() error {
	if w.phase == format.PhaseClosed {
		return errClosed("writer")
	}
	if w.phase > format.PhaseClosed {
		return w.errorf(abi.StatusWrongState, "this writer has failed; close it and open another")
	}
	return nil
}

// expect refuses an action unless a unit is open, or is not, as it requires.
func (w *Writer) expect(open bool, action string) error {
	if w.open == open && w.phase < format.PhaseClosed {
		return nil
	}
	if err := w.usable(); err != nil {
		return err
	}
	if open {
		return w.errorf(abi.StatusWrongState, "cannot %s: no unit is open; begin one first", action)
	}
	return w.errorf(abi.StatusWrongState, "cannot %s: a unit is open; commit or abort it first", action)
}

func (w *Writer) errorf(status abi.Status, message string, args ...any) error {
	return abi.Errorf(status, message, args...).InLane(w.lane.Index)
}

func (w *Writer) neverFits(size int64) error {
	message := "the unit needs %s but a lane of the arena holds %s; raise the capacity"
	if w.lane.Capacity == 0 && w.space.most == w.lane.Spare {
		message = "the unit needs %s but a lane of the arena has room in its file for %s; if the machine has the memory, raise `ulimit -f`"
	} else if w.lane.Capacity == 0 {
		message = "the unit needs %s but the arena's limit leaves room for %s; raise the limit"
	}
	return w.tooLarge(size, w.space.most, message)
}

func (w *Writer) tooLarge(need, have int64, message string) error {
	needed, had := contrast(need, have)
	return w.errorf(abi.StatusTooLarge, message, needed, had)
}
