package channel

import (
	"context"

	"arrowdev/abi"
	core "arrowdev/internal/channel"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/share"
)

// Shared is a list of messages, its items, of which the machine holds one copy for all of a user's
// processes. It lasts while any process has it open. Any goroutine may use it.
type Shared struct {
	share   *share.Share
	length  int
	token   string
	schemas schemas
}

// Share gives the shared data that a name or a token stands for, or new data if that is empty.
//
// If no process has the data or is building it, Share calls build, which passes each item to add.
// Those who wait for the same name get build's error. With a nil build, Share only attaches.
func Share(ctx context.Context, tokenOrName string, build func(add func(parts ...Part) error) error) (*Shared, error) {
	opened, err := share.Open(tokenOrName, share.Host{})
	if err != nil {
		return nil, err
	}
	s := &Shared{share: opened}
	// A panic in build must also leave the name to another process.
	defer func() {
		if s.token == "" {
			s.Close()
		}
	}()
	err = within(ctx, wait.For(wait.Forever), func(w wait.Wait) error {
		mustBuild, err := opened.Wait(w)
		switch {
		case err != nil || !mustBuild:
			return err
		case build == nil:
			return abi.Errorf(abi.StatusNotFound, "no process has shared data named %q", tokenOrName)
		}
		if err := build(func(parts ...Part) error { return s.add(parts, w) }); err != nil {
			_ = opened.Fail(err.Error())
			return err
		}
		return opened.Finish(0)
	})
	if err != nil {
		return nil, err
	}
	store, err := opened.Store()
	if err != nil {
		return nil, err
	}
	defer store.Release()
	s.length, s.token = len(store.Items), store.Token()
	return s, nil
}

func (s *Shared) add(parts []Part, w wait.Wait) error {
	return s.schemas.withConverted(parts, func(converted []core.Part) error {
		return s.share.Append(abi.MarkNone, converted, w)
	})
}

// Len counts the items.
func (s *Shared) Len() int { return s.length }

// Token is what another process passes to Share, if the data has no name.
func (s *Shared) Token() string { return s.token }

// Get gives an item, which the caller releases. A change to its memory shows in no other read.
func (s *Shared) Get(i int) (*Message, error) {
	store, err := s.share.Store()
	if err != nil {
		return nil, err
	}
	defer store.Release()
	v, err := store.Get(int64(i))
	if err != nil {
		return nil, err
	}
	return newMessage(v, &s.schemas)
}

// Close ends this use of the data. Items stay valid until they are released.
func (s *Shared) Close() { s.share.Close() }
