// Command peer sends or receives: peer send|receive NAME. It is built in a module of its own.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"arrowdev/abi"
	"arrowdev/channel"
)

var (
	ctx     = context.Background()
	errDisk = errors.New("disk error")
	schema  = arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "name", Type: arrow.BinaryTypes.String}}, nil)
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func makeBatch(n int) arrow.RecordBatch {
	rows := fmt.Sprintf(`[{"id": %d, "name": "a"}, {"id": %d, "name": "bc"}]`, n, -n)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	check(err)
	return batch
}

func makeStream(first, end int, ending error) array.RecordReader {
	return array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		for n := first; n < end; n++ {
			if !yield(makeBatch(n), nil) {
				return
			}
		}
		if ending != nil {
			yield(nil, ending)
		}
	})
}

func send(w *channel.Writer) {
	check(w.SendBatch(ctx, makeBatch(1)))
	check(w.SendStream(ctx, makeStream(2, 5, nil)))
	if err := w.SendStream(ctx, makeStream(5, 6, errDisk)); !errors.Is(err, errDisk) {
		log.Fatalf("the failing stream gave %v", err)
	}
	y := channel.TensorOf([]int16{1, -2, 3, -4}, 2, 2)
	y.Strides = []int64{1, 2}
	check(w.Send(ctx, channel.Part{Name: "x", Value: channel.TensorOf([]float32{0.5, 1, 2, 3, 4, 5}, 2, 3)}, channel.Part{Name: "y", Value: y},
		channel.Part{Name: "step", Value: 7}, channel.Part{Name: "rate", Value: 0.25}, channel.Part{Name: "split", Value: "train"}))
	check(errors.Join(w.Finish(), w.Close()))
}

func printTensor[T channel.Number](name string, t channel.Tensor) {
	values, err := channel.Values[T](t)
	check(err)
	fmt.Printf("%s %T", name, values[0])
	for i := range t.Shape[0] {
		fmt.Print(" |")
		for j := range t.Shape[1] {
			fmt.Print(" ", values[i*t.Strides[0]+j*t.Strides[1]])
		}
	}
}

func printPart(part channel.Part) {
	switch value := part.Value.(type) {
	case arrow.RecordBatch:
		fmt.Print("batch")
		for row := range int(value.NumRows()) {
			fmt.Printf(" %s:%s", value.Column(0).ValueStr(row), value.Column(1).ValueStr(row))
		}
	case channel.Tensor:
		if value.Code == 2 {
			printTensor[float32](part.Name, value)
		} else {
			printTensor[int16](part.Name, value)
		}
	default:
		fmt.Printf("%s %v", part.Name, value)
	}
	fmt.Println()
}

func receive(r *channel.Reader) {
	for {
		message, err := r.Receive(ctx)
		if errors.Is(err, io.EOF) {
			return
		}
		if abi.StatusOf(err) == abi.StatusWriterFailed {
			fmt.Println("failure", err)
			continue
		}
		check(err)
		for _, part := range message.Parts {
			printPart(part)
		}
		message.Release()
	}
}

func main() {
	c, err := channel.Attach(ctx, os.Args[2])
	check(err)
	if os.Args[1] == "send" {
		w, err := c.Writer(-1)
		check(err)
		send(w)
	} else {
		r, err := c.Reader()
		check(err)
		receive(r)
	}
}
