package arena

import (
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
	"arrowdev/arena/internal/queue"
)

// maintenancePeriod is how often arenas are maintained in the background, so that memory returns
// and dead readers are cleared up after even while nobody calls.
const maintenancePeriod = 500 * time.Millisecond

// process lists the arenas that have had a reader here, or need maintenance. One goroutine
// maintains them all, for as long as any needs it.
var process struct {
	mu      sync.Mutex
	arenas  map[*Arena]bool
	running bool
	// abandoned lists the files to empty once the other processes have left them.
	abandoned []abandonedFile
	// forking is set between BeforeFork and Done, and forks counts them.
	forking bool
	forks   atomic.Int64
}

// maintenance is an attachment's part in that.
type maintenance struct {
	needed atomic.Bool
	fault  atomic.Pointer[abi.Error]
	// mu is held during a round, which therefore needs no reference to the arena.
	mu      sync.Mutex
	stopped bool
	lanes   []maintainedLane
	// The arena's activity has had this value since activeAt.
	activity uint64
	activeAt time.Duration
}

type maintainedLane struct {
	// space is set while this attachment has the lane's writer, and that has shared it.
	space atomic.Pointer[laneSpace]
	// wanted is whether to maintain the lane when it has no writer. An arena's creator and
	// its readers maintain them all, and a writer's process only its own.
	wanted atomic.Bool

	// The lane has had no writer and this status since vacantSince.
	status      format.Status
	vacantSince time.Duration
	// trimmed is the lane's fingerprint when it was last trimmed.
	trimmed  uint64
	pressure uint64
}

func register(a *Arena) {
	process.mu.Lock()
	defer process.mu.Unlock()
	registerLocked(a)
}

// registerReader lists a reader for forks to find, or tells it of the fork that has missed it.
func registerReader(r *Reader) {
	process.mu.Lock()
	defer process.mu.Unlock()
	r.forking = process.forking
	r.arena.mu.Lock()
	r.arena.readers = append(r.arena.readers, r)
	r.arena.mu.Unlock()
	registerLocked(r.arena)
}

// setForking returns every reader that the change concerns.
func setForking(forking bool) (readers []*Reader) {
	process.mu.Lock()
	defer process.mu.Unlock()
	process.forking = forking
	for a := range process.arenas {
		readers = append(readers, a.listReaders()...)
	}
	return readers
}

func registerLocked(a *Arena) {
	if process.arenas == nil {
		process.arenas = map[*Arena]bool{}
	}
	process.arenas[a] = true
	if a.maintenance.needed.Load() {
		startBackground()
	}
}

// startBackground needs process.mu.
func startBackground() {
	if !process.running {
		process.running = true
		go maintainArenas()
	}
}

func registeredArenas() []*Arena {
	process.mu.Lock()
	defer process.mu.Unlock()
	return slices.Collect(maps.Keys(process.arenas))
}

// retainArenas returns the wanted ones that are still open, with a reference to each.
func retainArenas(wanted func(*Arena) bool) (arenas []*Arena, release func()) {
	arenas = slices.DeleteFunc(registeredArenas(), func(a *Arena) bool { return !wanted(a) || !a.tryRetain() })
	return arenas, func() {
		for _, a := range arenas {
			a.Release()
		}
	}
}

// startMaintenance needs a reference to the arena.
func (a *Arena) startMaintenance() {
	if !a.maintenance.needed.Swap(true) {
		register(a)
	}
}

func (a *Arena) maintainAllLanes() {
	for i := range a.maintenance.lanes {
		a.maintenance.lanes[i].wanted.Store(true)
	}
	if a.geometry.Growing() || a.severalReaders() || a.backed() > a.reserved {
		a.startMaintenance()
	}
}

func (a *Arena) stopMaintenance() {
	process.mu.Lock()
	delete(process.arenas, a)
	process.mu.Unlock()
	a.maintenance.mu.Lock()
	defer a.maintenance.mu.Unlock()
	a.maintenance.stopped = true
}

func maintainArenas() {
	for anyNeedsMaintenance() {
		time.Sleep(maintenancePeriod)
		for _, a := range registeredArenas() {
			if a.maintenance.needed.Load() {
				a.maintainSafely(a.maintain)
				a.maintainSafely(a.evictAfterForks)
				a.maintainSafely(a.suspendIfIdle)
			}
		}
		emptyAbandonedFiles()
		settleChildren()
		checkJoins()
	}
}

func anyNeedsMaintenance() bool {
	process.mu.Lock()
	defer process.mu.Unlock()
	for a := range process.arenas {
		if a.maintenance.needed.Load() {
			return true
		}
	}
	process.running = len(process.abandoned) > 0
	return process.running
}

// maintainSafely outlives a fault, as when somebody has cut a named arena's file short.
// There is no caller to tell, so the endpoints' next checks report it.
func (a *Arena) maintainSafely(job func(clock time.Duration)) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			a.maintenance.needed.Store(false)
			a.maintenance.fault.Store(abi.Errorf(abi.StatusDamaged, "the arena is damaged: maintaining it failed with %v; create the arena again", cause))
		}
	}()
	job(now())
}

func (a *Arena) evictAfterForks(time.Duration) {
	if !a.tryRetain() {
		return
	}
	defer a.Release()
	for _, r := range a.listReaders() {
		r.evictAfterForks()
	}
}

// maintain leaves damage for the endpoints to report.
func (a *Arena) maintain(clock time.Duration) {
	for _, r := range a.listReaders() {
		if r.sweepWindows(); r.releaseInherited() {
			r.finish()
		}
	}
	a.maintenance.mu.Lock()
	defer a.maintenance.mu.Unlock()
	if a.maintenance.stopped || a.checkHeader() != nil {
		return
	}
	for i := range a.usedLanes() {
		maintained := &a.maintenance.lanes[i]
		if space := maintained.space.Load(); space != nil {
			maintained.maintainForWriter(space, clock)
		} else if maintained.wanted.Load() {
			a.maintainVacantLane(&a.lanes[i], maintained, clock)
		}
	}
	a.reportEndedSteps()
}

// maintainForWriter leaves a writer that is in a call to do its own maintenance.
func (t *maintainedLane) maintainForWriter(space *laneSpace, clock time.Duration) {
	if !space.mu.TryLock() {
		return
	}
	defer space.mu.Unlock()
	if t.space.Load() == space {
		_ = space.maintain(clock)
	}
}

// maintainVacantLane keeps a lane's memory for a while, since another writer often follows.
func (a *Arena) maintainVacantLane(lane *format.Lane, t *maintainedLane, clock time.Duration) {
	status, pressure := lane.LoadStatus(), a.header.Pressure.Load()
	hasSteps, pressed := int64(lane.Backed.Load()) > lane.TableBytes(), pressure != t.pressure || a.isClosedWithViews.Load()
	t.pressure = pressure
	if status == t.status && !a.severalReaders() && queue.Fingerprint(lane)+1 == t.trimmed {
		return
	}
	if status == 0 || !hasSteps && !a.severalReaders() || !a.borrowSpace(lane) {
		t.vacantSince = 0
		return
	}
	defer unlock(a.file.private, format.LockSpace+int64(lane.Index))
	if t.vacantSince == 0 || status != t.status {
		t.status, t.vacantSince, t.trimmed = status, clock, 0
	}
	if a.severalReaders() {
		_ = (&laneSpace{arena: a, lane: lane}).returnDeadReadersUnits()
	}
	if fingerprint := queue.Fingerprint(lane); hasSteps && (pressed || clock-t.vacantSince >= idleLife) && fingerprint+1 != t.trimmed {
		t.trimmed = fingerprint + 1
		a.trimLane(lane)
	}
}

func (a *Arena) borrowSpace(lane *format.Lane) bool {
	locked, _ := tryLock(a.file.private, format.LockSpace+int64(lane.Index), platform.Exclusive)
	return locked
}

func (a *Arena) trimLane(lane *format.Lane) {
	if space, err := a.manageSpace(lane, nil); err == nil && space.producer.Trim(0) {
		a.wakeWriters()
	}
}

// trimAllLanes is for the last process to leave an arena that outlasts its descriptors.
func (a *Arena) trimAllLanes() {
	for i := range a.usedLanes() {
		if lane := &a.lanes[i]; int64(lane.Backed.Load()) > lane.TableBytes() && a.borrowSpace(lane) {
			a.trimLane(lane)
		}
	}
}
