package memcopy

import (
	"testing"
	"time"
)

// shareStreamed gives a chooser jobs whose costs depend on its choice, from a writer that has other work too.
func shareStreamed(c *Chooser, jobs int, cached func(job int) float64, streamed float64) float64 {
	return shareWithPauses(c, jobs, cached, streamed, func(bool) time.Duration { return time.Millisecond })
}

func shareWithPauses(c *Chooser, jobs int, cached func(job int) float64, streamed float64, pause func(streams bool) time.Duration) float64 {
	const size = 1 << 20
	count := 0
	for job := range jobs {
		cost := cached(job)
		if c.streams() {
			cost, count = streamed, count+1
		}
		start := c.last + pause(c.streams())
		c.note(size, start, start+time.Duration(cost*size))
	}
	return float64(count) / float64(jobs)
}

func always(cost float64) func(int) float64 { return func(int) float64 { return cost } }

func TestStreamingIsChosenOnlyWhereItClearlyWins(t *testing.T) {
	for _, c := range []struct {
		name        string
		cached      func(int) float64
		streamed    float64
		least, most float64
	}{
		{"a shared cache", always(0.035), 0.055, 0, 0},
		{"a reader on another die", always(0.23), 0.06, 0.95, 0.99},
		{"a source that is slow either way", always(0.3), 0.25, 0, 0.01},
		{"a writer that is often preempted", func(job int) float64 { return 0.035 + float64(job%8/4) }, 0.055, 0, 0},
	} {
		if share := shareStreamed(new(Chooser), 20000, c.cached, c.streamed); share < c.least || share > c.most {
			t.Errorf("with %s, a share of %g was streamed", c.name, share)
		}
	}
}

func TestASmallGainCountsOnlyWhileTheCopyHoldsTheWriterBack(t *testing.T) {
	const brief, long = 2 * time.Microsecond, 100 * time.Microsecond
	for _, c := range []struct {
		name                       string
		streamed                   float64
		whileCached, whileStreamed time.Duration
		least, most                float64
	}{
		{"a writer that only copies", 0.065, brief, brief, 0.95, 0.99},
		{"no gain", 0.09, brief, brief, 0, 0.03},
		{"a writer with other work", 0.065, long, long, 0, 0},
		{"a reader that streaming slows down", 0.065, brief, long, 0, 0.03},
	} {
		share := shareWithPauses(new(Chooser), 20000, always(0.08), c.streamed, func(streams bool) time.Duration {
			if streams {
				return c.whileStreamed
			}
			return c.whileCached
		})
		if share < c.least || share > c.most {
			t.Errorf("with %s, a share of %g was streamed", c.name, share)
		}
	}
}

func TestTheChoiceFollowsAReaderThatMoves(t *testing.T) {
	var c Chooser
	shareStreamed(&c, 100, always(0.23), 0.06)
	shareStreamed(&c, spellRuns*runJobs, always(0.035), 0.055)
	if share := shareStreamed(&c, 1000, always(0.035), 0.055); share != 0 {
		t.Errorf("a share of %g was still streamed to a reader that had come near", share)
	}
	// One trial at a bad moment must not rule streaming out for good.
	shareStreamed(&c, runJobs+trialJobs, always(0.23), 1)
	if share := shareStreamed(&c, 20000, always(0.23), 0.06); share < 0.7 {
		t.Errorf("a share of only %g was streamed to a reader that had moved away", share)
	}
}
