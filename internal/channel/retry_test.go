package channel

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/host/wait"
)

func (l *link) expectStatus(err error, want abi.Status) {
	l.Helper()
	if abi.StatusOf(err) != want {
		l.Fatalf("got %v, want status %d", err, want)
	}
}

func viewOf(got Received, err error) (*View, error) { return got.View(), err }

func (l *link) receive() *View {
	l.Helper()
	v, err := viewOf(l.reader.ReceiveMessage(Receiving{Lane: -1}, wait.Wait{}))
	l.must(err)
	return v
}

func TestASendThatIsRepeatedAtTheLimitRunsOutOfMemory(t *testing.T) {
	l := linkOver(t, arena.Config{Limit: 8 << 20}, arena.Host{})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		err := l.sendValues(abi.MarkNone, wait.For(50*time.Millisecond), value{bytes: pattern(100_000, 3)}, value{bytes: make([]byte, 2<<20)})
		switch abi.StatusOf(err) {
		case abi.StatusTimeout:
		case abi.StatusNoMemory:
			if strings.Contains(err.Error(), "open unit") {
				t.Errorf("the writer waited with memory that another could have used: %v", err)
			}
			return
		default:
			l.must(err)
			defer l.receive().Release()
		}
	}
	t.Error("the writer would wait for ever")
}

func TestPartsThatWaitedForMemoryStillReturnOneByOne(t *testing.T) {
	l, part := linkOver(t, arena.Config{Limit: 8 << 20}, arena.Host{}), value{bytes: make([]byte, 3<<20)}
	l.must(l.sendValues(abi.MarkNone, wait.Wait{}, part, part))
	l.expectStatus(l.sendValues(abi.MarkNone, wait.Wait{}, part, part), abi.StatusTimeout)
	l.receive().Release()
	l.must(l.sendValues(abi.MarkNone, wait.Wait{}, part, part))
	v := l.receive()
	defer v.Release()
	_, err := v.ReleasePart(0)
	l.must(err)
	l.must(l.sendValues(abi.MarkNone, wait.Wait{}, part))
}

func TestASendDoesNotGrowByTimingOut(t *testing.T) {
	for readers := 1; readers <= 2; readers++ {
		l := linkOver(t, arena.Config{Capacity: 16 << 10, Readers: readers}, arena.Host{})
		first := value{abi.PartTypeArray, make([]byte, 10_000), pattern(10, 3)}
		second := value{abi.PartTypeArray, make([]byte, 10), pattern(10, 5)}
		l.must(l.sendValues(abi.MarkTable, wait.Wait{}, first, second))
		for range 2000 {
			l.expectStatus(l.sendValues(abi.MarkTable, wait.Wait{}, first, second), abi.StatusTimeout)
		}
		l.receive().Release()
		l.must(l.sendValues(abi.MarkTable, wait.Wait{}, first, second))
		v := l.receive()
		if !first.isIn(v.Parts[0].Array) || !second.isIn(v.Parts[1].Array) {
			t.Error("the table differs")
		}
		v.Release()
	}
}

func TestGivingUpAStreamLeavesTheNextEpochAlone(t *testing.T) {
	for _, sendsMore := range []bool{false, true} {
		l, item := newLink(t), value{bytes: pattern(10, 3)}
		l.must(l.reader.NextEpoch())
		l.must(l.writer.FailStreams("too late"))
		if sendsMore {
			l.expectStatus(l.sendValues(abi.MarkNone, wait.Wait{}, item), abi.StatusCancelled)
		} else {
			l.must(l.writer.Finish())
		}
		_, err := l.reader.ReceiveMessage(Receiving{Lane: -1}, wait.Wait{})
		l.expectStatus(err, abi.StatusTimeout)
		l.must(l.sendValues(abi.MarkNone, wait.Wait{}, item))
		l.receive().Release()
	}
}

func TestADiscardKeepsTheDefinitionsOfAMessageThatWasNotQuick(t *testing.T) {
	l, second := newLink(t), pattern(10, 5)
	l.send("x", pattern(2*quickSize, 3))
	l.send("x", second)
	_, err := l.reader.ReceiveMessage(Receiving{Lane: -1, Quick: true}, wait.Wait{})
	l.expectStatus(err, abi.StatusTimeout)
	_, err = l.reader.Discard(-1)
	l.must(err)
	l.send("x", second)
	l.expect("x", second)
}

func TestTheDescriptorIsReadableWhileAMessageIsSetAside(t *testing.T) {
	l, chunk := newLink(t), value{partType: abi.PartTypeArray, bytes: pattern(10, 3)}
	l.must(l.sendValues(abi.MarkTable, wait.Wait{}, chunk, chunk, chunk))
	for k := range 3 {
		a, _, err := l.reader.ReceiveArray(-1, false, wait.Wait{})
		l.must(err)
		a.Release()
		descriptor, err := l.reader.Descriptor()
		l.must(err)
		polled, patience := []unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}}, 60_000
		if k == 2 {
			_, _, err = l.reader.ReceiveArray(-1, false, wait.Wait{})
			l.expectStatus(err, abi.StatusTimeout)
			patience = 20
		}
		ready, err := wait.Retry(func() (int, error) { return unix.Poll(polled, patience) })
		if (ready == 1) != (k < 2) {
			t.Fatalf("after chunk %d, poll gives %d, %v", k, ready, err)
		}
	}
}
