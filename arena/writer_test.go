package arena

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"arrowdev/abi"
)

func TestCallsOutOfOrderAreRefused(t *testing.T) {
	a, w, _ := pair(t, Config{})
	fails(t, errOf(w.Write([]byte("x"), 0)), abi.StatusWrongState, "no unit is open")
	fails(t, errOf(w.Commit(Note{})), abi.StatusWrongState)
	fails(t, w.Abort(), abi.StatusWrongState)
	ok(t, w.Begin(-1, 0))
	fails(t, w.Begin(-1, 0), abi.StatusWrongState, "a unit is open")
	fails(t, w.Finish(), abi.StatusWrongState)
	fails(t, errOf(a.OpenWriter(0)), abi.StatusBusy)
	fails(t, errOf(a.OpenWriter(-1)), abi.StatusBusy)
	fails(t, errOf(a.OpenWriter(1)), abi.StatusInvalidArgument)
	fails(t, errOf(a.OpenReader(ReaderConfig{})), abi.StatusBusy)
	ok(t, w.Close())
	fails(t, w.Begin(0, 0), abi.StatusWrongState, "closed")
}

func TestWritesAreAlignedAndTheSpanCountsPadding(t *testing.T) {
	for _, kind := range []Kind{Pool, Ring} {
		_, w, r := pair(t, Config{Kind: kind})
		ok(t, w.Begin(-1, 0))
		first, empty, second := must(w.Write(filled(65, 1), 0)), must(w.Write(nil, 0)), must(w.Write(filled(3, 2), 0))
		equal(t, "the distance", second-first, 128)
		equal(t, "containing the second write", w.Contains(second, 3), true)
		equal(t, "containing a byte more", w.Contains(second, 4), false)
		equal(t, "the span", must(w.Commit(Note{})), 192)
		u := must(r.Next(anyLane, 0))
		equal(t, "the reader's span", u.Span, 192)
		equal(t, "the second write", string(must(u.Bytes(second, 3))), "\x02\x02\x02")
		equal(t, "the empty write", len(must(u.Bytes(empty, 0))), 0)
		fails(t, errOf(u.Bytes(second, 4)), abi.StatusInvalidArgument)
		fails(t, errOf(u.Bytes(first, -1)), abi.StatusInvalidArgument)
		u.Release()
	}
}

func TestWhatCanNeverFitFailsAtOnce(t *testing.T) {
	for _, kind := range []Kind{Pool, Ring} {
		_, w, r := pair(t, Config{Kind: kind, Capacity: 1 << 20})
		fails(t, w.Begin(3<<20, -1), abi.StatusTooLarge, "3 MiB", "1 MiB")
		ok(t, w.Begin(-1, -1))
		must(w.Reserve(600<<10, -1))
		fails(t, errOf(w.Write(filled(600<<10, 0), -1)), abi.StatusTooLarge)
		fails(t, errOf(w.Annex(1<<63-1, -1)), abi.StatusTooLarge)
		ok(t, w.Abort())
		ok(t, send(w, 1<<20, 7, 0))
		receive(t, r, 7)
	}
}

func TestPoolKeepsItsCountOfUnalignedSegments(t *testing.T) {
	_, w, _ := pair(t, Config{Capacity: 4000, SegmentSize: 1000})
	for range 4 {
		ok(t, w.Begin(-1, 0))
		must(w.Commit(Note{}))
	}
	fails(t, w.Begin(-1, 0), abi.StatusTimeout, "in 4 units are unread")
}

func TestARingTakesABinaryThatItsOwnUnitIsInTheWayOf(t *testing.T) {
	_, w, r := pair(t, Config{Kind: Ring, Capacity: 6400})
	ok(t, send(w, 3200, 1, 0))
	ok(t, w.Begin(-1, 0))
	must(w.Write(filled(64, 9), 0))
	receive(t, r, 1)
	binary := bytes.Repeat([]byte("0123456"), 900)
	offset := must(w.Write(binary, 0))
	equal(t, "the span", must(w.Commit(Note{})), 6400)
	u := must(r.Next(anyLane, 0))
	equal(t, "the binary", string(must(u.Bytes(offset, 6300))), string(binary))
	u.Release()
}

func TestHeldViewSurvivesResetAndStallsNothing(t *testing.T) {
	a, w, r := pair(t, Config{Capacity: 4 << 10, SegmentSize: 1024})
	ok(t, send(w, 1024, 0x11, 0))
	held := holdNext(t, r, 0x11)
	ok(t, w.Reset())
	ok(t, r.Reset())
	for i := range 1000 {
		// Every other unit takes a segment.
		ok(t, w.Begin([]int64{1024, -1}[i%2], 0))
		must(w.Write(filled(1024, 0x22), 0))
		must(w.Commit(Note{Tag: 1024, Index: 0x22}))
		receive(t, r, 0x22)
	}
	ok(t, send(w, 3072, 0x22, 0))
	fails(t, send(w, 1, 0, time.Millisecond), abi.StatusTimeout, "the reader holds 1024 bytes in 1 units")
	stats := must(a.LaneStats(0))
	stats.WriterBlocked, stats.ReaderBlocked = min(stats.WriterBlocked, time.Millisecond), 0
	equal(t, "the figures", stats, LaneStats{Open, 4096, 4096, 1, 1, 1024, 1002, time.Millisecond, 0, 0, 0})
	ok(t, r.Close())
	ok(t, w.Close())
	unmapped := false
	a.OnUnmap(func() { unmapped = true })
	ok(t, a.Close())
	intact(t, held)
	held.Release()
	equal(t, "unmapped by the last release", unmapped, true)
}

func TestSpaceFreedLastIsReusedFirst(t *testing.T) {
	_, w, r := pair(t, Config{Capacity: 8 << 20})
	var units []*Unit
	for i := range int64(5) {
		ok(t, send(w, 1<<20, i, 0))
		units = append(units, holdNext(t, r, i))
	}
	want := units[3].Extents()[0]
	for _, i := range []int{1, 3} {
		units[i].Release()
		ok(t, w.producer.Collect())
	}
	ok(t, send(w, 1<<20, 9, 0))
	equal(t, "the extent", holdNext(t, r, 9).Extents()[0], want)
}

func TestEveryUnitOfALaneCanBeHeld(t *testing.T) {
	const most = 65536
	_, w, r := pair(t, Config{Capacity: most * 128, MaxUnits: most})
	var units []*Unit
	for i := range int64(most) {
		ok(t, send(w, 64, i, 0))
		units = append(units, holdNext(t, r, i))
	}
	fails(t, w.Begin(64, 0), abi.StatusTimeout, "limit of units")
	for i := range units {
		units[i*7919%most].Release()
	}
	ok(t, w.Begin(most*128, 0))
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	for _, kind := range []Kind{Pool, Ring} {
		_, w, r := pair(t, Config{Kind: kind, Lanes: 2, Capacity: 1 << 20, SegmentSize: 8192})
		payload := filled(3000, 1)
		equal(t, "allocations", testing.AllocsPerRun(2000, func() {
			ok(t, w.Begin(-1, -1))
			offset := must(w.Write(payload, -1))
			must(w.Annex(6000, -1))
			must(w.Commit(Note{}))
			u := must(r.Next(anyLane, -1))
			must(u.Bytes(offset, 3000))
			u.Release()
			_, _ = r.Next(anyLane, 0)
		}), 0)
	}
}

func TestBlockedWriterIsWoken(t *testing.T) {
	for want, wake := range map[abi.Status]func(*Arena, *Writer, *Reader){
		abi.StatusOK:        func(_ *Arena, _ *Writer, r *Reader) { receive(t, r, 1) },
		abi.StatusShutdown:  func(a *Arena, _ *Writer, _ *Reader) { a.Shutdown() },
		abi.StatusCancelled: func(_ *Arena, w *Writer, _ *Reader) { w.Cancel() },
	} {
		a, w, r := pair(t, Config{MaxUnits: 1})
		ok(t, send(w, 64, 1, 0))
		result := background(func() error { return w.Begin(64, patience) })
		untilBlocked(t, a, 0)
		wake(a, w, r)
		fails(t, <-result, want)
	}
}

func BenchmarkHandOver(b *testing.B) {
	_, ping, pinged := pair(b, Config{Capacity: 4 << 20})
	_, pong, ponged := pair(b, Config{Capacity: 4 << 20})
	post := func(w *Writer) {
		_ = w.Begin(64, -1)
		must(w.Reserve(64, -1))
		must(w.Commit(Note{}))
	}
	done := background(func() error {
		for range b.N {
			u := must(pinged.Next(0, -1))
			post(pong)
			u.Release()
		}
		return nil
	})
	for range b.N {
		post(ping)
		must(ponged.Next(0, -1)).Release()
	}
	ok(b, <-done)
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(2*b.N), "ns/way")
}

func BenchmarkUnitCycle(b *testing.B) {
	for _, size := range []int64{64, 4 << 10, 1 << 20} {
		for _, kind := range []string{"fixed", "growing"} {
			b.Run(fmt.Sprint(kind, "/", size), func(b *testing.B) {
				_, w, r := pair(b, Config{Capacity: map[string]int64{"fixed": 4 << 20}[kind]})
				for b.Loop() {
					_ = w.Begin(size, -1)
					must(w.Reserve(size, -1))
					must(w.Commit(Note{}))
					must(r.Next(0, -1)).Release()
				}
			})
		}
	}
}

// BenchmarkBroadcastCycle has two readers look at every page of a unit in place.
func BenchmarkBroadcastCycle(b *testing.B) {
	for _, size := range []int64{4 << 10, 1 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			a, w, first := pair(b, Config{Readers: 2, Broadcast: true})
			readers := []*Reader{first, readerOf(b, a, ReaderConfig{})}
			for b.Loop() {
				_ = w.Begin(size, -1)
				offset := must(w.Reserve(size, -1))
				must(w.Commit(Note{}))
				for _, r := range readers {
					u := must(r.Next(0, -1))
					for page := range slices.Chunk(must(u.Bytes(offset, size)), 4096) {
						pageSum += page[0]
					}
					u.Release()
				}
			}
		})
	}
}

var pageSum byte

func BenchmarkNewGrowingArena(b *testing.B) {
	for b.Loop() {
		a := must(Create(Config{}, Host{}))
		w, r := must(a.OpenWriter(0)), must(a.OpenReader(ReaderConfig{}))
		ok(b, errors.Join(send(w, 64, 0, 0), w.Close(), r.Close(), a.Close()))
	}
}

func BenchmarkShortClient(b *testing.B) {
	a := create(b, Config{Lanes: AnyWriters})
	r := readerOf(b, a, ReaderConfig{})
	for b.Loop() {
		client := must(Attach(a.Info().Token, 0, Host{}))
		w := must(client.OpenWriter(-1))
		ok(b, errors.Join(send(w, 8, 1, 0), w.Close(), client.Close()))
		receive(b, r, 1)
	}
}
