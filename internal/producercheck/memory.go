package producercheck

import (
	"errors"
	"fmt"
	"sync"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/validate"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/transfer"
)

func isArrowDevice(t abi.DeviceType) bool {
	const hexagon = 16
	return t >= abi.DeviceCPU && t <= abi.DeviceOpenCL || t >= abi.DeviceVulkan && t <= hexagon
}

// checkDevice checks what surrounds the array, and reports whether its memory can be looked for.
func (c *checker) checkDevice(source *abi.ArrowDeviceArray) bool {
	if source.Reserved != [3]int64{} {
		c.must(abi.RuleReserved, "", "reserved holds %#x", source.Reserved)
	}
	onCPU, event := source.DeviceType == abi.DeviceCPU, source.SyncEvent
	switch {
	case !isArrowDevice(source.DeviceType):
		c.must(abi.RuleDeviceType, "", "device_type is %d", source.DeviceType)
		return false
	case onCPU && source.DeviceID != -1:
		c.should(abi.RuleDeviceID, "", "device_id is %d on the CPU, where the convention is -1", source.DeviceID)
	case source.DeviceID < 0 && (source.DeviceType == abi.DeviceCUDA || source.DeviceType == abi.DeviceROCm):
		c.should(abi.RuleDeviceID, "", "device_id is %d, which names no device", source.DeviceID)
	}
	switch {
	case event == 0:
	case onCPU:
		c.must(abi.RuleEvent, "", "sync_event is %#x on the CPU", event)
	case unreadable(event, pointerSize) || *address.At[uintptr](event) == 0:
		c.must(abi.RuleEvent, "", "sync_event is %#x, which does not point to an event", event)
		return false
	}
	return true
}

// checkMemory checks the event and the buffers. If a read is still in flight
// at its end, it returns false and leaves the release until that is done.
func (c *checker) checkMemory(l *layout.Layout, source *abi.ArrowDeviceArray, o owned) (idle bool) {
	data, err := l.Read(&source.Array)
	if err != nil {
		// What is invalid here has been reported by checkStructure.
		if abi.StatusOf(err) != abi.StatusInvalidData {
			c.unchecked(abi.RuleContents, err)
		}
		return true
	}
	location, event := device.Host(), (*device.Event)(nil)
	if source.DeviceType != abi.DeviceCPU {
		if location, err = device.Resolve(source.DeviceType, source.DeviceID); err != nil {
			c.unchecked(abi.RuleAddress, err)
			return true
		}
		location = array.Home(&data, location, source.SyncEvent)
		event = location.Borrow(source.SyncEvent)
	}

	var loan loan
	a := array.New(data, location, event, array.Memory{Owner: &loan})
	c.checkNodes(a, source.DeviceID)
	a.Release()

	loan.Lock()
	defer loan.Unlock()
	if !loan.ended {
		c.unchecked(abi.RuleRelease, "the array is released once the device has finished reading it")
		loan.afterwards = o.releaseLater()
	}
	return loan.ended
}

// loan is an array.Owner that tells when our reads of the producer's memory have ended.
type loan struct {
	sync.Mutex
	ended      bool
	afterwards func()
}

func (l *loan) Release(bool) {
	l.Lock()
	defer l.Unlock()
	l.ended = true
	if l.afterwards != nil {
		foreign.Queue(l.afterwards)
	}
}

func (c *checker) checkNodes(a *array.Array, deviceID int64) {
	if err := a.Wait(c.w); abi.StatusOf(err) == abi.StatusDeviceError {
		c.must(abi.RuleEvent, "", "%v", err)
		return
	} else if err != nil {
		c.unchecked(abi.RuleEvent, err)
		return
	}
	for i := range a.Nodes {
		g := guard{checker: c, location: a.Location, deviceID: deviceID, readback: transfer.NewReadback(a, c.w)}
		err := c.checkNode(contents.Reader{Data: &a.Data, Remote: &g}, &g, i)
		g.readback.Close()

		switch path := a.Layout.Path(i); {
		case err == nil:
		case errors.Is(err, errMisplaced):
			c.must(abi.RuleAddress, path, "%v", err)
		case abi.StatusOf(err) == abi.StatusInvalidData:
			_, problem := splitField(err)
			c.must(abi.RuleContents, path, "%s", problem)
		default:
			c.unchecked(abi.RuleContents, err)
		}
	}
}

func (c *checker) checkNode(r contents.Reader, g *guard, i int) error {
	f, n := &r.Layout.Fields[i], &r.Nodes[i]
	if n.Length == 0 {
		return nil
	}
	for b := range f.NBuffers {
		if err := g.locate(n.Buffers[b], r.BufferSize(i, b)); err != nil {
			return err
		}
	}
	if f.Validity && n.NullCount != layout.Unknown {
		nulls, err := r.CountNulls(i)
		if err != nil {
			return err
		}
		if nulls != n.NullCount {
			c.must(abi.RuleNullCount, r.Layout.Path(i), "null_count is %d, but the bitmap has %d nulls", n.NullCount, nulls)
			n.NullCount = nulls
		}
	}
	if err := validate.Node(r, i); err != nil {
		return err
	}
	spans, err := dataBuffers(r, i)
	for k := 0; k < len(spans) && err == nil; k++ {
		err = g.locate(spans[k].Address, spans[k].Size)
	}
	return err
}

// dataBuffers returns the buffers whose sizes are in other buffers.
func dataBuffers(r contents.Reader, i int) ([]layout.Span, error) {
	n := &r.Nodes[i]
	switch kind := r.Layout.Fields[i].Kind; {
	case kind == layout.View:
		return r.DataBuffers(i)
	case kind != layout.Binary || n.Buffers[2] == 0:
		return nil, nil
	}
	last, err := r.Integers(i, 1, n.Offset+n.Length, 1)
	if err != nil {
		return nil, err
	}
	return []layout.Span{{Address: n.Buffers[2], Size: last.At(n.Offset + n.Length)}}, nil
}

var errMisplaced = errors.New("a buffer is not where the array says")

// guard is a contents.Remote that finds out where memory is before reading it.
type guard struct {
	checker  *checker
	location device.Location
	deviceID int64
	readback *transfer.Readback
}

func (g *guard) Fetch(at uintptr, size int64) (uintptr, error) {
	if err := g.locate(at, size); err != nil || g.location.OnHost() {
		return at, err
	}
	return g.readback.Fetch(at, size)
}

// FetchSizes lets the sizes be on the host, where Arrow's own libraries keep them.
func (g *guard) FetchSizes(at uintptr, size int64) (uintptr, error) {
	if !unreadable(at, size) {
		return at, nil
	}
	return g.Fetch(at, size)
}

func (g *guard) locate(at uintptr, size int64) error {
	if size <= 0 {
		return nil
	}
	misplaced := func(format string, args ...any) error {
		return fmt.Errorf("%w: %d bytes at %#x %s", errMisplaced, size, at, fmt.Sprintf(format, args...))
	}
	if g.location.OnHost() && unreadable(at, size) {
		return misplaced("cannot be read by the host")
	}
	if g.location.Type == abi.DeviceCPU {
		return nil
	}
	found, known, err := g.location.Device.Locate(at)
	switch {
	case err != nil:
		return err
	case !known:
		g.checker.unchecked(abi.RuleAddress, fmt.Sprintf("the driver of %v cannot tell where an address is", g.location))
	case found.Memory == 0:
		return misplaced("are unknown to the driver of %v", g.location)
	case found.Memory != g.location.Type, !g.location.OnHost() && g.deviceID >= 0 && found.ID != g.deviceID:
		return misplaced("have device type %d and id %d, and are not on %v", found.Memory, found.ID, g.location)
	case found.Size > 0 && int64(at-found.Base)+size > found.Size:
		return misplaced("run past their allocation of %d bytes at %#x", found.Size, found.Base)
	}
	return nil
}
