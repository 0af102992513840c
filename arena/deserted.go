package arena

import (
	"sync/atomic"
	"time"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A forked child that ends well with no role may have had nothing to do with the arena, and a thread of this
// process may yet take the role, or fork a worker. So a wait is hopeless only if nothing else here can run either.

// NoteEndlessWait lets other processes see that the caller is in a wait with no timeout. It reports whether others
// have had this anonymous arena, and none has it any more. With checkThreads, both hold only if each of the
// host's other threads is asleep until a thread of this process wakes it.
func (a *Arena) NoteEndlessWait(checkThreads bool) (deserted bool) {
	if !a.tryRetain() {
		return false
	}
	defer a.Release()
	if a.isNamed() || a.isOpen() || a.header.Serial.Load() == 0 {
		return false
	}
	if a.standstill.holds() || !checkThreads || platform.OtherThreadsAreParked() {
		a.standstill.renew()
	}
	others := func(at, count int64) bool { return platform.ProbeRange(a.file.private, at, count) != platform.Unlocked }
	peersGone := func() bool { return !others(format.LockNoSlot, format.Serials+1) && !others(format.LockPresence, 1) }
	// A thread may fork a worker just before it goes to sleep, so the locks are asked again.
	return peersGone() && (!checkThreads || platform.OtherThreadsAreParked() && peersGone())
}

// isHopeless reports whether nothing is left to end a wait that has no timeout. Once a stranger has come
// by a token, more may. A binding that waits in slices draws this conclusion itself, from NoteEndlessWait.
func (a *Arena) isHopeless(w *waiter) bool {
	return w.timeout < 0 && w.clock-w.start >= firstSleep && a.NoteEndlessWait(true) && a.header.Strangers.Load() == 0 && len(platform.RunningChildren()) == 0
}

// standstill is the time until which this process counts as able to do nothing but wait on an arena.
// It runs out, since a binding that waits in slices does not say when Ctrl-C has ended the wait.
type standstill struct{ until atomic.Int64 }

func (s *standstill) renew()      { s.until.Store(int64(now() + stallSilence)) }
func (s *standstill) end()        { s.until.Store(0) }
func (s *standstill) holds() bool { return now() < time.Duration(s.until.Load()) }
