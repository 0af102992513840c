package arena

import (
	"os"
	"slices"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A candidate is a process that has the arena, and may yet open a writer or a reader: a forked child,
// one that was handed a descriptor, or one that has attached. Each has a slot in the header and holds
// a lock, so the kernel can tell whether anyone may still come. lostcandidate.go draws the conclusions.

// CandidateSlot tells a host where to record how its process exits; see format.Candidate.
type CandidateSlot struct {
	// Word and Note are the addresses of the slot and of the header's NoteOwner.
	Word, Note uintptr
	Value      uint64
}

// candidate is one registration. Its mapping of the header keeps its lock.
type candidate struct {
	CandidateSlot
	mapping []byte
	// index is the slot's, if it has one.
	index int
}

// registerCandidate gives who a serial, locked through fd, and a slot. The slot is -1 if none is to be had.
func (a *Arena) registerCandidate(fd int, who format.Candidate) (slot int, value format.Candidate) {
	value = who | format.NewCandidate(a.header.Serial.Add(1)%(format.Serials-1)+1, 0, 0)
	if locked, _ := tryLock(fd, format.LockCandidate+int64(value.Serial()), platform.Shared); !locked {
		return -1, 0
	}
	// A slot that says nothing is taken before one that tells of a lost candidate.
	for _, reusable := range []func(format.Candidate) bool{isBlank, hasVanished, a.hasGone} {
		for slot := range a.header.Candidates {
			if old := format.Candidate(a.header.Candidates[slot].Load()); reusable(old) && a.replaceCandidate(slot, old, value) {
				return slot, value
			}
		}
	}
	_, _ = tryLock(fd, format.LockNoSlot, platform.Shared)
	return -1, 0
}

func isBlank(c format.Candidate) bool {
	return c == 0 || c.Outcome() == format.Left && (c.Kind() == format.Inherited || c.Kind() == format.Attached) ||
		c.Outcome() != format.Undecided && c.Kind() == format.Pooled
}

// hasVanished may yet be put right by the child's parent; see children.go.
func hasVanished(c format.Candidate) bool { return c.Outcome() == format.Vanished }

func (a *Arena) hasGone(c format.Candidate) bool {
	return c.Outcome() != format.Undecided || !a.isLocked(format.LockCandidate+int64(c.Serial()))
}

func (a *Arena) replaceCandidate(slot int, old, value format.Candidate) bool {
	if !a.header.Candidates[slot].CompareAndSwap(uint64(old), uint64(value)) {
		return false
	}
	a.header.NoteOwner.CompareAndSwap(old.Serial(), 0)
	return true
}

// newCandidate returns nil if the process is short of descriptors or mappings, and so goes unrecorded.
func (a *Arena) newCandidate(host Host, who format.Candidate) *candidate {
	fd, err := host.reopen(a.file.fd)
	if err != nil {
		return nil
	}
	defer host.closeKeepingLocks(fd)
	c := new(candidate)
	if c.mapping, err = platform.Map(fd, 0, pageSize, false); err != nil {
		return nil
	}
	if slot, value := a.registerCandidate(fd, who); slot >= 0 {
		header := (*format.Header)(unsafe.Pointer(&c.mapping[0]))
		c.index = slot
		c.CandidateSlot = CandidateSlot{uintptr(unsafe.Pointer(&header.Candidates[slot])), uintptr(unsafe.Pointer(&header.NoteOwner)), uint64(value)}
	}
	return c
}

// Invite returns a descriptor for one new process, which passes it to AttachDescriptor. The caller closes
// it once it has been passed on. If that process ends without opening a writer or a reader, nobody waits for it.
func (a *Arena) Invite() (int, error) {
	if !a.tryRetain() {
		return -1, errClosed("arena")
	}
	defer a.Release()
	fd, err := Host{}.reopen(a.file.fd)
	if err == nil && !a.isOpen() {
		a.registerCandidate(fd, format.NewCandidate(0, format.Invited, 0))
	}
	return fd, err
}

// announce makes a process that has attached a candidate, in place of what it was from its fork or its invitation.
func (a *Arena) announce() {
	if a.isOpen() {
		return
	}
	kind, replaced := format.Attached, []int(nil)
	for slot := range a.header.Candidates {
		switch c := format.Candidate(a.header.Candidates[slot].Load()); {
		case c == 0 || c.Outcome() != format.Undecided:
		case c.IsForked() && c.Process() == os.Getpid():
			// Its lock has gone if this process has called exec since.
			if a.announced, replaced = true, append(replaced, slot); !a.hasGone(c) {
				kind = format.Involved
			}
			if c.Kind() == format.Handed {
				kind = format.Handed
			}
		case c.Kind() == format.Invited && c.Process() == 0 && a.carriesLock(format.LockCandidate+int64(c.Serial())):
			a.announced, kind, replaced = true, format.Invited, append(replaced, slot)
		}
	}
	if !a.announced {
		a.header.Strangers.Store(1)
	}
	if a.candidate = a.newCandidate(a.host, format.NewCandidate(0, kind, os.Getpid())); a.candidate != nil {
		platform.ExcludeFromForks(a.candidate.mapping)
		a.host.recordExit(a.candidate.CandidateSlot)
	}
	for _, slot := range replaced {
		a.header.Candidates[slot].Store(0)
	}
	// An invitation's lock must not pass to this process's children.
	platform.UnlockAll(a.file.fd)
}

// carriesLock reports whether the descriptor that the arena was attached by holds a lock.
func (a *Arena) carriesLock(at int64) bool {
	return platform.Probe(a.file.private, at) != platform.Unlocked && !a.isLocked(at)
}

// takeRole follows a try at opening a writer or a reader. A process that got the role, or found it filled, is no candidate any more.
func (a *Arena) takeRole(err error) {
	if err != nil && abi.StatusOf(err) != abi.StatusBusy {
		return
	}
	if a.isCreator {
		a.header.Creator.Set(format.CreatorHasRole)
	}
	// A process in another container may have the same id, so one that came by name is known by its serial.
	own := map[uint64]bool{}
	for _, other := range registeredArenas() {
		other.mu.Lock()
		if other.geometry.ID == a.geometry.ID && other.candidate != nil {
			own[format.Candidate(other.candidate.Value).Serial()] = true
		}
		other.mu.Unlock()
	}
	for slot := range a.header.Candidates {
		if c := format.Candidate(a.header.Candidates[slot].Load()); c != 0 && (own[c.Serial()] || c.Kind() != format.Attached && c.Process() == os.Getpid()) {
			a.replaceCandidate(slot, c, 0)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.dropCandidate()
}

func (a *Arena) dropCandidate() {
	if a.candidate != nil && a.host.forgetExit(a.candidate.CandidateSlot) {
		platform.Unmap(a.candidate.mapping)
	}
	a.candidate = nil
}

// withdraw is for an attachment that closes with no role. An invited or forked process may yet exit
// with a failure, which is the better account, so its registration lasts.
func (a *Arena) withdraw() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.candidate == nil {
		return
	}
	own := format.Candidate(a.candidate.Value)
	for slot := 0; own != 0 && slot < len(a.header.Candidates); slot++ {
		a.header.Candidates[slot].CompareAndSwap(uint64(own), uint64(own.With(format.Left)))
	}
	if own.Kind() == format.Attached || a.host.RecordExit == nil {
		a.dropCandidate()
	}
}

// Worker describes a child that is about to be forked, and that records every end of its own but a death.
type Worker struct {
	// Pooled says that a pool ends or replaces it at will.
	Pooled bool
	handed []uint64
}

// Hand says that the worker is to use an arena.
func (w *Worker) Hand(a *Arena) { w.handed = append(w.handed, a.geometry.ID) }

func (w *Worker) candidateFor(a *Arena) format.Candidate {
	kind := format.Inherited
	switch {
	case w == nil:
	case slices.Contains(w.handed, a.geometry.ID):
		kind = format.Handed
	case w.Pooled:
		kind = format.Pooled
	}
	return format.NewCandidate(0, kind, 0).PresumingDeath(w != nil)
}

// announceChild makes the child of a fork in progress a candidate.
func (f *Fork) announceChild(a *Arena, worker *Worker) {
	if !a.tryRetain() {
		return
	}
	// The last release closes descriptors, which the host may not allow during a fork.
	defer func() {
		if refs := a.refs.Load(); refs == 1 || !a.refs.CompareAndSwap(refs, refs-1) {
			go a.Release()
		}
	}()
	if a.isOpen() || a.closed.Load() || a.isShutDown() {
		return
	}
	c := a.newCandidate(Host{}, worker.candidateFor(a))
	if c == nil {
		return
	}
	if f.childLocks = append(f.childLocks, c.mapping); c.Value == 0 {
		return
	}
	if !a.isNamed() {
		a.forks.Add(1)
		a.startMaintenance()
	}
	f.Candidates = append(f.Candidates, c.CandidateSlot)
	f.toWatch = append(f.toWatch, childSlot{a, c.index, format.Candidate(c.Value).Serial()})
}
