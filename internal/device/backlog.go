package device

import (
	"sync/atomic"
	"time"

	"arrowdev/abi"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
)

// A host that runs ahead of its device drops memory that cannot be reused until
// an event fires. This file bounds that memory.

// Hold says why memory awaits an event.
type Hold int

// The kinds of hold.
const (
	// Dropped memory has no user left but work that is queued on the device.
	Dropped Hold = iota
	// BeingCopied memory is the source of a copy in flight.
	BeingCopied
	holds
)

const (
	// New work waits while this many releases, of this many bytes, await events for one kind of hold.
	backlogReleases, backlogBytes = 4, 32 << 20
	// stuckAfter ends that wait if nothing returns, since the events may depend on the waiting thread.
	stuckAfter = 10 * time.Second
)

type backlog struct {
	releases, bytes [holds]atomic.Int64
	// returns rises after memory has left the backlog, or has gone from the pool to the driver.
	returns atomic.Int64
	// fullSince is when a caller first waited, or nil if memory has returned since.
	fullSince atomic.Pointer[time.Time]
}

func (b *backlog) add(why Hold, bytes int64) {
	b.releases[why].Add(1)
	b.bytes[why].Add(bytes)
}

func (b *backlog) remove(why Hold, bytes int64) {
	b.releases[why].Add(-1)
	b.bytes[why].Add(-bytes)
	b.returns.Add(1)
	b.fullSince.Store(nil)
}

func (b *backlog) isEmpty() bool {
	return b.releases[Dropped].Load() == 0 && b.releases[BeingCopied].Load() == 0
}

func (b *backlog) isFull() bool {
	for why := range holds {
		if b.releases[why].Load() >= backlogReleases && b.bytes[why].Load() >= backlogBytes {
			return true
		}
	}
	return false
}

// Throttle waits while the device is several batches behind the host. A poll is not held back.
func (d *Device) Throttle(w wait.Wait) error {
	b := &d.backlog
	if w.Timeout() == 0 || !b.isFull() {
		return nil
	}
	Sweep()
	// The watcher polls the driver from here on.
	return w.Until("earlier work on "+d.String(), func() (bool, error) {
		if !b.isFull() {
			return true, nil
		}
		since := b.fullSince.Load()
		if since == nil {
			since = new(time.Now())
			b.fullSince.Store(since)
		}
		return time.Since(*since) > stuckAfter, nil
	})
}

// Reclaim makes room for another allocator. It calls try again whenever some of our pool, or of the
// memory that awaits events, has been freed, until try reports success or none of that is left.
func (d *Device) Reclaim(w wait.Wait, try func() bool) error {
	nothingHeld := func() bool { return d.Counters[abi.CounterPooledBytes].Load() == 0 && d.backlog.isEmpty() }
	for {
		// These are read before the try, so that memory which returns during it is not waited for.
		returns, isLast := d.backlog.returns.Load(), nothingHeld()
		// The queue has the other allocator's own frees.
		if foreign.RunQueued(); try() || isLast {
			return nil
		}
		if err := w.Until("released memory on "+d.String(), func() (bool, error) {
			d.endQuarantine()
			Sweep()
			d.shrinkPool(0)
			return d.backlog.returns.Load() != returns || nothingHeld(), nil
		}); err != nil {
			return err
		}
	}
}
