package channel

import (
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/memcopy"
	"arrowdev/internal/telemetry"
)

// Stack copies n samples to the memory of their batch. It writes nothing unless all are fit for that.
func Stack(n int, sample func(k int) (Strided, error), batch layout.Span) error {
	if n == 0 {
		return abi.Errorf(abi.StatusInvalidArgument, "there are no samples to stack")
	}
	var first Strided
	sources := make([]uintptr, 0, 64)
	for k := range n {
		t, err := sample(k)
		if err != nil {
			return err
		}
		if k == 0 {
			first = t
		}
		if t.Code != first.Code || t.Bits != first.Bits || t.Lanes != first.Lanes || !slices.Equal(t.Shape, first.Shape) {
			return abi.Errorf(abi.StatusInvalidArgument, "sample %d differs from the first in type or shape", k)
		}
		if order, dense := orderOf(t.Shape, t.Strides); t.DeviceType != abi.DeviceCPU || order != nil || !dense {
			return abi.Errorf(abi.StatusUnsupported, "sample %d is not a row-major tensor on the CPU", k)
		}
		sources = append(sources, t.Address)
	}
	size := first.Size()
	if size < 0 || batch.Size%int64(n) != 0 || batch.Size/int64(n) != size {
		return abi.Errorf(abi.StatusInvalidArgument, "%d samples of shape %v and %d bits do not fill %d bytes", n, slices.Clone(first.Shape), first.Bits, batch.Size)
	}
	if k := slices.Index(sources, 0); k >= 0 && size > 0 {
		return abi.Errorf(abi.StatusInvalidArgument, "sample %d has no data", k)
	}
	job := memcopy.For(batch.Size)
	for k, source := range sources {
		job.Copy(batch.Address+uintptr(int64(k)*size), source, size)
	}
	job.End()
	telemetry.HostCopy(batch.Size)
	return nil
}
