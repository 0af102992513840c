package channel

import (
	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
)

type source struct {
	reader *Reader
	lane   int
	byCopy bool
	// layout is that of the first array.
	layout *layout.Layout
}

// Stream gives the reader's arrays as a stream, which has a reference to the reader.
func (r *Reader) Stream(lane int, byCopy bool) (s *stream.Stream, err error) {
	if lane < -1 || lane >= len(r.kept) {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "there is no lane %d among %d", lane, len(r.kept))
	}
	if !r.retain() {
		return nil, abi.Errorf(abi.StatusStaleHandle, "the reader is closed")
	}
	return stream.New(&source{reader: r, lane: lane, byCopy: byCopy}), nil
}

func (s *source) suits(v *View) error {
	if err := isOneArray(v); err != nil {
		return err
	}
	if l := v.Parts[0].Array.Layout; s.layout == nil {
		s.layout = l
	} else if !s.layout.Equal(l) {
		return abi.Errorf(abi.StatusWrongState, "the next array has another schema than the stream; receive it from the reader, or in a new stream").InLane(v.Lane)
	}
	return nil
}

func (s *source) Layout(w wait.Wait) (*layout.Layout, error) {
	if s.layout != nil {
		return s.layout, nil
	}
	err := s.reader.inTurn(w, func() error {
		if err := s.reader.take(s.lane, w); err != nil {
			return err
		}
		return s.suits(s.reader.current)
	})
	if abi.StatusOf(err) == abi.StatusEnd {
		err = abi.Errorf(abi.StatusEnd, "the writers finished without sending an array, so the stream has no schema")
	}
	return s.layout, err
}

func (s *source) DeviceType(wait.Wait) (abi.DeviceType, error) { return abi.DeviceCPU, nil }

func (s *source) Next(w wait.Wait) (*array.Array, error) {
	a, _, err := s.reader.receiveArray(s.lane, s.byCopy, w, s.suits)
	return a, err
}

func (s *source) Epoch() uint64 { return s.reader.epochs.Load() }

// Close has nobody to tell of a failure to close the reader.
func (s *source) Close() { _ = s.reader.Release() }
