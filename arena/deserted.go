package arena

import (
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A forked child that ends well with no role may have had nothing to do with the arena, and a thread of this
// process may yet take the role, or fork a worker. So a wait is hopeless only if nothing else here can run either.

// IsDeserted reports whether other processes have had this anonymous arena, and none has it any more but a
// creator that joins this one. With checkThreads, each of the host's other threads must also be asleep until a thread of this process wakes it.
func (a *Arena) IsDeserted(checkThreads bool) bool {
	if !a.tryRetain() {
		return false
	}
	defer a.Release()
	// A thread may fork a worker just before it goes to sleep, so the locks are asked again.
	return !a.isNamed() && !a.isOpen() && a.header.Serial.Load() > 0 && a.peersAreGone() && (!checkThreads || platform.OtherThreadsAreParked() && a.peersAreGone())
}

func (a *Arena) peersAreGone() bool {
	free := func(from, to int64) bool {
		return platform.ProbeRange(a.file.private, from, to-from) == platform.Unlocked
	}
	const afterCandidates = format.LockCandidate + format.Serials
	if a.header.CreatorJoins.Load() != uint64(ownProcess) {
		return free(format.LockNoSlot, afterCandidates) && free(format.LockPresence, format.LockPresence+1)
	}
	// The creator's attachment is the first. This process keeps the lock that it was forked with, and so do its children.
	own := format.LockCandidate + int64(a.forkedSerial)
	return free(format.LockAttachment+2, own) && free(own+1, afterCandidates) && len(platform.RunningChildren()) == 0
}

// isHopeless reports whether nothing is left to end a wait that has no timeout. Once a stranger has come
// by a token, more may. A binding that waits in slices draws this conclusion itself, from IsDeserted.
func (a *Arena) isHopeless(w *waiter) bool {
	return w.timeout < 0 && w.slept && a.header.Strangers.Load() == 0 && a.IsDeserted(true) && len(platform.RunningChildren()) == 0
}
