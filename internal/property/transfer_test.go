package property

import (
	"testing"

	arrowarray "github.com/apache/arrow-go/v18/arrow/array"
	"pgregory.net/rapid"

	_ "arrowdev/backends/opencl"
	_ "arrowdev/backends/vulkan"
	"arrowdev/internal/array"
	"arrowdev/internal/device"
	"arrowdev/internal/transfer"
)

func copyTo(t *rapid.T, a *array.Array, location device.Location) *array.Array {
	copied, err := transfer.Copy(a, transfer.Target{Location: location}, patience())
	must(t, err)
	t.Cleanup(copied.Release)
	return copied
}

// slice takes the same random rows of an array and of what it should hold.
func (s sample) slice(t *rapid.T, a *array.Array) sample {
	from := between(t, 0, s.want.Len())
	to := between(t, from, s.want.Len())
	rows, err := a.Slice(int64(from), int64(to-from))
	must(t, err)
	t.Cleanup(rows.Release)
	return sample{Array: rows, want: arrowarray.NewSlice(s.want, int64(from), int64(to))}
}

func TestPackingKeepsTheRowsAndLeavesNoOffset(t *testing.T) {
	check(t, func(t *rapid.T) {
		s := drawSample(t)
		packed := copyTo(t, s.Array, device.Host())
		s.expect(t, &packed.Data)
		for i, node := range packed.Nodes {
			if node.Offset != 0 || node.NullCount < 0 {
				t.Fatalf("field %s has offset %d and %d nulls", s.Layout.Path(i), node.Offset, node.NullCount)
			}
		}
		part := s.slice(t, packed)
		part.expect(t, &copyTo(t, part.Array, device.Host()).Data)
	})
}

// The second slice is taken on the device, so trimming it has to read back.
func TestSlicesSurviveEachDevice(t *testing.T) {
	for _, d := range device.All()[1:] {
		location := d.Location(d.Type)
		t.Run(location.String(), func(t *testing.T) {
			check(t, func(t *rapid.T) {
				s := drawSample(t)
				uploaded := copyTo(t, s.Array, location)
				s.expect(t, &copyTo(t, uploaded, device.Host()).Data)
				part := s.slice(t, uploaded)
				part.expect(t, &copyTo(t, part.Array, device.Host()).Data)
				part.expect(t, &copyTo(t, copyTo(t, part.Array, location), device.Host()).Data)
			})
		})
	}
}
