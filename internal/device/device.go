package device

import (
	"sync"
	"sync/atomic"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/internal/telemetry"
)

// Device is a backend's device with our bookkeeping.
type Device struct {
	backends.Info
	Backend  *Backend
	Counters *telemetry.Set
	// Ordinal is the id of the hardware, which an adopted device shares with the one that was found.
	Ordinal int64
	// ReadOnly marks a device that its producer serves, from which we can only download.
	ReadOnly bool

	driver backends.Device
	// adopted marks a device that a caller supplied.
	adopted bool
	loss    atomic.Pointer[abi.Error]
	// losing is held from when a loss is stored until it is counted and its notice is queued.
	losing  sync.Mutex
	pool    pool
	backlog backlog
	// finishing counts the releases that waited for it and are now running.
	finishing atomic.Int32
	side      sideStreams

	opened  atomic.Bool
	opening sync.Mutex
	native  backends.Native
	streams [purposes]backends.Stream
	made    int
}

// Purpose picks one of our own streams, so that work does not queue behind
// unrelated work.
type Purpose int

// The purposes.
const (
	Upload Purpose = iota
	Download
	purposes
)

func newDevice(b *Backend, driver backends.Device) *Device {
	d := &Device{Info: driver.Describe(), Backend: b, Counters: new(telemetry.Set), driver: driver}
	d.Ordinal = d.ID
	if d.Type == abi.DeviceCPU {
		d.Counters = &telemetry.Host
	}
	d.pool.limit = defaultPoolLimit(d.MemoryBytes)
	return d
}

// Location returns one of the device's kinds of memory.
func (d *Device) Location(t abi.DeviceType) Location { return Location{Type: t, ID: d.ID, Device: d} }

func (d *Device) String() string { return d.Location(d.Type).String() }

func (d *Device) current() bool {
	c, ok := d.driver.(backends.Current)
	return ok && c.Current()
}

// Capabilities says which optional things the backend can do.
func (d *Device) Capabilities() abi.Capability {
	return can[backends.EventImporter](d, abi.CapabilityImportEvents) |
		can[backends.StreamWaiter](d, abi.CapabilityWaitOnStream) |
		can[backends.Pinner](d, abi.CapabilityPin) |
		can[backends.Locator](d, abi.CapabilityLocate) |
		can[backends.PeerCopier](d, abi.CapabilityCopyPeer)
}

func can[T any](d *Device, capability abi.Capability) abi.Capability {
	if _, ok := d.driver.(T); ok {
		return capability
	}
	return 0
}

// Lost returns why the device is lost, or nil. A loss that it returns is already in the counters and the notices.
func (d *Device) Lost() error {
	loss := d.loss.Load()
	if loss == nil {
		return nil
	}
	d.losing.Lock()
	defer d.losing.Unlock()
	return loss
}

// check passes a driver's error on, and notes a loss.
func (d *Device) check(err error) error {
	if abi.StatusOf(err) != abi.StatusDeviceLost {
		return err
	}
	loss := abi.Errorf(abi.StatusDeviceLost, "%v is lost, and only a new process can use it again: %v", d, err).Because(abi.ReasonDeviceLost)
	d.losing.Lock()
	first := d.loss.CompareAndSwap(nil, loss)
	if first {
		d.Counters.Add(abi.CounterDeviceLosses, 1)
		telemetry.Notify(abi.NoticeDeviceLost, d.Type, d.ID, loss)
	}
	d.losing.Unlock()
	if first {
		d.endQuarantine()
		d.shrinkPool(0)
	}
	return d.Lost()
}

// Ready starts the device if need be, and fails at once if it is lost.
func (d *Device) Ready() error {
	if err := d.Lost(); err != nil || d.opened.Load() {
		return err
	}
	d.opening.Lock()
	defer d.opening.Unlock()
	if opener, ok := d.driver.(backends.Opener); ok && d.made == 0 && d.native == (backends.Native{}) {
		native, err := opener.Open()
		if err != nil {
			return d.check(err)
		}
		d.native = native
	}
	for ; d.made < len(d.streams); d.made++ {
		var err error
		if d.streams[d.made], err = d.driver.NewStream(); err != nil {
			return d.check(err)
		}
	}
	d.opened.Store(true)
	return nil
}

// Intact is Lost, but asks the driver. The host must ask before it touches a
// device's pinned or managed memory, which a reset unmaps with no word to us.
func (d *Device) Intact() error {
	prober, ok := d.driver.(backends.Prober)
	if !ok || !d.opened.Load() {
		return d.Lost()
	}
	return d.check(prober.Probe())
}

// Native returns the driver's handles of a device that is Ready.
func (d *Device) Native() backends.Native { return d.native }

// Stream returns one of our own streams of a device that is Ready.
func (d *Device) Stream(purpose Purpose) backends.Stream { return d.streams[purpose] }

var directionCounters = [...]abi.Counter{
	backends.HostToDevice:   abi.CounterBytesHostToDevice,
	backends.DeviceToHost:   abi.CounterBytesDeviceToHost,
	backends.DeviceToDevice: abi.CounterBytesDeviceToDevice,
}

// Copy enqueues copies and counts them. It returns how many, which may be some even if it fails.
func (d *Device) Copy(stream backends.Stream, direction backends.Direction, ranges []backends.Range) (int, error) {
	if err := d.Ready(); err != nil {
		return 0, err
	}
	n, err := d.driver.Copy(stream, direction, ranges)
	d.count(direction, ranges[:n])
	return n, d.check(err)
}

// CopyPeer is Copy from another device. It gives StatusUnsupported, having
// enqueued nothing, where the driver cannot do that.
func (d *Device) CopyPeer(stream backends.Stream, from *Device, ranges []backends.Range) (int, error) {
	peer, ok := d.driver.(backends.PeerCopier)
	if !ok || from.Backend != d.Backend {
		return 0, abi.Errorf(abi.StatusUnsupported, "%v cannot copy straight from %v", d, from)
	}
	n, err := peer.CopyPeer(stream, from.driver, ranges)
	d.count(backends.DeviceToDevice, ranges[:n])
	return n, d.check(err)
}

func (d *Device) count(direction backends.Direction, ranges []backends.Range) {
	bytes := int64(0)
	for _, r := range ranges {
		bytes += r.Size
	}
	d.Counters.Copied(directionCounters[direction], bytes, int64(len(ranges)))
	if d.StagesCopies && direction != backends.DeviceToDevice {
		telemetry.HostCopy(bytes)
	}
}

// Locate tells what an address is. known is false where the driver cannot tell.
func (d *Device) Locate(address uintptr) (location backends.Location, known bool, err error) {
	locator, ok := d.driver.(backends.Locator)
	if !ok {
		return location, false, nil
	}
	if err := d.Ready(); err != nil {
		return location, false, err
	}
	location, err = locator.Locate(address)
	if abi.StatusOf(err) == abi.StatusUnsupported {
		return location, false, nil
	}
	return location, err == nil, d.check(err)
}
