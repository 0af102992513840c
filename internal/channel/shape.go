package channel

import (
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
	"arrowdev/internal/wire"
)

// shape is what the channel needs to know of its arena at each unit.
type shape struct {
	format wire.Format
	// capacity is 0 in an arena that grows.
	capacity             int64
	identity             uint32
	broadcast, workQueue bool
}

func shapeOf(info arena.Info) shape {
	several := info.Readers > 1
	return shape{wire.Format(info.FormatVersion), info.Capacity, identityOf(info), several && info.Broadcast, several && !info.Broadcast}
}

func (s *shape) severalReaders() bool { return s.broadcast || s.workQueue }

// isCopiedOut reports whether a unit is a broadcast's, and so small that keeping it would keep a page for little.
func (r *Reader) isCopiedOut(unit *arena.Unit) bool {
	return r.broadcast && unit.Span < page/2 && len(unit.Extents()) == 1
}

// copyOut gives a view a copy of a unit that has one extent.
func (v *View) copyOut(unit *arena.Unit) error {
	extent := unit.Mapped()[0]
	unit.MarkReadOnly()
	block, err := device.Host().Allocate(max(extent.Size, 64), wait.Wait{})
	if err != nil {
		return err
	}
	span := layout.Span{Address: block.Address, Size: extent.Size}
	copy(address.Bytes(span.Address, span.Size), address.Bytes(extent.Address, extent.Size))
	telemetry.HostCopy(extent.Size)
	unit.Tally(extent.Size, 0)
	v.whole.copied = array.New(bytesData(span), device.Host(), nil, array.Memory{Owner: block})
	v.whole.copied.Slab, v.copy[0] = span, arena.MappedExtent{Extent: extent.Extent, Address: span.Address}
	return nil
}
