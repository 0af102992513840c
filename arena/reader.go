package arena

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// anyLane stands for all lanes.
const anyLane = -1

// ReaderConfig says how a reader behaves.
type ReaderConfig struct {
	// Rotate takes one unit from each lane in turn, skipping those that have
	// ended, so that the order does not depend on timing.
	Rotate bool
	// AttachDeadline, if positive, is how long into an epoch a lane may stay
	// unclaimed before StatusWriterMissing is reported.
	AttachDeadline time.Duration
	// DeadlockGrace is how long the reader's own views must block its writers
	// before StatusDeadlock is reported: by default 2 s; if negative, never.
	DeadlockGrace time.Duration
	// Dropped sees each unread unit that is dropped, before its space returns.
	// OpenReader also shows it the unit that a dead reader took last, and may not
	// have dealt with. It must not call the reader.
	Dropped func(*Unit)
	// Releasing reports whether units may return with no help from the reader, which is then in no deadlock.
	Releasing func() bool
	// Returned sees each Watched unit as its space returns, on any goroutine. It must call none of the unit's methods.
	Returned func(*Unit)
	// Unclaimed hears, once for each lane, that the reader has waited UnclaimedAfter
	// (by default 30 s) for a lane that no writer has ever claimed. It must not call
	// the reader, and with a Descriptor may run on another goroutine.
	Unclaimed      func(lane int)
	UnclaimedAfter time.Duration
}

// Reader is a reading end of an arena. It is for one goroutine at a time,
// except for Cancel.
type Reader struct {
	arena  *Arena
	config ReaderConfig
	lock   int
	// index is the number of the reader's place.
	place *format.Place
	index int
	// holder marks this reader's units, and names its lock.
	holder uint32
	lanes  []readerLane
	closed bool

	// mu guards this group of fields, the units, and the lanes' windows and tables of units.
	// An evicted unit keeps it, and so it is not part of the Reader.
	mu *sync.Mutex
	// held counts the units that have their slots, and one more until Close.
	held      int
	inherited []childHolds
	// forking is set during a fork, and mayEvict once the last child of some unit may have gone.
	forking, mayEvict bool
	pageMap           *platform.PageMap

	epoch uint64
	// sawEnd is whether the whole of this epoch has been read.
	sawEnd bool
	// refusedEarlier is whether a writer that was turned away before this epoch is still to be reported.
	refusedEarlier bool
	// wasGivenUp is whether this is the first reader of a broadcast's place that went to a lost candidate, and is still to be told.
	wasGivenUp bool
	// turn is the lane to try first.
	turn int
	// boundaryAfter is for EndAtBoundary.
	boundaryAfter uint64

	waiter waiter
	watch  watch
	poller *readerPoller
}

// OpenReader claims a reader's place. A reader that replaces another gets the
// unread units, and the space of those that a dead one held returns.
func (a *Arena) OpenReader(config ReaderConfig) (*Reader, error) {
	if config.Rotate && a.isOpen() {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "writers that come and go cannot take turns; give the number of writers")
	}
	lock, err := a.openEndpoint()
	if err != nil {
		return nil, err
	}
	r := &Reader{
		arena: a, config: config, lock: lock, boundaryAfter: NoBoundary, mu: new(sync.Mutex), held: 1, lanes: make([]readerLane, len(a.usedLanes()), len(a.lanes)),
		watch: watch{health: newHealthTimer(), vacantSince: now(), told: map[format.Candidate]bool{}},
	}
	for i := 0; i < len(r.lanes) && err == nil; i++ {
		err = r.lanes[i].mapCapacity(r, &a.lanes[i])
	}
	if err == nil {
		err = r.claimPlace()
		a.takeRole(err)
	}
	if err != nil {
		r.closeWindows()
		a.countEndpoints(-1)
		a.closeEndpoint(lock)
		return nil, err
	}
	if !a.geometry.Growing() {
		platform.Prefault(a.memory[:a.geometry.DataOffset()])
	}
	r.turn = int(a.lanes[0].Cursors[r.index].Turn.Load() % uint64(len(r.lanes)))
	r.waiter.init(&a.header.ReaderBell)
	r.waiter.bell = r.bellAt(&a.header.ReaderBell)
	for i := range r.lanes {
		r.lanes[i].open()
		r.watch.earlierHolders = r.watch.earlierHolders || r.lanes[i].earlierHolders
	}
	r.waiter.showStallsIn(&r.lanes[0].cursor.Stalled, a)
	registerReader(r)
	a.maintainAllLanes()
	return r, nil
}

// Place is the reader's number among the arena's readers.
func (r *Reader) Place() int { return r.index }

func (r *Reader) bellAt(word *atomic.Uint32) bell {
	if r.arena.severalReaders() {
		return bell{word, r.holder<<1 | 1}
	}
	return bell{Uint32: word}
}

// Next waits for a unit from one lane, or from any if lane is -1. The caller
// gets one reference.
func (r *Reader) Next(lane int, timeout time.Duration) (*Unit, error) {
	if err := r.enter(lane); err != nil {
		return nil, err
	}
	defer r.exit()
	// A unit that lies ready behind no idle lane costs not even a look at the clock.
	found := r.look(lane)
	if found.verdict == ready && !found.passed && !r.watch.earlierHolders {
		if u, err := r.deliver(found, lane); u != nil || err != nil {
			return u, err
		}
	}
	r.waiter.begin(timeout)
	defer r.stopWaiting(lane)
	return r.await(lane)
}

// NoBoundary undoes EndAtBoundary.
const NoBoundary = math.MaxUint64

// EndAtBoundary makes Next, for one lane, give StatusEnd once nothing is unread and the writer has marked a boundary
// after the unit with a sequence. A reader of a work queue learns in this way of an end that another has taken.
func (r *Reader) EndAtBoundary(sequence uint64) { r.boundaryAfter = sequence }

// finding is the outcome of a look over the lanes.
type finding struct {
	verdict verdict
	lane    *readerLane
	// passed is whether a lane with nothing to give was passed over.
	passed bool
	err    error
}

// look finds the first lane with something to act on. Failing that, its verdict
// is ended if every lane in question has, and idle if not.
func (r *Reader) look(lane int) finding {
	if len(r.lanes) < cap(r.lanes) {
		r.openNewLanes()
	}
	first, count := lane, 1
	if lane == anyLane {
		first, count = r.turn, len(r.lanes)
	}
	found := finding{verdict: ended}
	for i := first; count > 0; i, count = i+1, count-1 {
		if i == len(r.lanes) {
			i = 0
		}
		l := &r.lanes[i]
		verdict, err := l.inspect(r.epoch)
		if err != nil || verdict >= ready {
			return finding{verdict, l, found.passed, err}
		}
		if verdict != ended {
			found = finding{verdict: idle, lane: l, passed: true}
			if r.config.Rotate {
				break
			}
		}
	}
	return found
}

// openNewLanes follows the writers of an open arena into lanes that had no memory.
func (r *Reader) openNewLanes() {
	for i, used := len(r.lanes), len(r.arena.usedLanes()); i < used; i++ {
		// Such a lane has no capacity to map.
		_ = r.lanes[:used][i].mapCapacity(r, &r.arena.lanes[i])
		r.mu.Lock()
		r.lanes = r.lanes[:i+1]
		r.mu.Unlock()
		r.lanes[i].open()
	}
}

// deliver returns no unit and no error if another reader took it first.
func (r *Reader) deliver(found finding, lane int) (*Unit, error) {
	u, err := found.lane.take()
	if u == nil {
		return nil, err
	}
	r.sawEnd = false
	if lane == anyLane && len(r.lanes) > 1 {
		r.setTurn(u.Lane + 1)
	}
	return u, nil
}

func (r *Reader) setTurn(lane int) {
	if r.turn = lane; lane == len(r.lanes) {
		r.turn = 0
	}
	r.lanes[0].cursor.Turn.Put(uint64(r.turn))
}

func (r *Reader) await(lane int) (*Unit, error) {
	for {
		if r.watch.health.due(r.waiter.clock) {
			r.countBlocked(lane)
			r.checkHealth(lane, r.waiter.clock)
		}
		// Store-load (gate): these are read before the look, so that no unit or writer that came before them is missed.
		gate, shutDown := format.Gate(r.arena.header.Gate.Load()), r.arena.isShutDown()
		atBoundary := r.boundaryAfter != NoBoundary && lane != anyLane && r.lanes[lane].Boundary.Load() > r.boundaryAfter
		found := r.look(lane)
		switch {
		case found.err != nil:
			return nil, found.err
		case found.verdict == stale:
			if _, err := found.lane.drop(); err != nil {
				return nil, err
			}
			continue
		case found.verdict == lost:
			return nil, found.lane.reportLoss(r.epoch)
		case found.verdict == ready:
			if u, err := r.deliver(found, lane); u != nil || err != nil {
				return u, err
			}
			continue
		}
		// A spin comes by here at each turn, and any time spent delays the unit that it waits for.
		if found.verdict == ended || shutDown || r.watch.alarm != nil || r.hasRefusals() {
			if again, err := r.reasonToStop(found, lane, gate, shutDown); err != nil {
				return nil, err
			} else if again {
				continue
			}
		}
		if atBoundary {
			return nil, errEnd.InLane(lane)
		}
		if expired, err := r.waiter.pause(); err != nil {
			return nil, err
		} else if expired {
			r.pollFor(lane)
			return nil, r.timedOut(found, lane)
		}
	}
}

func (r *Reader) stopWaiting(lane int) {
	r.countBlocked(lane)
	r.waiter.end()
}

func (r *Reader) countBlocked(lane int) {
	total := &r.place.BlockedNs
	if lane != anyLane {
		total = &r.lanes[lane].cursor.ReaderBlockedNs
	}
	total.Put(total.Load() + r.waiter.blocked())
}

func (r *Reader) timedOut(found finding, lane int) error {
	if r.waiter.timeout == 0 {
		return errNothingUnread
	}
	var held, unclaimed int64
	for verdict, l := range r.awaited(lane) {
		held += l.heldUnits()
		if verdict == vacant {
			unclaimed++
		}
	}
	err := abi.Errorf(abi.StatusTimeout,
		"no unit arrived; of the lanes waited for, %d have no writer yet, and this reader holds %d of their units",
		unclaimed, held)
	if lane != anyLane || r.config.Rotate {
		return err.InLane(found.lane.Index)
	}
	return err
}

// Cancel ends the wait in progress, or else the next one, with StatusCancelled.
// Any goroutine may call it.
func (r *Reader) Cancel() { r.waiter.cancel(r.arena) }

// enter starts a call. Only a poller can compete with the reader's user.
func (r *Reader) enter(lane int) error {
	if r.closed {
		return errClosed("reader")
	}
	if err := r.arena.checkLane(lane, anyLane); err != nil {
		return err
	}
	if r.arena.isOpen() && lane >= len(r.arena.usedLanes()) {
		if err := r.arena.addLanes(lane + 1); err != nil {
			return err
		}
	}
	if r.poller != nil {
		r.poller.mu.Lock()
	}
	if len(r.lanes) < cap(r.lanes) {
		r.openNewLanes()
	}
	return nil
}

func (r *Reader) exit() {
	if r.poller != nil {
		r.poller.mu.Unlock()
	}
}

// Close frees the place for another reader. Units that are held stay valid.
func (r *Reader) Close() error {
	if r.closed {
		return errClosed("reader")
	}
	r.closed = true
	if r.poller != nil {
		r.poller.stop()
	}
	r.place.State.Store(uint64(format.NewReaderState(r.holder, false)))
	// The writers look for readers whenever this changes.
	r.arena.header.ReadersClosed.Add(1)
	unlock(r.lock, format.LockReader+int64(r.index))
	r.closeWindows()
	r.arena.countEndpoints(-1)
	r.mu.Lock()
	r.held--
	drained := r.isDrained()
	r.mu.Unlock()
	if drained {
		r.finish()
	}
	return nil
}

func (r *Reader) closeWindows() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.lanes {
		r.lanes[i].windows.close()
	}
}

// sweepWindows unmaps the steps that have been given back.
func (r *Reader) sweepWindows() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := 0; !r.isDrained() && i < len(r.lanes); i++ {
		r.lanes[i].windows.sweep()
	}
}

// isDrained reports whether the reader has closed and all its units have returned. It needs mu.
func (r *Reader) isDrained() bool { return r.held == 0 }

// finish follows the draining. The holder's lock lasts until then, so that
// a later reader leaves the units alone.
func (r *Reader) finish() {
	a := r.arena
	a.mu.Lock()
	a.readers = slices.DeleteFunc(a.readers, func(other *Reader) bool { return other == r })
	a.mu.Unlock()
	if r.pageMap != nil {
		r.pageMap.Close()
	}
	a.closeEndpoint(r.lock)
}
