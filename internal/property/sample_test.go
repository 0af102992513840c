package property

import (
	"flag"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	arrowarray "github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	"pgregory.net/rapid"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/validate"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/interop/arrowgo"
	"arrowdev/internal/telemetry"
)

const flagOrdered, flagNullable = 1, 2

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func patience() wait.Wait { return wait.For(time.Minute) }

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample is one record batch, as arrow-go and as we see it.
type sample struct {
	*array.Array
	want arrow.Array
}

func drawSchema(t *rapid.T) (*arrow.StructType, *layout.Layout) {
	return schemaOf(t, drawFields(t, between(t, 0, 3))...)
}

// schemaOf has arrow-go's own exporter spell the schema.
func schemaOf(t *rapid.T, fields ...arrow.Field) (*arrow.StructType, *layout.Layout) {
	var exported cdata.CArrowSchema
	cdata.ExportArrowSchema(arrow.NewSchema(fields, nil), &exported)
	defer cdata.ReleaseCArrowSchema(&exported)
	l, err := layout.FromSchema((*abi.ArrowSchema)(unsafe.Pointer(&exported)))
	must(t, err)
	// A dictionary's values may be null, though that exporter does not say so.
	specs := l.Specs(0)
	for i := range specs {
		if specs[i].HasDictionary {
			specs[i+1].Flags |= flagNullable
		}
	}
	l, err = layout.New(specs)
	must(t, err)
	return arrow.StructOf(fields...), l
}

func ownDictionary(_ int, indices arrow.ArrayData) arrow.ArrayData { return indices.Dictionary() }

func drawMaker(t *rapid.T) maker {
	return maker{rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "contents"), 0))}
}

func drawBatch(t *rapid.T, dt *arrow.StructType, l *layout.Layout) sample {
	return sampleOf(t, l, drawMaker(t).sliced(dt, pick(t, []int{3, 0, 1, 8, 20, 70}), false))
}

func sampleOf(t *rapid.T, l *layout.Layout, made arrow.ArrayData) sample {
	data, err := arrowgo.FromArrow(l, made, ownDictionary)
	must(t, err)
	must(t, validate.Full(contents.Reader{Data: &data}))
	s := sample{want: arrowarray.MakeFromData(made)}
	s.Array = array.New(data, device.Host(), nil, array.Memory{Owner: array.Callback(func() { runtime.KeepAlive(made) })})
	t.Cleanup(s.Release)
	return s
}

func drawSample(t *rapid.T) sample {
	dt, l := drawSchema(t)
	return drawBatch(t, dt, l)
}

// expect checks that host data has the sample's schema and rows, and is valid.
func (s sample) expect(t *rapid.T, got *layout.Data) {
	t.Helper()
	if !got.Layout.Equal(s.Layout) {
		t.Fatalf("the schema became %+v, from %+v", got.Layout.Specs(0), s.Layout.Specs(0))
	}
	must(t, got.Check())
	must(t, validate.Full(contents.Reader{Data: got}))
	data, err := arrowgo.ToArrow(got, 0, s.want.DataType())
	must(t, err)
	if rows := arrowarray.MakeFromData(data); !arrowarray.Equal(rows, s.want) {
		t.Fatalf("%v\n got %v\nwant %v", s.want.DataType(), rows, s.want)
	}
}

// check runs a property, which must leave nothing alive.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
	expectNothingAlive(t)
}

func expectNothingAlive(t *testing.T) {
	t.Helper()
	for _, live := range []abi.Counter{abi.CounterLiveArrays, abi.CounterLiveBytes, abi.CounterLiveEvents} {
		must(t, wait.For(10*time.Second).Until("the last release", func() (bool, error) { return telemetry.Total(live) == 0, nil }))
	}
}
