package channel

import (
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/transfer"
)

// Target is the device that a message's arrays and tensors go to.
type Target struct {
	transfer.Request
	// Options are those that the request was made from, which tell one allocator from another.
	Options abi.TransferOptions
	// The request's allocator serves the parts whose hint, in the bits of AllocatorMask, is AllocatorHint.
	AllocatorMask, AllocatorHint uint32
	// Prefetch is how many later messages start their transfers too.
	Prefetch int
	// Order, if not empty, has the lanes of this message and of those that are wanted after it.
	Order []int32
	// NoWait leaves the wait for the transfer to the receiver.
	NoWait bool
}

// Allocates reports whether a part's memory comes from the caller's allocator.
func (t *Target) Allocates(p *Part) bool {
	return t.Allocator != nil && p.Hint&t.AllocatorMask == t.AllocatorHint
}

// sameMemory reports whether an upload for one target serves the other.
func (t *Target) sameMemory(other *Target) bool {
	return t.Location == other.Location && t.Options == other.Options && t.AllocatorStream == other.AllocatorStream &&
		t.AllocatorMask == other.AllocatorMask && t.AllocatorHint == other.AllocatorHint
}

func goesToDevices(p *Part) bool {
	return (p.Type == abi.PartTypeArray || p.Type == abi.PartTypeTensor) && abi.Hint(p.Hint)&abi.HintStay == 0
}

// upload starts the transfers of the current message and of some after it, and waits for the first.
func (r *Reader) upload(how Receiving, w wait.Wait) error {
	target := how.Target
	early := target.Request
	overlaps := early.Missing == nil && early.Location.Type != abi.DeviceCPU
	// The transfers ahead never wait, so this is what bounds them.
	if overlaps && r.current().ahead != nil {
		if err := early.Location.Device.Throttle(w); err != nil {
			return err
		}
	}
	if err := r.current().start(target, target.Request, w); err != nil {
		return err
	}
	early.CPUFallback = false
	start := func(v **View) error { return (*v).start(target, early, wait.Wait{}) }
	switch {
	// What a work queue's reader took ahead, no other could have if it closed.
	case !overlaps || r.workQueue:
	case len(target.Order) > 0:
		r.prefetchInOrder(target.Order[1:min(len(target.Order), 1+target.Prefetch)], start)
	default:
		r.taken.Prefetch(1, target.Prefetch, func() (*View, error) { return r.takeAhead(how.Lane, wait.Wait{}) }, start)
	}
	moved := r.current().ahead
	if moved != nil && target.AllocatorStream.Set && slices.ContainsFunc(moved.Parts, func(p Part) bool { return target.Allocates(&p) }) {
		if err := moved.WaitOn(target.AllocatorStream, w); err != nil {
			return err
		}
	}
	if moved != nil && !target.NoWait {
		return moved.WaitOn(target.Stream, w)
	}
	return nil
}

// start starts a message's transfer, unless it has nothing to move or is on its way.
func (v *View) start(target *Target, request transfer.Request, w wait.Wait) (err error) {
	if v.ahead != nil && v.aheadTo.sameMemory(target) {
		return nil
	}
	v.dropAhead()
	if !slices.ContainsFunc(v.Parts, func(p Part) bool { return goesToDevices(&p) }) {
		return nil
	}
	v.ahead, err = v.moved(&request, func(moved *View, to transfer.Target) error {
		if to.Location == device.Host() && !request.AlwaysCopy {
			return nil
		}
		return moved.uploadParts(target, to, w)
	})
	v.aheadTo = target
	return err
}

const (
	// Up to mostSeparate large parts get an allocation each. More share one, so
	// that the driver's calls go by the message.
	mostSeparate = 4
	// Small parts that lie in more than mostRuns places are gathered on the host.
	mostRuns = 4
)

// groupsOf divides the parts that go to a device among allocations. Small parts never
// share with large ones: people keep a batch's labels and drop its images.
func (v *View) groupsOf(chosen func(*Part) bool) (groups [][]*Part) {
	var large, small []*Part
	for k := range v.Parts {
		switch p := &v.Parts[k]; {
		case !goesToDevices(p) || p.backing.isSet() || !chosen(p):
		case p.size() >= largeSize && v.Mark != abi.MarkTable:
			large = append(large, p)
		default:
			small = append(small, p)
		}
	}
	if len(large) > mostSeparate {
		groups = append(groups, large)
	} else {
		groups = slices.Collect(slices.Chunk(large, 1))
	}
	if len(small) > 0 {
		groups = append(groups, small)
	}
	return groups
}

// uploadParts moves the arrays and tensors that are still in the unit, behind one event.
func (v *View) uploadParts(target *Target, to transfer.Target, w wait.Wait) error {
	groups := v.groupsOf(target.Allocates)
	allocated := len(groups)
	groups = append(groups, v.groupsOf(func(p *Part) bool { return !target.Allocates(p) })...)
	if len(groups) == 0 {
		return nil
	}
	if allocated == 0 {
		to.AllocatorStream.Set = false
	}
	runs, planned := v.whole.runs(), make([]transfer.Group, len(groups))
	for k, parts := range groups {
		// Whatever lies between two large parts is smaller than either, and goes up with them.
		gap, isLarge := int64(pack.DefaultAlignment), parts[0].size() >= largeSize
		if isLarge && len(parts) > 1 {
			gap = largeSize
		}
		spans := cover(parts, runs, gap)
		planned[k] = transfer.Group{Spans: spans, Pooled: k >= allocated, Gather: !isLarge && v.Mark != abi.MarkTable && len(spans) > mostRuns}
	}
	source := v.sourceOf(groups[0])
	defer source.Release()
	copies, err := transfer.Upload(source, planned, to, w)
	for k, copied := range copies {
		if err == nil {
			err = moveToCopy(groups[k], planned[k].Spans, copied, planned[k].Target(to), w)
		}
		copied.Release()
	}
	return err
}

// runs is pieces, with the extents that one transfer can read joined together.
func (b *backing) runs() []layout.Span {
	if b.unit == nil {
		return b.pieces()
	}
	var runs []layout.Span
	for _, run := range b.arena.joinExtents(b.unit) {
		runs = append(runs, layout.Span{Address: run.Address, Size: run.Size})
	}
	return runs
}
