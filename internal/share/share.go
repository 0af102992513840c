package share

import (
	"strings"
	"sync"
	"time"

	"arrowdev/abi"
	"arrowdev/internal/channel"
	"arrowdev/internal/host/wait"
)

// Share is one user's way to a store: it waits for one, or builds one, and then has it. Any goroutine may use it.
type Share struct {
	waits wait.Scope

	mu       sync.Mutex
	election election
	// At most one of these is set. With none, the share is waiting.
	builder *builder
	store   *Store
	failure error
}

func newShare(name string, host Host) *Share {
	return &Share{waits: wait.Scope{Canceller: new(wait.Canceller)}, election: election{host: host, name: name, socket: -1}}
}

// Of makes a share that takes over a reference to a store.
func Of(store *Store) *Share {
	s := newShare("", Host{})
	s.store = store
	return s
}

// Open attaches by a token, or joins those who want a name. With neither, the caller builds.
func Open(tokenOrName string, host Host) (*Share, error) {
	if strings.HasPrefix(tokenOrName, tokenPrefix) {
		store, err := findByToken(tokenOrName)
		if err != nil {
			return nil, err
		}
		return Of(store), nil
	}
	s := newShare(tokenOrName, host)
	if tokenOrName == "" {
		s.builder = newBuilder("")
	} else if err := s.election.join(); err != nil {
		return nil, err
	}
	return s, nil
}

// Within starts a wait that Close ends.
func (s *Share) Within(timeout time.Duration) wait.Wait { return s.waits.Wait(timeout) }

// Wait waits until the store is finished, or until it falls to the caller to build it.
func (s *Share) Wait(w wait.Wait) (mustBuild bool, err error) {
	err = w.InSlices(func(timeout time.Duration) (err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.builder == nil && s.store == nil && s.failure == nil {
			if s.store, err = s.election.step(timeout); abi.StatusOf(err) == abi.StatusTimeout {
				return err
			}
			if s.failure = err; s.election.leads {
				s.builder = newBuilder(s.election.name)
			}
		}
		mustBuild = s.builder != nil
		return s.failure
	})
	return mustBuild, err
}

func (s *Share) building(call func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.failure != nil:
		return s.failure
	case s.builder == nil:
		return abi.Errorf(abi.StatusWrongState, "the shared data is finished, or is not this caller's to build")
	}
	return call()
}

// Append copies the parts to a new item. It may replace their arrays, which the caller still releases.
func (s *Share) Append(mark abi.Mark, parts []channel.Part, w wait.Wait) error {
	return s.building(func() error { return s.builder.add(mark, parts, w) })
}

// Finish makes the items readable, here and for those who wait.
func (s *Share) Finish(tag uint64) error {
	return s.building(func() (err error) {
		if s.store, err = s.builder.finish(tag); err != nil {
			s.election.announceFailure(err.Error())
			s.end(err)
			return err
		}
		s.builder = nil
		s.election.announce(s.store)
		return nil
	})
}

// Fail discards the items, and tells those who wait why.
func (s *Share) Fail(why string) error {
	return s.building(func() error {
		s.election.announceFailure(why)
		s.end(abi.Errorf(abi.StatusWriterFailed, "building the shared data failed: %s", why))
		return nil
	})
}

// Store gives the caller a reference to the finished store.
func (s *Share) Store() (*Store, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.failure != nil:
		return nil, s.failure
	case s.store == nil:
		return nil, abi.Errorf(abi.StatusWrongState, "the shared data is not finished; wait for it, or finish it, first")
	}
	return s.store.Retain(), nil
}

// Close ends the share's waits. If it was building, one of those who wait builds instead.
func (s *Share) Close() {
	s.waits.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(abi.Errorf(abi.StatusCancelled, "the shared data has been closed"))
}

func (s *Share) end(failure error) {
	if s.builder != nil {
		s.builder.file.discard()
	}
	if s.store != nil {
		s.store.Release()
	}
	s.election.leave()
	s.builder, s.store, s.failure = nil, nil, failure
}
