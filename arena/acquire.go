package arena

import (
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/queue"
)

// Looking for returned units costs a cache miss on each side, which is most of
// the cost of a small unit. So a writer with space in hand looks only once in
// this many bytes.
const lazyBytes = 16 << 10

type method int

const (
	begin method = iota
	extend
	scatter
)

// request is what a writer waits for.
type request struct {
	how       method
	size      int64
	scattered *[]Extent
}

// acquire gets the open unit, or the one being begun, more space.
func (w *Writer) acquire(want request, timeout time.Duration) error {
	w.waiter.begin(timeout)
	w.space.enter()
	defer w.space.leave()
	if w.lane.Growing {
		w.keepPace(want)
	}
	if err := w.interruption(false); err != nil {
		return err
	}
	w.uncollected += max(want.size, format.Alignment)
	if w.uncollected > w.collectable && !w.refilling {
		w.uncollected = 0
		if err := w.space.collect(); err != nil {
			return err
		}
	}
	if !w.take(want) {
		if err := w.await(want); err != nil {
			return err
		}
	}
	w.fed()
	// A new epoch frees space, but not for the units of the old one. The epoch
	// changes before the space returns, so only a look after the taking is sure to see it.
	err := w.stopped()
	if err != nil && want.how == begin {
		w.producer.Abort()
	}
	return err
}

func (w *Writer) take(want request) bool {
	switch want.how {
	case begin:
		return w.producer.Begin(want.size)
	case extend:
		return w.producer.Extend(want.size)
	default:
		*want.scattered = w.producer.Scatter(want.size)
		return *want.scattered != nil
	}
}

func (w *Writer) await(want request) error {
	defer w.stopWaiting()
	w.uncollected, w.refilling = 0, false
	for first := true; ; first = false {
		if done, err := w.insist(want); done || err != nil {
			return err
		}
		if err := w.interruption(true); err != nil {
			return err
		}
		w.starvation++
		w.lane.Starved.Store(w.starvation)
		w.countBlocked()
		w.nameUnclaimed()
		if first && w.backOff() {
			w.refilling = true
		} else if w.producer.WantsTakes() && w.lane.WakeAt.Load() == 0 {
			// From here on each unit that is taken rings, so look once more.
			w.lane.WakeAt.Store(1)
		} else if result := w.waiter.pause(); result == cancelled {
			return errCancelled
		} else if result == timedOut {
			return w.lastTry(want)
		}
	}
}

// insist tries with all the space that has returned, and with new memory.
func (w *Writer) insist(want request) (done bool, err error) {
	if err := w.space.collect(); err != nil {
		return false, err
	}
	if w.lane.Growing || w.poller != nil {
		w.takenAtTry = w.lane.Oldest()
	}
	done, refusal := w.producer.Insist(func() bool { return w.take(want) })
	switch {
	case done:
		if w.producer.HasSteps() {
			w.space.share()
		}
		return true, nil
	case w.lane.Growing:
		return false, w.endure(refusal, want.size)
	case w.producer.Alone():
		return false, w.errorf(abi.StatusLimit, "the unit is in more pieces than the lane can describe; begin it with its size")
	}
	return false, nil
}

// lastTry uses any space that a patrol has collected since the last try, for
// which the poller would not signal.
func (w *Writer) lastTry(want request) error {
	if w.take(want) {
		return nil
	}
	w.pollForSpace()
	return w.timedOut(want.size)
}

func (w *Writer) nameUnclaimed() {
	if w.onUnclaimed == nil || w.waiter.clock-w.waiter.idleSince < w.unclaimedAfter {
		return
	}
	if place := w.arena.awaitedPlace(); place >= 0 {
		w.onUnclaimed(place)
		w.onUnclaimed = nil
	}
}

func (w *Writer) stopWaiting() {
	w.countBlocked()
	w.waiter.end()
}

func (w *Writer) countBlocked() {
	w.lane.WriterBlockedNs.Put(w.lane.WriterBlockedNs.Load() + w.waiter.blocked())
}

// fed tells the reader that this writer wants for nothing. A timeout does not,
// so that waiting in slices counts as one wait.
func (w *Writer) fed() {
	if w.lane.Starved.Load() != 0 {
		w.lane.Starved.Store(0)
		w.lane.WakeAt.Store(0)
		w.shortage = shortage{}
	}
}

// stopped reports a shutdown, or the end of the unit's epoch.
func (w *Writer) stopped() error {
	if w.arena.isShutDown() {
		if err := w.arena.checkHeader(); err != nil {
			return err
		}
		return errShutdown
	}
	if epoch := w.arena.header.Epoch.Load(); epoch > w.label.Epoch {
		if err := w.arena.checkHeader(); err != nil {
			return err
		}
		if w.label.Epoch == w.epoch {
			w.rest()
		}
		return w.errorf(abi.StatusCancelled, "epoch %d was cancelled: the reader has moved on to epoch %d", w.label.Epoch, epoch)
	}
	return nil
}

// interruption returns the reason, if there is one, not to go on with a unit.
// The reader's death is reported once to a writer that has space, and whenever
// it would have to wait.
func (w *Writer) interruption(blocked bool) error {
	if err := w.stopped(); err != nil {
		return err
	}
	if w.arena.severalReaders() {
		return w.checkReaders(blocked)
	}
	reader := w.arena.header.Reader.Load()
	if blocked && w.goneReader == reader+1 && w.readerIsGone(reader) {
		return w.readerDied()
	}
	if !w.patrol.due(w.waiter.clock) {
		return nil
	}
	return w.checkReader(reader, blocked)
}

func (w *Writer) checkLane() error {
	if err := w.arena.checkHeader(); err != nil {
		return err
	}
	if w.lane.LoadStatus() != format.NewStatus(w.label.Incarnation, w.epoch, w.phase) {
		return queue.Damaged(w.lane, "a state that its writer did not set")
	}
	return w.space.tend(w.waiter.clock)
}

// checkReaders lets several readers come and go. Only a writer that must wait
// hears of it, when none is left.
func (w *Writer) checkReaders(blocked bool) error {
	if w.patrol.due(w.waiter.clock) {
		w.patrol.start(w.waiter.clock)
		if err := w.checkLane(); err != nil {
			return err
		}
	}
	if blocked && w.space.census.deserted && w.arena.takeCensus().deserted {
		return abi.Errorf(abi.StatusPeerDied, "all of the arena's readers have died or gone; committed units wait for a new one")
	}
	return nil
}

func (w *Writer) checkReader(reader uint64, blocked bool) error {
	recent := w.patrol.start(w.waiter.clock)
	if err := w.checkLane(); err != nil {
		return err
	}
	taken := w.lane.Taken.Load()
	progressed := taken != w.takenThen
	w.takenThen = taken
	if recent && progressed || w.goneReader == reader+1 || !w.readerIsGone(reader) {
		return nil
	}
	w.goneReader = reader + 1
	// A reader that closed in good order matters only to a writer that must wait.
	if blocked || reader&1 == 1 {
		return w.readerDied()
	}
	return nil
}

// readerIsGone reports whether the reader died, or none is open and the
// attachment that one would come from has gone.
func (w *Writer) readerIsGone(reader uint64) bool {
	a := w.arena
	lock := format.LockHolder + int64(reader>>1%format.LockHolder)
	if reader&1 == 0 {
		home := a.header.ReaderHome.Load()
		if home == 0 {
			return false
		}
		lock = format.LockAttachment + int64(home%format.LockHolder)
	}
	return !a.isLocked(lock) && a.header.Reader.Load() == reader
}

func (w *Writer) readerDied() error {
	return abi.Errorf(abi.StatusPeerDied, "the arena's reader has died or gone; committed units wait for a new one")
}
