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

// enqueue starts the plan on the engine's stream, and ends the hop either way.
func (h *hop) enqueue(base uintptr) (*array.Array, error) {
	direct, staging, staged, err := h.route(base)
	if err != nil {
		h.result.Release()
		return nil, err
	}
	if len(direct) > 0 {
		if err = h.engine.Order(h.stream, h.source.Ready, h.w); err == nil {
			err = h.copyDirect(direct)
		}
	}
	if err == nil {
		err = h.engine.Copy(h.stream, backends.HostToDevice, staged)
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
		if source != nil {
			source.Release()
		}
		if staging != nil {
			staging.Release(false)
		}
	}
	result := h.result
	event, recordErr := h.engine.Record(h.stream)
	if recordErr != nil {
		h.engine.AfterStream(h.stream, func() { done(); result.Release() })
		return nil, recordErr
	}
	result.Ready = event
	if device.After(event, done); err != nil {
		result.Release()
		return nil, err
	}
	return result, nil
}

func (h *hop) copyDirect(ranges []backends.Range) error {
	switch from := h.source.Place; {
	case from.OnHost():
		return h.engine.Copy(h.stream, backends.HostToDevice, ranges)
	case h.to.Place.OnHost():
		return h.engine.Copy(h.stream, backends.DeviceToHost, ranges)
	case from.Device == h.engine:
		return h.engine.Copy(h.stream, backends.DeviceToDevice, ranges)
	default:
		err := h.engine.CopyPeer(h.stream, from.Device, ranges)
		h.noPeerAccess = abi.StatusOf(err) == abi.StatusUnsupported
		return err
	}
}

// uploadsDirectly reports whether the engine can read the source's host memory.
func (h *hop) uploadsDirectly() bool {
	from := h.source.Place
	if !from.OnHost() || h.source.Memory().Borrowed {
		return false
	}
	pinned := from.Device.Backend == h.engine.Backend || h.source.Memory().Region.Pin(h.engine)
	return pinned || h.engine.CopiesPageable
}

// route sorts the steps into those that the engine copies straight from the
// source and those that the host runs, which it does: into the result if that
// is on the host, and otherwise into staging, where neighbours form one range.
func (h *hop) route(base uintptr) (direct []backends.Range, staging *device.Block, staged []backends.Range, err error) {
	steps, pinned := h.plan.Steps, h.uploadsDirectly()
	var onHost []*pack.Step
	stagingSize, follows := int64(0), false
	for i := range steps {
		step := &steps[i]
		r := backends.Range{To: base + uintptr(step.To), From: step.From, Size: step.Size}
		if step.OnDevice || pinned && step.Verbatim() && (len(steps) == 1 || h.spansOnly || step.Size >= directFrom) {
			direct, follows = appendJoined(direct, r, !follows), false
			continue
		}
		if follows {
			last := &staged[len(staged)-1]
			last.Size = int64(r.To-last.To) + r.Size
		} else {
			r.From = uintptr(address.AlignUp(stagingSize, pack.DefaultAlignment))
			staged = append(staged, r)
		}
		last := staged[len(staged)-1]
		onHost, stagingSize, follows = append(onHost, step), int64(last.From)+last.Size, true
	}
	if onHost == nil {
		return direct, nil, nil, nil
	}
	if h.source.Place.OnHost() {
		if err = h.source.Wait(h.w); err != nil {
			return nil, nil, nil, err
		}
	}
	if h.to.Place.OnHost() {
		for k := range staged {
			staged[k].From = staged[k].To
		}
		h.readSource(nil, func() { runStaged(onHost, staged, base, stagingSize) })
		return direct, nil, nil, nil
	}
	if staging, err = stagingOf(h.engine).Allocate(stagingSize, h.w); err != nil {
		return nil, nil, nil, err
	}
	for k := range staged {
		staged[k].From += staging.Address
	}
	h.readSource(staging, func() { runStaged(onHost, staged, base, stagingSize) })
	return direct, staging, staged, nil
}

// runStaged runs each step at its place in the range that covers it.
func runStaged(steps []*pack.Step, ranges []backends.Range, base uintptr, whole int64) {
	written, job := int64(0), memcopy.For(whole)
	for _, step := range steps {
		to := base + uintptr(step.To)
		if to >= ranges[0].To+uintptr(ranges[0].Size) {
			ranges = ranges[1:]
		}
		step.Run(ranges[0].From+to-ranges[0].To, job)
		written += step.Size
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
		if step := r.To - last.To; together && step == r.From-last.From && int64(step)-last.Size < pack.DefaultAlignment {
			last.Size = int64(step) + r.Size
			return ranges
		}
	}
	return append(ranges, r)
}
