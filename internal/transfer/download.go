package transfer

import (
	"slices"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memcopy"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
)

// Downloads runs the ops of a plan that read devices, straight into memory
// of the caller's, such as an arena's unit. It serves one plan after another,
// for one thread at a time. The zero value is ready.
//
//	defer downloads.Reset()
//	data, err := downloads.Add(plan, a, nil, w)
//	... take plan.Size() bytes at base ...
//	plan.Fill(base)
//	err = downloads.Run(plan, base, region, w)
//
// A driver cannot take a copy back. So after Run has failed, the memory must
// not be reused until Drain succeeds, nor unmapped before AfterDraining says.
type Downloads struct {
	sources []download
	// abandoned is closed when the copy that Run gave up on is over.
	abandoned chan struct{}
}

// download is an array on a device, and the ops that read it.
type download struct {
	array      *array.Array
	readback   *Readback
	first, end int
}

// Add is plan.Add for an array anywhere, once that is ready. The caller keeps
// the array alive until Reset. One that fills a slab takes a single transfer.
func (d *Downloads) Add(plan *pack.Plan, a *array.Array, skip []int, w wait.Wait) (data layout.Data, err error) {
	if err := readable(a, w); err != nil {
		return data, err
	}
	if a.Location.OnHost() {
		return plan.Add(contents.Reader{Data: &a.Data}, skip)
	}
	source := download{array: a, readback: NewReadback(a, w), first: len(plan.Ops)}
	if len(skip) == 0 && packed(a) {
		data = planSlab(plan, a)
	} else {
		data, err = plan.Add(contents.Reader{Data: &a.Data, Remote: source.readback}, skip)
	}
	source.end = len(plan.Ops)
	d.sources = append(d.sources, source)
	return data, err
}

// AddBytes is Add for one run of an array's memory. It returns the planned address.
func (d *Downloads) AddBytes(plan *pack.Plan, a *array.Array, span layout.Span, w wait.Wait) (uintptr, error) {
	if err := readable(a, w); err != nil {
		return 0, err
	}
	first, planned := len(plan.Ops), plan.AddBytes(span.Address, span.Size, !a.Location.OnHost())
	if !a.Location.OnHost() {
		d.sources = append(d.sources, download{array: a, readback: NewReadback(a, w), first: first, end: len(plan.Ops)})
	}
	return planned, nil
}

func readable(a *array.Array, w wait.Wait) error {
	if a.Ready == nil && a.Location.Type == abi.DeviceCPU {
		return nil
	}
	if err := reachable(a); err != nil {
		return err
	}
	return a.Wait(w)
}

// packed reports whether an array's slab is as the packer would have written it.
// Metal starts each buffer on a page, and that padding is not worth sending.
func packed(a *array.Array) bool {
	loose := func(n layout.Node) bool {
		return n.Offset != 0 || n.NullCount == layout.Unknown || n.DataSize == layout.Unknown
	}
	return a.Slab.Size > 0 && len(a.Dictionaries) == 0 && a.Location.Device.Alignment <= 4*pack.DefaultAlignment &&
		!slices.ContainsFunc(a.Nodes, loose) && aligned(a, pack.DefaultAlignment)
}

// Run fills a slab at base, which lies in region, and records that device data left its process.
func (d *Downloads) Run(plan *pack.Plan, base uintptr, region device.Resident, w wait.Wait) error {
	for sources := d.sources; len(sources) > 0; {
		// Neighbours on one device share a wait.
		n := 1
		for n < len(sources) && sources[n].array.Location.Device == sources[0].array.Location.Device {
			n++
		}
		if err := d.run(sources[:n], plan, base, region, w); err != nil {
			return err
		}
		sources = sources[n:]
	}
	for _, source := range d.sources {
		location := source.array.Location
		source.array.FellBack(abi.Errorf(abi.StatusOK, "an array on %v was downloaded to be sent", location).Because(abi.ReasonCrossingProcess))
	}
	return nil
}

func (d *Downloads) run(sources []download, plan *pack.Plan, base uintptr, region device.Resident, w wait.Wait) (err error) {
	engine, strictest := sources[0].array.Location.Device, sources[0].array
	var r route
	for _, source := range sources {
		for i := source.first; i < source.end; i++ {
			if op := &plan.Ops[i]; op.OnDevice {
				next := backends.Range{To: base + uintptr(op.To), From: op.From, Size: op.Size}
				r.direct = appendJoined(r.direct, next, i > source.first && plan.Ops[i-1].OnDevice)
			}
		}
		if source.array.Memory().Borrowed {
			strictest = source.array
		}
	}
	if len(r.direct) == 0 {
		return nil
	}
	if err := r.landOnHost(engine, region, w); err != nil {
		return err
	}
	held := make([]*array.Array, len(sources))
	for k, source := range sources {
		held[k] = source.array.Retain()
	}
	over := make(chan struct{})
	release := func() {
		r.release()
		for _, a := range held {
			a.Release()
		}
		close(over)
	}
	if err := fetch(engine, r.direct, whileReading(strictest, plan.Size(), w), release); err != nil {
		d.abandoned = over
		return err
	}
	defer release()
	if r.staging != nil {
		job := memcopy.For(r.stagingSize)
		for _, staged := range r.staged {
			job.Copy(staged.To, staged.From, staged.Size)
		}
		job.End()
		telemetry.HostCopy(r.stagingSize)
	}
	return nil
}

// landOnHost points the direct copies at memory that the engine can write:
// their own, pinned if need be, or else staging, from which staged leads on.
func (r *route) landOnHost(engine *device.Device, region device.Resident, w wait.Wait) (err error) {
	if engine.Pinned == 0 {
		return nil
	}
	if r.pins = region.Pin(engine, backends.DeviceToHost, r.direct); r.pins != nil {
		return nil
	}
	for _, direct := range r.direct {
		r.stagingSize = address.AlignUp(r.stagingSize, pack.DefaultAlignment)
		r.staged = append(r.staged, backends.Range{To: direct.To, From: uintptr(r.stagingSize), Size: direct.Size})
		r.stagingSize += direct.Size
	}
	if r.staging, err = stagingOf(engine).Allocate(r.stagingSize, w); err != nil {
		return err
	}
	for k := range r.staged {
		r.staged[k].From += r.staging.Address
		r.direct[k].To = r.staged[k].From
	}
	return nil
}

// Reset forgets the plan's arrays.
func (d *Downloads) Reset() {
	for _, source := range d.sources {
		source.readback.Close()
	}
	clear(d.sources)
	d.sources = d.sources[:0]
}

// Drain waits until no copy that Run gave up on can write any more.
func (d *Downloads) Drain(w wait.Wait) error {
	if d.abandoned == nil {
		return nil
	}
	device.Sweep()
	err := w.On("an earlier send's download to end", d.abandoned)
	if err == nil {
		d.abandoned = nil
	}
	return err
}

// AfterDraining runs action now or, if Drain would wait, later in the background.
func (d *Downloads) AfterDraining(action func()) {
	if d.Drain(wait.Wait{}) == nil {
		action()
		return
	}
	abandoned := d.abandoned
	device.Spawn(func() {
		<-abandoned
		action()
	})
}
