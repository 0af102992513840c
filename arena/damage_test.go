package arena

import (
	"math/rand/v2"
	"testing"

	"arrowdev/abi"
)

// scribbleAndUse overwrites part of a busy arena's control area, and then calls
// everything. Any error will do; a panic, a fault or an endless loop will not.
func scribbleAndUse(t *testing.T, choose func(live []int) (at int, garbage []byte)) {
	a := must(Create(Config{Kind: Ring, Lanes: 2, Capacity: 8192, MaxUnits: 8}, Host{}))
	w, r := must(a.OpenWriter(0)), must(a.OpenReader(ReaderConfig{}))
	for range 3 {
		ok(t, send(w, 1000, 0, 0))
	}
	receive(t, r, 0)
	held := hold(t, r, 0)
	ok(t, w.Begin(64, 0))
	for _, n := range []int64{64, 900, 4000} {
		must(w.Annex(n, 0))
	}
	must(w.Commit(Note{}))

	control := a.memory[:a.geometry.DataOffset()]
	var live []int
	for at, value := range control {
		if value != 0 {
			live = append(live, at)
		}
	}
	at, garbage := choose(live)
	copy(control[at%len(control):], garbage)

	exercise(t, a, w, r)
	held.Release()
	ok(t, w.Close())
	ok(t, r.Close())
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
		if w != nil && send(w, 700, 0, 0) != nil {
			_ = w.Reset()
		}
		if r == nil {
			continue
		}
		if u, err := r.Next(anyLane, 0); err == nil {
			for _, extent := range u.Extents() {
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
	f.Add(uint16(0), int8(0), []byte{0xff})
	f.Add(uint16(60), int8(-3), filled(64, 0xff))
	f.Fuzz(func(t *testing.T, near uint16, shift int8, garbage []byte) {
		scribbleAndUse(t, func(live []int) (int, []byte) { return max(live[int(near)%len(live)]+int(shift), 0), garbage })
	})
}

func TestRandomBytesOverTheControlAreaCrashNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		scribbleAndUse(t, func(live []int) (int, []byte) {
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
			a, w, r := pair(t, Config{Capacity: 4096})
			ok(t, send(w, 8, 1, 0))
			if name == "header" || name == "epoch" {
				receive(t, r, 1)
			}
			damage(a)
			fails(t, errOf(r.Next(anyLane, patience)), abi.StatusDamaged)
		})
	}
}
