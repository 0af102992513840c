package arena

import (
	"time"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
	"arrowdev/arena/internal/queue"
)

// A machine may have hundreds of idle workers, so a process that did not create an arena suspends its
// maintenance once that has nothing left to do. Whatever makes work for it starts it again: a call of
// the writer, a unit that a reader here takes, or the return of one of the writer's units.

// suspendedBell is the writer's bell while maintenance sleeps on it. A writer never sets this value, so
// that sleep cannot outlast the suspension.
const suspendedBell = 2

const forever = 10_000 * time.Hour

func (a *Arena) suspendIfIdle(clock time.Duration) {
	m := &a.maintenance
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stopped || a.isCreator || !platform.Native {
		return
	}
	if activity := a.activity(); activity != m.activity {
		m.activity, m.activeAt = activity, clock
	}
	if clock-m.activeAt < idleLife {
		return
	}
	// The flag is cleared before the checks, so work that they miss sets it again.
	m.needed.Store(false)
	if a.hasBackgroundWork() || !a.suspendLanes() || a.activity() != m.activity {
		m.needed.Store(true)
	}
}

// activity changes when a lane that is maintained here has a unit committed or returned.
func (a *Arena) activity() uint64 {
	sum := uint64(1)
	for i := range a.usedLanes() {
		if lane := &a.lanes[i]; a.maintenance.lanes[i].wanted.Load() {
			sum = format.Mix(sum, queue.Fingerprint(lane))
		}
	}
	return sum
}

// hasBackgroundWork reports whether a fork, a close or a pinned step still needs the timer.
func (a *Arena) hasBackgroundWork() bool {
	a.steps.mu.Lock()
	found := a.steps.lanes != nil || a.isClosedWithViews.Load()
	a.steps.mu.Unlock()
	for _, r := range a.listReaders() {
		r.mu.Lock()
		found = found || len(r.inherited) > 0 || r.mayEvict
		r.mu.Unlock()
	}
	return found
}

// suspendLanes reports whether no lane needs the timer. Nothing would say when another process's lane has memory to give back.
func (a *Arena) suspendLanes() bool {
	for i := range a.usedLanes() {
		lane, maintained := &a.lanes[i], &a.maintenance.lanes[i]
		if space := maintained.space.Load(); space != nil {
			if !space.suspend() {
				return false
			}
		} else if maintained.wanted.Load() && int64(lane.Backed.Load()) > lane.TableBytes() {
			return false
		}
	}
	return true
}

// suspend gives back all free memory, and has the next return start maintenance again.
// A reader's death rings no bell, and steps that are kept for an upload must yield to pressure.
func (s *laneSpace) suspend() bool {
	if !s.mu.TryLock() {
		return false
	}
	defer s.mu.Unlock()
	a, bell := s.arena, &s.lane.WriterBell
	if a.maintenance.lanes[s.lane.Index].space.Load() != s || a.severalReaders() || s.expectsUpload() || s.lane.WakeAt.Load() != 0 {
		return false
	}
	if s.suspended = true; bell.CompareAndSwap(0, suspendedBell) {
		go func() {
			platform.Sleep(bell, suspendedBell, forever, 0)
			if a.tryRetain() {
				defer a.Release()
				// The sleep may have ended early, and the next suspension needs a new one.
				ring(bell)
				a.startMaintenance()
			}
		}()
	}
	if s.producer.CollectAll() != nil {
		return false
	}
	s.producer.Trim(0)
	return bell.Load() == suspendedBell
}

// resume needs mu.
func (s *laneSpace) resume() {
	s.suspended = false
	ring(&s.lane.WriterBell)
	s.arena.startMaintenance()
}
