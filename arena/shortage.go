package arena

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/queue"
)

// shortageGrace is how long a writer that is refused memory waits, with nothing left
// to read, for a reader to release some or another lane to give some back.
const shortageGrace = 2 * maintenancePeriod

// shortage is what a growing lane's writer remembers of being refused memory. It outlasts
// a timeout, so that waiting in slices counts as one wait.
type shortage struct {
	refusal error
	// Nothing but a release could help from since until seenAt, while the lanes' counts
	// of taken units added up to taken.
	since, seenAt time.Duration
	taken         uint64
	// pressedAt is when the other lanes were last asked for memory.
	pressedAt time.Duration
}

// checkOutOfMemory follows a try for space that failed, for want of memory if there is a
// refusal. It returns an error once there is no sense in waiting.
func (w *Writer) checkOutOfMemory(refusal error, size int64) error {
	s, clock := &w.shortage, w.waiter.clock
	s.refusal = refusal
	if refusal == nil || w.producer.Committed() > w.takenAtTry {
		s.since = 0
		return nil
	}
	if clock-s.pressedAt > healthCheckPeriod || s.pressedAt == 0 {
		s.pressedAt, w.space.pressure = clock, w.arena.header.Pressure.Add(1)
	}
	taken, moving := w.othersProgress()
	if moving || taken != s.taken || s.since == 0 || clock-s.seenAt > stallSilence {
		s.since, s.taken = clock, taken
	}
	if s.seenAt = clock; clock-s.since <= shortageGrace {
		return nil
	}
	s.since = 0
	return w.outOfMemory(size)
}

// othersProgress also reports whether memory is on its way through the other lanes: in a
// unit that is being filled, or in unread ones that the readers are not passing over.
func (w *Writer) othersProgress() (taken uint64, moving bool) {
	a := w.arena
	readerWaits := a.header.ReaderBell.Load() != 0 || a.header.PollBell.Load() != 0
	for i := range a.usedLanes() {
		lane := &a.lanes[i]
		taken += lane.Oldest()
		if lane != w.lane {
			moving = moving || !readerWaits && queue.Unread(lane) > 0 || lane.OpenBytes.Load() != 0 && lane.Starved.Load() == 0
		}
	}
	return taken, moving
}

func (w *Writer) describeRefusal() string {
	taken := "the arena takes " + w.arena.describeMemory()
	switch refusal := w.shortage.refusal; {
	case errors.Is(refusal, errAtLimit):
		return taken
	case errors.Is(refusal, queue.ErrNoAddresses):
		return fmt.Sprintf("%s, and the lane's %s of the file are used up, which a higher limit or `ulimit -f` may cure", taken, Bytes(w.lane.Spare))
	default:
		return fmt.Sprintf("%s, and %v", taken, refusal)
	}
}

func (w *Writer) outOfMemory(size int64) error {
	a := w.arena
	var shares []string
	readers, _ := a.measureReaders(a.usedLanes(), true)
	for place, reader := range readers {
		if reader.HeldUnits > 0 {
			shares = append(shares, fmt.Sprintf("%s holds %s in %d units", a.nameOf(place, &reader), Bytes(reader.HeldBytes), reader.HeldUnits))
		}
	}
	for i := range a.usedLanes() {
		if unread := queue.Measure(&a.lanes[i]).Unread; unread.Units > 0 {
			shares = append(shares, fmt.Sprintf("lane %d has %s unread in %d units", i, Bytes(unread.Bytes), unread.Units))
		}
		if open := a.lanes[i].OpenBytes.Load(); open > 0 {
			shares = append(shares, fmt.Sprintf("writer %d has %s in an open unit", i, Bytes(open)))
		}
	}
	if len(shares) == 0 {
		shares = []string{"no unit is held or unread"}
	}
	status := abi.StatusNoMemory
	if abi.StatusOf(w.shortage.refusal) == abi.StatusLimit {
		status = abi.StatusLimit
	}
	return w.errorf(status, "no memory for %s in lane %d: %s; %s; keep fewer units, or allow more memory",
		Bytes(size), w.lane.Index, w.describeRefusal(), strings.Join(shares, ", "))
}

func (a *Arena) nameOf(place int, reader *ReaderStats) string {
	switch {
	case reader.State == Unclaimed:
		return fmt.Sprintf("reader %d (not yet started)", place)
	case a.severalReaders():
		return fmt.Sprintf("reader %d (process %d)", place, reader.Process)
	}
	return fmt.Sprintf("the reader (process %d)", reader.Process)
}

// timedOut says who is in the way. A growing lane may have millions of held units, and
// a caller may poll, so there it leaves those uncounted.
func (w *Writer) timedOut(size int64) error {
	var state, advice string
	switch units, bytes := w.producer.CountUnread(); {
	case w.lane.Capacity > 0:
		state, advice = w.describeCapacity()
	case w.shortage.refusal != nil:
		state = fmt.Sprintf("%s; %d units are unread", w.describeRefusal(), queue.Unread(w.lane))
		advice = "keep fewer units, or allow more memory"
	default:
		state = fmt.Sprintf("%s in %d units are unread", Bytes(bytes), units)
		advice = "the reader is behind; raise the timeout"
	}
	if w.arena.severalReaders() {
		advice = w.describeSlowest()
	} else if !w.arena.places[0].LoadState().IsOpen() && w.lane.Capacity == 0 {
		advice = "no reader is open; open one"
	}
	return w.errorf(abi.StatusTimeout, "no room for %s in lane %d: %s; %s", Bytes(size), w.lane.Index, state, advice)
}

func (w *Writer) describeCapacity() (state, advice string) {
	usage := queue.Measure(w.lane)
	advice = "the reader is behind; raise the capacity or the timeout"
	switch {
	case !w.producer.HasSlot() && !w.open:
		advice = "that is the lane's limit of units; release views, or raise the arena's maximum of units"
	case !w.arena.places[0].LoadState().IsOpen():
		advice = "no reader is open; open one, or raise the capacity"
	case usage.Held.Bytes >= usage.Unread.Bytes:
		advice = "release views sooner, receive by copy, or raise the capacity (the segment count of a pool) above all that is held at once"
	}
	holder := "the reader holds"
	if w.arena.severalReaders() {
		holder = "the readers hold"
	}
	return fmt.Sprintf("of its %s %s %s in %d units, and %s in %d units are unread", Bytes(w.lane.Capacity), holder,
		Bytes(usage.Held.Bytes), usage.Held.Units, Bytes(usage.Unread.Bytes), usage.Unread.Units), advice
}

func (w *Writer) describeSlowest() string {
	a := w.arena
	readers, place := a.measureReaders(a.lanes[w.lane.Index:][:1], w.lane.Capacity > 0)
	reader := &readers[place]
	text := fmt.Sprintf("the slowest is %s, which has taken %d units and has %d unread", a.nameOf(place, reader), reader.TakenUnits, reader.UnreadUnits)
	if reader.HeldUnits > 0 {
		text += fmt.Sprintf(", and holds %s in %d", Bytes(reader.HeldBytes), reader.HeldUnits)
	}
	return text
}
