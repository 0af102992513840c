package channel

import (
	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
	"arrowdev/internal/transfer"
	"arrowdev/internal/wire"
)

// SendStream sends the rest of a stream, and then its end. What it cannot send
// stays in the stream, so the call can be repeated.
func (wr *Writer) SendStream(s *stream.Stream, tag uint64, w wait.Wait) error {
	var open *openStream
	err := wr.inTurn(w, func() error {
		open = wr.streams.of(s)
		return nil
	})
	if err != nil {
		return err
	}
	err = wr.sendBatches(s, open, outgoing{head: wire.Head{Mark: abi.MarkBatch, Stream: open.number}, tag: tag}, w)
	if err == nil {
		err = wr.inTurn(w, func() error { return wr.endStream(s, open, tag, w) })
	}
	if err != nil {
		open.stoppedBy(err)
	}
	return err
}

func (wr *Writer) sendBatches(s *stream.Stream, open *openStream, out outgoing, w wait.Wait) error {
	for {
		a, err := s.Next(w)
		switch abi.StatusOf(err) {
		case abi.StatusOK:
		case abi.StatusEnd:
			if s.Started() || open.begun.Load() {
				return nil
			}
			if a, err = emptyOf(s, w); err != nil {
				return err
			}
		case abi.StatusTimeout, abi.StatusCancelled, abi.StatusDeadlock, abi.StatusWrongState:
			return err
		default:
			// Not even a closed writer changes what the caller is told.
			_ = wr.inTurnBounded(func() error { wr.streams.fail(s, err.Error()); return nil })
			return err
		}
		rest, err := wr.sendOrKeep(a, out, w)
		a.Release()
		if err != nil {
			s.Unread(rest)
			return err
		}
		open.begun.Store(true)
		if err := w.Cancelled(); err != nil {
			return err
		}
		if w.Timeout() > 0 && w.Left(wait.Slice) == 0 {
			return w.Expired("the end of the stream")
		}
	}
}

// emptyOf makes the array that carries the schema of a stream with none.
func emptyOf(s *stream.Stream, w wait.Wait) (*array.Array, error) {
	l, err := s.Layout(w)
	if err != nil {
		return nil, err
	}
	return array.New(layout.Empty(l), device.Host(), nil, array.Memory{}), nil
}

// sendOrKeep returns, with an error, the rows that it did not send. A device's array that may
// have to be split is downloaded first, in one transfer, and its rows keep that for the next attempt.
func (wr *Writer) sendOrKeep(a *array.Array, out outgoing, w wait.Wait) (rest *array.Array, err error) {
	source := a
	if capacity := wr.capacity; !a.Location.OnHost() && capacity > 0 && (a.Slab.Size == 0 || a.Slab.Size > capacity/2) {
		if source, err = transfer.Download(a, array.Stream{}, w); err != nil {
			return a.Retain(), err
		}
		defer source.Release()
	}
	sent, err := wr.sendRows(source, out, w)
	if err == nil {
		if source != a {
			a.FellBack(abi.Errorf(abi.StatusOK, "an array on %v was downloaded to be sent", a.Location).Because(abi.ReasonCrossingProcess))
		}
		return nil, nil
	}
	// sent is within the array, so slicing cannot fail.
	left := a.Nodes[0].Length - sent
	rest, _ = a.Slice(sent, left)
	if source != a {
		kept, _ := source.Slice(sent, left)
		rest.KeepCopy(kept)
		kept.Release()
	}
	return rest, err
}

// sendRows sends an array whole if it takes at most half of a lane's capacity, so
// that the reader can hold one unit while the next is written. Otherwise it sends
// pieces of at most a quarter. It returns how many rows it sent.
func (wr *Writer) sendRows(a *array.Array, out outgoing, w wait.Wait) (sent int64, err error) {
	rows, capacity := a.Nodes[0].Length, wr.capacity
	if capacity == 0 {
		info := wr.arena.Info()
		capacity = info.Limit / int64(info.Lanes) / 2
	}
	for piece, limit := rows, capacity/2; ; {
		piece = min(piece, rows-sent)
		slice, _ := a.Slice(sent, piece)
		out.parts, out.limit = []Part{{Array: slice}}, 0
		if piece > 1 {
			out.limit = limit
		}
		err = wr.send(out, w)
		slice.Release()
		switch {
		case abi.StatusOf(err) == abi.StatusTooLarge && piece > 1:
			piece, limit = piece/2, capacity/4
		case err != nil:
			return sent, err
		case sent+piece == rows:
			return rows, nil
		default:
			// Rows differ in size, so one big row does not keep the pieces small.
			sent, piece = sent+piece, piece+piece/8+1
		}
	}
}
