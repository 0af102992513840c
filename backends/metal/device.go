//go:build metal

package metal

import (
	"os"
	"slices"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/driverlib"
	"arrowdev/backends/internal/hoststream"
	"arrowdev/backends/internal/spans"
)

// sharedStorage is MTLResourceStorageModeShared with the default cache mode.
const sharedStorage = 0

type device struct {
	info    backends.Info
	handle  object
	largest int64

	*hoststream.Streams
	gate    driverlib.Gate
	buffers spans.Table[object]
}

func init() { backends.Register(backends.Backend{Name: "metal", Discover: discover}) }

func discover() (devices []backends.Device, err error) {
	err = driverlib.Start(func() error {
		if err := bind(); err != nil {
			return err
		}
		pooled(func() {
			all := object(call(copyAllDevices))
			defer all.send("release")
			for index := range all.send("count") {
				devices = append(devices, describe(all.get("objectAtIndex:", index).get("retain")))
			}
		})
		if len(devices) == 0 {
			return abi.Errorf(abi.StatusNoDevice, "Metal found no GPU")
		}
		return nil
	})
	return devices, err
}

// describe follows nanoarrow: the id is the registryID, and every buffer
// starts on a page so that it can be wrapped as an MTLBuffer of its own.
func describe(handle object) *device {
	d := &device{
		handle:  handle,
		largest: int64(handle.send("maxBufferLength")),
		info: backends.Info{
			Type:           abi.DeviceMetal,
			ID:             int64(handle.send("registryID")),
			Model:          handle.get("name").text(),
			Driver:         "Metal",
			MemoryBytes:    int64(handle.send("recommendedMaxWorkingSetSize")),
			Alignment:      int64(os.Getpagesize()),
			CopiesPageable: true,
		},
	}
	d.Streams = hoststream.New(&d.gate, d)
	return d
}

func (d *device) Describe() backends.Info { return d.info }

// use sends messages unless the device is lost.
func (d *device) use(messages func() error) error {
	return d.gate.Call(func() (err error) {
		pooled(func() { err = messages() })
		return err
	})
}

// tell sends one message that is due even after a loss.
func (d *device) tell(receiver object, message string, arguments ...uintptr) {
	d.gate.Release(func() { pooled(func() { receiver.send(message, arguments...) }) })
}

func (d *device) Open() (backends.Native, error) {
	var queue object
	err := d.use(func() error {
		if queue = d.handle.get("newCommandQueue"); queue == 0 {
			return abi.Errorf(abi.StatusDeviceError, "%s could not make a command queue", d.info.Model)
		}
		return nil
	})
	return backends.Native{Context: uintptr(d.handle), Stream: uintptr(queue)}, err
}

// Allocate takes whole pages. Metal packs smaller buffers together, and those
// would not start on a page.
func (d *device) Allocate(_ abi.DeviceType, size int64) (address uintptr, err error) {
	err = d.use(func() error {
		var buffer object
		pages := (size + d.info.Alignment - 1) &^ (d.info.Alignment - 1)
		if size <= d.largest {
			buffer = d.handle.get("newBufferWithLength:options:", uintptr(pages), sharedStorage)
		}
		if buffer == 0 {
			return abi.Errorf(abi.StatusNoMemory, "%s cannot allocate %d bytes (its largest buffer is %d); release arrays or send smaller batches", d.info.Model, size, d.largest)
		}
		address = buffer.send("contents")
		d.buffers.Add(spans.Span[object]{Base: address, Size: pages, Value: buffer})
		return nil
	})
	return address, err
}

func (d *device) Free(_ abi.DeviceType, address uintptr) error { return d.Unpin(address) }

// Pin wraps host memory in an MTLBuffer where it lies.
func (d *device) Pin(address uintptr, size int64) error {
	return d.use(func() error {
		var buffer object
		if size <= d.largest && (int64(address)|size)&(d.info.Alignment-1) == 0 {
			buffer = d.handle.get("newBufferWithBytesNoCopy:length:options:deallocator:", address, uintptr(size), sharedStorage, 0)
		}
		if buffer != 0 && d.buffers.Add(spans.Span[object]{Base: address, Size: size, Value: buffer}) {
			return nil
		}
		buffer.send("release")
		return abi.Errorf(abi.StatusUnsupported, "%s cannot wrap %d bytes at %#x; it takes whole pages, once, up to %d bytes", d.info.Model, size, address, d.largest)
	})
}

func (d *device) Unpin(address uintptr) error {
	span, known := d.buffers.Remove(address)
	if !known {
		return abi.Errorf(abi.StatusDeviceError, "no buffer of %s starts at %#x", d.info.Model, address)
	}
	d.tell(span.Value, "release")
	return nil
}

func (d *device) Shares() bool { return true }

// Locate knows only our buffers. Another producer's address is still usable,
// since it is host memory.
func (d *device) Locate(address uintptr) (backends.Location, error) {
	span, known := d.buffers.Find(address)
	if !known {
		return backends.Location{}, abi.Errorf(abi.StatusUnsupported, "Metal cannot tell which MTLBuffer holds %#x", address)
	}
	return backends.Location{
		Memory: abi.DeviceMetal, ID: d.info.ID, Context: uintptr(d.handle),
		Base: span.Base, Size: span.Size, Handle: uintptr(span.Value),
	}, nil
}

// Copy runs on the CPU, which sees shared storage as the GPU does.
func (d *device) Copy(stream backends.Stream, _ backends.Direction, ranges []backends.Range) (int, error) {
	ranges = slices.Clone(ranges)
	err := d.Run(stream, func() error {
		for _, r := range ranges {
			if err := d.Move(r); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return len(ranges), nil
}
