//go:build (cuda || rocm) && linux

package gpu

/*
#include <stdlib.h>
#include "calls.h"
*/
import "C"

import (
	"fmt"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/backends/internal/driverlib"
)

// Driver is what differs between CUDA and ROCm.
type Driver struct {
	// Name is the backend's name, and Title the driver's in a sentence.
	Name, Title string
	// Calls points to a struct gpu_driver in C memory.
	Calls unsafe.Pointer
	// Libraries are tried in order, unless the environment Variable names one.
	Libraries []string
	Variable  string
	// OldestMajor is the first version that Calls is right for.
	OldestMajor int
	// StubCode, if not 0, is how a toolkit's stub library fails to start.
	StubCode int
	// Managed is 0 where Arrow has no type for the driver's managed memory.
	Memory, Pinned, Managed abi.DeviceType
	// RelaysEvents says that asking about an event breaks a capture on the stream that recorded it.
	RelaysEvents bool
}

const (
	// Arrow's own alignment: the drivers ask no more of a copy.
	alignment  = 64
	forkAdvice = "does not survive fork; start workers with spawn, or fork before the first use of a GPU"
)

func (d *Driver) calls() *C.struct_gpu_driver { return (*C.struct_gpu_driver)(d.Calls) }

// Discover loads the driver and lists its devices, making no context.
func (d *Driver) Discover() ([]backends.Device, error) {
	var version string
	var count int
	err := driverlib.Start(func() (err error) {
		version, count, err = d.start()
		return err
	})
	if err != nil {
		return nil, err
	}
	pins := newPinTable()
	devices := make([]backends.Device, count)
	for ordinal := range devices {
		if devices[ordinal], err = d.describe(ordinal, version, pins); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

func (d *Driver) start() (version string, devices int, err error) {
	if driverlib.StartedByAncestor(d.Name) {
		return "", 0, abi.Errorf(abi.StatusNoDevice, "%s was started in the parent process and %s", d.Title, forkAdvice)
	}
	library, err := d.openLibrary()
	if err != nil {
		return "", 0, err
	}
	if missing := C.gpu_bind(d.calls(), library); missing != nil {
		return "", 0, abi.Errorf(abi.StatusNoDevice, "the %s driver lacks %s; install version %d or later",
			d.Title, C.GoString(missing), d.OldestMajor)
	}
	var count, major, minor C.int
	code := C.gpu_start(d.calls(), &count)
	if code == 0 {
		driverlib.MarkStarted(d.Name)
		code = C.gpu_version(d.calls(), &major, &minor)
	}
	switch {
	case code == C.GPU_NO_DEVICE || code == 0 && count == 0:
		return "", 0, abi.Errorf(abi.StatusNoDevice, "the %s driver is installed but finds no device", d.Title)
	case d.StubCode != 0 && int(code) == d.StubCode:
		return "", 0, abi.Errorf(abi.StatusNoDevice, "the %s library that was loaded is the toolkit's stub, which is only for linking; "+
			"take its stubs folder off LD_LIBRARY_PATH, or set %s to the driver's own library", d.Title, d.Variable)
	case code == C.GPU_NOT_STARTED:
		return "", 0, abi.Errorf(abi.StatusNoDevice, "the %s driver did not start (%s). If a parent process had started it: it %s",
			d.Title, d.explain(code), forkAdvice)
	case code != 0:
		return "", 0, abi.Errorf(abi.StatusNoDevice, "the %s driver did not start: %s", d.Title, d.explain(code))
	case int(major) < d.OldestMajor:
		return "", 0, abi.Errorf(abi.StatusNoDevice, "%s %d.%d is too old; install version %d or later", d.Title, major, minor, d.OldestMajor)
	}
	return fmt.Sprintf("%s %d.%d", d.Title, major, minor), int(count), nil
}

func (d *Driver) describe(ordinal int, version string, pins *pinTable) (*device, error) {
	c := &C.struct_gpu_device{driver: d.calls(), ordinal: C.int(ordinal)}
	var description C.struct_gpu_description
	if code := C.gpu_describe(c, &description); code != 0 {
		return nil, abi.Errorf(abi.StatusNoDevice, "the %s driver cannot describe device %d: %s", d.Title, ordinal, d.explain(code))
	}
	description.name[len(description.name)-1] = 0
	info := backends.Info{
		Type:        d.Memory,
		Pinned:      d.Pinned,
		ID:          int64(ordinal),
		Model:       C.GoString(&description.name[0]),
		Driver:      version,
		MemoryBytes: int64(description.bytes),
		Alignment:   alignment,
	}
	if description.managed != 0 {
		info.Managed = d.Managed
	}
	return &device{driver: d, c: c, info: info, name: fmt.Sprintf("%s:%d", d.Name, ordinal), pins: pins}, nil
}

func (d *Driver) explain(code C.int) string {
	if name := C.gpu_error_name(d.calls(), code); name != nil {
		return fmt.Sprintf("%s, code %d", C.GoString(name), code)
	}
	return fmt.Sprintf("code %d", code)
}
