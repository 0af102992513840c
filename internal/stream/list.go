package stream

import (
	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
)

type list struct {
	layout     *layout.Layout
	deviceType abi.DeviceType
	arrays     []*array.Array
}

// Of makes a stream of some arrays, with references of its own to them.
func Of(l *layout.Layout, arrays []*array.Array) (*Stream, error) {
	source := &list{layout: l, deviceType: abi.DeviceCPU}
	for i, a := range arrays {
		if source.deviceType = arrays[0].Location.Type; a.Location.Type != source.deviceType || !l.Equal(a.Layout) {
			return nil, abi.Errorf(abi.StatusInvalidArgument, "array %d has another layout or device type than the stream", i)
		}
		if a.Memory().Borrowed {
			return nil, abi.Errorf(abi.StatusCopyRequired, "array %d is borrowed, so the stream could outlive it", i).Because(abi.ReasonLifetimeUnprovable)
		}
	}
	for _, a := range arrays {
		source.arrays = append(source.arrays, a.Retain())
	}
	return New(source), nil
}

func (l *list) Layout(wait.Wait) (*layout.Layout, error) { return l.layout, nil }

func (l *list) DeviceType(wait.Wait) (abi.DeviceType, error) { return l.deviceType, nil }

func (l *list) Next(wait.Wait) (*array.Array, error) {
	if len(l.arrays) == 0 {
		return nil, End
	}
	a := l.arrays[0]
	l.arrays[0], l.arrays = nil, l.arrays[1:]
	return a, nil
}

func (l *list) Close() {
	for _, a := range l.arrays {
		a.Release()
	}
}
