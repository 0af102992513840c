package transfer

import (
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry/trace"
)

// Group is runs of memory that go to one allocation.
type Group struct {
	Spans []layout.Span
	// Pooled takes the allocation from our pool, although the target has an allocator.
	Pooled bool
	// Gather copies the runs together on the host, so that they go up in one transfer.
	Gather bool
}

// Target returns where the group goes, given where they all do.
func (g Group) Target(to Target) Target {
	if g.Pooled {
		to.Allocator = nil
	}
	return to
}

// Upload is Spans for several groups of a's host memory. They share one event,
// so the driver's calls do not multiply with the groups.
func Upload(a *array.Array, groups []Group, to Target, w wait.Wait) (copies []*array.Array, err error) {
	// A failure is told to whoever opens a writer or a reader.
	_ = trace.FromEnvironment()
	began := trace.Now()
	hops := make([]*hop, 0, len(groups))
	for _, group := range groups {
		j := &job{source: carrierOf(a, group.Spans), to: group.Target(to), spansOnly: true, gather: group.Gather, w: w}
		h := newHop(j)
		defer j.source.Release()
		defer h.close()
		if len(hops) == 0 {
			// The first hop's stream serves them all.
			err = h.chooseEngine()
		} else {
			h.engine, h.stream = hops[0].engine, hops[0].stream
		}
		if err == nil {
			err = h.prepare()
		}
		if err != nil {
			releaseResults(hops)
			return nil, err
		}
		hops = append(hops, h)
	}
	if err := run(hops); err != nil {
		return nil, err
	}
	for _, h := range hops {
		a.Audit(h.result, h.route.stagingSize, began)
		copies = append(copies, h.result)
	}
	return copies, nil
}
