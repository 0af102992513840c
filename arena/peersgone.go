package arena

import (
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A forked child that exits with status 0 and no role may have had nothing to do with the arena, and a thread
// of this process may yet take the role, or fork a worker. So a wait is hopeless only if nothing else here can run either.

// PeersGone reports whether other processes have had this anonymous arena, and none has it any more.
func (a *Arena) PeersGone() bool {
	if !a.tryRetain() {
		return false
	}
	defer a.Release()
	others := func(at, count int64) bool { return platform.ProbeRange(a.file.private, at, count) != platform.Unlocked }
	return !a.isNamed() && !a.isOpen() && a.header.Serial.Load() > 0 &&
		!others(format.LockNoSlot, format.Serials+1) && !others(format.LockPresence, 1)
}

// isHopeless reports whether nothing is left to end a wait that has no timeout. Once a process has come
// by a token, more may. A binding that waits in slices draws this conclusion itself, from PeersGone.
func (a *Arena) isHopeless(w *waiter) bool {
	return w.timeout < 0 && w.slept && a.children.Load() == a.header.Serial.Load() && a.PeersGone() &&
		platform.OtherThreadsAreParked() && !platform.HasRunningChild()
}
