package memcopy

import "testing"

// shareStreamed gives a chooser jobs whose costs depend on its choice.
func shareStreamed(c *Chooser, jobs int, cached func(job int) float64, streamed float64) float64 {
	count := 0
	for job := range jobs {
		cost := cached(job)
		if c.streams() {
			cost, count = streamed, count+1
		}
		c.note(1<<20, cost)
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
