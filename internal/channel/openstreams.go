package channel

import (
	"cmp"
	"strings"
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
	"arrowdev/internal/wire"
)

// longestReason bounds the text of a stream's failure, as a lane's is bounded.
const longestReason = 3584

// openStream is a stream that has been sent in part, or not yet at all.
type openStream struct {
	number int64
	// begun is set once an array has been sent.
	begun atomic.Bool
	// why is what ended the last attempt to send it.
	why atomic.Pointer[string]
}

func (o *openStream) stoppedBy(err error) {
	why := err.Error()
	o.why.Store(&why)
}

// openStreams is what keeps a writer from ending cleanly: a reader that sees
// a clean end must have had everything.
type openStreams struct {
	open map[*stream.Stream]*openStream
	last int64
	// failure is what the reader is still to be told, ahead of the next unit.
	failure string
	// cancelled is the end of the epoch, if FailStreams met it and the program is still to hear of it.
	cancelled error
}

func (o *openStreams) of(s *stream.Stream) *openStream {
	if o.open[s] == nil {
		if o.open == nil {
			o.open = map[*stream.Stream]*openStream{}
		}
		o.last++
		o.open[s] = &openStream{number: o.last}
	}
	return o.open[s]
}

// fail gives up one stream, or all with nil. The first reason is the one that is told.
func (o *openStreams) fail(s *stream.Stream, why string) {
	if s == nil {
		o.open = nil
	} else if o.open[s] == nil {
		return
	}
	delete(o.open, s)
	o.failure = cmp.Or(o.failure, why, "it gave no reason")
}

func (o *openStreams) forget() { o.open, o.failure = nil, "" }

// takeCancellation returns the end of an epoch, once, if the program has not heard of it.
func (o *openStreams) takeCancellation() error {
	err := o.cancelled
	if err != nil {
		o.cancelled = nil
		o.forget()
	}
	return err
}

// abandon gives up every open stream, and reports whether the reader is owed a failure.
func (o *openStreams) abandon() bool {
	for _, open := range o.open {
		why := "the writer ended before its stream did"
		if stopped := open.why.Load(); stopped != nil {
			why += ": " + *stopped
		}
		o.fail(nil, why)
		break
	}
	return o.failure != ""
}

func (wr *Writer) endStream(s *stream.Stream, open *openStream, tag uint64, w wait.Wait) error {
	if open.begun.Load() {
		if err := wr.begin(0, w); err != nil {
			return err
		}
		if _, err := wr.commit(arena.Note{Tag: tag, Index: wire.EndIndex(open.number)}); err != nil {
			return err
		}
		// In a work queue only one reader takes that unit.
		wr.lane.MarkBoundary()
	}
	delete(wr.streams.open, s)
	return nil
}

var errLaneFailed = abi.Errorf(abi.StatusWrongState, "a stream of this writer failed, which in a work queue fails its lane; close it and open another")

// sendFailure tells the reader of the failure that it is owed.
func (wr *Writer) sendFailure(w wait.Wait) error {
	if wr.workQueue {
		// A unit would reach one reader, and the others would see a clean end.
		return cmp.Or(wr.lane.Fail(wr.streams.failure), error(errLaneFailed))
	}
	why, room := wr.streams.failure, int(min(cmp.Or(wr.capacity, longestReason), longestReason))
	why = strings.ToValidUTF8(why[max(0, len(why)-room):], "")
	if err := wr.takeSpace(int64(len(why)), w); err != nil {
		return err
	}
	defer wr.rollBack()
	if _, err := wr.lane.Write([]byte(why), 0); err != nil {
		return err
	}
	wr.streams.failure = ""
	_, err := wr.commit(arena.Note{Index: wire.FailureIndex(int64(len(why)))})
	return err
}

// FailStreams gives up the streams that have not ended. With no room to say so now, it does so later.
func (wr *Writer) FailStreams(why string) error {
	return wr.inTurnBounded(func() error {
		wr.streams.failure = ""
		wr.streams.fail(nil, strings.Clone(why))
		if wr.lane.IsOpen() || wr.streams.cancelled != nil {
			return nil
		}
		// The lane is in the next epoch once it has said so, but the program is not.
		if err := wr.sendFailure(wait.Wait{}); abi.StatusOf(err) == abi.StatusCancelled {
			wr.streams.cancelled = err
		}
		return nil
	})
}

// Finish ends the writer's epoch, after the failure of any stream that has not ended.
func (wr *Writer) Finish() error {
	return wr.inTurnBounded(func() error {
		if wr.streams.takeCancellation() != nil || wr.lane.IsOpen() || !wr.streams.abandon() {
			return wr.lane.Finish()
		}
		if wr.workQueue {
			return wr.lane.Fail(wr.streams.failure)
		}
		switch abi.StatusOf(wr.sendFailure(wait.Wait{})) {
		case abi.StatusOK, abi.StatusCancelled:
			return wr.lane.Finish()
		default:
			return wr.lane.Fail(wr.streams.failure)
		}
	})
}

// Reset starts a new iteration, in which nothing is owed of the last.
func (wr *Writer) Reset() error {
	return wr.inTurnBounded(func() error {
		wr.streams.forget()
		wr.streams.cancelled = nil
		return wr.lane.Reset()
	})
}

// Close gives up the lane, as a failure if a stream has not ended. Call it once.
func (wr *Writer) Close() error {
	wr.shut()
	defer wr.gate.Leave()
	return wr.close()
}

// Abandon is Close for a writer that may have been cut short; see arena.Writer.Abandon.
func (wr *Writer) Abandon(failure string) error {
	wr.shut()
	defer wr.gate.Leave()
	if failure == "" {
		wr.failOpenStreams()
	}
	wr.lane.Abandon(failure)
	return wr.close()
}

func (wr *Writer) close() error {
	wr.failOpenStreams()
	wr.encoder.Clear()
	if wr.downloads.Drain(wait.Wait{}) == nil {
		return wr.lane.Close()
	}
	// The next writer of the lane must not get memory that a device may still write.
	wr.downloads.AfterDraining(func() { _ = wr.lane.Close() })
	return nil
}

func (wr *Writer) failOpenStreams() {
	if wr.streams.takeCancellation() == nil && wr.streams.abandon() {
		// A writer that has failed already keeps its own message.
		_ = wr.lane.Fail(wr.streams.failure)
	}
}
