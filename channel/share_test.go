package channel_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"arrowdev/abi"
	"arrowdev/channel"
)

type adder = func(...channel.Part) error

func TestSharedItemsOutliveTheirBuilder(t *testing.T) {
	batch := sample(t)
	built, err := channel.Share(t.Context(), "", func(add adder) error {
		return errors.Join(add(channel.Part{Name: "id", Value: 7}), add(channel.Part{Name: "rows", Value: batch}))
	})
	must(t, err)
	attached, err := channel.Share(t.Context(), built.Token(), nil)
	must(t, err)
	built.Close()
	first, err := attached.Get(0)
	must(t, err)
	defer first.Release()
	second, err := attached.Get(1)
	must(t, err)
	defer second.Release()
	if _, err := attached.Get(attached.Len()); abi.StatusOf(err) != abi.StatusInvalidArgument {
		t.Errorf("an index past the end gave %v", err)
	}
	attached.Close()
	if first.Get("id") != int64(7) || !array.RecordEqual(second.Get("rows").(arrow.RecordBatch), batch) {
		t.Errorf("got %v and %v", first.Parts, second.Parts)
	}
	if _, err := channel.Share(t.Context(), built.Token(), nil); abi.StatusOf(err) != abi.StatusNotFound {
		t.Errorf("closed data gave %v", err)
	}
}

func TestOneOfThoseWhoShareANameBuilds(t *testing.T) {
	name, all := t.TempDir(), make([]*channel.Shared, 8)
	var builds atomic.Int32
	var group sync.WaitGroup
	errs := make([]error, len(all))
	for k := range all {
		group.Add(1)
		go func() {
			defer group.Done()
			all[k], errs[k] = channel.Share(t.Context(), name, func(add adder) error {
				return add(channel.Part{Value: int(builds.Add(1))})
			})
		}()
	}
	group.Wait()
	must(t, errors.Join(errs...))
	for _, shared := range all {
		if shared.Len() != 1 || builds.Load() != 1 {
			t.Errorf("%d builds gave %d items", builds.Load(), shared.Len())
		}
		shared.Close()
	}
}

func TestAWaitForABuilderEndsWithItsContext(t *testing.T) {
	name := t.TempDir()
	_, err := channel.Share(t.Context(), name, func(adder) error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := channel.Share(ctx, name, nil)
		return err
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
