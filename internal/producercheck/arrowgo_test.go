package producercheck

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/go-cmp/cmp"

	"arrowdev/abi"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
)

func checkArrowGo(t *testing.T, reader array.RecordReader) []Finding {
	t.Helper()
	at, err := foreign.Malloc(int64(unsafe.Sizeof(abi.ArrowArrayStream{})))
	if err != nil {
		t.Fatal(err)
	}
	defer foreign.Release(at)
	cdata.ExportRecordReader(reader, address.At[cdata.CArrowArrayStream](at))
	findings, err := PlainStream(address.At[abi.ArrowArrayStream](at), wait.For(wait.Forever))
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

// docs/conformance.md quotes the results of these two tests.
func TestArrowGoKeepsEveryRuleForTheGoldFiles(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/arrow-gold/*.stream")
	if len(paths) == 0 {
		t.Skip("../shared is absent")
	}
	for _, path := range paths {
		file, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		reader, err := ipc.NewReader(bytes.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		if findings := checkArrowGo(t, reader); len(findings) > 0 {
			t.Errorf("%s: %+v", filepath.Base(path), findings)
		}
	}
}

func TestArrowGoAppliesASlicedStructsOffsetTwice(t *testing.T) {
	point := arrow.StructOf(arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Int32})
	schema := arrow.NewSchema([]arrow.Field{{Name: "point", Type: point}}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema,
		strings.NewReader(`[{"point": {"x": 1}}, {"point": {"x": 2}}, {"point": {"x": 3}}]`))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := array.NewRecordReader(schema, []arrow.RecordBatch{batch.NewSlice(1, 3)})
	if err != nil {
		t.Fatal(err)
	}
	want := []Finding{{
		Rule: abi.RuleLength, Level: abi.LevelMust, Field: "point.x",
		Message: "it has 2 rows, and its parent reaches into 3",
	}}
	if diff := cmp.Diff(want, checkArrowGo(t, reader)); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
}
