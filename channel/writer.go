package channel

import (
	"context"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"arrowdev/abi"
	"arrowdev/arena"
	ours "arrowdev/internal/array"
	core "arrowdev/internal/channel"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
)

// Writer is one of a channel's writers. Any goroutine may use it.
type Writer struct {
	lane    *core.Writer
	schemas schemas
	closing sync.Once
}

// Writer claims a lane, which is a writer's share of the channel: the given one, or any free one with -1.
func (c *Channel) Writer(lane int) (*Writer, error) {
	w := new(Writer)
	err := c.use(func(a *core.Arena) (err error) {
		w.lane, err = a.OpenWriter(lane)
		return err
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Send sends the parts as one message, and waits for space if it must. It keeps nothing of them.
func (w *Writer) Send(ctx context.Context, parts ...Part) error {
	return w.schemas.withConverted(parts, func(converted []core.Part) error {
		return w.sending(ctx, func(limit wait.Wait) error { return w.lane.SendMessage(abi.MarkNone, converted, 0, limit) })
	})
}

func (w *Writer) sending(ctx context.Context, send func(wait.Wait) error) error {
	return within(ctx, w.lane.Wait(wait.Forever), send)
}

// SendBatch sends a message of one record batch.
func (w *Writer) SendBatch(ctx context.Context, batch arrow.RecordBatch) error {
	return w.Send(ctx, Part{Value: batch})
}

// SendStream sends the rest of a record reader as one stream, and splits by rows what would not fit.
// If it fails, the receiver is told so after the batches that were sent.
func (w *Writer) SendStream(ctx context.Context, batches array.RecordReader) error {
	source := &recordSource{batches: batches, schemas: &w.schemas}
	s := stream.New(source)
	defer s.Release()
	err := w.sending(ctx, func(limit wait.Wait) error { return w.lane.SendStream(s, 0, limit) })
	// Of the cancellations, only the end of an epoch names the lane.
	if err != nil && (abi.StatusOf(err) != abi.StatusCancelled || abi.AsError(err).Lane < 0) {
		// If this fails too, Finish or Close says it.
		_ = w.lane.FailStreams(err.Error())
	}
	return err
}

// Finish tells the reader that this writer has sent everything. Later messages belong to the next epoch.
// A send that the reader's NextEpoch cancelled has finished its epoch, so a Finish straight after it does nothing.
func (w *Writer) Finish() error { return w.lane.Finish() }

// Fail closes the writer. The reader gets the cause's text as an error, after the messages already sent.
func (w *Writer) Fail(cause error) error {
	w.lane.Cancel()
	// A writer that has failed already keeps its first message.
	_ = w.lane.Do(func(lane *arena.Writer) error { return lane.Fail(fmt.Sprint(cause)) })
	return w.Close()
}

// Close frees the lane. Unless Finish came first the reader gets an error, so
// that a deferred Close never passes an early return or a panic off as the end.
func (w *Writer) Close() (err error) {
	w.closing.Do(func() { err = w.lane.Abandon("") })
	return err
}

// recordSource is a record reader as a stream.Source.
type recordSource struct {
	batches array.RecordReader
	schemas *schemas
}

func (s *recordSource) Layout(wait.Wait) (*layout.Layout, error) {
	return s.schemas.layoutOf(s.batches.Schema())
}

func (*recordSource) DeviceType(wait.Wait) (abi.DeviceType, error) { return abi.DeviceCPU, nil }

func (s *recordSource) Next(wait.Wait) (*ours.Array, error) {
	if s.batches.Next() {
		return s.schemas.fromBatch(s.batches.RecordBatch())
	}
	if err := s.batches.Err(); err != nil {
		return nil, sourceError{err}
	}
	return nil, stream.End
}

func (*recordSource) Close() {}

// sourceError keeps a reader's failure from passing for one of the channel's, such as its end.
type sourceError struct{ error }

func (e sourceError) Unwrap() []error {
	return []error{abi.Errorf(abi.StatusIO, "the record reader failed"), e.error}
}
