package memcopy

import (
	"time"

	"arrowdev/internal/host/address"
)

const (
	// A smaller job is not worth two readings of the clock.
	timedFrom = 32 << 10
	// Streaming costs a reader that shares the cache what it saves the writer, so it has to win clearly.
	// But where the jobs take this share of the writer's time, the reader has time to spare and any gain counts.
	clearMargin, pressedShare = 2, 0.8
	// The share follows about this many jobs.
	recentJobs = 16
	// No streaming copy is expected to beat this cost, in nanoseconds a byte.
	bestStreaming = 0.045
	// A run of slow jobs proves nothing until it has had time to come round to
	// memory that it brought into the cache itself.
	runJobs, runBytes = 12, 2 << 20
	// Streaming gets this many jobs to prove itself, and then lasts for this many runs.
	trialJobs, spellRuns = 4, 40
	// A trial that failed is forgotten over some thousands of jobs.
	forgetting = 1 - 1.0/2048
)

// Chooser starts the jobs of one writer, whose memory another core reads.
//
// If the two share a cache, ordinary stores are up to three times as fast as
// streaming ones, though they can be a little slower once the lane outgrows the
// core's own cache. If not, as on other dies or sockets, each store must first
// take its line from the reader, and streaming is three times as fast. Threads
// move, and a virtual machine hides where they are, so the copies are timed.
//
// Its zero value is ready.
type Chooser struct {
	// slowJobs and slowBytes count the run of slow cached jobs, and cached is their lowest cost.
	slowJobs  int
	slowBytes int64
	cached    float64
	// streamed is the lowest cost of the last trial.
	streamed float64
	// Streaming lasts for spell jobs, of which done are.
	spell, done int
	// share is how much of the writer's time went to its recent jobs, the last of which ended at last.
	share float64
	last  time.Duration
}

// Run calls fill with a job of that many bytes, and ends the job.
func (c *Chooser) Run(size int64, fill func(Job)) {
	job, timed := For(size), hasKernels && size >= timedFrom && size < streamingFrom
	var start time.Duration
	if timed {
		job.streams, start = c.streams(), time.Since(origin)
	}
	fill(job)
	job.End()
	if timed {
		c.note(size, start, time.Since(origin))
	}
}

var origin = time.Now()

// Copy runs a job of one copy. from is outside the Go heap.
func (c *Chooser) Copy(to, from []byte) {
	size := int64(min(len(to), len(from)))
	if size < timedFrom {
		copy(to, from)
		return
	}
	c.Run(size, func(job Job) { job.Copy(address.Of(to), address.Of(from), size) })
}

func (c *Chooser) streams() bool { return c.done < c.spell }

func (c *Chooser) note(size int64, start, end time.Duration) {
	c.share += (float64(end-start)/float64(max(end-c.last, 1)) - c.share) / recentJobs
	c.last = end
	cost, margin := float64(end-start)/float64(size), 1.0
	if c.share < pressedShare {
		margin = clearMargin
	}
	if c.streams() {
		if c.done++; c.done == 1 || c.done <= trialJobs && cost < c.streamed {
			c.streamed = cost
		}
		if c.done >= trialJobs && c.cached < margin*c.streamed {
			// It counts as slower even if it was not: a writer that has begun to wait may have slowed its reader.
			c.spell, c.streamed = 0, max(c.streamed, c.cached/pressedShare)
		}
		return
	}
	c.streamed *= forgetting
	if cost < margin*max(c.streamed, bestStreaming) {
		c.slowJobs, c.slowBytes = 0, 0
		return
	}
	if c.slowJobs == 0 || cost < c.cached {
		c.cached = cost
	}
	c.slowJobs, c.slowBytes = c.slowJobs+1, c.slowBytes+size
	if c.slowJobs >= runJobs && c.slowBytes >= runBytes {
		c.spell, c.done, c.slowJobs, c.slowBytes = spellRuns*c.slowJobs, 0, 0, 0
	}
}
