package arena

import (
	"sync/atomic"
	"time"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/queue"
)

// readerPoller looks at the lanes in the reader's place, so its mu guards the whole reader.
type readerPoller struct {
	poller
	lane int
	// announced is set by Announce, until a Next finds nothing.
	announced atomic.Bool
}

// Descriptor returns a descriptor that is readable whenever Next would not
// block, and at times when it would. A Next that finds nothing clears it, and
// makes it follow the lane that was asked for. It stays the reader's.
func (r *Reader) Descriptor() (int, error) {
	if r.closed {
		return -1, errClosed("reader")
	}
	if r.poller == nil {
		p := &readerPoller{lane: anyLane}
		err := p.start(r.bellAt(&r.arena.header.PollBell), func(watched time.Duration) time.Duration {
			if p.announced.Load() || r.hasNews(p.lane) {
				return 0
			}
			if r.watch.suspectSince != 0 {
				return firstSleep
			}
			return sleepAfter(watched)
		})
		if err != nil {
			return -1, err
		}
		r.poller = p
	}
	return r.poller.pipe[0], nil
}

// Announce makes the Descriptor readable, for a caller that has taken a unit ahead and has yet to deliver it.
func (r *Reader) Announce() {
	r.poller.announced.Store(true)
	ring(&r.arena.header.PollBell)
}

// hasNews reports whether Next would return without waiting.
func (r *Reader) hasNews(lane int) bool {
	if clock := now(); r.watch.health.due(clock) {
		r.checkHealth(lane, clock)
	}
	found := r.look(lane)
	return found.verdict != idle || found.err != nil || r.watch.alarm != nil || r.hasRefusals() && (r.arena.isOpen() || r.refusedEarlier && (lane == anyLane || len(r.lanes) == 1)) ||
		r.arena.isShutDown()
}

// pollFor follows a Next that timed out.
func (r *Reader) pollFor(lane int) {
	if r.poller == nil {
		return
	}
	r.poller.announced.Store(false)
	if lane != r.poller.lane {
		r.poller.lane = lane
		ring(r.poller.bell.Uint32)
	}
	r.poller.rearm()
}

// writerPoller compares the arena with what it was when the writer last found
// no space. It shares nothing with the writer, whose calls therefore take no lock.
type writerPoller struct {
	poller
	progress queue.Progress
	epoch    uint64
	retryAt  time.Duration
}

// Descriptor returns a descriptor to poll after a call has timed out for want
// of space, which clears it. It is readable once the call is worth repeating:
// a unit has returned or made room by being read, the epoch has ended or the arena has been shut down.
//
// It also turns readable within half a second regardless. The repeated call
// finds out whether the reader has died, and shows a live one that this writer
// is still waiting. The descriptor stays the writer's.
func (w *Writer) Descriptor() (int, error) {
	if w.phase == format.PhaseClosed {
		return -1, errClosed("writer")
	}
	if w.poller == nil {
		a, p := w.arena, &writerPoller{}
		if w.lane.Starved.Load() != 0 {
			w.space.enter()
			p.note(w)
			w.space.leave()
		}
		err := p.start(bell{Uint32: &w.lane.WriterPollBell}, func(time.Duration) time.Duration {
			if p.progress.Changed() || a.isShutDown() || a.header.Epoch.Load() > p.epoch {
				return 0
			}
			return p.retryAt - now()
		})
		if err != nil {
			return -1, err
		}
		w.poller = p
	}
	return w.poller.pipe[0], nil
}

func (p *writerPoller) note(w *Writer) {
	w.producer.NoteProgress(&p.progress, w.takenAtTry)
	p.epoch, p.retryAt = w.label.Epoch, now()+w.waiter.nextSleep()
}

// pollForSpace follows a wait for space that timed out.
func (w *Writer) pollForSpace() {
	if p := w.poller; p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.note(w)
		p.rearm()
	}
}
