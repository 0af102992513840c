package check

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/google/go-cmp/cmp"

	"arrowdev/abi"
	"arrowdev/internal/address"
	"arrowdev/internal/foreign"
	"arrowdev/internal/wait"
)

func checkArrowGoStream(t *testing.T, path string) []Finding {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader, err := ipc.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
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

// docs/conformance.md quotes this result.
func TestArrowGoAsAProducerOfTheGoldFiles(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/arrow-gold/*.stream")
	if len(paths) == 0 {
		t.Skip("../shared is absent")
	}
	var broken []abi.Rule
	for _, path := range paths {
		for _, finding := range checkArrowGoStream(t, path) {
			t.Logf("%s: %+v", filepath.Base(path), finding)
			broken = append(broken, finding.Rule)
		}
	}
	slices.Sort(broken)
	if diff := cmp.Diff([]abi.Rule(nil), slices.Compact(broken)); diff != "" {
		t.Errorf("the rules that arrow-go breaks (-documented +found):\n%s", diff)
	}
}
