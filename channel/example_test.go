package channel_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"arrowdev/channel"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// work is what a worker process does with the token that it was given.
func work(ctx context.Context, token string, send func(*channel.Writer) error) error {
	c, err := channel.Attach(ctx, token)
	if err != nil {
		return err
	}
	defer c.Close()
	writer, err := c.Writer(-1)
	if err != nil {
		return err
	}
	defer writer.Close()
	if err := send(writer); err != nil {
		return writer.Fail(err)
	}
	return writer.Finish()
}

func Example() {
	ctx := context.Background()
	c, err := channel.Create(channel.Config{})
	check(err)
	defer c.Close()

	go func() {
		schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil)
		rows := strings.NewReader(`{"id": 1} {"id": 2} {"id": 3}`)
		batches := array.NewJSONReader(rows, schema, array.WithChunk(2), array.WithAllocator(memory.DefaultAllocator))
		defer batches.Release()
		check(work(ctx, c.Token(), func(w *channel.Writer) error { return w.SendStream(ctx, batches) }))
	}()

	reader, err := c.Reader()
	check(err)
	defer reader.Close()
	for batch, err := range reader.Batches(ctx) {
		check(err)
		fmt.Println(batch.Column(0))
	}
	// Output:
	// [1 2]
	// [3]
}

func Example_tensors() {
	ctx := context.Background()
	c, err := channel.Create(channel.Config{})
	check(err)
	defer c.Close()

	check(work(ctx, c.Token(), func(w *channel.Writer) error {
		pixels := channel.TensorOf([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
		return w.Send(ctx, channel.Part{Name: "pixels", Value: pixels}, channel.Part{Name: "step", Value: 7})
	}))

	reader, err := c.Reader()
	check(err)
	defer reader.Close()
	for message, err := range reader.All(ctx) {
		check(err)
		pixels := message.Get("pixels").(channel.Tensor)
		values, err := channel.Values[float32](pixels)
		check(err)
		fmt.Println(message.Get("step"), pixels.Shape, values)
	}
	// Output: 7 [2 3] [1 2 3 4 5 6]
}
