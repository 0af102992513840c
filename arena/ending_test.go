package arena

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
)

// drain counts the units before the end, and goes on past a writer that was turned away.
func drain(t *testing.T, r *Reader) (units int64) {
	for {
		switch u, err := r.Next(anyLane, patience); abi.StatusOf(err) {
		case abi.StatusOK:
			units++
			u.Release()
		case abi.StatusWriterFailed:
		default:
			fails(t, err, abi.StatusEnd)
			return units
		}
	}
}

func TestAWriterThatJoinsAsTheEpochEndsIsHeardOrRefused(t *testing.T) {
	a := create(t, Config{})
	r := readerOf(t, a, ReaderConfig{})
	for range 500 {
		ok(t, must(a.OpenWriter(0)).Close())
		sent := make(chan int64)
		go func() {
			w, err := a.OpenWriter(0)
			if err != nil || send(w, 8, 1, patience) != nil || w.Close() != nil {
				sent <- 0
				return
			}
			sent <- 1
		}()
		equal(t, "the units before the end", drain(t, r), <-sent)
		ok(t, r.NextEpoch())
		// This is the report of a writer that came after the end.
		_, _ = r.Next(anyLane, 0)
	}
}

func TestACandidateWithTheReadersProcessIdIsNotForgotten(t *testing.T) {
	a := create(t, Config{})
	// As from another container, it attaches and is killed.
	fd := must(Host{}.reopen(a.file.fd))
	a.registerCandidate(fd, format.NewCandidate(0, format.Attached, os.Getpid()))
	r := readerOf(t, a, ReaderConfig{})
	skipSleeps(&r.waiter)
	Host{}.closePrivate(fd)
	fails(t, errOf(r.Next(anyLane, patience)), abi.StatusPeerDied)
}

func TestADeathThatAnotherCandidateHidesIsNamedAsASuspect(t *testing.T) {
	a := create(t, Config{})
	r := readerOf(t, a, ReaderConfig{})
	living, dying := must(a.Invite()), must(Host{}.reopen(a.file.fd))
	defer Host{}.closePrivate(living)
	a.registerCandidate(dying, format.NewCandidate(0, format.Attached, 77))
	before := a.Suspect()
	Host{}.closePrivate(dying)
	fails(t, errOf(r.Next(anyLane, 0)), abi.StatusTimeout)
	if after := a.Suspect(); before != "" || after != "process 77 died before it used the channel" {
		t.Fatalf("the suspect was %q, and then %q", before, after)
	}
}

func TestAnOpenArenaDeliversExactlyTheSendsThatSucceeded(t *testing.T) {
	for range 100 {
		a := must(Create(Config{Lanes: AnyWriters}, Host{}))
		r := must(a.OpenReader(ReaderConfig{}))
		var sent atomic.Int64
		var writers sync.WaitGroup
		for _, w := range []*Writer{must(a.OpenWriter(-1)), must(a.OpenWriter(-1))} {
			writers.Go(func() {
				for send(w, 8, 1, patience) == nil {
					if sent.Add(1) == 20 {
						go a.Shutdown()
					}
				}
				_ = w.Close()
			})
		}
		received := drain(t, r)
		writers.Wait()
		equal(t, "the units before the end", received, sent.Load())
		ok(t, r.Close())
		ok(t, a.Close())
	}
}

func TestAWriterHearsOfTheShutdownThatMadeItsReaderLeave(t *testing.T) {
	for range 300 {
		a, w, r := pair(t, Config{MaxUnits: 1})
		ok(t, send(w, 8, 1, 0))
		var tries atomic.Int64
		result := background(func() error {
			for ; ; tries.Add(1) {
				// A health check widens the gap between the look for a shutdown and that for a reader.
				w.health = newHealthTimer()
				if err := w.Begin(8, 0); abi.StatusOf(err) != abi.StatusTimeout {
					return err
				}
			}
		})
		eventually(t, "the writer has tried", func() bool { return tries.Load() > 0 })
		a.Shutdown()
		unlock(r.lock, format.LockHolder+int64(r.holder))
		fails(t, <-result, abi.StatusShutdown)
		ok(t, errors.Join(w.Close(), r.Close(), a.Close()))
	}
}

func TestAnEpochThatAShutdownCutOffEndsCleanlyOnlyWhereThatWasAskedFor(t *testing.T) {
	for _, next := range []func(*Writer) error{(*Writer).Close, (*Writer).Finish} {
		a, w, asker := pair(t, Config{Readers: 2, Broadcast: true})
		elsewhere := readerOf(t, closing(t, must(Attach(a.Info().Token, 0, Host{}))), ReaderConfig{})
		ok(t, send(w, 8, 1, 0))
		ok(t, w.Finish())
		ok(t, send(w, 8, 2, 0))
		a.Shutdown()
		fails(t, send(w, 8, 3, 0), abi.StatusShutdown)
		ok(t, next(w))

		for _, r := range []*Reader{asker, elsewhere} {
			equal(t, "the units of the whole epoch", drain(t, r), 1)
			ok(t, r.NextEpoch())
			receive(t, r, 2)
		}
		fails(t, errOf(asker.Next(anyLane, patience)), abi.StatusEnd)
		fails(t, errOf(elsewhere.Next(anyLane, patience)), abi.StatusShutdown, "before writer 0 had finished")
	}
}
