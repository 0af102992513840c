package channel

import (
	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
)

// SendStream sends the rest of a stream. What it cannot send stays in the stream.
func (wr *Writer) SendStream(s *stream.Stream, tag uint64, w wait.Wait) error {
	for {
		a, err := s.Next(w)
		if abi.StatusOf(err) == abi.StatusEnd {
			if s.Started() {
				return nil
			}
			return wr.sendSchema(s, tag, w)
		}
		if err != nil {
			return err
		}
		rest, err := wr.sendOrKeep(a, tag, w)
		if err != nil {
			s.Unread(rest)
		}
		if a.Release(); err == nil {
			err = w.Cancelled()
		}
		if err == nil && w.Timeout() > 0 && w.Left(wait.Slice) == 0 {
			err = w.Expired("the end of the stream")
		}
		if err != nil {
			return err
		}
	}
}

func (wr *Writer) sendSchema(s *stream.Stream, tag uint64, w wait.Wait) error {
	l, err := s.Layout(w)
	if err != nil {
		return err
	}
	empty := array.New(layout.Empty(l), device.Host(), nil, array.Memory{})
	defer empty.Release()
	return wr.Send([]Part{{Array: empty}}, tag, w)
}

// sendOrKeep returns, with an error, the rows that it did not send. They keep
// their download, whether under way or done, for the next attempt.
func (wr *Writer) sendOrKeep(a *array.Array, tag uint64, w wait.Wait) (*array.Array, error) {
	host, err := onHost(a, w)
	if err != nil {
		return a.Retain(), err
	}
	downloaded := host != a
	if downloaded {
		defer host.Release()
	}
	sent, err := wr.sendRows(host, downloaded, tag, w)
	if err == nil {
		if downloaded {
			crossed(a)
		}
		return nil, nil
	}
	// sent is within the array, so slicing cannot fail.
	left := a.Nodes[0].Length - sent
	rest, _ := a.Slice(sent, left)
	if downloaded {
		kept, _ := host.Slice(sent, left)
		rest.KeepCopy(kept)
		kept.Release()
	}
	return rest, err
}

// sendRows sends an array whole if it takes at most half the lane, so that
// the reader can hold one unit while the next is written. Otherwise it sends
// pieces of at most a quarter. It returns how many rows it sent.
func (wr *Writer) sendRows(host *array.Array, temporary bool, tag uint64, w wait.Wait) (sent int64, err error) {
	rows, capacity := host.Nodes[0].Length, wr.arena.Info().Capacity
	for piece, limit := rows, capacity/2; ; {
		piece = min(piece, rows-sent)
		slice, _ := host.Slice(sent, piece)
		out := outgoing{parts: []Part{{Array: slice}}, tag: tag, temporary: temporary}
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
