package arena

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

var damagedKinds = []Config{
	{Kind: Ring, Lanes: 2, Capacity: 8192, MaxUnits: 8, MemoSize: 1},
	{Lanes: 2, Capacity: 8192, MaxUnits: 8, Readers: 2},
	{Limit: 256 << 10, MaxUnits: 8},
	{Limit: 256 << 10, MaxUnits: 8, Readers: 2, Broadcast: true},
}

// scribbleAndUse overwrites part of a busy arena's control area, and then calls
// everything. Any error will do; a panic, a fault or an endless loop will not.
func scribbleAndUse(t *testing.T, kind uint8, choose func(live []int) (at int, garbage []byte)) {
	a := must(Create(damagedKinds[int(kind)%len(damagedKinds)], Host{}))
	w, r := must(a.OpenWriter(0)), must(a.OpenReader(ReaderConfig{}))
	for range 3 {
		ok(t, send(w, 1000, 0, 0))
	}
	receive(t, r, 0)
	held := holdNext(t, r, 0)
	ok(t, w.Begin(64, 0))
	for _, n := range []int64{64, 900, 4000} {
		must(w.Annex(n, 0))
	}
	must(w.Commit(Note{}))

	control := must(platform.Map(a.file.fd, 0, a.geometry.DataOffset(), false))
	defer platform.Unmap(control)
	var live []int
	for word := 0; word < len(control); word += 8 {
		for at := word; at < word+8 && binary.NativeEndian.Uint64(control[word:]) != 0; at++ {
			if control[at] != 0 {
				live = append(live, at)
			}
		}
	}
	at, garbage := choose(live)
	copy(control[at%len(control):], garbage)

	exercise(t, a, w, r)
	held.Release()
	ok(t, w.Close())
	ok(t, r.Close())
	passTime(a)
	w, _ = a.OpenWriter(0)
	r, _ = a.OpenReader(ReaderConfig{})
	exercise(t, a, w, r)
	if w != nil {
		ok(t, w.Close())
	}
	if r != nil {
		ok(t, r.Close())
	}
	ok(t, a.Close())
}

func exercise(t *testing.T, a *Arena, w *Writer, r *Reader) {
	for i := range 4 {
		_, _ = a.LaneStats(i % 2)
		_, _ = a.ReaderStats()
		a.maintain(now() + time.Duration(i)*idleLife)
		if w != nil && send(w, 700, 0, 0) != nil {
			_ = w.Reset()
		}
		if r == nil {
			continue
		}
		if u, err := r.Next(anyLane, 0); err == nil {
			for _, extent := range u.Extents() {
				a.StepOf(extent.Offset)
				equal(t, "the bytes of an extent", int64(len(must(u.Bytes(extent.Offset, extent.Size)))), extent.Size)
			}
			u.Release()
		}
	}
	if r != nil {
		_ = r.Reset()
		_ = r.NextEpoch()
		_, _ = r.Discard(anyLane)
	}
}

func FuzzDamagedControlArea(f *testing.F) {
	f.Add(uint8(0), uint16(0), int8(0), []byte{0xff})
	f.Add(uint8(2), uint16(60), int8(-3), filled(64, 0xff))
	f.Fuzz(func(t *testing.T, kind uint8, near uint16, shift int8, garbage []byte) {
		scribbleAndUse(t, kind, func(live []int) (int, []byte) { return max(live[int(near)%len(live)]+int(shift), 0), garbage })
	})
}

func TestRandomBytesOverTheControlAreaCrashNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 1200 {
		scribbleAndUse(t, uint8(i), func(live []int) (int, []byte) {
			garbage := make([]byte, 1<<random.IntN(12))
			for i := range garbage {
				garbage[i] = byte(random.Uint32() >> random.IntN(2) * 0x55)
			}
			return max(live[random.IntN(len(live))]+random.IntN(48)-16, 0), garbage
		})
	}
}

func TestDamageEndsAWaitThatHasNoTimeout(t *testing.T) {
	for name, damage := range map[string]func(*Arena){
		"header":      func(a *Arena) { a.header.Geometry.Capacity++ },
		"epoch":       func(a *Arena) { a.header.Epoch++ },
		"lost stamp":  func(a *Arena) { a.lanes[0].Queue[0].Stamp++ },
		"description": func(a *Arena) { a.lanes[0].Queue[0].Offset += 64 },
		"status":      func(a *Arena) { a.lanes[0].Queue[0].Stamp, a.lanes[0].Status = 0, 15 },
	} {
		t.Run(name, func(t *testing.T) {
			a, w, r := pair(t, Config{})
			skipSleeps(&r.waiter)
			ok(t, send(w, 8, 1, 0))
			if name == "header" || name == "epoch" {
				receive(t, r, 1)
			}
			damage(a)
			fails(t, errOf(r.Next(anyLane, patience)), abi.StatusDamaged)
		})
	}
}

func TestRandomBytesOverTheWholeControlAreaEndBothEndsWaits(t *testing.T) {
	// With and without the header, whose magic number would give the damage away.
	for _, from := range []int64{0, format.HeaderSize} {
		a, w, r := pair(t, Config{Capacity: kib})
		skipSleeps(&r.waiter)
		skipSleeps(&w.waiter)
		ok(t, send(w, kib, 1, 0))
		must(rand.NewChaCha8([32]byte{}).Read(a.memory[from:a.geometry.DataOffset()]))
		fails(t, errOf(r.Next(anyLane, patience)), abi.StatusDamaged)
		fails(t, send(w, kib, 2, patience), abi.StatusDamaged)
	}
}

func TestAFileThatIsCutShortDoesNotCrashTheBackground(t *testing.T) {
	name := t.TempDir() + "/a"
	a := create(t, Config{Name: name, Limit: 1 << 20})
	whole := must(os.ReadFile(name))
	ok(t, os.Truncate(name, 0))
	a.maintainSafely(a.maintain)
	ok(t, os.WriteFile(name, whole, 0))
	fails(t, errOf(a.OpenWriter(0)), abi.StatusDamaged, "maintaining it failed")
}
