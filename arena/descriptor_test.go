package arena

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/platform"
)

func isReadable(fd int) bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return n == 1
}

func TestDescriptorIsReadableWhenNextWouldNotBlock(t *testing.T) {
	_, w, r := pair(t, Config{})
	fd := must(r.Descriptor())
	readable := func() bool { return isReadable(fd) }
	for i := range int64(20) {
		equal(t, "readable with nothing unread", readable(), false)
		ok(t, send(w, 8, i, 0))
		eventually(t, "a unit shows", readable)
		receive(t, r, i)
		fails(t, errOf(r.Next(anyLane, 0)), abi.StatusTimeout)
	}
	w.kill()
	eventually(t, "a death shows", readable)
	fails(t, errOf(r.Next(anyLane, 0)), abi.StatusPeerDied)
}

// starve times a Begin out, and puts off the retry that time alone would bring.
func starve(t *testing.T, w *Writer) {
	eventually(t, "the descriptor is clear", func() bool {
		fails(t, w.Begin(64, 0), abi.StatusTimeout)
		w.poller.mu.Lock()
		defer w.poller.mu.Unlock()
		w.poller.retryAt = now() + time.Hour
		return !w.poller.signalled
	})
	eventually(t, "the poller sleeps", func() bool { return w.lane.WriterPollBell.Load() == 1 })
}

func TestWritersDescriptorIsReadableWhenBeginIsWorthRepeating(t *testing.T) {
	for want, event := range map[abi.Status]func(*Arena, *Reader){
		abi.StatusOK:        func(_ *Arena, r *Reader) { receive(t, r, 1) },
		abi.StatusShutdown:  func(a *Arena, _ *Reader) { a.Shutdown() },
		abi.StatusCancelled: func(_ *Arena, r *Reader) { ok(t, r.NextEpoch()) },
	} {
		a, w, r := pair(t, Config{Capacity: 64})
		fd := must(w.Descriptor())
		equal(t, "readable with space", isReadable(fd), true)
		ok(t, send(w, 64, 1, 0))
		starve(t, w)
		equal(t, "readable with none", isReadable(fd), false)
		event(a, r)
		eventually(t, "the event shows", func() bool { return isReadable(fd) })
		fails(t, w.Begin(64, 0), want)
	}
}

func TestWriterThatPollsShowsInADeadlockAndHearsThatTheReaderDied(t *testing.T) {
	a := create(t, Config{Capacity: 64})
	w, r := writerOf(t, a, 0), readerOf(t, a, ReaderConfig{DeadlockGrace: time.Millisecond})
	ok(t, send(w, 64, 1, 0))
	held := holdNext(t, r, 1)
	fd := must(w.Descriptor())
	result := background(func() error {
		for {
			if err := w.Begin(64, 0); abi.StatusOf(err) != abi.StatusTimeout {
				return err
			}
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1)
		}
	})
	fails(t, errOf(r.Next(anyLane, patience)), abi.StatusDeadlock)
	// The kernel drops a dead reader's locks, and its units stay held.
	platform.UnlockAll(r.lock)
	eventually(t, "the writer gives up", func() bool { return len(result) == 1 })
	fails(t, <-result, abi.StatusPeerDied)
	held.Release()
}
