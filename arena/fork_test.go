//go:build linux && !portable

package arena

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
)

// forkChild does what a fork does to the parent. This process stands in for the child until exit is called.
func forkChild(t *testing.T) (exit func()) {
	f := BeforeFork(nil)
	ok(t, f.Err)
	locks := f.childLocks
	f.childLocks = nil
	f.Done()
	return func() { unmapAll(locks) }
}

func bytesOf(u *Unit, extent int) []byte {
	return must(u.Bytes(u.Extents()[extent].Offset, u.Extents()[extent].Size))
}

// inArena is what a child that has not written to an extent sees of it.
func inArena(a *Arena, extent Extent) []byte {
	contents := make([]byte, extent.Size)
	must(unix.Pread(a.file.fd, contents, a.lanes[0].DataOffset+extent.Offset))
	return contents
}

func heldBytes(a *Arena) int64 { return must(a.LaneStats(0)).HeldBytes }

// mappedBytes adds up this process's mappings of an arena's file.
func mappedBytes(t *testing.T, a *Arena) (size int64) {
	var stat unix.Stat_t
	ok(t, unix.Fstat(a.file.fd, &stat))
	for line := range strings.Lines(string(must(os.ReadFile("/proc/self/maps")))) {
		var from, to, offset int64
		var mode, device string
		var inode uint64
		if _, err := fmt.Sscanf(line, "%x-%x %s %x %s %d", &from, &to, &mode, &offset, &device, &inode); err == nil && inode == stat.Ino && strings.Contains(line, "arrowdev") {
			size += to - from
		}
	}
	return size
}

func TestAfterAForkNoWriteReachesTheArenaAndLaterUnitsShareThePage(t *testing.T) {
	for _, config := range []Config{{}, {Capacity: mib}, {Limit: 8 * mib}, {Readers: 2}} {
		a, w, r := pair(t, config)
		ok(t, send(w, 100, 1, 0))
		u := holdNext(t, r, 1)
		exit := forkChild(t)
		clear(bytesOf(u, 0))
		equal(t, "the child's bytes", string(inArena(a, u.Extents()[0])), string(filled(100, 1)))
		for i := range int64(500) {
			ok(t, send(w, 100, i, 0))
			receive(t, r, i)
		}
		equal(t, "the parent's bytes", string(bytesOf(u, 0)), string(filled(100, 0)))
		u.Release()
		exit()
		a.maintain(now())
		equal(t, "the bytes held", heldBytes(a), 0)
	}
}

func TestAChildKeepsOnlyWhatTheProgramHeldAtItsFork(t *testing.T) {
	a, w, r := pair(t, Config{})
	ok(t, reserve(w, 1, 0, mib, SeparateSize))
	u := must(r.Next(anyLane, 0))
	exitFirst := forkChild(t)
	u.GiveBack(0)
	exitSecond := forkChild(t)
	u.Release()
	defer forkChild(t)()
	for _, step := range []struct {
		exit func()
		held int64
	}{{func() {}, mib + SeparateSize}, {exitFirst, SeparateSize}, {exitSecond, 0}} {
		step.exit()
		a.maintain(now())
		equal(t, "the bytes held", heldBytes(a), step.held)
	}
}

func TestUnitsStayHeldForAForkedChildEvenIfTheReaderDies(t *testing.T) {
	a, w, r := pair(t, Config{})
	ok(t, reserve(w, 1, 0, SeparateSize))
	must(r.Next(anyLane, 0))
	exit := forkChild(t)
	r.kill()
	successor := readerOf(t, a, ReaderConfig{})
	equal(t, "the bytes held after the reader's death", heldBytes(a), SeparateSize)
	exit()
	eventually(t, "the unit returns", func() bool {
		_, _ = successor.Next(anyLane, time.Millisecond)
		return heldBytes(a) == 0
	})
}

func TestAUnitThatIsTakenDuringAForkIsCopied(t *testing.T) {
	a, w, r := pair(t, Config{})
	ok(t, send(w, 8*kib, 1, 0))
	f := BeforeFork(nil)
	u := holdNext(t, r, 1)
	f.Done()
	defer u.Release()
	must(unix.Pwrite(a.file.fd, filled(8*kib, 9), a.lanes[0].DataOffset+u.Extents()[0].Offset))
	intact(t, u)
}

func TestWhatOutlivesAForkBecomesOrdinaryMemory(t *testing.T) {
	a, w, r := pair(t, Config{})
	ok(t, send(w, 4*mib, 1, 0))
	u := holdNext(t, r, 1)
	defer u.Release()
	equal(t, "pinning", u.Pin(), true)
	forkChild(t)()
	a.maintain(now())
	r.evictAfterForks()
	equal(t, "the bytes held under a transfer", heldBytes(a), 4*mib)
	u.Unpin()
	equal(t, "the bytes held", heldBytes(a), 0)
	equal(t, "pinning a copy", u.Pin(), false)
	ok(t, send(w, 4*mib, 2, 0))
	receive(t, r, 2)
	passTime(a)
	atMost(t, "the arena's memory", memoryOf(t, a), 256*kib)
	intact(t, u)
}

func TestAddressesFollowMemory(t *testing.T) {
	a, w, r := pair(t, Config{Lanes: 32})
	idle := mappedBytes(t, a)
	atMost(t, "the addresses of a new arena", idle, 40*mib)
	ok(t, reserve(w, 1, 0, 64*mib))
	u := must(r.Next(anyLane, 0))
	atMost(t, "the addresses for a unit", mappedBytes(t, a)-idle, 2*64*mib+mib)
	u.Release()
	passTime(a)
	a.maintain(now())
	atMost(t, "the addresses once idle", mappedBytes(t, a)-idle, mib)
}

// keepFromClosedArena also gives a witness, which has the file and is not attached.
func keepFromClosedArena(t *testing.T, size int) (kept *Unit, a, witness *Arena) {
	a, w, r := pair(t, Config{})
	witness = &Arena{file: file{fd: must(unix.Dup(a.file.fd))}}
	t.Cleanup(func() { ok(t, unix.Close(witness.file.fd)) })
	for i := range int64(3) {
		ok(t, send(w, size, i, 0))
	}
	receive(t, r, 0)
	kept = holdNext(t, r, 1)
	a.Shutdown()
	ok(t, errors.Join(w.Close(), r.Close(), a.Close()))
	return kept, a, witness
}

func TestAClosedArenaWithLittleKeptGoesAtOnce(t *testing.T) {
	u, a, witness := keepFromClosedArena(t, 8*kib)
	defer u.Release()
	equal(t, "the arena's references", a.refs.Load(), 0)
	atMost(t, "the file's memory", memoryOf(t, witness), pageSize)
	intact(t, u)
	fails(t, errOf(AttachDescriptor(witness.file.fd, Host{})), abi.StatusShutdown, "is over")
}

func TestOnlyAFewClosedArenasStay(t *testing.T) {
	var arenas []*Arena
	for range mostClosedArenas + 5 {
		u, a, _ := keepFromClosedArena(t, smallClosedArena+1)
		defer u.Release()
		defer intact(t, u)
		arenas = append(arenas, a)
	}
	gone := slices.DeleteFunc(arenas, func(a *Arena) bool { return a.refs.Load() > 0 })
	equal(t, "the arenas that have gone", len(gone), 5)
}

func TestAClosedArenaIsEmptiedWhenItsLastWriterHasGone(t *testing.T) {
	a := create(t, Config{})
	other, r := must(Attach(a.Info().Token, 0, Host{})), readerOf(t, a, ReaderConfig{})
	w, witness := writerOf(t, other, 0), &Arena{file: file{fd: must(unix.Dup(a.file.fd))}}
	defer unix.Close(witness.file.fd)
	ok(t, send(w, 8, 1, 0))
	u := holdNext(t, r, 1)
	defer u.Release()
	ok(t, send(w, mib, 2, 0))
	a.Shutdown()
	ok(t, errors.Join(r.Close(), a.Close()))
	ok(t, errors.Join(w.Close(), other.Close()))
	eventually(t, "the file is empty", func() bool { return memoryOf(t, witness) <= pageSize })
	intact(t, u)
}

func TestALoanThatOutlivesItsUnitNeverChanges(t *testing.T) {
	for _, config := range []Config{{}, {Capacity: mib}} {
		_, w, r := pair(t, config)
		for _, end := range []func() error{w.Abort, func() error { return errors.Join(w.CopyLoans(), errOf(w.Commit(Note{Tag: 1000, Index: 1}))) }} {
			ok(t, w.Begin(1000, 0))
			offset := must(w.Write(filled(1000, 1), 0))
			lent, loan := w.Bytes(offset, 1000), w.Lend(offset, 1000)
			ok(t, end())
			if u, err := r.Next(anyLane, 0); err == nil {
				intact(t, u)
				clear(bytesOf(u, 0))
				u.Release()
			}
			for i := range int64(100) {
				ok(t, send(w, 1000, i, 0))
				receive(t, r, i)
			}
			equal(t, "the lent bytes", bytes.Equal(lent, filled(1000, 1)), true)
			loan.Release()
		}
	}
}
