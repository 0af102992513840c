package transfer

import (
	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memcopy"
	"arrowdev/internal/telemetry"
)

// directFrom is the size from which a transfer of its own beats staging a buffer.
const directFrom = 1 << 20

// route is how a plan's ops reach the result.
type route struct {
	// direct is what the engine copies straight from the source.
	direct []backends.Range
	pins   *device.Pins
	// onHost is the ops that the host runs, and staged the ranges that cover them.
	onHost      []*pack.Op
	staged      []backends.Range
	stagingSize int64
	staging     *device.Block
}

func (r *route) release() {
	r.pins.Release()
	if r.staging != nil {
		r.staging.Release(false)
	}
}

// enqueue is run on the engine's stream.
func enqueue(hops []*hop) error {
	h := hops[0]
	var direct, staged []backends.Range
	var routes []route
	var err error
	for _, each := range hops {
		if err == nil {
			each.route = each.chooseRoute(each.base)
			err = each.runHostSteps()
			routes, direct = append(routes, each.route), append(direct, each.route.direct...)
		}
		if each.route.staging != nil {
			staged = append(staged, each.route.staged...)
		}
	}
	enqueued := 0
	if err == nil {
		enqueued, err = h.copyRanges(direct, staged)
	}
	// Even after a failure, some copies may be in flight.
	var source *array.Array
	if len(direct) > 0 {
		source = h.source.Retain()
	}
	side := h.side
	h.side = nil
	done := func() {
		side.Release()
		for k := range routes {
			routes[k].release()
		}
		if source != nil {
			source.Release()
		}
	}
	// A side stream stays taken until any wait that it was given is over.
	if err != nil && enqueued == 0 && side == nil {
		done()
		releaseResults(hops)
		return err
	}
	event, recordErr := h.engine.Record(h.stream)
	if recordErr != nil {
		h.engine.AfterStream(h.stream, func() { done(); releaseResults(hops) })
		return recordErr
	}
	defer event.Release()
	var bytes int64
	for _, each := range hops {
		each.result.Ready, bytes = event.Retain(), bytes+each.result.Slab.Size
	}
	device.FreeAfter(event, device.BeingCopied, bytes, done)
	if err != nil {
		releaseResults(hops)
	}
	return err
}

// copyRanges orders the stream after the source and after earlier use of the results'
// memory, and enqueues the copies. It returns how many, which may be some even if it fails.
func (h *hop) copyRanges(direct, staged []backends.Range) (n int, err error) {
	if leader := h.to.AllocatorStream; leader.Set && leader.Handle != h.stream {
		if err := h.engine.Follow(h.stream, leader.Handle, h.w); err != nil {
			return 0, err
		}
	}
	if len(direct) > 0 {
		if h.source.Location.OnHost() {
			direct, staged = append(direct, staged...), nil
		}
		if err = h.engine.Order(h.stream, h.source.Ready, h.w); err == nil {
			n, err = h.copyDirect(direct)
		}
	}
	if err != nil || len(staged) == 0 {
		return n, err
	}
	more, err := h.engine.Copy(h.stream, backends.HostToDevice, staged)
	return n + more, err
}

func (h *hop) copyDirect(ranges []backends.Range) (int, error) {
	switch from := h.source.Location; {
	case from.OnHost():
		return h.engine.Copy(h.stream, backends.HostToDevice, ranges)
	case h.to.Location.OnHost():
		return h.engine.Copy(h.stream, backends.DeviceToHost, ranges)
	case from.Device == h.engine:
		return h.engine.Copy(h.stream, backends.DeviceToDevice, ranges)
	default:
		n, err := h.engine.CopyPeer(h.stream, from.Device, ranges)
		h.noPeerAccess = abi.StatusOf(err) == abi.StatusUnsupported
		return n, err
	}
}

// chooseRoute lets the engine read the source's host memory where it can.
func (h *hop) chooseRoute(base uintptr) route {
	from, memory := h.source.Location, h.source.Memory()
	switch {
	case !from.OnHost() || memory.Borrowed || h.gather:
	case from.Device.Backend == h.engine.Backend || h.engine.CopiesPageable:
		return h.sortOps(base, true)
	case memory.Resident.Region != nil:
		r := h.sortOps(base, true)
		if r.pins = memory.Resident.Pin(h.engine, backends.HostToDevice, r.direct); r.pins != nil {
			return r
		}
	}
	return h.sortOps(base, false)
}

// sortOps divides the ops between the engine and the host, whose neighbours form one range.
func (h *hop) sortOps(base uintptr, readsHost bool) (r route) {
	ops, follows := h.plan.Ops, false
	for i := range ops {
		op := &ops[i]
		next := backends.Range{To: base + uintptr(op.To), From: op.From, Size: op.Size}
		if op.OnDevice || readsHost && op.Verbatim() && (len(ops) == 1 || h.spansOnly || op.Size >= directFrom) {
			r.direct, follows = appendJoined(r.direct, next, !follows), false
			continue
		}
		if follows {
			last := &r.staged[len(r.staged)-1]
			last.Size = int64(next.To-last.To) + next.Size
		} else {
			next.From = uintptr(address.AlignUp(r.stagingSize, pack.DefaultAlignment))
			r.staged = append(r.staged, next)
		}
		last := r.staged[len(r.staged)-1]
		r.onHost, r.stagingSize, follows = append(r.onHost, op), int64(last.From)+last.Size, true
	}
	return r
}

// runHostSteps runs them into the result if that is on the host, and otherwise into staging.
func (h *hop) runHostSteps() (err error) {
	r, base := &h.route, h.base
	if r.onHost == nil {
		return nil
	}
	if h.source.Location.OnHost() {
		if err := h.source.Wait(h.w); err != nil {
			return err
		}
	}
	if !h.to.Location.OnHost() {
		if r.staging, err = stagingOf(h.engine).Allocate(r.stagingSize, h.w); err != nil {
			return err
		}
	}
	for k := range r.staged {
		if r.staging == nil {
			r.staged[k].From = r.staged[k].To
		} else {
			r.staged[k].From += r.staging.Address
		}
	}
	h.readSource(func() { runStaged(r.onHost, r.staged, base, r.stagingSize) })
	return nil
}

// runStaged runs each op at its offset in the range that covers it.
func runStaged(ops []*pack.Op, ranges []backends.Range, base uintptr, whole int64) {
	written, job := int64(0), memcopy.For(whole)
	for _, op := range ops {
		to := base + uintptr(op.To)
		if to >= ranges[0].To+uintptr(ranges[0].Size) {
			ranges = ranges[1:]
		}
		op.Run(ranges[0].From+to-ranges[0].To, job)
		written += op.Size
	}
	job.End()
	telemetry.HostCopy(written)
}

// appendJoined joins a range to the last where both sides have the same few
// bytes of padding between them. A copy may not span two allocations, so the
// joint may not cross an address at which a driver could start one.
func appendJoined(ranges []backends.Range, r backends.Range, neighbours bool) []backends.Range {
	const allocationAlignment = 256
	if n := len(ranges); n > 0 && neighbours {
		last := &ranges[n-1]
		together := (last.From+uintptr(last.Size)-1)/allocationAlignment == r.From/allocationAlignment
		if op := r.To - last.To; together && op == r.From-last.From && int64(op)-last.Size < pack.DefaultAlignment {
			last.Size = int64(op) + r.Size
			return ranges
		}
	}
	return append(ranges, r)
}
