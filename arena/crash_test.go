package arena

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"arrowdev/abi"
)

const roleVariable = "ARENA_TEST_ROLE"

// TestMain turns the test binary into a peer that runs until it is killed.
func TestMain(m *testing.M) {
	role, target, isPeer := strings.Cut(os.Getenv(roleVariable), " ")
	if !isPeer {
		os.Exit(m.Run())
	}
	time.AfterFunc(3*patience, func() { os.Exit(1) })
	if role == "creator" {
		must(Create(Config{Capacity: 8 << 20, Name: target}, Host{}))
		select {}
	}
	a := must(Attach(target, 0, Host{}))
	if role == "writer" {
		w := must(a.OpenWriter(0))
		for index := must(a.LaneStats(0)).CommittedUnits; send(w, int(index*131%3000), index, -1) == nil; {
			index++
		}
		os.Exit(1)
	}
	r := must(a.OpenReader(ReaderConfig{}))
	var held [5]*Unit
	for i := 0; ; i = (i + 1) % len(held) {
		if held[i] != nil {
			held[i].Release()
		}
		held[i] = must(r.Next(anyLane, -1))
	}
}

func spawn(t *testing.T, role, target string) *exec.Cmd {
	peer := exec.CommandContext(t.Context(), must(os.Executable()))
	peer.Env, peer.Stderr = append(os.Environ(), roleVariable+"="+role+" "+target), os.Stderr
	ok(t, peer.Start())
	return peer
}

func reap(t *testing.T, peer *exec.Cmd) {
	t.Helper()
	_ = peer.Process.Kill()
	_ = peer.Wait()
	equal(t, "the peer's end", peer.ProcessState.String(), "signal: killed")
}

func TestKilledWriterLosesNothingAndIsReplacedUnderHeldViews(t *testing.T) {
	a := create(t, Config{Capacity: 256 << 10})
	r := readerOf(t, a, ReaderConfig{})
	random := rand.New(rand.NewPCG(3, 4))
	var held []*Unit
	var index int64
	for range 15 {
		peer := spawn(t, "writer", a.Info().Token)
		eventually(t, "the lane is claimed", func() bool { return must(a.LaneStats(0)).State == Open })
		held = append(held, holdNext(t, r, index))
		index++
		time.AfterFunc(time.Duration(random.IntN(3000))*time.Microsecond, func() { _ = peer.Process.Kill() })
		for ; ; index++ {
			u, err := r.Next(anyLane, patience)
			if err != nil {
				fails(t, err, abi.StatusPeerDied)
				break
			}
			equal(t, "the index", u.Note.Index, index)
			intact(t, u)
			u.Release()
		}
		reap(t, peer)
		equal(t, "the units committed", must(a.LaneStats(0)).CommittedUnits, index)
	}
	for _, u := range held {
		intact(t, u)
		u.Release()
	}
	ok(t, writerOf(t, a, 0).Begin(256<<10, 0))
}

func TestKilledReaderIsReportedAndItsSpaceComesBack(t *testing.T) {
	a := create(t, Config{Capacity: 64 << 10})
	w := writerOf(t, a, 0)
	for round := range 10 {
		peer := spawn(t, "reader", a.Info().Token)
		eventually(t, "the reader opens", func() bool { return must(a.ReaderStats())[0].State == Open })
		time.AfterFunc(time.Duration(round)*time.Millisecond, func() { _ = peer.Process.Kill() })
		var err error
		for err == nil {
			err = send(w, 2000, 1, patience)
		}
		fails(t, err, abi.StatusPeerDied)
		reap(t, peer)
	}
	unread := must(a.LaneStats(0)).UnreadUnits
	equal(t, "the units left for a new reader", int64(must(readerOf(t, a, ReaderConfig{}).Discard(0))), unread)
	ok(t, w.Begin(64<<10, 0))
}

func TestStoppedPeerIsNotDead(t *testing.T) {
	a := create(t, Config{MaxUnits: 8})
	r := readerOf(t, a, ReaderConfig{})
	peer := spawn(t, "writer", a.Info().Token)
	defer reap(t, peer)
	receive(t, r, 0)
	ok(t, peer.Process.Signal(syscall.SIGSTOP))
	must(syscall.Wait4(peer.Process.Pid, nil, syscall.WUNTRACED, nil))
	must(r.Discard(anyLane))
	skipSleeps(&r.waiter)
	fails(t, errOf(r.Next(anyLane, time.Minute)), abi.StatusTimeout)
}

func TestKilledCreatorsNameIsReclaimed(t *testing.T) {
	name := t.TempDir() + "/a"
	for round := range 20 {
		peer := spawn(t, "creator", name)
		eventually(t, "the file appears", func() bool { return errOf(os.Stat(name)) == nil })
		if round%4 == 3 {
			ok(t, must(Attach(name, patience, Host{})).Close())
			fails(t, errOf(Create(Config{Name: name}, Host{})), abi.StatusBusy)
		}
		time.Sleep(time.Duration(round*round) * 50 * time.Microsecond)
		reap(t, peer)
		fails(t, errOf(Attach(name, 0, Host{})), abi.StatusNotFound)
		_, w, r := pair(t, Config{Name: name})
		ok(t, send(w, 64, 2, 0))
		receive(t, r, 2)
		ok(t, Unlink(name))
	}
}

func TestWriterIsToldWhenTheCreatorDiesBeforeReading(t *testing.T) {
	name := t.TempDir() + "/a"
	peer := spawn(t, "creator", name)
	w := writerOf(t, closing(t, must(Attach(name, patience, Host{}))), 0)
	ok(t, send(w, 8<<20, 0, 0))
	reap(t, peer)
	fails(t, w.Begin(64, patience), abi.StatusPeerDied)
}
