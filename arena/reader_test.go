package arena

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"arrowdev/abi"
)

func TestOrderOfLanes(t *testing.T) {
	a := create(t, Config{Lanes: 3})
	w := []*Writer{writerOf(t, a, 0), writerOf(t, a, 1), writerOf(t, a, 2)}
	for _, index := range []int64{0, 1, 2, 20, 21} {
		ok(t, send(w[index/10], 8, index, 0))
	}
	fair := readerOf(t, a, ReaderConfig{})
	receive(t, fair, 0, 20)
	fails(t, errOf(fair.Next(1, 0)), abi.StatusTimeout)
	ok(t, fair.Close())

	strict := readerOf(t, a, ReaderConfig{Rotate: true})
	receive(t, strict, 1)
	err := errOf(strict.Next(anyLane, time.Millisecond))
	fails(t, err, abi.StatusTimeout)
	equal(t, "the lane waited for", abi.AsError(err).Lane, 1)
	ok(t, w[1].Finish())
	receive(t, strict, 21, 2)
	equal(t, "the reader's incarnation", w[0].ReaderIncarnation(), 2)
}

func TestEachEndingIsReportedOnceAfterItsUnits(t *testing.T) {
	a := create(t, Config{Lanes: 2})
	r := readerOf(t, a, ReaderConfig{AttachDeadline: time.Millisecond})
	skipSleeps(&r.waiter)
	for index, end := range []func(*Writer){
		(*Writer).kill,
		func(w *Writer) { ok(t, w.Fail(strings.Repeat("é", 4000)+"the cause")); ok(t, w.Close()) },
		func(w *Writer) { ok(t, w.Close()) },
		(*Writer).kill,
	} {
		w := must(a.OpenWriter(1))
		ok(t, send(w, 100, int64(index), 0))
		ok(t, w.Begin(100, 0))
		end(w)
	}
	equal(t, "the state", must(a.LaneStats(1)).State, Dead)
	receive(t, r, 0)
	fails(t, errOf(r.Next(1, patience)), abi.StatusPeerDied, "writer 1")
	receive(t, r, 1)
	fails(t, errOf(r.Next(1, patience)), abi.StatusWriterFailed, "writer 1 failed: é", "the cause")
	receive(t, r, 2, 3)
	fails(t, errOf(r.Next(1, patience)), abi.StatusPeerDied)
	fails(t, errOf(r.Next(1, patience)), abi.StatusEnd)
	fails(t, errOf(r.Next(anyLane, patience)), abi.StatusWriterMissing, "writer 0")
	ok(t, writerOf(t, a, -1).Finish())
	fails(t, errOf(r.Next(anyLane, patience)), abi.StatusEnd)
}

func TestShortLivedWorkersEachGetALane(t *testing.T) {
	a := create(t, Config{Lanes: 4})
	r := readerOf(t, a, ReaderConfig{})
	skipSleeps(&r.waiter)
	for range 3 {
		for lane := range 4 {
			fails(t, errOf(r.Next(anyLane, 0)), abi.StatusTimeout)
			w := must(a.OpenWriter(-1))
			equal(t, "the lane", w.Lane(), lane)
			ok(t, send(w, 8, int64(lane), 0))
			ok(t, w.Finish())
			receive(t, r, int64(lane))
			if lane%2 == 0 {
				w.kill()
			} else {
				ok(t, w.Close())
			}
		}
		fails(t, errOf(r.Next(anyLane, 0)), abi.StatusEnd)
		ok(t, r.NextEpoch())
		fails(t, errOf(r.Next(anyLane, 250*time.Millisecond)), abi.StatusTimeout)
	}
}

func TestPersistentWorkerKilledBetweenEpochsIsReported(t *testing.T) {
	_, w, r := pair(t, Config{})
	skipSleeps(&r.waiter)
	ok(t, w.Finish())
	ok(t, r.NextEpoch())
	w.kill()
	fails(t, errOf(r.Next(anyLane, patience)), abi.StatusPeerDied)
}

func TestEachPassOfAWorkerIsOneEpoch(t *testing.T) {
	a, w, r := pair(t, Config{Capacity: 128})
	ok(t, send(w, 64, 0, 0))
	ok(t, w.Finish())
	ok(t, send(w, 64, 1, 0))
	receive(t, r, 0)
	fails(t, errOf(r.Next(anyLane, 0)), abi.StatusEnd)
	ok(t, r.NextEpoch())
	held := holdNext(t, r, 1)
	equal(t, "the epoch", held.Epoch, 1)

	ok(t, send(w, 64, 1, 0))
	blocked := background(func() error { return send(w, 64, 1, patience) })
	untilBlocked(t, a, 0)
	ok(t, r.NextEpoch())
	ok(t, r.NextEpoch())
	fails(t, <-blocked, abi.StatusCancelled, "epoch 1")
	fails(t, send(w, 64, 2, 0), abi.StatusCancelled, "epoch 2")
	ok(t, send(w, 64, 3, 0))
	receive(t, r, 3)
	intact(t, held)

	ok(t, r.NextEpoch())
	ok(t, r.NextEpoch())
	ok(t, w.Reset())
	ok(t, send(w, 64, 5, 0))
	receive(t, r, 5)
}

func TestSpaceThatANewEpochFreesNeverGoesToTheOldOne(t *testing.T) {
	for _, config := range []Config{{Capacity: 64}, {Kind: Ring, Capacity: 64}, {MaxUnits: 1}} {
		for _, timeout := range []time.Duration{0, patience} {
			_, w, r := pair(t, config)
			for epoch := range int64(300) {
				ok(t, send(w, 64, epoch, patience))
				blocked := background(func() error {
					for ; ; runtime.Gosched() {
						if err := w.Begin(64, timeout); abi.StatusOf(err) != abi.StatusTimeout {
							return err
						}
					}
				})
				// No sleep, so that the epoch ends while the writer is still trying.
				for w.lane.Starved.Load() == 0 && len(blocked) == 0 {
					runtime.Gosched()
				}
				ok(t, r.NextEpoch())
				fails(t, <-blocked, abi.StatusCancelled)
				equal(t, "the bytes in open units", w.lane.OpenBytes.Load(), 0)
			}
		}
	}
}

func TestResetDropsOnlyWhatCameBeforeTheWritersReset(t *testing.T) {
	a := create(t, Config{Kind: Ring})
	var dropped []int64
	w, r := writerOf(t, a, 0), readerOf(t, a, ReaderConfig{Dropped: func(u *Unit) { dropped = append(dropped, u.Note.Index) }})
	for epoch := range int64(100) {
		ok(t, w.Reset())
		ok(t, send(w, 1000, 2*epoch, 0))
		ok(t, send(w, 1000, 2*epoch+1, 0))
		ok(t, r.Reset())
		u := must(r.Next(anyLane, 0))
		equal(t, "the first unit", u.Note.Index, 2*epoch)
		equal(t, "its epoch", u.Epoch, uint64(epoch))
		u.Release()
	}
	equal(t, "discarded", must(r.Discard(anyLane)), 1)
	equal(t, "dropped", len(dropped), 100)
	equal(t, "the last dropped", dropped[99], 199)
}

func TestResetAfterTheEndStartsAnotherIterationInEitherOrder(t *testing.T) {
	_, w, r := pair(t, Config{})
	for i := range int64(6) {
		if i%2 == 0 {
			ok(t, r.Reset())
		}
		ok(t, w.Reset())
		ok(t, send(w, 8, i, 0))
		ok(t, w.Finish())
		if i%2 == 1 {
			ok(t, r.Reset())
		}
		receive(t, r, i)
		fails(t, errOf(r.Next(anyLane, 0)), abi.StatusEnd)
	}
}

func TestShutdownLeavesCommittedUnitsReadable(t *testing.T) {
	a, w, r := pair(t, Config{})
	r.Cancel()
	ok(t, send(w, 8, 1, 0))
	receive(t, r, 1)
	fails(t, errOf(r.Next(anyLane, patience)), abi.StatusCancelled)
	ok(t, send(w, 8, 2, 0))
	a.Shutdown()
	fails(t, w.Begin(0, 0), abi.StatusShutdown)
	receive(t, r, 2)
	fails(t, errOf(r.Next(anyLane, -1)), abi.StatusShutdown)
}

func TestReaderIsToldWhenOnlyItsViewsBlockTheWriter(t *testing.T) {
	_, w, r := pair(t, Config{Capacity: 64})
	inSlices := func(limit time.Duration) (err error) {
		for start := now(); now()-start < limit; {
			if _, err = r.Next(anyLane, 50*time.Millisecond); abi.StatusOf(err) != abi.StatusTimeout {
				break
			}
		}
		return err
	}
	retry := func() { fails(t, send(w, 64, 2, 0), abi.StatusTimeout) }
	ok(t, send(w, 64, 1, 0))
	held := holdNext(t, r, 1)

	// A writer that has stopped trying is not blocked.
	retry()
	skipSleeps(&r.waiter)
	fails(t, inSlices(4*defaultDeadlockGrace), abi.StatusTimeout)

	skipSleeps(&r.waiter, retry)
	fails(t, errOf(r.Next(anyLane, patience)), abi.StatusDeadlock, "holds 64 bytes", "by copy")
	fails(t, inSlices(patience), abi.StatusDeadlock)
	held.Release()
	ok(t, send(w, 64, 2, 0))
	receive(t, r, 2)
}

func TestNewReaderLeavesAnOldReadersViewsAlone(t *testing.T) {
	a, w, old := pair(t, Config{Capacity: 128})
	ok(t, send(w, 64, 1, 0))
	ok(t, send(w, 64, 2, 0))
	held := holdNext(t, old, 1)
	ok(t, old.Close())
	receive(t, readerOf(t, a, ReaderConfig{}), 2)
	fails(t, w.Begin(128, 0), abi.StatusTimeout)
	held.Release()
	ok(t, w.Begin(128, 0))
}

func TestUnitsAreReleasedFromOtherGoroutines(t *testing.T) {
	const lanes, each = 3, 5000
	a := create(t, Config{Lanes: lanes, MaxUnits: 64})
	r := readerOf(t, a, ReaderConfig{})
	var results []<-chan error
	for range lanes {
		w := writerOf(t, a, -1)
		results = append(results, background(func() error {
			for i := range each {
				if err := send(w, i*37%5000, int64(i), patience); err != nil {
					return err
				}
			}
			return w.Finish()
		}))
	}
	var next [lanes]int64
	for range lanes * each {
		u := must(r.Next(anyLane, patience))
		equal(t, "the index", u.Note.Index, next[u.Lane])
		next[u.Lane]++
		u.Retain()
		go u.Release()
		intact(t, u)
		go u.Release()
	}
	fails(t, errOf(r.Next(anyLane, patience)), abi.StatusEnd)
	for _, result := range results {
		ok(t, <-result)
	}
}
