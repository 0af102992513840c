package main

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"arrowdev/arena"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func output(t *testing.T, wantCode int, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	if code := run(args, &out, &out); code != wantCode {
		t.Fatalf("%v exits with %d, want %d: %s", args, code, wantCode, &out)
	}
	return out.String()
}

func decoded[T any](t *testing.T, wantCode int, args ...string) (result T) {
	t.Helper()
	if err := json.Unmarshal([]byte(output(t, wantCode, append(args, "--json")...)), &result); err != nil {
		t.Fatal(err)
	}
	return result
}

func TestInspectShowsWhoHoldsTheSpace(t *testing.T) {
	name := t.TempDir() + "/a"
	a := must(arena.Create(arena.Config{Lanes: 2, Capacity: 1 << 20, Name: name}, arena.Host{}))
	defer a.Close()
	w, r := must(a.OpenWriter(1)), must(a.OpenReader(arena.ReaderConfig{}))
	defer w.Close()
	defer r.Close()
	for range 3 {
		if err := w.Begin(256<<10, 0); err != nil {
			t.Fatal(err)
		}
		must(w.Commit(arena.Note{}))
	}
	must(r.Next(-1, 0))

	want := []laneReport{{State: "unclaimed"}, {
		State: "open", UsedBytes: 768 << 10, HighWaterBytes: 768 << 10, UnreadUnits: 2, HeldUnits: 1, HeldBytes: 256 << 10, CommittedUnits: 3,
	}}
	if got := decoded[arenaReport](t, 0, "inspect", name).Lanes; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if text := output(t, 0, "inspect", name); !strings.Contains(text, "768 KiB") {
		t.Errorf("the table lacks the occupancy:\n%s", text)
	}
	if failure := decoded[map[string]string](t, 1, "inspect", name+"x"); !strings.Contains(failure["error"], "no such file") {
		t.Errorf("a missing arena gives %v", failure)
	}
}

func TestInspectNamesTheSlowReaderOfAGrowingBroadcast(t *testing.T) {
	name := t.TempDir() + "/a"
	a := must(arena.Create(arena.Config{Limit: 8 << 20, Readers: 2, Broadcast: true, Name: name}, arena.Host{}))
	defer a.Close()
	w, quick, slow := must(a.OpenWriter(0)), must(a.OpenReader(arena.ReaderConfig{})), must(a.OpenReader(arena.ReaderConfig{}))
	defer w.Close()
	defer quick.Close()
	defer slow.Close()
	if err := w.Begin(4096, 0); err != nil {
		t.Fatal(err)
	}
	must(w.Commit(arena.Note{}))
	must(quick.Next(-1, 0)).Release()

	want := []readerReport{
		{State: "open", Process: os.Getpid(), TakenUnits: 1},
		{State: "open", Process: os.Getpid(), UnreadUnits: 1, Slowest: true},
	}
	if got := decoded[arenaReport](t, 0, "inspect", name).Readers; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if text := output(t, 0, "inspect", name); !strings.Contains(text, "slowest is reader 1") || !strings.Contains(text, "limit of 8 MiB") {
		t.Errorf("the text lacks the slow reader or the limit:\n%s", text)
	}
}

func TestCleanSparesALiveArena(t *testing.T) {
	directory := t.TempDir()
	defer must(arena.Create(arena.Config{Capacity: 64, Name: directory + "/live"}, arena.Host{})).Close()
	_ = must(arena.Create(arena.Config{Capacity: 64, Name: directory + "/dead"}, arena.Host{})).Close()
	if got := decoded[cleanReport](t, 0, "clean", directory).Removed; !slices.Equal(got, []string{directory + "/dead"}) {
		t.Errorf("removed %v", got)
	}
	output(t, 0, "inspect", directory+"/live")
}

func TestDoctorGivesEachBackendADeviceOrAReason(t *testing.T) {
	result := decoded[doctorReport](t, 0, "doctor")
	if result.ArenaFormat == 0 || len(result.Backends) != 6 || result.Backends[0].Devices[0].Name != "cpu" {
		t.Fatalf("got %+v", result)
	}
	text := output(t, 0, "doctor")
	for _, backend := range result.Backends {
		if (len(backend.Devices) == 0) == (backend.Reason == "") || !strings.Contains(text, backend.Reason) {
			t.Errorf("got %+v in:\n%s", backend, text)
		}
	}
}

func TestWrongUsageIsExplained(t *testing.T) {
	for _, args := range [][]string{{}, {"inspect"}, {"clean", "--force"}, {"doctor", "now"}, {"repair"}} {
		if text := output(t, 2, args...); text != usage {
			t.Errorf("%v prints %q", args, text)
		}
	}
}
