package arena

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
)

// bothKinds runs a test on a fixed arena and on a growing one.
func bothKinds(t *testing.T, config Config, test func(*testing.T, *Arena)) {
	t.Run("fixed", func(t *testing.T) { test(t, create(t, config)) })
	growing := config
	growing.Capacity = 0
	t.Run("growing", func(t *testing.T) { test(t, create(t, growing)) })
}

func readersOf(t *testing.T, a *Arena, count int) (readers []*Reader) {
	for range count {
		readers = append(readers, readerOf(t, a, ReaderConfig{}))
	}
	return readers
}

// kill leaves a place as its reader's death would. Its units must not be used again.
func (r *Reader) kill() {
	r.closed = true
	r.closeWindows()
	r.finish()
}

func TestAPlaceThatNobodyClaimsIsNamedOnceIfItIsInTheWay(t *testing.T) {
	for _, c := range []struct {
		readers, open       int
		broadcast, attached bool
		want                string
	}{
		{readers: 3, open: 1, broadcast: true, attached: true, want: "[1]"},
		{readers: 2, open: 2, broadcast: true, want: "[]"},
		{readers: 2, want: "[0]"},
		{readers: 2, open: 1, want: "[]"},
		{readers: 1, want: "[0]"},
		{readers: 1, attached: true, want: "[]"},
	} {
		a := create(t, Config{Capacity: 64 * kib, Readers: c.readers, Broadcast: c.broadcast})
		readersOf(t, a, c.open)
		if c.attached {
			a = closing(t, must(Attach(a.Info().Token, 0, Host{})))
		}
		w, named := writerOf(t, a, 0), []int{}
		w.OnUnclaimed(time.Millisecond, func(place int) { named = append(named, place) })
		ok(t, send(w, 60*kib, 0, 0))
		for range 4 {
			fails(t, send(w, 60*kib, 1, time.Millisecond), abi.StatusTimeout)
		}
		equal(t, fmt.Sprintf("the places named for %+v", c), fmt.Sprint(named), c.want)
	}
}

func TestEachUnitReachesOneReaderOrAllAndEachSeesTheEnd(t *testing.T) {
	const lanes, each, readers = 2, 3000, 3
	for _, broadcast := range []bool{false, true} {
		bothKinds(t, Config{Lanes: lanes, Capacity: 256 * kib, MaxUnits: 32, Readers: readers, Broadcast: broadcast}, func(t *testing.T, a *Arena) {
			var all sync.WaitGroup
			var deliveries [lanes][each]atomic.Int32
			for range lanes {
				w := writerOf(t, a, -1)
				all.Go(func() {
					for i := range each {
						ok(t, send(w, i*37%9000, int64(i), patience))
					}
					ok(t, w.Finish())
				})
			}
			for _, r := range readersOf(t, a, readers) {
				all.Go(func() {
					var next [lanes]int64
					u, err := r.Next(anyLane, patience)
					for ; err == nil; u, err = r.Next(anyLane, patience) {
						equal(t, "being in order", u.Note.Index >= next[u.Lane], true)
						next[u.Lane] = u.Note.Index + 1
						deliveries[u.Lane][u.Note.Index].Add(1)
						intact(t, u)
						u.Release()
					}
					fails(t, err, abi.StatusEnd)
				})
			}
			all.Wait()
			want := map[bool]int32{false: 1, true: readers}[broadcast]
			for i := range lanes * each {
				equal(t, "the deliveries of a unit", deliveries[i/each][i%each].Load(), want)
			}
			equal(t, "the bytes used", must(a.LaneStats(0)).UsedBytes, 0)
		})
	}
}

func TestAllPlacesCanBeTakenAndOneCommitWakesThemAll(t *testing.T) {
	a := create(t, Config{Readers: format.MaxReaders, Broadcast: true, Limit: 16 * mib})
	w, readers := writerOf(t, a, 0), readersOf(t, a, format.MaxReaders)
	fails(t, errOf(a.OpenReader(ReaderConfig{})), abi.StatusBusy, "all 64 readers")
	var all sync.WaitGroup
	for place, r := range readers {
		equal(t, "the place", r.Place(), place)
		all.Go(func() { receive(t, r, 1) })
	}
	ok(t, send(w, 100, 1, 0))
	all.Wait()
}

func TestASharedBellIsNeverSetAgainToAValueThatWasRung(t *testing.T) {
	var word atomic.Uint32
	first, second := bell{&word, 1}, bell{&word, 3}
	value := first.arm()
	equal(t, "the value that a second sleeper adopts", second.arm(), value)
	second.disarm()
	equal(t, "the bell after one of two has woken", word.Load(), value)
	for _, b := range []*bell{&second, &first} {
		ring(&word)
		equal(t, "the rung value's being back", b.arm() == value, false)
	}
}

func TestAWriteToABroadcastUnitShowsToNobodyElse(t *testing.T) {
	bothKinds(t, Config{Capacity: 4 * mib, Readers: 2, Broadcast: true}, func(t *testing.T, a *Arena) {
		w, readers := writerOf(t, a, 0), readersOf(t, a, 2)
		for i, size := range []int{100, 100, 3 * mib, 3 * mib, 5000} {
			// A neighbour is written after the page of the first has been copied.
			ok(t, send(w, size, int64(2*i+1), 0))
			u := holdNext(t, readers[0], int64(2*i+1))
			extent := u.Extents()[0]
			bytes := must(u.Bytes(extent.Offset, extent.Size))
			bytes[len(bytes)-1] = 0xff
			equal(t, "having the arena's bytes", u.Pin(), false)
			ok(t, send(w, 100, int64(2*i+2), 0))
			receive(t, readers[0], int64(2*i+2))
			receive(t, readers[1], int64(2*i+1), int64(2*i+2))
			equal(t, "the reader's own write", bytes[len(bytes)-1], 0xff)
			u.Release()
		}
	})
}

func TestWritesToReturnedBroadcastUnitsVanishAndThoseToHeldOnesStay(t *testing.T) {
	bothKinds(t, Config{Capacity: 4 * mib, Readers: 2, Broadcast: true}, func(t *testing.T, a *Arena) {
		w, readers, random := writerOf(t, a, 0), readersOf(t, a, 2), rand.New(rand.NewPCG(1, 2))
		sizes := []int{1, 4096, 4096, 4096, 9000, 70_000, mostUnchecked + 1}
		var held []*Unit
		for index := range int64(3000) {
			ok(t, send(w, sizes[random.IntN(len(sizes))], index, 0))
			receive(t, readers[1], index)
			u := holdNext(t, readers[0], index)
			if random.IntN(3) == 0 {
				u.Note.Index++
				copy(must(u.Bytes(u.Extents()[0].Offset, int64(u.Note.Tag))), filled(int(u.Note.Tag), byte(u.Note.Index)))
			}
			for held = append(held, u); len(held) > random.IntN(8); {
				k := random.IntN(len(held))
				intact(t, held[k])
				held[k].Release()
				held = slices.Delete(held, k, k+1)
			}
		}
		for _, u := range held {
			u.Release()
		}
	})
}

func TestAWritersEndingsReachEveryReaderOnce(t *testing.T) {
	for _, broadcast := range []bool{false, true} {
		a := create(t, Config{Readers: 3, Broadcast: broadcast})
		readers := readersOf(t, a, 2)
		w := must(a.OpenWriter(0))
		ok(t, w.Fail("the cause"))
		ok(t, w.Close())
		must(a.OpenWriter(0)).kill()
		for place := range 3 {
			if place == 2 {
				readers = append(readers, readerOf(t, a, ReaderConfig{}))
			}
			skipSleeps(&readers[place].waiter)
			next := func() error { return errOf(readers[place].Next(anyLane, patience)) }
			fails(t, next(), abi.StatusWriterFailed, "the cause")
			fails(t, next(), abi.StatusPeerDied)
			fails(t, next(), abi.StatusEnd)
		}
	}
}

func TestBroadcastGoesPastADeadReaderUntilAnotherTakesItsPlace(t *testing.T) {
	bothKinds(t, Config{Capacity: 16 * kib, MaxUnits: 4, Readers: 2, Broadcast: true}, func(t *testing.T, a *Arena) {
		w, readers := writerOf(t, a, 0), readersOf(t, a, 2)
		ok(t, send(w, 100, 0, 0))
		receive(t, readers[0], 0)
		holdNext(t, readers[1], 0)
		sent := int64(1)
		err := send(w, 100, sent, 0)
		for ; err == nil; err = send(w, 100, sent, 0) {
			receive(t, readers[0], sent)
			sent++
		}
		fails(t, err, abi.StatusTimeout, fmt.Sprintf("the slowest is reader 1 (process %d)", os.Getpid()))
		readers[1].kill()
		for ; sent < 50; sent++ {
			ok(t, send(w, 100, sent, patience))
			receive(t, readers[0], sent)
		}
		a.maintain(now())
		eventually(t, "all space returns", func() bool { return must(a.LaneStats(0)).UsedBytes == 0 })
		stats := must(a.ReaderStats())[1]
		stats.Blocked = 0
		equal(t, "the dead reader's figures", stats, ReaderStats{State: Dead, Process: os.Getpid(), TakenUnits: 1, LostUnits: 50})

		successor := readerOf(t, a, ReaderConfig{})
		for i := range int64(3) {
			ok(t, send(w, 100, i, 0))
			receive(t, readers[0], i)
			a.maintain(now())
		}
		receive(t, successor, 0, 1, 2)
	})
}

func TestADeadReadersSpaceReturnsThoughTheWriterHasGone(t *testing.T) {
	a := create(t, Config{Readers: 2})
	w, readers := must(a.OpenWriter(0)), readersOf(t, a, 2)
	for i := range int64(3) {
		ok(t, reserve(w, i, 0, SeparateSize, SeparateSize))
	}
	ok(t, w.Close())
	u, kept := must(readers[0].Next(anyLane, 0)), must(readers[1].Next(anyLane, 0))
	u.GiveBack(0)
	readers[0].kill()
	equal(t, "the units lost", must(a.ReaderStats())[0].LostUnits, 1)
	a.maintain(now())
	equal(t, "the units lost, once returned", must(a.ReaderStats())[0].LostUnits, 1)
	stats := must(a.LaneStats(0))
	equal(t, "what is left", [2]int64{stats.HeldBytes, stats.UnreadUnits}, [2]int64{2 * SeparateSize, 1})
	kept.Release()
}

func TestAWriterThatMustWaitIsToldWhenNoReaderIsLeft(t *testing.T) {
	a := create(t, Config{MaxUnits: 1, Readers: 2})
	w, readers := writerOf(t, a, 0), readersOf(t, a, 2)
	skipSleeps(&w.waiter)
	readers[0].kill()
	ok(t, send(w, 8, 1, 0))
	fails(t, send(w, 8, 2, 2*healthCheckPeriod), abi.StatusTimeout)
	ok(t, readers[1].Close())
	fails(t, send(w, 8, 2, patience), abi.StatusPeerDied, "readers have died or gone")
	receive(t, readerOf(t, a, ReaderConfig{}), 1)
	ok(t, send(w, 8, 2, 0))
}

func TestAnEpochEndsWhenEveryReaderHasLeftIt(t *testing.T) {
	for _, broadcast := range []bool{false, true} {
		a := create(t, Config{Readers: 2, Broadcast: broadcast})
		w, readers := writerOf(t, a, 0), readersOf(t, a, 2)
		ok(t, send(w, 8, 1, 0))
		ok(t, readers[0].NextEpoch())
		ok(t, send(w, 8, 2, 0))
		fails(t, errOf(readers[0].Next(anyLane, 0)), abi.StatusTimeout)
		receive(t, readers[1], 1)
		ok(t, readers[1].NextEpoch())
		fails(t, send(w, 8, 3, 0), abi.StatusCancelled)
		ok(t, send(w, 8, 4, 0))
		receive(t, readers[0], 4)
		if broadcast {
			receive(t, readers[1], 4)
		}

		// A worker for the next epoch may start before the slower reader is there.
		ok(t, w.Close())
		ok(t, readers[0].NextEpoch())
		w = writerOf(t, a, 0)
		ok(t, send(w, 8, 5, 0))
		fails(t, errOf(readers[1].Next(anyLane, 0)), abi.StatusEnd)
		receive(t, readers[0], 5)

		// A dead reader holds no epoch open.
		ok(t, readers[0].NextEpoch())
		readers[1].kill()
		eventually(t, "the epoch ends", func() bool {
			fails(t, errOf(readers[0].Next(anyLane, time.Millisecond)), abi.StatusTimeout)
			return a.Info().Epoch == 3
		})
		equal(t, "a successor's epoch", readerOf(t, a, ReaderConfig{}).epoch, 3)
	}
}
