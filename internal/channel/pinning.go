package channel

import (
	"arrowdev/arena"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/telemetry/trace"
	"arrowdev/internal/wire"
)

// Arena is an arena that devices can pin.
type Arena struct {
	*arena.Arena
	// data is where the data region starts.
	data   uintptr
	format wire.Format
	region device.Region
}

// Over prepares an arena for messages.
func Over(a *arena.Arena) *Arena {
	// A job's first process joins before it starts workers. A failure is told to whoever opens an end.
	_ = trace.FromEnvironment()
	over := &Arena{Arena: a, data: address.Of(a.Data()), format: wire.Format(a.Info().FormatVersion)}
	over.region = device.Region{
		Address: over.data, Size: int64(len(a.Data())),
		StepOf: func(offset int64) device.Step { return stepOf(a.StepOf(offset)) },
	}
	a.OnStepEnd(func(step arena.Step) { over.region.EndStep(stepOf(step)) })
	a.OnUnmap(over.region.Unpin)
	return over
}

func stepOf(step arena.Step) device.Step {
	return device.Step{Offset: step.Offset, Size: step.Size, ID: uint64(step.ID), Lasting: step.ID == 0}
}

// privateRegion returns the region that holds a broadcast's unit. Its reader sees it
// through a mapping of its own, which has the arena's bytes until it is written.
func (a *Arena) privateRegion(unit *arena.Unit) *device.Region {
	return a.region.CopyOnWrite(func() (uintptr, bool) {
		private, err := unit.Private()
		return address.Of(private), err == nil && !unit.Modified()
	})
}
