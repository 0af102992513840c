package channel_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/channel"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/interop/cdata"
	"arrowdev/internal/telemetry"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) (*channel.Channel, *channel.Writer, *channel.Reader) {
	before := telemetry.Total(abi.CounterLiveArrays)
	c, err := channel.Create(channel.Config{Capacity: 1 << 20})
	must(t, err)
	w, err := c.Writer(0)
	must(t, err)
	r, err := c.Reader()
	must(t, err)
	t.Cleanup(func() {
		must(t, errors.Join(w.Close(), r.Close(), c.Close()))
		if leaked := telemetry.Total(abi.CounterLiveArrays) - before; leaked != 0 {
			t.Errorf("%d arrays leaked", leaked)
		}
	})
	return c, w, r
}

func sample(t *testing.T) arrow.RecordBatch {
	metadata := arrow.NewMetadata([]string{"origin"}, []string{"test"})
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "n", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
		{Name: "word", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, Nullable: true},
		{Name: "list", Type: arrow.ListOf(arrow.BinaryTypes.StringView), Nullable: true},
		{Name: "map", Type: arrow.MapOf(arrow.BinaryTypes.String, arrow.FixedWidthTypes.Boolean), Nullable: true},
		{Name: "flag", Type: arrow.FixedWidthTypes.Boolean, Nullable: true},
	}, &metadata)
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	whole, _, err := array.RecordFromJSON(allocator, schema, strings.NewReader(`[
		{"n": 1, "word": "a", "list": ["x"], "map": [], "flag": true},
		{"n": null, "word": "b", "list": ["longer than twelve bytes", null], "map": [{"key": "k", "value": true}], "flag": false},
		{"n": 3, "word": "a", "list": null, "map": null, "flag": null}]`))
	must(t, err)
	defer whole.Release()
	batch := whole.NewSlice(1, 3)
	t.Cleanup(func() {
		batch.Release()
		allocator.AssertSize(t, 0)
	})
	return batch
}

func TestEveryKindOfValueArrivesAsItWasSent(t *testing.T) {
	batch := sample(t)
	_, w, r := open(t)
	transposed := channel.TensorOf([]int16{1, 2, 3, 4, 5, 6}, 3, 2)
	transposed.Strides = []int64{1, 3}
	must(t, w.Send(t.Context(), channel.Part{Value: batch}, channel.Part{Value: batch.Column(2)}, channel.Part{Name: "t", Value: transposed},
		channel.Part{Value: []byte("abc")}, channel.Part{Value: "text"}, channel.Part{Value: 2.5}, channel.Part{Value: true}, channel.Part{}))
	m, err := r.Receive(t.Context())
	must(t, err)
	got, tensor := m.Parts[0].Value.(arrow.RecordBatch), m.Get("t").(channel.Tensor)
	values, err := channel.Values[int16](tensor)
	must(t, err)
	if !array.Equal(m.Parts[1].Value.(arrow.Array), batch.Column(2)) || !slices.Equal(tensor.Strides, transposed.Strides) || values[5] != 6 ||
		string(m.Parts[3].Value.([]byte)) != "abc" || !slices.Equal(m.Parts[4:], []channel.Part{{Value: "text"}, {Value: 2.5}, {Value: true}, {}}) {
		t.Errorf("got %v", m.Parts)
	}
	got.Retain()
	defer got.Release()
	m.Release()
	m.Release()
	if !array.RecordEqual(got, batch) || !got.Schema().Metadata().Equal(batch.Schema().Metadata()) {
		t.Errorf("got %v", got)
	}
}

func TestARetainedBatchIsInSharedMemoryAndKeepsIt(t *testing.T) {
	batch := sample(t)
	c, w, r := open(t)
	a, err := arena.Attach(c.Token(), 0, arena.Host{})
	must(t, err)
	defer a.Close()
	must(t, errors.Join(w.SendBatch(t.Context(), batch), w.SendBatch(t.Context(), batch), w.Finish()))
	var kept arrow.Array
	for got, err := range r.Batches(t.Context()) {
		must(t, err)
		if kept == nil {
			kept = got.Column(0)
			kept.Retain()
		}
	}
	for _, want := range []int64{1, 0} {
		if stats, err := a.LaneStats(0); err != nil || stats.HeldUnits != want {
			t.Errorf("%d units are held, want %d: %v", stats.HeldUnits, want, err)
		}
		if want == 1 {
			kept.Release()
		}
	}
}

func TestOnlyFinishIsACleanEnd(t *testing.T) {
	batch := sample(t)
	for want, end := range map[string]func(*channel.Writer) error{
		"without finishing": (*channel.Writer).Close,
		"disk error":        func(w *channel.Writer) error { return w.Fail(errors.New("disk error")) },
		"unexpected EOF": func(w *channel.Writer) error {
			failing := array.ReaderFromIter(batch.Schema(), func(yield func(arrow.RecordBatch, error) bool) { yield(nil, io.ErrUnexpectedEOF) })
			defer failing.Release()
			if err := w.SendStream(t.Context(), failing); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("SendStream gave %v", err)
			}
			return w.Finish()
		},
	} {
		_, w, r := open(t)
		must(t, end(w))
		if _, err := r.Receive(t.Context()); abi.StatusOf(err) != abi.StatusWriterFailed || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAContextEndsAWaitAndNothingIsLost(t *testing.T) {
	_, w, r := open(t)
	soon := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	large := channel.Part{Value: make([]byte, 600_000)}
	_, receiveErr := r.Receive(soon())
	must(t, w.Send(t.Context(), large))
	_, attachErr := channel.Attach(soon(), t.TempDir()+"/absent")
	for k, err := range []error{receiveErr, w.Send(soon(), large), attachErr} {
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("wait %d gave %v", k, err)
		}
	}
	m, err := r.Receive(t.Context())
	must(t, err)
	m.Release()
}

func TestATensorThatPassesItsDataIsRefused(t *testing.T) {
	_, w, _ := open(t)
	for _, strides := range [][]int64{nil, {3, 1}, {-1, 1}, {1}, {1 << 62, 1}} {
		tensor := channel.TensorOf(make([]float32, 5), 2, 3)
		tensor.Strides = strides
		if err := w.Send(t.Context(), channel.Part{Value: tensor}); abi.StatusOf(err) != abi.StatusInvalidArgument {
			t.Errorf("strides %v gave %v", strides, err)
		}
	}
}

func TestAMessageGoesToADeviceAndBack(t *testing.T) {
	if _, err := device.Find("opencl"); err != nil {
		t.Skipf("there is no OpenCL device: %v", err)
	}
	batch := sample(t)
	_, w, r := open(t)
	t.Cleanup(func() { must(t, device.Drain(wait.For(time.Minute))) })
	must(t, w.Send(t.Context(), channel.Part{Value: batch}, channel.Part{Value: channel.TensorOf([]int64{4, 5})}, channel.Part{Value: "text"}))
	m, err := r.Receive(t.Context())
	must(t, err)
	there, err := m.To(t.Context(), "opencl")
	must(t, err)
	defer there.Release()
	m.Release()
	var schema abi.ArrowSchema
	var exported abi.ArrowDeviceArray
	must(t, there.Parts[0].Value.(*channel.DeviceArray).Export(&schema, &exported))
	if tensor := there.Parts[1].Value.(channel.Tensor); exported.DeviceType != abi.DeviceOpenCL || tensor.DeviceType != abi.DeviceOpenCL || tensor.Data != nil {
		t.Errorf("got device type %d and %+v", exported.DeviceType, tensor)
	}
	cdata.ReleaseSchema(&schema)
	cdata.ReleaseArray(&exported.Array)
	back, err := there.To(t.Context(), "cpu")
	must(t, err)
	defer back.Release()
	values, err := channel.Values[int64](back.Parts[1].Value.(channel.Tensor))
	if err != nil || !slices.Equal(values, []int64{4, 5}) || !array.RecordEqual(back.Parts[0].Value.(arrow.RecordBatch), batch) || back.Parts[2].Value != "text" {
		t.Errorf("got %v, %v", back.Parts, err)
	}
}

func TestAStreamThatANewEpochCancelledIsNoFailureOfThatEpoch(t *testing.T) {
	batch := sample(t)
	_, w, r := open(t)
	batches, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	must(t, err)
	defer batches.Release()
	must(t, r.NextEpoch())
	if err := w.SendStream(t.Context(), batches); abi.StatusOf(err) != abi.StatusCancelled {
		t.Fatalf("got %v", err)
	}
	must(t, errors.Join(w.SendBatch(t.Context(), batch), w.Finish()))
	for _, err := range r.All(t.Context()) {
		must(t, err)
	}
}

func TestAWriterThatANewEpochCancelledNeitherEndsNorFailsThatEpoch(t *testing.T) {
	for _, finishes := range []bool{false, true} {
		c, w, r := open(t)
		must(t, r.NextEpoch())
		if err := w.Send(t.Context()); abi.StatusOf(err) != abi.StatusCancelled {
			t.Fatalf("got %v", err)
		}
		if finishes {
			must(t, w.Finish())
		} else {
			must(t, w.Close())
			next, err := c.Writer(0)
			must(t, err)
			w = next
		}
		must(t, errors.Join(w.Send(t.Context()), w.Finish(), w.Close()))
		m, err := r.Receive(t.Context())
		must(t, err)
		m.Release()
	}
}

func TestANameThatCWouldMisreadIsRefused(t *testing.T) {
	_, w, _ := open(t)
	for _, name := range []string{"a\x00b", "\xff"} {
		if err := w.Send(t.Context(), channel.Part{Name: name}); abi.StatusOf(err) != abi.StatusInvalidArgument {
			t.Errorf("%q gave %v", name, err)
		}
	}
}

func TestAContextWhoseCauseIsEOFDoesNotPassForTheEnd(t *testing.T) {
	_, _, r := open(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(io.EOF)
	for _, err := range r.All(ctx) {
		if errors.Is(err, context.Canceled) {
			return
		}
	}
	t.Error("the loop ended cleanly")
}
