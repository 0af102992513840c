package arena

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
)

// patience bounds waits that should end at once on an idle machine.
const patience = 2 * time.Minute

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// fails checks an error's status, and that its message has each phrase.
func fails(t testing.TB, err error, want abi.Status, phrases ...string) {
	t.Helper()
	if got := abi.StatusOf(err); got != want {
		t.Fatalf("got status %d (%v), want %d", got, err, want)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Fatalf("%q does not say %q", err, phrase)
		}
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// hasten makes the package's clock run ten times as fast, until the test is over.
func hasten(t testing.TB) {
	ticker := time.NewTicker(time.Millisecond)
	go func() {
		defer ticker.Stop()
		for ; t.Context().Err() == nil; <-ticker.C {
			clockOffset.Add(int64(9 * time.Millisecond))
		}
	}()
}

// skipSleeps makes each sleep of an endpoint move the package's clock on by its length, and end at
// once. The clock is shared, so a test that calls it is not parallel, and has one endpoint that waits.
// meanwhile stands for what the peers do during each sleep.
func skipSleeps(w *waiter, meanwhile ...func()) {
	w.check = func() error {
		clockOffset.Add(int64(w.within(w.nextSleep())))
		for _, act := range meanwhile {
			act()
		}
		ring(w.bell.Uint32)
		return nil
	}
}

func closing[T interface{ Close() error }](t testing.TB, value T) T {
	t.Cleanup(func() { _ = value.Close() })
	return value
}

func create(t testing.TB, config Config) *Arena { return closing(t, must(Create(config, Host{}))) }

func writerOf(t testing.TB, a *Arena, lane int) *Writer { return closing(t, must(a.OpenWriter(lane))) }

func readerOf(t testing.TB, a *Arena, config ReaderConfig) *Reader {
	return closing(t, must(a.OpenReader(config)))
}

func pair(t testing.TB, config Config) (*Arena, *Writer, *Reader) {
	a := create(t, config)
	return a, writerOf(t, a, 0), readerOf(t, a, ReaderConfig{})
}

func filled(n int, value byte) []byte { return bytes.Repeat([]byte{value}, n) }

// send commits a unit of n bytes, filled from and noted with index.
func send(w *Writer, n int, index int64, timeout time.Duration) error {
	if err := w.Begin(int64(n), timeout); err != nil {
		return err
	}
	if _, err := w.Write(filled(n, byte(index)), timeout); err != nil {
		return err
	}
	return errOf(w.Commit(Note{Tag: uint64(n), Index: index}))
}

func intact(t testing.TB, u *Unit) {
	t.Helper()
	var got []byte
	for _, extent := range u.Extents() {
		got = append(got, must(u.Bytes(extent.Offset, extent.Size))...)
	}
	if !bytes.Equal(got, filled(int(u.Note.Tag), byte(u.Note.Index))) {
		t.Fatalf("unit %d of lane %d is corrupt", u.Note.Index, u.Lane)
	}
}

// holdNext takes the next unit, which must be the one sent with index.
func holdNext(t testing.TB, r *Reader, index int64) *Unit {
	t.Helper()
	u, err := r.Next(anyLane, patience)
	ok(t, err)
	equal(t, "the unit's index", u.Note.Index, index)
	intact(t, u)
	return u
}

func receive(t testing.TB, r *Reader, indices ...int64) {
	t.Helper()
	for _, index := range indices {
		holdNext(t, r, index).Release()
	}
}

func background(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	return result
}

func untilBlocked(t testing.TB, a *Arena, lane int) {
	t.Helper()
	eventually(t, "the writer sleeps", func() bool { return a.lanes[lane].WriterBell.Load() == 1 })
}

// kill leaves a lane as its writer's death would.
func (w *Writer) kill() {
	w.space.withdraw()
	w.arena.closeEndpoint(w.lock)
	w.phase = format.PhaseClosed
}
