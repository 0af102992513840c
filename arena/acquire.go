package arena

import (
	"cmp"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/queue"
)

// Looking for returned units costs a cache miss on each side, which is most of
// the cost of a small unit. So a writer with space in hand looks only once in
// this many bytes.
const lazyBytes = 16 << 10

// request is the space that a writer waits for: to begin a unit, or to extend the open one.
type request struct {
	begins bool
	size   int64
}

// acquire gets the open unit, or the one being begun, more space.
func (w *Writer) acquire(want request, timeout time.Duration) error {
	w.waiter.begin(timeout)
	w.space.enter()
	defer w.space.leave()
	w.paceWriter(want)
	if err := w.checkCanSend(false); err != nil {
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
	w.clearStarved()
	// A new epoch frees space, but not for the units of the old one. The epoch
	// changes before the space returns, so only a look after the taking is sure to see it.
	err := w.stopped()
	if err != nil && want.begins {
		w.producer.Abort()
	}
	return err
}

func (w *Writer) take(want request) bool {
	if want.begins {
		return w.producer.Begin(want.size)
	}
	return w.producer.Extend(want.size)
}

func (w *Writer) await(want request) error {
	defer w.stopWaiting()
	w.uncollected, w.refilling = 0, false
	for first := true; ; first = false {
		if done, err := w.tryGrow(want); done || err != nil {
			return err
		}
		if err := w.checkCanSend(true); err != nil {
			return err
		}
		w.lane.Starved.Store(w.starvedWord())
		w.countBlocked()
		w.reportUnclaimedPlace()
		if first && w.backOff() {
			w.refilling = true
		} else if w.producer.WantsTakes() && w.lane.WakeAt.Load() == 0 {
			// Store-load (WakeAt): from here on each unit that is taken rings, so look once more.
			w.lane.WakeAt.Store(1)
		} else if expired, err := w.waiter.pause(); err != nil {
			return err
		} else if expired {
			return w.lastTry(want)
		}
	}
}

// tryGrow tries with all the space that has returned, and with new memory.
func (w *Writer) tryGrow(want request) (done bool, err error) {
	if err := w.space.collect(); err != nil {
		return false, err
	}
	w.takenAtTry = w.lane.Oldest()
	done, refusal := w.producer.TryGrowing(func() bool { return w.take(want) })
	switch {
	case done:
		if w.producer.HasSteps() {
			w.space.share()
		}
		return true, nil
	case w.lane.Capacity == 0:
		return false, w.checkOutOfMemory(refusal, want.size)
	case w.producer.IsOnlyUnit():
		return false, w.errorf(abi.StatusLimit, "the unit is in more pieces than the lane can describe or find room for; begin it with its size")
	}
	return false, nil
}

// lastTry uses any space that a health check has collected since the last try, for
// which the poller would not signal.
func (w *Writer) lastTry(want request) error {
	if w.take(want) {
		return nil
	}
	w.pollForSpace()
	return w.timedOut(want.size)
}

func (w *Writer) reportUnclaimedPlace() {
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

// clearStarved marks that this writer is no longer waiting for space. A timeout
// does not, so that waiting in slices counts as one wait.
func (w *Writer) clearStarved() {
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
		w.lane.CutOffIn.CompareAndSwap(0, w.epoch+1)
		return errShutdown
	}
	if epoch := w.arena.header.Epoch.Load(); epoch > w.label.Epoch {
		if err := w.arena.checkHeader(); err != nil {
			return err
		}
		if w.label.Epoch == w.epoch {
			w.cancelEpoch(epoch)
		}
		return w.errorf(abi.StatusCancelled, "epoch %d was cancelled: the reader has moved on to epoch %d", w.label.Epoch, epoch)
	}
	return nil
}

// checkCanSend returns the reason, if there is one, not to go on with a unit.
func (w *Writer) checkCanSend(blocked bool) error {
	if err := w.stopped(); err != nil {
		return err
	}
	if err := w.checkPeers(blocked); err != nil {
		// A reader may have left because of a shutdown that came after the first look.
		return cmp.Or(w.stopped(), err)
	}
	return nil
}

func (w *Writer) checkPeers(blocked bool) error {
	if w.health.due(w.waiter.clock) {
		w.health.start(w.waiter.clock)
		if err := w.checkLane(); err != nil {
			return err
		}
		w.candidatesChecked = false
	}
	if blocked && !w.candidatesChecked {
		w.candidatesChecked, w.readerSeenAt = true, 0
		w.arena.giveUpOnLostReader()
		if w.arena.isHopeless(&w.waiter) {
			return abi.Errorf(abi.StatusPeerDied, "every other process has left, so nobody can receive")
		}
		if err := w.checkSendCycle(); err != nil {
			return err
		}
	}
	return w.checkReaders(blocked)
}

func (w *Writer) checkLane() error {
	if err := w.arena.checkHeader(); err != nil {
		return err
	}
	if w.lane.LoadStatus() != format.NewStatus(w.label.Incarnation, w.epoch, w.phase) {
		return queue.Damaged(w.lane, "a state that its writer did not set")
	}
	return w.space.maintain(w.waiter.clock)
}

// checkReaders refuses a unit that nobody could receive. Asking the kernel costs as
// much as several small units, so a yes holds for a moment.
func (w *Writer) checkReaders(blocked bool) error {
	const moment = 500 * time.Microsecond
	word := w.arena.header.ReadersOpened.Load() + w.arena.header.ReadersClosed.Load()
	if word == w.readerWord && w.readerSeenAt != 0 && w.waiter.clock-w.readerSeenAt < moment {
		return nil
	}
	if !w.arena.expectsReader(blocked) {
		w.readerSeenAt = 0
		return abi.Errorf(abi.StatusPeerDied, "the arena's readers have died or gone, so nothing can be sent until a new one opens; it gets the committed units")
	}
	w.readerWord, w.readerSeenAt = word, w.waiter.clock
	return nil
}
