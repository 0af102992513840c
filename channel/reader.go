package channel

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"arrowdev/abi"
	core "arrowdev/internal/channel"
	"arrowdev/internal/host/wait"
)

// Reader receives from all of a channel's writers. Any goroutine may use it.
type Reader struct {
	lanes   *core.Reader
	waits   wait.Scope
	schemas schemas
	close   func() error
}

// Reader claims a reader's place.
func (c *Channel) Reader() (*Reader, error) {
	r := new(Reader)
	err := c.use(func(a *core.Arena) (err error) {
		r.lanes, err = a.OpenReader(false, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.waits.Canceller, r.close = &r.lanes.Canceller, sync.OnceValue(r.lanes.Release)
	return r, nil
}

func (r *Reader) within(ctx context.Context, call func(wait.Wait) error) error {
	err := within(ctx, r.waits.Wait(wait.Forever), call)
	if abi.StatusOf(err) == abi.StatusEnd {
		return io.EOF
	}
	return err
}

// Receive waits for the next message, which the caller releases. It gives io.EOF once every writer has
// finished. A writer's failure or death is an error once, after its messages; the other writers go on.
func (r *Reader) Receive(ctx context.Context) (m *Message, err error) {
	err = r.within(ctx, func(w wait.Wait) error {
		got, err := r.lanes.ReceiveMessage(core.Receiving{Lane: -1}, w)
		if err == nil {
			m, err = newMessage(got.View(), &r.schemas)
		}
		return err
	})
	return m, err
}

// All ranges over the messages, up to the end or the first error. Each is
// released after its turn of the loop, unless the loop has retained it.
func (r *Reader) All(ctx context.Context) iter.Seq2[*Message, error] {
	return each(func() (*Message, error) { return r.Receive(ctx) })
}

// Batches is All for the record batches of every writer, however they were sent: alone, in a table or in a stream.
func (r *Reader) Batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return each(func() (batch arrow.RecordBatch, err error) {
		err = r.within(ctx, func(w wait.Wait) error {
			s, err := r.lanes.Stream(-1, false)
			if err != nil {
				return err
			}
			defer s.Release()
			if l, err := s.Layout(w); err != nil {
				return err
			} else if l.Fields[0].Format != "+s" {
				return abi.Errorf(abi.StatusWrongState, "the next array is not a record batch; receive it as a message")
			}
			a, err := s.Next(w)
			if err != nil {
				return err
			}
			defer a.Release()
			batch, err = r.schemas.toBatch(a)
			return err
		})
		return batch, err
	})
}

func each[T interface{ Release() }](next func() (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		turn := func(item T) bool {
			defer item.Release()
			return yield(item, nil)
		}
		item, err := next()
		for ; err == nil; item, err = next() {
			if !turn(item) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(item, err)
		}
	}
}

// NextEpoch drops what is unread, and expects every writer to finish again.
func (r *Reader) NextEpoch() error { return r.lanes.NextEpoch() }

// Close ends the waits in progress, and frees the reader's place. Messages stay valid.
func (r *Reader) Close() error {
	r.waits.Close()
	return r.close()
}
