package arena

import (
	"testing"

	"arrowdev/arena/internal/platform"
)

// staysMaintained runs maintenance until well after the idle time, and reports whether it is still needed.
func staysMaintained(a *Arena) bool {
	for clock, end := now(), now()+8*idleLife; clock < end; clock += 2 * idleLife {
		a.maintain(clock)
		a.suspendIfIdle(clock)
	}
	return a.maintenance.needed.Load()
}

func attached(t *testing.T, a *Arena) *Arena {
	if !platform.Native {
		t.Skip("only a futex can wake maintenance")
	}
	return closing(t, must(AttachDescriptor(a.Info().Descriptor, Host{})))
}

func TestAnIdleWritersMaintenanceSleepsUntilAReturnOrASend(t *testing.T) {
	a := create(t, Config{})
	worker := attached(t, a)
	w, r := writerOf(t, worker, 0), readerOf(t, a, ReaderConfig{})
	ok(t, send(w, 4*mib, 1, 0))
	kept := holdNext(t, r, 1)
	eventually(t, "maintenance is suspended", func() bool { return !staysMaintained(worker) })
	intact(t, kept)

	kept.Release()
	eventually(t, "the return starts maintenance", worker.maintenance.needed.Load)
	eventually(t, "maintenance is suspended again", func() bool { return !staysMaintained(worker) })
	atMost(t, "the memory", memoryOf(t, a), 256*kib)

	ok(t, send(w, 4*mib, 2, 0))
	equal(t, "maintenance after a send", worker.maintenance.needed.Load(), true)
	receive(t, r, 2)
	equal(t, "the creator's maintenance", staysMaintained(a), true)
}

func TestAnIdleReadersMaintenanceLastsWhileALaneHasMemory(t *testing.T) {
	a := create(t, Config{Readers: 2})
	worker := attached(t, a)
	w, r := writerOf(t, a, 0), readerOf(t, worker, ReaderConfig{})
	for index := range int64(2) {
		ok(t, send(w, 4*mib, index, 0))
		receive(t, r, index)
		equal(t, "maintenance while the lane has memory", staysMaintained(worker), true)
		eventually(t, "the lane is trimmed", w.space.trimNow)
		eventually(t, "maintenance is suspended", func() bool { return !staysMaintained(worker) })
	}
}

func (s *laneSpace) trimNow() bool {
	s.enter()
	defer s.leave()
	return s.producer.CollectAll() == nil && s.producer.Trim(0)
}
