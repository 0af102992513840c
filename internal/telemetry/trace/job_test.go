package trace

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestLeavingATraceThatWasStoppedLeavesALaterOneAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.json")
	folder := path + folderSuffix
	// Another process stops the trace, and starts one at the same path.
	err := errors.Join(Start(path), removeFolder(folder), os.Mkdir(folder, 0o700), os.WriteFile(filepath.Join(folder, "lock"), nil, 0o600))
	if err := errors.Join(err, Leave()); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(folder); err != nil {
		t.Error(err)
	}
}
