//go:build (cuda || rocm) && linux

package gpu

// #include "calls.h"
import "C"

import (
	"fmt"
	"sync"

	"arrowdev/abi"
)

// pinTable is shared by a driver's devices. A range can be registered only
// once, and that registration serves them all.
type pinTable struct {
	mutex  sync.Mutex
	ranges map[uintptr]*pinnedRange
}

func newPinTable() *pinTable { return &pinTable{ranges: map[uintptr]*pinnedRange{}} }

type pinnedRange struct {
	// owner's context holds the registration.
	owner *device
	size  int64
	users int
}

func (d *device) Pin(address uintptr, size int64) error {
	if err := d.usable(); err != nil {
		return err
	}
	d.pins.mutex.Lock()
	defer d.pins.mutex.Unlock()
	if pinned := d.pins.ranges[address]; pinned != nil {
		if size > pinned.size || pinned.owner.checkAsPeer() != nil {
			return abi.Errorf(abi.StatusUnsupported, "%s cannot share memory that was pinned for %s", d.name, pinned.owner.name)
		}
		pinned.users++
		return nil
	}
	if err := d.check(fmt.Sprintf("pin %d bytes", size), d.call(func() result { return C.gpu_pin(d.c, C.uintptr_t(address), C.size_t(size)) })); err != nil {
		return err
	}
	d.pins.ranges[address] = &pinnedRange{owner: d, size: size, users: 1}
	return nil
}

func (d *device) Unpin(address uintptr) error {
	d.pins.mutex.Lock()
	defer d.pins.mutex.Unlock()
	pinned := d.pins.ranges[address]
	if pinned == nil {
		return abi.Errorf(abi.StatusInvalidArgument, "%s has no memory pinned at %#x", d.name, address)
	}
	pinned.users--
	if pinned.users > 0 {
		return nil
	}
	delete(d.pins.ranges, address)
	owner := pinned.owner
	err := owner.cleanUp("unpin memory", func() result { return C.gpu_unpin(owner.c, C.uintptr_t(address)) })
	if owner != d && abi.StatusOf(err) == abi.StatusDeviceLost {
		// The caller would take the loss for this device's.
		return nil
	}
	return err
}
