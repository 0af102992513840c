package channel

import (
	"slices"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
	"arrowdev/internal/wire"
)

// takeArray is take for a unit of one array. A table counts as a unit for each chunk.
func (r *Reader) takeArray(lane int, tagsAsMarks bool, w wait.Wait) error {
	if err := r.take(lane, tagsAsMarks, w); err != nil {
		return err
	}
	if table := r.current(); table.Mark == abi.MarkTable && len(table.Parts) > 1 {
		chunks := make([]stream.Taken[*View], len(table.Parts))
		for k := range chunks {
			chunks[k].Item = table.alias(table.Parts[k : k+1])
		}
		table.Release()
		r.taken = slices.Replace(r.taken, 0, 1, chunks...)
	}
	return r.current().isOneArray()
}

// source is the arrays of a lane, or of all, whatever streams and tables they were sent in.
type source struct {
	reader *Reader
	lane   int
	byCopy bool
	// layout is that of the first array.
	layout *layout.Layout
}

func (r *Reader) newSource(lane int, byCopy bool) (source, error) {
	if lane < -1 || lane >= r.nLanes {
		return source{}, abi.Errorf(abi.StatusInvalidArgument, "there is no lane %d among %d", lane, r.nLanes)
	}
	if !r.retain() {
		return source{}, abi.Errorf(abi.StatusStaleHandle, "the reader is closed")
	}
	return source{reader: r, lane: lane, byCopy: byCopy}, nil
}

// Stream gives the reader's arrays as a stream, which has a reference to the reader.
func (r *Reader) Stream(lane int, byCopy bool) (*stream.Stream, error) {
	s, err := r.newSource(lane, byCopy)
	if err != nil {
		return nil, err
	}
	return stream.New(&s), nil
}

// checkLayout checks the current array against the stream's layout.
func (s *source) checkLayout() error {
	v := s.reader.current()
	if l := v.Parts[0].Array.Layout; s.layout == nil {
		s.layout = l
	} else if !s.layout.Equal(l) {
		return abi.Errorf(abi.StatusWrongState, "the next array has another schema than the stream; receive it from the reader, or in a new stream").InLane(v.Lane)
	}
	return nil
}

func (s *source) take(w wait.Wait) error {
	if err := s.reader.takeArray(s.lane, true, w); err != nil {
		return err
	}
	return s.checkLayout()
}

func (s *source) Layout(w wait.Wait) (*layout.Layout, error) {
	if s.layout != nil {
		return s.layout, nil
	}
	err := s.reader.inTurn(w, func() error {
		if err := s.reader.take(s.lane, true, w); err != nil {
			return err
		}
		// A table stays whole, for whichever call receives it.
		if v := s.reader.current(); v.Mark != abi.MarkTable && v.isOneArray() != nil {
			return v.isOneArray()
		}
		return s.checkLayout()
	})
	if abi.StatusOf(err) == abi.StatusEnd {
		why := "the writers finished without sending an array, so the stream has no schema"
		if s.reader.workQueue {
			why = "this reader of the work queue got no array before the end, so its stream has no schema; receive the batches one by one"
		}
		err = abi.Errorf(abi.StatusEnd, "%s", why)
	}
	return s.layout, err
}

func (s *source) DeviceType(wait.Wait) (abi.DeviceType, error) { return abi.DeviceCPU, nil }

func (s *source) Next(w wait.Wait) (*array.Array, error) { return s.next(s.take, w) }

func (s *source) next(take func(wait.Wait) error, w wait.Wait) (a *array.Array, err error) {
	err = s.reader.inTurn(w, func() (err error) {
		if err = take(w); err == nil {
			a, err = s.reader.handOverArray(s.byCopy)
		}
		return err
	})
	return a, err
}

// IsShared keeps the batches of a work queue from being taken ahead.
func (s *source) IsShared() bool { return s.reader.workQueue }

func (s *source) Epoch() uint64 { return s.reader.epochs.Load() }

// Close has nobody to tell of a failure to close the reader.
func (s *source) Close() { _ = s.reader.Release() }

// sentStream is the batches of one stream that a writer sent.
type sentStream struct {
	source
	number        int64
	writer, epoch uint64
	// sequence is that of its latest batch.
	sequence uint64
	// first is the batch that began it, until that is delivered.
	first *array.Array
	// ending is how it ended.
	ending error
}

// ReceiveStream gives what one writer sent next as a stream: a stream's batches, a table's chunks or one array.
func (r *Reader) ReceiveStream(lane int, byCopy bool, w wait.Wait) (s *stream.Stream, err error) {
	var sent *sentStream
	err = r.inTurn(w, func() error {
		if err := r.take(lane, true, w); err != nil {
			return err
		}
		v := r.current()
		if v.Mark == abi.MarkBatch {
			sent = &sentStream{number: v.Stream, writer: v.writer, sequence: v.Sequence, epoch: r.epochs.Load()}
			sent.lane, sent.layout = v.Lane, v.Parts[0].Array.Layout
			sent.first, err = r.handOverArray(byCopy)
			return err
		}
		if v.Mark != abi.MarkTable && v.isOneArray() != nil {
			return abi.Errorf(abi.StatusWrongState, "the next message is not Arrow data; receive it as a message").InLane(v.Lane)
		}
		if v, err = r.handOverWhole(byCopy); err != nil {
			return err
		}
		defer v.Release()
		chunks := make([]*array.Array, len(v.Parts))
		for k := range chunks {
			chunks[k] = v.Parts[k].Array
		}
		s, err = stream.Of(chunks[0].Layout, chunks)
		return err
	})
	if err != nil || sent == nil {
		return s, err
	}
	l := sent.layout
	if sent.source, err = r.newSource(sent.lane, byCopy); err != nil {
		sent.first.Release()
		return nil, err
	}
	sent.layout = l
	return stream.New(sent), nil
}

func (s *sentStream) Next(w wait.Wait) (a *array.Array, err error) {
	if s.ending == nil && s.Epoch() != s.epoch {
		s.ending = abi.Errorf(abi.StatusCancelled, "a new epoch dropped the rest of this stream")
	}
	switch {
	case s.ending != nil:
		return nil, s.ending
	case s.first != nil:
		a, s.first = s.first, nil
		return a, nil
	}
	a, err = s.next(s.take, w)
	switch abi.StatusOf(err) {
	case abi.StatusEnd, abi.StatusWriterFailed, abi.StatusPeerDied, abi.StatusDamaged:
		s.ending = err
	default:
	}
	return a, err
}

// take makes the stream's next batch current.
func (s *sentStream) take(w wait.Wait) error {
	r := s.reader
	brokenOff := func(how string) error {
		return abi.Errorf(abi.StatusWriterFailed, "writer %d %s", s.lane, how).InLane(s.lane)
	}
	if r.workQueue {
		r.lanes.EndAtBoundary(s.sequence)
		defer r.lanes.EndAtBoundary(arena.NoBoundary)
	}
	switch err := r.peek(s.lane, w); {
	case abi.StatusOf(err) == abi.StatusEnd && r.workQueue:
		// A writer that gives a stream up fails its lane, which every reader hears of.
		return stream.End
	case abi.StatusOf(err) == abi.StatusEnd:
		return brokenOff("ended in the middle of a stream")
	case err != nil:
		return err
	}
	v := r.current()
	r.markByTag(v)
	ours := v.writer == s.writer && v.Stream == s.number
	switch {
	case v.Mark == abi.MarkFailure:
		return r.endFailure()
	case v.Mark == abi.MarkBatch && ours:
		s.sequence = v.Sequence
		return s.checkLayout()
	case v.Mark == wire.MarkEnd && ours:
		r.end()
		return stream.End
	case r.workQueue:
		// Another reader took the end.
		return stream.End
	}
	return brokenOff("broke off its stream, and sent something else")
}

func (s *sentStream) Close() {
	if s.first != nil {
		s.first.Release()
	}
	s.source.Close()
}
