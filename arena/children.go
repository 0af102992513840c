package arena

import (
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A forked child that is killed, or that calls _exit or exec, records no outcome. /proc has its status only until
// the program waits for it. So its parent keeps a pidfd, through which Linux 6.15 and later tell it afterwards too.

// mostWatched bounds the descriptors that this takes from the host. The oldest child makes way for a new one.
const mostWatched = 16

// watched lists the children that are candidates by their fork alone. An arena
// leaves the list before it is unmapped, so mu stands in for a reference.
var watched struct {
	mu       sync.Mutex
	children []*child
}

type child struct {
	// pidfd is negative if none was to be had.
	pid, pidfd int
	host       Host
	slots      []childSlot
}

type childSlot struct {
	arena  *Arena
	index  int
	serial uint64
}

// load also reports whether the slot is still the child's, and its status is still wanted.
func (s childSlot) load() (format.Candidate, bool) {
	c := format.Candidate(s.arena.header.Candidates[s.index].Load())
	return c, c.Serial() == s.serial && c.Kind() == format.Inherited && !s.arena.isNamed() && (c.Outcome() == format.Undecided || c.Outcome() == format.Vanished)
}

// needsNoWatch also frees the slot if no child came of the fork: nobody has its lock, and nobody has written to it.
func (s childSlot) needsNoWatch() bool {
	if s.arena.refs.Load() == 0 {
		return true
	}
	c, wanted := s.load()
	forkFailed := c.Serial() == s.serial && c.Process() == 0 && s.arena.hasGone(c)
	return forkFailed && s.arena.replaceCandidate(s.index, c, 0) || !wanted
}

// watchChild follows a fork, on the thread that made it. A child that cannot be watched is like one on an older kernel.
func watchChild(slots []childSlot) {
	defer settleChildren()
	watched.mu.Lock()
	defer watched.mu.Unlock()
	if slots = slices.DeleteFunc(slots, childSlot.needsNoWatch); len(slots) == 0 {
		return
	}
	c := &child{host: slots[0].arena.host, slots: slots}
	c.pid, c.pidfd = platform.OpenNewestChild()
	if inheritable := c.pidfd; inheritable >= 0 && c.host.DuplicatePrivate != nil {
		c.pidfd = c.host.DuplicatePrivate(inheritable)
		_ = unix.Close(inheritable)
	}
	watched.children = append(watched.children, c)
}

// settleChildren records how the children that have been waited for ended, and stops watching those that need it no more.
func settleChildren() {
	watched.mu.Lock()
	defer watched.mu.Unlock()
	watched.children = slices.DeleteFunc(watched.children, (*child).settle)
	if len(watched.children) > mostWatched {
		watched.children[0].stop()
		watched.children = slices.Delete(watched.children, 0, 1)
	}
}

func (c *child) settle() (done bool) {
	exit := platform.ReapedExitOf(c.pidfd)
	return c.dropSlots(func(s childSlot) bool {
		value, wanted := s.load()
		// The newest child may have been another, if the program has waited for this one already.
		if !wanted || value.Process() != c.pid || exit != platform.Succeeded && exit != platform.Failed {
			return !wanted || exit != platform.Running
		}
		// The outcome is left open, since a process that the child has forked may still have its lock.
		return s.arena.replaceCandidate(s.index, value, value.With(format.Undecided).PresumingDeath(exit == platform.Failed))
	})
}

// dropSlots stops watching the child once it has no slot left.
func (c *child) dropSlots(drop func(childSlot) bool) (done bool) {
	c.slots = slices.DeleteFunc(c.slots, drop)
	if done = len(c.slots) == 0; done {
		c.stop()
	}
	return done
}

func (c *child) stop() {
	if c.pidfd >= 0 {
		c.host.closeKeepingLocks(c.pidfd)
	}
}

// forgetChildren follows the release of the last reference.
func (a *Arena) forgetChildren() {
	watched.mu.Lock()
	defer watched.mu.Unlock()
	watched.children = slices.DeleteFunc(watched.children, func(c *child) bool {
		return c.dropSlots(func(s childSlot) bool { return s.arena == a })
	})
}
