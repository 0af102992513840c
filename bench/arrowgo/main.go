// Command arrowgo measures arrow-go's export and import of a record batch with
// its schema reused, and prints the result as JSON: arrowgo COLUMNS SECONDS.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/apache/arrow-go/v18/arrow/memory/mallocator"
)

const rows = 1024

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func makeBatch(columns int) arrow.RecordBatch {
	fields := make([]arrow.Field, columns)
	for i := range fields {
		fields[i] = arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Int64}
	}
	// Its manual asks for this allocator where memory goes to C.
	builder := array.NewRecordBuilder(mallocator.NewMallocator(), arrow.NewSchema(fields, nil))
	for _, column := range builder.Fields() {
		for range rows {
			column.(*array.Int64Builder).Append(rand.Int64())
		}
	}
	return builder.NewRecordBatch()
}

func repeat(batch arrow.RecordBatch, duration time.Duration) (items float64) {
	for start := time.Now(); time.Since(start) < duration; items++ {
		var exported cdata.CArrowArray
		cdata.ExportArrowRecordBatch(batch, &exported, nil)
		must(cdata.ImportCRecordBatchWithSchema(&exported, batch.Schema())).Release()
	}
	return items
}

func usage() (cpu time.Duration, peakBytes int64) {
	var u syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	// Maxrss would include the peak of whatever ran this program.
	_, peak, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), must(strconv.ParseInt(strings.Fields(peak)[0], 10, 64)) << 10
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: arrowgo COLUMNS SECONDS")
	}
	batch, duration := makeBatch(must(strconv.Atoi(os.Args[1]))), must(time.ParseDuration(os.Args[2]+"s"))
	repeat(batch, duration/2)
	before, _ := usage()
	start := time.Now()
	items := repeat(batch, duration)
	elapsed := time.Since(start)
	after, peak := usage()
	fmt.Printf(`{"seconds_per_item": %g, "cpu_seconds_per_item": %g, "peak_rss_bytes": %d}`+"\n",
		elapsed.Seconds()/items, (after-before).Seconds()/items, peak)
}
