package channel

import (
	"arrowdev/arena"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
)

// Arena is an arena that devices can pin.
type Arena struct {
	*arena.Arena
	// data is where the data region starts.
	data   uintptr
	region device.Region
}

// Over prepares an arena for messages.
func Over(a *arena.Arena) *Arena {
	over := &Arena{Arena: a, data: address.Of(a.Data())}
	over.region = device.Region{Address: over.data, Size: int64(len(a.Data()))}
	a.OnUnmap(over.region.Unpin)
	return over
}

// regionOf returns the region that holds a unit.
func (a *Arena) regionOf(*arena.Unit) *device.Region { return &a.region }

// regionAt returns the region that holds an offset of the open unit.
func (a *Arena) regionAt(int64) *device.Region { return &a.region }
