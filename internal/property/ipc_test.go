package property

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowarray "github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"pgregory.net/rapid"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/interop/arrowgo"
	"arrowdev/internal/interop/ipc"
	"arrowdev/internal/stream"
)

// writeSamples returns the file, which stays open until the check ends.
func writeSamples(t *rapid.T, path string, l *layout.Layout, samples []sample, options abi.IPCOptions) *os.File {
	var arrays []*array.Array
	for _, s := range samples {
		arrays = append(arrays, s.Array)
	}
	source, err := stream.Of(l, arrays)
	must(t, err)
	defer source.Release()
	file, err := os.Create(path)
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	must(t, ipc.WriteDescriptor(source, int(file.Fd()), options, patience))
	return file
}

func TestBatchesSurviveIPC(t *testing.T) {
	path := filepath.Join(t.TempDir(), "batches")
	check(t, func(t *rapid.T) {
		dt, l := drawSchema(t)
		options := abi.IPCOptions{Form: abi.Form(between(t, 0, 1)), Compression: abi.Compression(between(t, 0, 2))}
		first := drawBatch(t, dt, l)
		samples := []sample{first, first}
		if options.Form == abi.FormStream || len(l.Dictionaries) == 0 {
			samples = append(samples, drawBatch(t, dt, l), first)
		}
		file := writeSamples(t, path, l, samples, options)

		weReadBack(t, path, samples)
		if !arrowGoMisreads(l) {
			arrowGoReadsBack(t, file, options.Form, samples)
		}
	})
}

// In the file form, every batch is read with the dictionary's last state.
func TestAGrowingDictionarySurvivesAsDeltas(t *testing.T) {
	path := filepath.Join(t.TempDir(), "batches")
	check(t, func(t *rapid.T) {
		encoded := &arrow.DictionaryType{IndexType: primitive.Int8, ValueType: drawTypeOtherThan(t, between(t, 0, 2), arrow.DICTIONARY)}
		dt, l := schemaOf(t, arrow.Field{Name: "d", Type: encoded})
		values := drawMaker(t).sliced(encoded.ValueType, 20, true)
		batch := func(size int) sample {
			column := arrowarray.NewDataWithDictionary(encoded, 1, []*memory.Buffer{nil, integers(1, []int{0})}, 0, 0,
				arrowarray.NewSliceData(values, 0, int64(size)).(*arrowarray.Data))
			return sampleOf(t, l, arrowarray.NewData(dt, 1, []*memory.Buffer{nil}, []arrow.ArrayData{column}, 0, 0))
		}
		last := batch(20)
		source, err := stream.Of(l, []*array.Array{batch(between(t, 1, 9)).Array, batch(between(t, 9, 20)).Array, last.Array})
		must(t, err)
		defer source.Release()
		file, err := os.Create(path)
		must(t, err)
		defer func() { must(t, file.Close()) }()
		must(t, ipc.WriteDescriptor(source, int(file.Fd()), abi.IPCOptions{Form: abi.FormFile}, patience))
		weReadBack(t, path, []sample{last, last, last})
	})
}

// The file form has one dictionary a field, so the indices change and the values do not.
func TestDifferentDictionariesAreMergedInAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "batches")
	check(t, func(t *rapid.T) {
		encoded := &arrow.DictionaryType{IndexType: pick(t, indexTypes), ValueType: drawTypeOtherThan(t, between(t, 0, 2), arrow.DICTIONARY)}
		dt, l := schemaOf(t, arrow.Field{Name: "d", Type: encoded, Nullable: true})
		if strings.Contains(encoded.String(), fixed.MonthInterval.Name()) {
			t.Skip("arrow-go spells an empty list of these as null or as [], by whether it has a buffer")
		}
		specs := l.Specs(0)
		for i := range specs {
			specs[i].Flags &^= flagOrdered
		}
		l, err := layout.New(specs)
		must(t, err)
		first, second := drawBatch(t, dt, l), drawBatch(t, dt, l)
		samples := []sample{first, second, second, drawBatch(t, dt, l), first}
		writeSamples(t, path, l, samples, abi.IPCOptions{Form: abi.FormFile})

		reader, err := ipc.Open(path)
		must(t, err)
		defer reader.Close()
		for _, s := range samples {
			batch, err := reader.Next(patience())
			must(t, err)
			t.Cleanup(batch.Release)
			data, err := arrowgo.ToArrow(&batch.Data, 0, dt)
			must(t, err)
			if got, want := valuesOf(t, arrowarray.MakeFromData(data)), valuesOf(t, s.want); got != want {
				t.Fatalf("%v\n got %s\nwant %s", dt, got, want)
			}
		}
	})
}

// valuesOf spells an array's rows with each index replaced by its value.
func valuesOf(t *rapid.T, rows arrow.Array) string {
	text, err := rows.MarshalJSON()
	must(t, err)
	return string(text)
}

func weReadBack(t *rapid.T, path string, samples []sample) {
	reader, err := ipc.Open(path)
	must(t, err)
	defer reader.Close()
	for _, s := range samples {
		batch, err := reader.Next(patience())
		must(t, err)
		t.Cleanup(batch.Release)
		s.expect(t, &batch.Data)
	}
	if _, err := reader.Next(patience()); abi.StatusOf(err) != abi.StatusEnd {
		t.Fatalf("after the last batch came %v", err)
	}
}

func arrowGoReadsBack(t *rapid.T, file *os.File, form abi.Form, samples []sample) {
	_, err := file.Seek(0, 0)
	must(t, err)
	var reader interface {
		Read() (arrow.RecordBatch, error)
	}
	if form == abi.FormFile {
		reader, err = arrowipc.NewFileReader(file)
	} else {
		reader, err = arrowipc.NewReader(file)
	}
	must(t, err)
	for _, s := range samples {
		record, err := reader.Read()
		must(t, err)
		// arrow-go's TypeEqual tells empty metadata from none inside a list view.
		got := arrowarray.RecordToStructArray(record)
		if fmt.Sprint(got.DataType()) != fmt.Sprint(s.want.DataType()) {
			t.Fatalf("arrow-go read %v, want %v", got.DataType(), s.want.DataType())
		}
		data, err := arrowgo.FromArrow(s.Layout, got.Data(), ownDictionary)
		must(t, err)
		s.expect(t, &data)
		runtime.KeepAlive(got)
	}
}

// arrowGoMisreads finds unions and runs in a dictionary. arrow-go takes every
// dictionary for one from before Arrow 1.0, and expects them to have a bitmap.
func arrowGoMisreads(l *layout.Layout) bool {
	for _, i := range l.Dictionaries {
		for _, f := range l.Fields[i:l.Fields[i].End] {
			if !f.Validity && f.Kind != layout.Null {
				return true
			}
		}
	}
	return false
}
