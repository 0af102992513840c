package transfer

import (
	"cmp"
	"slices"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/telemetry/trace"
)

// job is one hop of a copy.
type job struct {
	source    *array.Array
	to        Target
	spansOnly bool
	// gather stages the spans, even if the engine could read them.
	gather bool
	// finish says that the host waits for the result, wherever that is.
	finish bool
	w      wait.Wait
	// noPeerAccess says that the hop failed and should go through the host.
	noPeerAccess bool
}

// hop is a job's state while it runs.
type hop struct {
	*job
	plan     *pack.Plan
	readback *Readback
	// engine is the device that copies, on stream; it is nil for the host.
	engine *device.Device
	stream backends.Stream
	// side is set if the stream is one, until work in flight takes it over.
	side   *device.SideStream
	result *array.Array
	// base is the address of the result's slab.
	base  uintptr
	route route
}

// start enqueues the hop or, between two kinds of host memory, does it.
func (j *job) start() (*array.Array, error) {
	// A failure is told to whoever opens a writer or a reader.
	_ = trace.FromEnvironment()
	began := trace.Now()
	h := newHop(j)
	defer h.close()
	if err := h.chooseEngine(); err != nil {
		return nil, err
	}
	if err := h.prepare(); err != nil {
		return nil, err
	}
	if err := run([]*hop{h}); err != nil {
		return nil, err
	}
	j.source.Audit(h.result, h.route.stagingSize, began)
	return h.result, nil
}

func newHop(j *job) *hop {
	h := &hop{job: j, plan: plans.Get().(*pack.Plan), readback: NewReadback(j.source, j.w)}
	h.plan.Reset(alignmentOf(j.to.Location))
	return h
}

func (h *hop) close() {
	h.plan.Reset(pack.DefaultAlignment)
	plans.Put(h.plan)
	h.readback.Close()
	h.side.Release()
}

// prepare makes the plan, and the result that it is to fill.
func (h *hop) prepare() error {
	data, err := h.makePlan()
	if err != nil {
		return err
	}
	base, owner, err := h.to.allocate(h.plan.Size(), h.stream, h.w)
	if err != nil {
		return err
	}
	data.Relocate(0, len(data.Nodes), func(planned uintptr) uintptr { return pack.Bind(planned, base) })
	h.base, h.result = base, array.New(data, h.to.Location, nil, array.Memory{Owner: owner, Exclusive: true})
	h.result.Slab = layout.Span{Address: base, Size: max(h.plan.Used(), 1)}
	if err = h.addDictionaries(); err != nil {
		h.result.Release()
	}
	return err
}

// run fills the results of prepared hops that share a source's memory and a stream. If it fails, it releases them.
func run(hops []*hop) error {
	if hops[0].engine != nil {
		return enqueue(hops)
	}
	if err := hops[0].source.Wait(hops[0].w); err != nil {
		releaseResults(hops)
		return err
	}
	for _, h := range hops {
		h.readSource(func() { h.plan.Fill(h.base) })
		telemetry.HostCopy(h.plan.Written())
	}
	return nil
}

func releaseResults(hops []*hop) {
	for _, h := range hops {
		h.result.Release()
	}
}

// readSource runs the host's ops. If they meet a wild pointer, it frees what they were filling.
func (h *hop) readSource(ops func()) {
	faulted := true
	defer func() {
		if faulted {
			h.result.Release()
			h.route.release()
		}
	}()
	ops()
	faulted = false
}

func (h *hop) chooseEngine() error {
	purpose := device.Upload
	switch {
	case !h.to.Location.OnHost():
		h.engine = h.to.Location.Device
	case !h.source.Location.OnHost():
		h.engine, purpose = h.source.Location.Device, device.Download
	default:
		return nil
	}
	ready, err := h.source.Ready.Done()
	if err = cmp.Or(err, h.engine.Ready()); err != nil {
		return err
	}
	if purpose == device.Upload {
		if err := h.engine.Throttle(h.w); err != nil {
			return err
		}
	}
	var leader *backends.Stream
	if h.to.AllocatorStream.Set {
		leader = new(h.to.AllocatorStream.Handle)
	}
	switch {
	case h.to.Stream.Set:
		h.stream = h.to.Stream.Handle
	case ready && leader == nil:
		h.stream = h.engine.Stream(purpose)
	default:
		if h.side, err = h.engine.SideStream(leader); err == nil {
			h.stream = h.side.Handle
		}
	}
	return err
}

// makePlan returns the result's description, with planned addresses.
func (h *hop) makePlan() (layout.Data, error) {
	a, onDevice := h.source, !h.source.Location.OnHost()
	if h.spansOnly {
		data := a.Clone()
		for k, span := range data.Spans {
			data.Spans[k].Address = h.plan.AddBytes(span.Address, span.Size, onDevice)
		}
		return data, nil
	}
	if a.Slab.Size > 0 && aligned(a, alignmentOf(h.to.Location)) {
		return planSlab(h.plan, a), nil
	}
	reader, err := h.readback.Reader()
	if err != nil {
		return layout.Data{}, err
	}
	var skip []int
	for _, dictionary := range h.source.Dictionaries {
		skip = append(skip, dictionary.Node-1)
	}
	data, err := h.plan.Add(reader, skip)
	data.Nodes = slices.Clone(data.Nodes)
	return data, err
}

// planSlab plans an array as one copy of its slab.
func planSlab(plan *pack.Plan, a *array.Array) layout.Data {
	data, slab := a.Clone(), plan.AddBytes(a.Slab.Address, a.Slab.Size, !a.Location.OnHost())
	// Empty buffers may lie anywhere, and shared dictionaries are replaced later.
	data.Relocate(0, len(data.Nodes), func(at uintptr) uintptr {
		if offset := at - a.Slab.Address; offset < uintptr(a.Slab.Size) {
			return slab + offset
		}
		return slab
	})
	return data
}

// addDictionaries copies shared dictionaries once for each device, not with each array.
func (h *hop) addDictionaries() error {
	for _, dictionary := range h.source.Dictionaries {
		values, err := Dictionary(dictionary.Values, h.to, h.w)
		if err != nil {
			return err
		}
		h.result.Graft(dictionary.Node, &values.Data)
		h.result.Dictionaries = append(h.result.Dictionaries, array.Dictionary{Node: dictionary.Node, Values: values})
		if h.engine == nil {
			err = values.Wait(h.w)
		} else {
			err = h.engine.Order(h.stream, values.Ready, h.w)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Dictionary gives a shared dictionary at a target, copying it there the first time.
func Dictionary(values *array.Array, to Target, w wait.Wait) (*array.Array, error) {
	if to.Allocator != nil {
		return Copy(values, to, w)
	}
	if values.Location == to.Location {
		return values.Retain(), nil
	}
	if kept := values.KeptCopy(to.Location); kept != nil {
		return kept, nil
	}
	copied, err := Copy(values, Target{Location: to.Location}, w)
	if err == nil {
		values.KeepCopy(copied)
	}
	return copied, err
}

func (t *Target) allocate(size int64, stream backends.Stream, w wait.Wait) (uintptr, array.Owner, error) {
	size = max(size, pack.DefaultAlignment)
	if size > layout.MaxBytes {
		return 0, nil, abi.Errorf(abi.StatusLimit, "the array passes the limit of 2^56 bytes")
	}
	if t.Allocator == nil {
		block, err := t.Location.Allocate(size, w)
		if err != nil {
			return 0, nil, err
		}
		return block.Address, block, nil
	}
	at, owner, err := t.Allocator(size, uintptr(stream))
	if err != nil && w.Timeout() != 0 {
		if failure := t.Location.Device.Reclaim(w, func() bool {
			at, owner, err = t.Allocator(size, uintptr(stream))
			return err == nil
		}); failure != nil {
			return 0, nil, failure
		}
	}
	if alignment := alignmentOf(t.Location); err == nil && at%uintptr(alignment) != 0 {
		owner.Release(false)
		return 0, nil, abi.Errorf(abi.StatusInvalidArgument, "the allocator returned %#x, but %v needs an alignment of %d", at, t.Location, alignment)
	}
	return at, owner, err
}
