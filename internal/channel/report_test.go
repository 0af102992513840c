package channel

import (
	"strings"
	"testing"
	"time"

	"arrowdev/arena"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/wire"
)

func TestTheReportNamesTheSideThatWaits(t *testing.T) {
	for want, c := range map[string]struct {
		writer, reader time.Duration
		capacity, held int64
		state          arena.LaneState
	}{
		"Neither side waits":                 {time.Millisecond, 0, 0, 0, arena.Open},
		"Add writers":                        {time.Second, 9 * time.Second, 0, 0, arena.Open},
		"The writers wait for the reader":    {9 * time.Second, time.Second, 0, 1 << 30, arena.Open},
		"space that the reader keeps":        {9 * time.Second, time.Second, 1000, 900, arena.Open},
		"Raise the capacity":                 {time.Second, time.Second, 1000, 0, arena.Open},
		"Lane 0 lost its writer, which died": {0, 0, 0, 0, arena.Dead},
	} {
		f := figures{
			info:    arena.Info{Capacity: c.capacity},
			lanes:   []arena.LaneStats{{State: c.state, CommittedUnits: 5, WriterBlocked: c.writer, HeldBytes: c.held}},
			readers: []arena.ReaderStats{{Blocked: c.reader}},
		}
		if got := strings.Join(f.report(), "\n"); !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestTheReportCountsEachSidesCopies(t *testing.T) {
	l, values := newLink(t), pattern(1<<20, 3)
	part := Part{Part: wire.Part{Span: layout.Span{Address: address.Of(values), Size: 1 << 20}}}
	for n := range 4 {
		if n > 0 {
			l.must(l.writer.Begin(part.Size, wait.Wait{}))
			_, _, err := l.writer.Reserve(part.Size, wait.Wait{})
			l.must(err)
			_, err = l.writer.Commit(0)
			l.must(err)
		} else {
			l.must(l.writer.Send([]Part{part}, 0, wait.Wait{}))
		}
		v, err := viewOf(l.reader.Receive(-1, n < 2, wait.Wait{}))
		l.must(err)
		v.Release()
	}
	lines, err := Report(l.arena.Arena)
	l.must(err)
	if got := strings.Join(lines, "\n"); !strings.Contains(got, "0.8 copies: 0.2 to send, 0.5 to receive and 0.0 to a device") {
		t.Errorf("got:\n%s", got)
	}
}
