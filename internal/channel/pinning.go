package channel

import (
	"cmp"
	"slices"

	"arrowdev/arena"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/telemetry/trace"
	"arrowdev/internal/wire"
)

// Arena is an arena that devices can pin.
type Arena struct {
	*arena.Arena
	format wire.Format
	region device.Region
}

// Over prepares an arena for messages.
func Over(a *arena.Arena) *Arena {
	// A job's first process joins before it starts workers. A failure is told to whoever opens an end.
	_ = trace.FromEnvironment()
	over := &Arena{Arena: a, format: wire.Format(a.Info().FormatVersion)}
	over.region = device.Region{
		StepOf: func(offset int64) device.Step { return stepOf(a.StepOf(offset)) },
		Map: func(step device.Step) (uintptr, func()) {
			// Without the mapping, transfers are staged.
			memory, unmap, _ := a.MapStep(arena.Step{Offset: step.Offset, Size: step.Size})
			return address.Of(memory), unmap
		},
	}
	a.OnStepEnd(func(step arena.Step) { over.region.EndStep(stepOf(step)) })
	a.OnUnmap(over.region.Unpin)
	return over
}

func stepOf(step arena.Step) device.Step {
	return device.Step{Offset: step.Offset, Size: step.Size, ID: uint64(step.ID)}
}

// joinExtents lists a unit's extents in order of address, with neighbours in one step as one.
func (a *Arena) joinExtents(unit *arena.Unit) []arena.MappedExtent {
	if len(unit.Mapped()) == 1 {
		return unit.Mapped()
	}
	sorted := slices.SortedFunc(slices.Values(unit.Mapped()), func(a, b arena.MappedExtent) int { return cmp.Compare(a.Address, b.Address) })
	runs := sorted[:0]
	for _, extent := range sorted {
		if n := len(runs); n > 0 {
			// Padding of less than a page lies in the two extents' own pages.
			last := &runs[n-1]
			apart := extent.Offset - last.Offset
			if apart == int64(extent.Address-last.Address) && apart-last.Size < page && a.StepOf(last.Offset) == a.StepOf(extent.Offset) {
				last.Size = max(last.Size, apart+extent.Size)
				continue
			}
		}
		runs = append(runs, extent)
	}
	return runs
}

// unitLocator is a received unit as a device.Locator.
type unitLocator arena.Unit

func (l *unitLocator) Hold() bool { return (*arena.Unit)(l).Pin() }
func (l *unitLocator) Unhold()    { (*arena.Unit)(l).Unpin() }

// OffsetOf allows a run that goes on into the extents that joinExtents joins to its first.
func (l *unitLocator) OffsetOf(at uintptr, size int64) (int64, bool) {
	first, startsInside := l.offsetOfByte(at)
	last, endsInside := l.offsetOfByte(at + uintptr(size-1))
	return first, startsInside && endsInside && last-first == size-1
}

func (l *unitLocator) offsetOfByte(at uintptr) (int64, bool) {
	for _, extent := range (*arena.Unit)(l).Mapped() {
		if skipped := at - extent.Address; skipped < uintptr(extent.Size) {
			return extent.Offset + int64(skipped), true
		}
	}
	return 0, false
}

func (l *unitLocator) Mapping() (uintptr, int64) {
	memory := (*arena.Unit)(l).PinCapacity()
	return address.Of(memory), int64(len(memory))
}

// openUnitLocator is a writer's open unit as a device.Locator.
type openUnitLocator struct{ *arena.Writer }

func (openUnitLocator) Hold() bool                { return true }
func (openUnitLocator) Unhold()                   {}
func (openUnitLocator) Mapping() (uintptr, int64) { return 0, 0 }
