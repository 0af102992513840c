package arena

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A candidate is lost if it ends with no role. Nothing says which role it was to have, if any.
// So it matters only when a lane or a place is vacant, and too few candidates are left to fill them all.
// Whoever waits then ends that lane or place in its stead, and everyone hears of it in the usual way.

// threadGrace is how long the failure of a child that may be unrelated is ignored, so that a thread which
// has just been started can claim the lane.
const threadGrace = 200 * time.Millisecond

// creatorsSlot stands for the creator, which needs none.
const creatorsSlot = -1

type lostCandidate struct {
	format.Candidate
	slot int
	// lane and its status are set, and the rest made up, for a writer that was lost between two epochs.
	lane   *readerLane
	status format.Status
}

// survey is the state of every candidate at one time. It comes before the count of what is
// vacant, since a candidate takes its role before it gives up its slot.
type survey struct {
	// inherited and handed count those that live, by whether they are only forked children.
	inherited, handed int
	// processes has their ids, as far as they are known.
	processes []int
	// creator is whether the creator lives and has no role.
	creator bool
	lost    []lostCandidate
}

func (a *Arena) surveyCandidates() (s survey) {
	if a.isOpen() || a.header.Serial.Load() == 0 {
		return s
	}
	settleChildren()
	if a.isLocked(format.LockNoSlot) {
		s.handed += format.MaxLanes + format.MaxReaders
	}
	hasCreator := a.isLocked(format.LockCreator)
	if a.header.Creator.Load() == 0 {
		if s.creator = hasCreator; !hasCreator && !a.isNamed() {
			s.lost = append(s.lost, lostCandidate{Candidate: format.NewCandidate(0, format.Attached, 0), slot: creatorsSlot})
		}
	}
	var serials [len(a.header.Candidates)]uint64
	for slot := range a.header.Candidates {
		// Acquire (outcome), here and below.
		c := format.Candidate(a.header.Candidates[slot].Load())
		if serials[slot] = c.Serial(); isBlank(c) {
			continue
		}
		running := !a.hasGone(c)
		if !running {
			// A candidate records its outcome, or gives up its slot, before its lock goes.
			last := format.Candidate(a.header.Candidates[slot].Load())
			if running = last.Serial() != c.Serial(); !running {
				c = last
			}
		}
		if !running && c.IsForked() && c.Outcome() == format.Undecided {
			before := c
			if c, running = askAfter(c); c != before && !a.replaceCandidate(slot, before, c) {
				continue
			}
		}
		if running && c.Process() != 0 {
			s.processes = append(s.processes, c.Process())
		}
		switch {
		case running && (c.Kind() == format.Inherited || c.Kind() == format.Pooled):
			s.inherited++
		case running:
			s.handed++
		// Anyone may yet come to a named arena, and a pool that was terminated is no sign to the contrary.
		case isBlank(c) || hasVanished(c) || a.isNamed() && c.Kind() == format.Inherited && c.Outcome() == format.Undecided:
		default:
			s.lost = append(s.lost, lostCandidate{Candidate: c, slot: slot})
		}
	}
	// A candidate that attaches moves to a new slot, which may be one that was passed already.
	for slot, serial := range serials {
		if c := format.Candidate(a.header.Candidates[slot].Load()); c != 0 && c.Serial() != serial {
			s.handed++
		}
	}
	return s
}

// askAfter is for a forked child that has lost its lock and recorded nothing, as it also does at exec and at _exit.
func askAfter(c format.Candidate) (_ format.Candidate, running bool) {
	switch exit := platform.ExitOf(c.Process()); {
	case exit == platform.Running:
		return c, true
	case exit == platform.Succeeded || c.Kind() == format.Pooled:
		return c.With(format.Left), false
	// A child writes its process before any of the program runs in it, so one that has not was killed.
	case exit == platform.Failed || c.IsPresumedDead() || c.Kind() != format.Inherited || c.Process() == 0:
		return c.PresumingDeath(true), false
	}
	return c.With(format.Vanished), false
}

// replacements counts the processes that could fill a vacancy in a lost candidate's stead. otherRole
// says that a role of the other kind is vacant, which may have been the lost candidate's.
func (s *survey) replacements(x lostCandidate, otherRole bool) (count int) {
	if x.Kind() == format.Needed {
		return 0
	}
	count = s.handed
	// A child that was not handed the arena may still reach it by a global. But it must not hide the crash of one that was.
	if x.Kind() != format.Invited && (x.Kind() != format.Handed || x.Outcome() == format.Left) {
		count += s.inherited
	}
	if s.creator && (otherRole || x.Kind() == format.Inherited) {
		count++
	}
	return count
}

// consume reports whether the caller is the one to act on a lost candidate, which nobody then sees again.
func (a *Arena) consume(x lostCandidate) bool {
	if x.slot == creatorsSlot {
		return a.header.Creator.CompareAndSwap(0, format.CreatorHasRole)
	}
	return a.replaceCandidate(x.slot, x.Candidate, 0)
}

// forgetLostCandidates follows the start of an epoch, which has workers of its own.
func (a *Arena) forgetLostCandidates() {
	for _, x := range a.surveyCandidates().lost {
		a.consume(x)
	}
}

func (a *Arena) describeLostCandidate(x lostCandidate) string {
	who := "a process that had the channel"
	if x.Process() != 0 {
		who = fmt.Sprintf("process %d", x.Process())
	}
	switch x.Outcome() {
	case format.Left:
		return who + " left without using the channel"
	case format.Undecided:
		return who + " died before it used the channel"
	}
	cause := "its stderr may have the cause"
	if note, intact := a.header.ReadNote(x.Candidate); intact {
		cause = strings.ToValidUTF8(note, "")
	}
	return who + " failed before it used the channel: " + cause
}

// Suspect describes a failed process that a wait may be for, though another could replace it. It is empty if there is none.
func (a *Arena) Suspect() string {
	for _, x := range a.surveyCandidates().lost {
		if x.Outcome() != format.Left {
			return a.describeLostCandidate(x)
		}
	}
	return ""
}

func (a *Arena) countUnclaimedPlaces() (count int) {
	for i := range a.places {
		if a.places[i].LoadState() == 0 {
			count++
		}
	}
	return count
}

// giveUpOnLostReader is for a blocked writer. It gives the place that is in its way to a lost candidate.
func (a *Arena) giveUpOnLostReader() {
	if a.awaitedPlace() < 0 {
		return
	}
	s := a.surveyCandidates()
	vacantLane := false
	for i := range a.lanes {
		vacantLane = vacantLane || len(s.lost) > 0 && a.stateOf(&a.lanes[i]) == Unclaimed
	}
	for _, x := range s.lost {
		place := a.awaitedPlace()
		if place >= 0 && a.countUnclaimedPlaces() > s.replacements(x, vacantLane) && a.consume(x) {
			// Nobody holds the lock of this holder number, so the place's reader counts as dead.
			a.places[place].State.CompareAndSwap(0, uint64(format.NewReaderState(uint32(format.Proxy+place), true)))
		}
	}
}

// checkLostCandidates ends a vacant lane that a lost candidate must have been meant for. Where it cannot tell
// which lane that is, or the lost candidate did nothing wrong, it returns an error for the reader instead.
func (r *Reader) checkLostCandidates(lane int, clock time.Duration) error {
	a, w := r.arena, &r.watch
	suspectSince := w.suspectSince
	w.suspectSince = 0
	if a.isOpen() {
		return r.checkCreator()
	}
	if len(r.vacantLanes(lane)) == 0 {
		return nil
	}
	s, unclaimedPlace := a.surveyCandidates(), a.countUnclaimedPlaces() > 0
	for _, l := range r.vacantLanes(anyLane) {
		if status := l.LoadStatus(); status.Phase() == format.PhaseAbandoned || status == l.exitedFinished && l.Announced.Load() != 0 {
			s.lost = append(s.lost, lostCandidate{Candidate: format.NewCandidate(status.Incarnation(), format.Attached, -l.Index), lane: l, status: status})
		}
	}
	var alarm error
	for _, x := range s.lost {
		awaited, replacements := r.vacantLanes(lane), s.replacements(x, unclaimedPlace)
		if len(awaited) == 0 || len(r.vacantLanes(anyLane)) <= replacements {
			continue
		}
		if x.Kind() == format.Inherited {
			if w.suspectSince = cmp.Or(suspectSince, clock); r.isInGrace(w.suspectSince, clock) {
				continue
			}
		}
		switch {
		case x.lane != nil:
			x.lane.dead, x.lane.exitedFinished = x.status, 0
		case x.Outcome() == format.Left:
			w.alarmAbout, alarm = 0, abi.Errorf(abi.StatusWriterMissing, "%s, and nobody is left to claim lane %d; a worker with nothing to send must finish",
				a.describeLostCandidate(x), awaited[0].Index).InLane(awaited[0].Index)
		case replacements == 0:
			awaited[0].endFor(x, s.creator || x.Kind() == format.Inherited)
		case !w.told[x.Candidate]:
			w.alarmAbout, alarm = x.Candidate, abi.Errorf(statusOf(x), "%s, and too few are left to claim every lane", a.describeLostCandidate(x))
		}
	}
	return alarm
}

// isInGrace reports whether a suspicion is too young to act on. It keeps the reader's sleeps short meanwhile.
func (r *Reader) isInGrace(since, clock time.Duration) bool {
	r.waiter.idleSince = clock
	return clock-since < threadGrace
}

func statusOf(x lostCandidate) abi.Status {
	if x.Outcome() == format.Failed {
		return abi.StatusWriterFailed
	}
	return abi.StatusPeerDied
}

func (r *Reader) vacantLanes(lane int) (lanes []*readerLane) {
	for i := range r.lanes {
		if verdict, _ := r.lanes[i].inspect(r.epoch); verdict == vacant && (lane == anyLane || lane == i) {
			lanes = append(lanes, &r.lanes[i])
		}
	}
	return lanes
}

// endFor gives a vacant lane a writer that has failed or died, as the lost candidate did.
// inDoubt says that the creator or a thread may have been the one to send.
func (l *readerLane) endFor(x lostCandidate, inDoubt bool) {
	r, before := l.reader, l.LoadStatus()
	text := r.arena.describeLostCandidate(x)
	if x.Outcome() != format.Failed {
		text += fmt.Sprintf(", and nobody is left to claim lane %d", l.Index)
	}
	if inDoubt {
		text = strings.TrimSpace(text) + "\nIf another process or a thread was to send, have it open its writer before any worker can fail."
	}
	if verdict, _ := l.inspect(r.epoch); verdict != vacant || !r.arena.consume(x) {
		return
	}
	incarnation, phase := before.Incarnation()+1, format.PhaseActive
	if x.Outcome() == format.Failed {
		phase = format.PhaseFailed
		messageOf(l.Lane, incarnation).Write(incarnation, text)
	}
	status := format.NewStatus(incarnation, r.epoch, phase)
	l.History[before.Incarnation()%format.HistorySize].Store(uint64(before))
	if !l.Status.CompareAndSwap(uint64(before), uint64(status)) {
		return
	}
	if l.dead, l.standIn, l.standInFor = status, status, text; r.watch.told[x.Candidate] {
		l.loss = status
		_ = l.reportLoss(r.epoch)
	}
	r.arena.wakeReader()
}

// checkCreator tells a reader of an open arena, once, that the one process which could end it has died.
func (r *Reader) checkCreator() error {
	a, creator := r.arena, format.NewCandidate(0, format.Attached, 0)
	if a.isNamed() || r.watch.told[creator] || a.isLocked(format.LockCreator) || a.header.Creator.Load()&format.CreatorLeft != 0 {
		return nil
	}
	r.watch.alarmAbout = creator
	return abi.Errorf(abi.StatusPeerDied, "the process that made the channel has gone without closing it")
}
