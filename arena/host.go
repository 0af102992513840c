package arena

import (
	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/platform"
)

// Host lets the embedding program supply services. Every field is optional.
type Host struct {
	// OpenPrivate opens a descriptor that a forked child must not keep, because
	// an inherited lock would make a dead parent look alive.
	OpenPrivate func(path string, flags int) (int, error)
	// DuplicatePrivate gives such a copy of a descriptor, or a negative number.
	DuplicatePrivate func(fd int) int
	ClosePrivate     func(fd int)
	// WatchForks is called for each arena. A host that forks must use BeforeFork from then on.
	WatchForks func()
	// RecordExit has the host write to a slot how this process exits, until ForgetExit.
	// That reports false if it is too late, and the slot must stay mapped.
	RecordExit func(CandidateSlot)
	ForgetExit func(CandidateSlot) bool
}

func (h Host) recordExit(slot CandidateSlot) {
	if h.RecordExit != nil && slot.Value != 0 {
		h.RecordExit(slot)
	}
}

func (h Host) forgetExit(slot CandidateSlot) bool {
	return h.ForgetExit == nil || slot.Value == 0 || h.ForgetExit(slot)
}

// reopen returns a private open file description of fd's file, to lock through.
func (h Host) reopen(fd int) (int, error) {
	open := h.OpenPrivate
	if open == nil {
		open = func(path string, flags int) (int, error) { return unix.Open(path, flags, 0) }
	}
	path, err := platform.PathOf(fd)
	private := -1
	if err == nil {
		err = platform.Retry(func() (err error) {
			private, err = open(path, unix.O_RDWR|unix.O_CLOEXEC)
			return err
		})
	}
	if err != nil {
		return -1, systemError(err, "open the arena again as %s", path)
	}
	if !sameFile(fd, private) {
		h.closePrivate(private)
		return -1, abi.Errorf(abi.StatusNotFound, "%s is no longer this arena; open writers and readers before unlinking it", path)
	}
	return private, nil
}

// closePrivate unlocks first, in case a child that forked behind the host's
// back, or has yet to run its fork handler, shares the description.
func (h Host) closePrivate(fd int) {
	platform.UnlockAll(fd)
	h.closeKeepingLocks(fd)
}

// closeKeepingLocks leaves the locks to any mapping of fd.
func (h Host) closeKeepingLocks(fd int) {
	if h.ClosePrivate != nil {
		h.ClosePrivate(fd)
		return
	}
	_ = unix.Close(fd)
}
