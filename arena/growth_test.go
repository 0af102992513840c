package arena

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

const kib, mib = 1 << 10, 1 << 20

// memoryOf is the kernel's count, which the arena's own must not fall short of.
func memoryOf(t testing.TB, a *Arena) int64 {
	t.Helper()
	var stat unix.Stat_t
	ok(t, unix.Fstat(a.file.fd, &stat))
	return stat.Blocks * 512
}

func atMost(t testing.TB, what string, got, most int64) {
	t.Helper()
	if got > most {
		t.Fatalf("%s is %v, want at most %v", what, Bytes(got), Bytes(most))
	}
}

// reserve commits a unit with an extent of each size, and marks the ends of each.
func reserve(w *Writer, index int64, timeout time.Duration, sizes ...int64) error {
	if err := w.Begin(-1, timeout); err != nil {
		return err
	}
	for _, size := range sizes {
		offset, err := w.Reserve(size, timeout)
		if err != nil {
			_ = w.Abort()
			return err
		}
		w.Bytes(offset, size)[0], w.Bytes(offset, size)[size-1] = byte(index), byte(index)
	}
	return errOf(w.Commit(Note{Index: index}))
}

func marked(t testing.TB, u *Unit, extent Extent) {
	t.Helper()
	bytes := must(u.Bytes(extent.Offset, extent.Size))
	equal(t, "the ends of an extent", [2]byte{bytes[0], bytes[len(bytes)-1]}, [2]byte{byte(u.Note.Index), byte(u.Note.Index)})
}

// passTime maintains an arena as if nobody had called for a while.
func passTime(a *Arena) {
	for _, later := range []time.Duration{0, idleLife + time.Second} {
		a.maintain(now() + later)
	}
}

func TestASlowWritersLastStepStaysForAReaderThatUploads(t *testing.T) {
	a, w, r := pair(t, Config{})
	upload := func(size int) Step {
		ok(t, send(w, size, 1, 0))
		u := holdNext(t, r, 1)
		defer u.Release()
		u.Tally(0, int64(size))
		return a.StepOf(u.Extents()[0].Offset)
	}
	clock := now()
	idle := func() {
		for range 2 {
			clock += idleLife + time.Second
			a.maintain(clock)
		}
	}
	upload(2 * mib)
	first := upload(8 * mib)
	for range 3 {
		idle()
		atMost(t, "the memory between units", memoryOf(t, a), 10*mib)
		equal(t, "the step", upload(8*mib), first)
	}
	ok(t, w.Finish())
	idle()
	atMost(t, "the memory after the epoch", memoryOf(t, a), mib)
}

func TestGrowingArenaStartsSmallAndItsReaderMayKeepMoreThanAFixedOneCould(t *testing.T) {
	a, w, r := pair(t, Config{})
	atMost(t, "a new arena", memoryOf(t, a), 256*kib)
	var kept []*Unit
	for i := range int64(format.MaxUnits + 5000) {
		ok(t, send(w, 8, i, 0))
		kept = append(kept, holdNext(t, r, i))
	}
	equal(t, "the arena's count of its memory", a.Info().Memory, memoryOf(t, a))
	equal(t, "the units held", must(a.LaneStats(0)).HeldUnits, int64(len(kept)))
	slots := w.lane.SlotsUsed.Load()
	for i, u := range slices.Backward(kept) {
		intact(t, u)
		u.Release()
		ok(t, send(w, 8, int64(i), 0))
		receive(t, r, int64(i))
	}
	// Returns are collected in batches.
	atMost(t, "the slots added since", int64(w.lane.SlotsUsed.Load()-slots), lazyBytes/format.Alignment)
}

func TestGrowingArenaTakesUnitsOfAnySizeAndItsReaderMayKeepAll(t *testing.T) {
	a, w, r := pair(t, Config{})
	for i := range int64(22) {
		ok(t, send(w, 8<<i, i, 0))
		u := holdNext(t, r, i)
		defer u.Release()
		defer intact(t, u)
	}
	equal(t, "taking over 32 MiB", a.Info().Memory > 32*mib, true)
}

func TestOnlyUnreadUnitsHoldAWriterBack(t *testing.T) {
	a, w, r := pair(t, Config{})
	var sent int64
	for w.Begin(mib, 0) == nil {
		must(w.Commit(Note{}))
		sent++
	}
	equal(t, "the units let through", sent, arenaUnreadBytes/mib)
	atMost(t, "the memory", memoryOf(t, a), arenaUnreadBytes*3/2)
	fails(t, w.Begin(mib, 0), abi.StatusTimeout, "32 MiB in 32 units are unread")

	// Taking a unit wakes the writer, though nothing returns.
	fd := must(w.Descriptor())
	blocked := background(func() error { return w.Begin(mib, patience) })
	eventually(t, "the writer asks to hear of takes", func() bool { return w.lane.WakeAt.Load() == 1 && w.lane.WriterBell.Load() == 1 })
	defer must(r.Next(anyLane, 0)).Release()
	ok(t, <-blocked)
	must(w.Commit(Note{}))
	fails(t, w.Begin(mib, 0), abi.StatusTimeout)
	w.poller.mu.Lock()
	equal(t, "progress with nothing taken", w.poller.progress.Changed(), false)
	defer must(r.Next(anyLane, 0)).Release()
	equal(t, "progress with a unit taken", w.poller.progress.Changed(), true)
	w.poller.mu.Unlock()
	eventually(t, "the take shows", func() bool { return isReadable(fd) })
}

func TestAFewUnitsGoThroughHoweverLarge(t *testing.T) {
	_, w, _ := pair(t, Config{Lanes: 32})
	for i := range int64(4) {
		ok(t, reserve(w, i, 0, 4*leastUnreadBytes))
	}
	fails(t, w.Begin(64, 0), abi.StatusTimeout)
}

func TestKeepingOnePartDoesNotKeepTheOthers(t *testing.T) {
	a, w, r := pair(t, Config{})
	var kept []*Unit
	for i := range int64(100) {
		ok(t, reserve(w, i, 0, 2*mib, SeparateSize, 512))
		u := must(r.Next(anyLane, 0))
		for _, extent := range []int{-1, 0, 0, 3} {
			u.GiveBack(extent)
		}
		kept = append(kept, u)
	}
	atMost(t, "the memory", memoryOf(t, a), 2*100*SeparateSize+4*mib)
	equal(t, "the bytes held", must(a.LaneStats(0)).HeldBytes, 100*(SeparateSize+512))
	for _, u := range kept {
		marked(t, u, u.Extents()[1])
		marked(t, u, u.Extents()[2])
		u.Release()
	}
	equal(t, "the bytes used", must(a.LaneStats(0)).UsedBytes, 0)
}

func TestIdleMemoryReturnsAroundWhatIsKeptAndPinnersHearOfIt(t *testing.T) {
	for _, writerEnds := range []func(*Writer){func(*Writer) {}, func(w *Writer) { ok(t, w.Close()) }, (*Writer).kill} {
		a, w, r := pair(t, Config{})
		pinned := map[Step]bool{}
		a.OnStepEnd(func(step Step) { delete(pinned, step) })
		var units []*Unit
		var steps []Step
		for i := range int64(200) {
			ok(t, reserve(w, i, 0, 128*kib))
			units = append(units, must(r.Next(anyLane, 0)))
			extent := units[i].Extents()[0]
			step := a.StepOf(extent.Offset)
			equal(t, "the step of an extent's end", a.StepOf(extent.Offset+extent.Size-1), step)
			steps = append(steps, step)
		}
		a.steps.mu.Lock()
		for _, step := range steps {
			pinned[step] = true
		}
		a.steps.mu.Unlock()
		for i, u := range units {
			if i%50 != 7 {
				u.Release()
			}
		}
		writerEnds(w)
		passTime(a)
		atMost(t, "the memory", memoryOf(t, a), 4*128*kib+256*kib)
		equal(t, "the arena's count of its memory", a.Info().Memory, memoryOf(t, a))
		equal(t, "the steps still pinned", len(pinned), 0)
		for i := 7; i < len(units); i += 50 {
			extent := units[i].Extents()[0]
			marked(t, units[i], extent)
			equal(t, "the step that is left", a.StepOf(extent.Offset), Step{extent.Offset, extent.Size, steps[i].ID})
			units[i].Release()
		}
	}
}

func TestMemoryReturnsWhileNobodyCalls(t *testing.T) {
	hasten(t)
	a, w, r := pair(t, Config{})
	ok(t, send(w, 4*mib, 1, 0))
	receive(t, r, 1)
	eventually(t, "the memory returns", func() bool { time.Sleep(maintenancePeriod / 4); return memoryOf(t, a) < 256*kib })
	ok(t, send(w, 4*mib, 2, 0))
	receive(t, r, 2)
}

func TestAStepIsReportedEndedBeforeItsAddressesAreGivenAgain(t *testing.T) {
	a, w, r := pair(t, Config{})
	// This keeps the background from reporting first.
	a.maintenance.mu.Lock()
	defer a.maintenance.mu.Unlock()
	var ended []Step
	a.OnStepEnd(func(step Step) { ended = append(ended, step) })
	var steps [2]Step
	for i := range steps {
		ok(t, reserve(w, 0, 0, mib))
		u := must(r.Next(anyLane, 0))
		steps[i] = a.StepOf(u.Extents()[0].Offset)
		equal(t, "the steps that have ended", len(ended), i)
		u.Release()
		ok(t, w.producer.Collect())
		w.producer.Trim(0)
	}
	equal(t, "the step that ended", ended[0], steps[0])
	equal(t, "the same addresses, told apart", steps[0].Offset == steps[1].Offset && steps[0] != steps[1], true)
}

func TestUnitsThatKeepGrowingLeaveLittleBehind(t *testing.T) {
	a, w, r := pair(t, Config{})
	for size := int64(mib); size < 12*mib; size += 100 * kib {
		ok(t, reserve(w, 0, 0, size))
		must(r.Next(anyLane, 0)).Release()
		atMost(t, "the memory", a.Info().Memory, 4*size+17*mib)
	}
}

func TestALimitSlowsAStreamAndFailsOnlyAHoard(t *testing.T) {
	a, w, r := pair(t, Config{Limit: 3 * mib})
	fails(t, w.Begin(3*mib, -1), abi.StatusTooLarge, "raise the limit")
	const units = 52
	sent := background(func() (err error) {
		for i := int64(0); i < units && err == nil; i++ {
			err = reserve(w, i, patience, mib)
		}
		return err
	})
	var kept []*Unit
	for i := range int64(units) {
		u := must(r.Next(anyLane, patience))
		equal(t, "the index", u.Note.Index, i)
		atMost(t, "the memory", memoryOf(t, a), 3*mib)
		if i < units-2 {
			u.Release()
		} else {
			kept = append(kept, u)
		}
	}
	ok(t, <-sent)
	skipSleeps(&w.waiter)
	fails(t, w.Begin(mib, patience), abi.StatusNoMemory, "its limit of 3 MiB", fmt.Sprintf("the reader (process %d) holds 2 MiB in 2 units", os.Getpid()))
	atMost(t, "the memory", memoryOf(t, a), 3*mib)
	for _, u := range kept {
		marked(t, u, u.Extents()[0])
		u.Release()
	}
	ok(t, send(w, 2*mib, 1, 0))
	receive(t, r, 1)
}

func TestALaneGivesUpWhatItIsNotUsingToOneAtTheLimit(t *testing.T) {
	a, first, r := pair(t, Config{Lanes: 2, Limit: 4 * mib})
	second := writerOf(t, a, 1)
	ok(t, send(first, 3*mib, 1, 0))
	receive(t, r, 1)
	fails(t, send(second, 3*mib, 2, 0), abi.StatusTimeout, "its limit of 4 MiB")
	a.maintain(now())
	ok(t, send(second, 3*mib, 2, 0))
	receive(t, r, 2)
}

func TestAUnitBeyondTheFreeMemoryIsRefusedBeforeAnyIsTaken(t *testing.T) {
	a, w, r := pair(t, Config{})
	skipSleeps(&w.waiter)
	size := platform.InstalledMemory()
	if len(MemoryLimits("")) == 0 || w.lane.Spare < size {
		t.Skip("the system shows no limit on memory, or has too few addresses")
	}
	ok(t, send(w, 8, 1, 0))
	defer holdNext(t, r, 1).Release()
	fails(t, w.Begin(size, patience), abi.StatusNoMemory, "has only", "holds 64 bytes in 1 units")
	atMost(t, "the memory", memoryOf(t, a), size/4096+mib)
}

func TestAFullFileSystemIsAnErrorAndLosesNothing(t *testing.T) {
	directory := t.TempDir()
	if err := mountSmall(directory); err != nil {
		t.Skipf("cannot mount a small file system: %v", err)
	}
	t.Cleanup(func() { ok(t, unix.Unmount(directory, 0)) })
	_, w, r := pair(t, Config{Name: directory + "/a"})
	skipSleeps(&w.waiter)
	var kept []*Unit
	err := send(w, mib, 0, patience)
	for i := int64(0); err == nil; i++ {
		kept = append(kept, holdNext(t, r, i))
		err = send(w, mib, i+1, patience)
	}
	fails(t, err, abi.StatusNoMemory, "the file system of", "of its 8 MiB free", "holds 7 MiB in 7 units")
	for _, u := range kept {
		intact(t, u)
		u.Release()
	}
	ok(t, send(w, 7*mib, 0, 0))
}

func TestTalliesAndReturnsAreReported(t *testing.T) {
	a := create(t, Config{Readers: 2})
	var returned []int64
	w, _ := writerOf(t, a, 0), readerOf(t, a, ReaderConfig{})
	r := readerOf(t, a, ReaderConfig{Returned: func(u *Unit) { returned = append(returned, u.Note.Index) }})
	for i := range int64(2) {
		ok(t, send(w, 8, i, 0))
		u := must(r.Next(0, 0))
		w.Tally(10, 1)
		u.Tally(20, 2)
		u.Watched = true
		u.Release()
	}
	lane, reader := must(a.LaneStats(0)), must(a.ReaderStats())[1]
	equal(t, "the figures", fmt.Sprint(returned, lane.SentBytes, lane.CopiedBytes, reader.CopiedBytes, reader.UploadedBytes), "[0 1] 20 2 40 4")
	equal(t, "having an age", a.Info().Age > 0, true)
}

// The manual's rule: room for all that is held, and two more.
func TestFixedLaneWithRoomByTheRuleIsNeverBlockedByFragments(t *testing.T) {
	for _, c := range []struct{ capacity, least, most, keep int }{{6 * 64 * kib, 32 * kib, 64 * kib, 4}, {mib, 100_000, 500_000, 1}, {10 * 256 * kib, 1, 256 * kib, 8}} {
		a, w, r := pair(t, Config{Capacity: int64(c.capacity)})
		random, reserved := rand.New(rand.NewPCG(uint64(c.keep), 0)), memoryOf(t, a)
		var kept []*Unit
		for i := range int64(1000) {
			size := int64(c.least + random.IntN(c.most-c.least+1))
			ok(t, w.Begin(size, 0))
			offset := must(w.Reserve(size, 0))
			w.Bytes(offset, size)[0], w.Bytes(offset, size)[size-1] = byte(i), byte(i)
			must(w.Commit(Note{Index: i}))
			if kept = append(kept, must(r.Next(anyLane, 0))); len(kept) > c.keep {
				k := random.IntN(c.keep)
				marked(t, kept[k], kept[k].Extents()[0])
				kept[k].Release()
				kept = slices.Delete(kept, k, k+1)
			}
		}
		atMost(t, "the high-water mark", must(a.LaneStats(0)).HighWaterBytes, int64(c.capacity))
		for _, u := range kept {
			u.Release()
		}
		passTime(a)
		equal(t, "the memory once idle", memoryOf(t, a), reserved)
	}
}

func TestAWaitShorterThanTheGraceTimesOutInPlaceOfDeadlock(t *testing.T) {
	a := create(t, Config{Capacity: 64})
	w, r := writerOf(t, a, 0), readerOf(t, a, ReaderConfig{DeadlockGrace: time.Hour})
	ok(t, send(w, 64, 1, 0))
	held := holdNext(t, r, 1)
	retry := func() { fails(t, send(w, 64, 2, 0), abi.StatusTimeout) }
	retry()
	skipSleeps(&r.waiter, retry)
	for i := range 6 {
		// The stall began long before this call.
		r.watch.stalledAt, r.watch.stallOn = now()-2*time.Hour, now()
		fails(t, errOf(r.Next(anyLane, firstSleep+time.Duration(i+1)*time.Millisecond)), abi.StatusTimeout, "holds 1 of their units")
	}
	held.Release()
	ok(t, send(w, 64, 2, 0))
	receive(t, r, 2)
}

func TestALaneThatNobodyClaimsIsNamedOnce(t *testing.T) {
	a := create(t, Config{Lanes: 3})
	var named []int
	r := readerOf(t, a, ReaderConfig{Unclaimed: func(lane int) { named = append(named, lane) }})
	skipSleeps(&r.waiter)
	writerOf(t, a, 0)
	ok(t, writerOf(t, a, 2).Close())
	for _, want := range []string{"[]", "[1]", "[1]", "[1]"} {
		fails(t, errOf(r.Next(anyLane, defaultUnclaimedAfter*2/3)), abi.StatusTimeout)
		equal(t, "the lanes named", fmt.Sprint(named), want)
	}
}
