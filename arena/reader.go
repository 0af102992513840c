package arena

import (
	"math"
	"sync/atomic"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
	"arrowdev/arena/internal/queue"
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
}

// Reader is the reading end of an arena. It is for one goroutine at a time,
// except for Cancel.
type Reader struct {
	arena       *Arena
	config      ReaderConfig
	lock        int
	incarnation uint64
	data        []byte
	lanes       []readerLane
	// undrained counts the lanes that still have references.
	undrained atomic.Int64
	closed    bool

	epoch uint64
	// sawEnd is whether the whole of this epoch has been read.
	sawEnd bool
	// turn is the lane to try first.
	turn int

	waiter waiter
	watch  watch
	poller *readerPoller
}

// OpenReader claims the reading end. A reader that replaces another gets the
// unread units, and returns the space of those that a dead one held.
func (a *Arena) OpenReader(config ReaderConfig) (*Reader, error) {
	lock, err := a.openEndpoint()
	if err != nil {
		return nil, err
	}
	incarnation, err := a.claimReading(lock)
	if err != nil {
		a.closeEndpoint(lock)
		return nil, err
	}
	platform.Prefault(a.memory)
	r := &Reader{
		arena: a, config: config, lock: lock, incarnation: incarnation, data: a.Data(),
		lanes: make([]readerLane, len(a.lanes)), epoch: a.header.Epoch.Load(),
		turn:  int(a.header.Turn.Load() % uint64(len(a.lanes))),
		watch: watch{patrol: newPatrol(), vacantSince: now()},
	}
	r.waiter.init(&a.header.ReaderBell, len(a.lanes)+1)
	r.undrained.Store(int64(len(r.lanes)))
	for i := range r.lanes {
		l := &r.lanes[i]
		l.Lane, l.reader, l.settled = &a.lanes[i], r, min(a.lanes[i].Settled.Load(), format.MaxIncarnation)
		l.queue = queue.NewConsumer(l.Lane, uint32(incarnation))
		l.units = make([]*[unitsPerGroup]Unit, (len(l.Records)+unitsPerGroup-1)/unitsPerGroup)
		l.refs.Store(1)
		l.dropLastOrphan()
		l.returnOrphans()
		r.watch.inherited = r.watch.inherited || l.inherited
	}
	return r, nil
}

func (a *Arena) claimReading(lock int) (incarnation uint64, err error) {
	locked, err := tryLock(lock, format.LockReader, platform.Exclusive)
	if err != nil {
		return 0, err
	}
	if !locked {
		return 0, abi.Errorf(abi.StatusBusy, "the arena has a reader already; close that one first")
	}
	incarnation = a.header.Reader.Load()>>1%math.MaxUint32 + 1
	if _, err := tryLock(lock, format.LockHolder+int64(incarnation), platform.Shared); err != nil {
		return 0, err
	}
	a.header.ReaderHome.Store(a.attachment)
	a.header.Reader.Store(incarnation<<1 | 1)
	return incarnation, nil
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
	if found.verdict == ready && !found.passed && !r.watch.inherited {
		return r.deliver(found, lane)
	}
	r.waiter.begin(timeout)
	defer r.stopWaiting(lane)
	return r.await(lane)
}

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

func (r *Reader) deliver(found finding, lane int) (*Unit, error) {
	u, err := found.lane.take()
	if err != nil {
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
	r.arena.header.Turn.Put(uint64(r.turn))
}

func (r *Reader) await(lane int) (*Unit, error) {
	for {
		if r.watch.patrol.due(r.waiter.clock) {
			r.countBlocked(lane)
			r.patrol(lane, r.waiter.clock)
		}
		// Read before the look, so that no unit committed before it is missed.
		shutDown := r.arena.isShutDown()
		found := r.look(lane)
		switch {
		case found.err != nil:
			return nil, found.err
		case found.verdict == stale:
			if err := found.lane.drop(); err != nil {
				return nil, err
			}
			continue
		case found.verdict == lost:
			return nil, found.lane.reportLoss(r.epoch)
		case found.verdict == ready:
			return r.deliver(found, lane)
		}
		if err := r.reasonToStop(found, lane, shutDown); err != nil {
			return nil, err
		}
		switch r.waiter.pause() {
		case timedOut:
			r.pollFor(lane)
			return nil, r.timedOut(found, lane)
		case cancelled:
			return nil, errCancelled
		case lookAgain:
		}
	}
}

// reasonToStop says why a reader that found no unit should not wait for one.
func (r *Reader) reasonToStop(found finding, lane int, shutDown bool) error {
	if found.verdict == ended || shutDown {
		// Random bytes must not pass for a clean end.
		if err := r.checkDamage(); err != nil {
			return err
		}
	}
	switch {
	case found.verdict == ended:
		r.sawEnd = r.sawEnd || lane == anyLane || len(r.lanes) == 1
		if lane != anyLane {
			return errEnd.InLane(lane)
		}
		return errEnd
	case shutDown:
		return errShutdown
	}
	return r.takeAlarm(lane)
}

func (r *Reader) stopWaiting(lane int) {
	r.countBlocked(lane)
	r.waiter.end()
}

func (r *Reader) countBlocked(lane int) {
	total := &r.arena.header.ReaderBlockedNs
	if lane != anyLane {
		total = &r.lanes[lane].ReaderBlockedNs
	}
	total.Put(total.Load() + r.waiter.blocked())
}

func (r *Reader) timedOut(found finding, lane int) error {
	if r.waiter.timeout == 0 {
		return errNothingUnread
	}
	var held, unclaimed int64
	for verdict, l := range r.awaited(lane) {
		held += l.refs.Load() - 1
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
	if r.poller != nil {
		r.poller.mu.Lock()
	}
	return nil
}

func (r *Reader) exit() {
	if r.poller != nil {
		r.poller.mu.Unlock()
	}
}

// Close frees the reading end for another reader. Units that are held stay valid.
func (r *Reader) Close() error {
	if r.closed {
		return errClosed("reader")
	}
	r.closed = true
	if r.poller != nil {
		r.poller.stop()
	}
	r.arena.header.Reader.Store(r.incarnation << 1)
	unlock(r.lock, format.LockReader)
	for i := range r.lanes {
		if r.lanes[i].refs.Add(-1) == 0 {
			r.laneDrained()
		}
	}
	return nil
}

// laneDrained keeps the holder's lock until the last unit has returned, so that
// a later reader leaves those units alone.
func (r *Reader) laneDrained() {
	if r.undrained.Add(-1) == 0 {
		r.arena.closeEndpoint(r.lock)
	}
}
