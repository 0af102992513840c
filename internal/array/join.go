package array

import (
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
)

// Column is an array, and the name that it is to have in a batch.
type Column struct {
	Name  string
	Array *Array
}

// sources owns the arrays whose memory a joined batch shares.
type sources []*Array

func (s sources) Release(maybeInUse bool) {
	for _, a := range s {
		if maybeInUse {
			a.MarkInUse()
		}
		a.Release()
	}
}

// Join makes a batch of columns, with no copy. Those of batch, which may be nil,
// come first; a new column takes the place of one of those with its name.
func Join(batch *Array, columns []Column, w wait.Wait) (*Array, error) {
	var all sources
	var base *layout.Data
	if batch != nil {
		all, base = append(all, batch), &batch.Data
	}
	named := make([]layout.Named, len(columns))
	for k, column := range columns {
		all, named[k] = append(all, column.Array), layout.Named{Name: column.Name, Data: &column.Array.Data}
		if location := column.Array.Location; location != all[0].Location {
			return nil, abi.Errorf(abi.StatusInvalidArgument, "column %.64q is on %v, but the batch is on %v; transfer it first", column.Name, location, all[0].Location)
		}
	}
	data, err := layout.Join(base, named)
	if err != nil {
		return nil, err
	}
	ready, err := all.ready(w)
	if err != nil {
		return nil, err
	}
	memory := Memory{Owner: all}
	for _, a := range all {
		memory.Borrowed = a.Retain().Memory().Borrowed || memory.Borrowed
	}
	return New(data, all[0].Location, ready, memory), nil
}

// ready gives one event that fires after those of all the arrays.
func (s sources) ready(w wait.Wait) (*device.Event, error) {
	var events []*device.Event
	seen := map[*device.Event]bool{nil: true}
	for _, a := range s {
		if !seen[a.Ready] {
			events, seen[a.Ready] = append(events, a.Ready), true
		}
	}
	// One that cannot be asked stays, and its error shows below.
	events = slices.DeleteFunc(events, func(e *device.Event) bool { done, _ := e.Done(); return done })
	switch len(events) {
	case 0:
		return nil, nil
	case 1:
		return events[0].Retain(), nil
	}
	if err := s[0].Usable(); err != nil {
		return nil, err
	}
	return s[0].Location.Device.Merge(events, w)
}
