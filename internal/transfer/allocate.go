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
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
)

// Allocate makes an array with buffers of the given sizes and undefined contents.
func Allocate(l *layout.Layout, nodes []abi.Node, buffers []abi.Buffer, to Target, w wait.Wait) (*array.Array, error) {
	planned, size := slices.Clone(buffers), int64(0)
	for k := range planned {
		size = address.AlignUp(size, alignmentOf(to.Location))
		planned[k].Address = pack.InSlab | uintptr(size)
		size = min(size+min(max(planned[k].Size, 0), layout.MaxBytes), 2*layout.MaxBytes)
	}
	data, err := l.Assemble(nodes, planned)
	if err != nil {
		return nil, err
	}
	if err := to.Location.Device.Ready(); err != nil {
		return nil, err
	}
	if err := cmp.Or(to.Location.Device.Throttle(w), to.Location.Device.Intact()); err != nil {
		return nil, err
	}
	stream := backends.Stream(0)
	if to.Stream.Set {
		stream = to.Stream.Handle
	} else if !to.Location.OnHost() {
		stream = to.Location.Device.Stream(device.Upload)
	}
	base, owner, err := to.allocate(size, stream, w)
	if err != nil {
		return nil, err
	}
	data.Relocate(0, len(data.Nodes), func(at uintptr) uintptr { return pack.Bind(at, base) })
	a := array.New(data, to.Location, nil, array.Memory{Owner: owner, Exclusive: true})
	a.Slab = layout.Span{Address: base, Size: size}
	return a, nil
}
