package arena

import (
	"os"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// stateOfPlace also returns the word that it judged by. A reader changes that before
// it unlocks, so an unchanged word with no lock is a death.
func (a *Arena) stateOfPlace(p *format.Place) (LaneState, format.ReaderState) {
	switch word := p.LoadState(); {
	case word == 0:
		return Unclaimed, word
	case !word.IsOpen():
		return Finished, word
	case !a.isLocked(format.LockHolder+int64(word.Holder())) && p.LoadState() == word:
		return Dead, word
	default:
		return Open, word
	}
}

// census is the state of every place at one time.
type census struct {
	states [format.MaxReaders]LaneState
	words  [format.MaxReaders]format.ReaderState
	// left has a bit for each place whose reader has died or closed.
	left uint64
}

func (a *Arena) takeCensus() (c census) {
	for i := range a.places {
		if c.states[i], c.words[i] = a.stateOfPlace(&a.places[i]); c.states[i] != Open && c.states[i] != Unclaimed {
			c.left |= 1 << i
		}
	}
	return c
}

// expectsReader reports whether a reader is open, or some process is there to open one.
func (a *Arena) expectsReader(blocked bool) bool {
	var unclaimed, closed, died bool
	for i := range a.places {
		state, _ := a.stateOfPlace(&a.places[i])
		if state == Open {
			return true
		}
		unclaimed, closed, died = unclaimed || state == Unclaimed, closed || state == Finished, died || state == Dead
	}
	hasCreator := a.isLocked(format.LockCreator)
	switch {
	case closed && a.isLocked(format.LockAttachment+int64(a.header.ReaderHome.Load()%format.LockHolder)) && (!blocked || !a.severalReaders()):
		return true
	case closed && hasCreator && a.isNamed() && !blocked:
		// The units wait under the name for the next reader.
		return true
	case !unclaimed:
		return false
	case hasCreator:
		return true
	case !closed && !died && a.header.Creator.Load()&format.CreatorLeft != 0 && (a.sawCreator || !a.isNamed()):
		// The creator has handed the arena on, and the first reader may be on its way.
		return true
	}
	// A candidate gives up its slot only once it is open.
	s := a.surveyCandidates()
	return s.inherited+s.handed > 0 || a.hasOpenReader()
}

func (a *Arena) hasOpenReader() bool {
	return platform.ProbeRange(a.file.fd, format.LockReader, format.MaxReaders) != platform.Unlocked
}

// awaitedPlace finds a place that has had no reader and that holds the writers back, or is -1.
func (a *Arena) awaitedPlace() int {
	awaited := -1
	for i := len(a.places) - 1; i >= 0; i-- {
		if state, _ := a.stateOfPlace(&a.places[i]); state == Unclaimed {
			awaited = i
		} else if state == Open && a.geometry.Broadcast == 0 {
			return -1
		}
	}
	return awaited
}

// holderIsGone reports whether a reader can no longer use or return its units, and nor
// can any child that it forked.
func (a *Arena) holderIsGone(holder uint32) bool {
	return !a.isLocked(format.LockHolder+int64(holder)) &&
		platform.ProbeRange(a.file.fd, format.LockChildren+int64(holder)*format.ChildLocks, format.ChildLocks) == platform.Unlocked
}

// holderVerdicts returns a holderIsGone that asks the kernel once for each holder.
func (a *Arena) holderVerdicts() func(holder uint32) bool {
	verdicts := map[uint32]bool{}
	return func(holder uint32) bool {
		gone, known := verdicts[holder]
		if !known {
			gone = a.holderIsGone(holder)
			verdicts[holder] = gone
		}
		return gone
	}
}

// claimPlace takes a place that has had no reader before one that has, since a
// broadcast keeps every unit for it.
func (r *Reader) claimPlace() error {
	a := r.arena
	for _, wanted := range []LaneState{Unclaimed, Dead, Finished} {
		for i := range a.places {
			// The lock has the last word, so a sibling that comes and goes hides no place.
			suits := func() bool {
				state, _ := a.stateOfPlace(&a.places[i])
				return state == wanted || wanted == Finished
			}
			if !suits() {
				continue
			}
			locked, err := tryLock(r.lock, format.LockReader+int64(i), platform.Exclusive)
			if err != nil {
				return err
			}
			if locked && suits() {
				return r.occupy(i)
			}
			unlock(r.lock, format.LockReader+int64(i))
		}
	}
	if a.severalReaders() {
		return abi.Errorf(abi.StatusBusy, "all %d readers of the arena are open; close one, or create it with more readers", len(a.places))
	}
	return abi.Errorf(abi.StatusBusy, "the arena has a reader already; close that one first, or create it with more readers")
}

// occupy can be cut short anywhere and done again: only the last store makes the
// place this reader's.
func (r *Reader) occupy(index int) error {
	a, p := r.arena, &r.arena.places[index]
	count := a.header.ReadersOpened.Add(1) % (1<<(32-format.PlaceBits) - 2)
	r.place, r.index, r.holder, r.epoch = p, index, uint32(count+2)<<format.PlaceBits|uint32(index), p.Epoch.Load()
	// A place's first reader goes through every epoch, however late it starts.
	if p.LoadState() != 0 {
		r.epoch = max(r.epoch, a.header.Epoch.Load())
		p.Epoch.Store(r.epoch)
	}
	if !a.severalReaders() {
		a.hadSoleReader.Store(true)
		// Only the reader that was given an end keeps writers out of that epoch.
		a.changeGate(func(gate format.Gate) format.Gate { return gate.OpenFrom(0) })
	}
	a.header.ReaderHome.Store(a.attachment)
	if _, err := tryLock(r.lock, format.LockHolder+int64(r.holder), platform.Shared); err != nil {
		return err
	}
	p.Process.Store(uint64(os.Getpid()))
	before := format.ReaderState(p.State.Swap(uint64(format.NewReaderState(r.holder, true))))
	r.wasGivenUp = a.geometry.Broadcast != 0 && before.Holder() == uint32(format.Proxy+index)
	return nil
}
