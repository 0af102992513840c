package property

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/array"
	"arrowdev/internal/channel"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/interop/cdata"
	"arrowdev/internal/transfer"
)

// The export is read from its C structs first, since an import of our own
// export takes a short cut.
func TestExportsDescribeTheSameRows(t *testing.T) {
	check(t, func(t *rapid.T) {
		whole := drawSample(t)
		s := whole.slice(t, whole.Array)
		ready, err := transfer.ForExport(s.Array, array.Stream{}, true, patience())
		must(t, err)
		defer ready.Release()
		schema, exported := inC[abi.ArrowSchema](t), inC[abi.ArrowArray](t)
		must(t, cdata.ExportSchema(ready.Layout, schema))
		defer cdata.ReleaseSchema(schema)
		must(t, cdata.Export(ready, exported))

		l, err := layout.FromSchema(schema)
		must(t, err)
		data, err := l.Read(exported)
		must(t, err)
		s.expect(t, &data)
		foreign := array.New(data, device.Host(), nil, array.Memory{})
		defer foreign.Release()
		s.expect(t, &copyTo(t, foreign, device.Host()).Data)

		imported, err := cdata.Import(l, exported, false)
		must(t, err)
		t.Cleanup(imported.Release)
		s.expect(t, &imported.Data)
	})
}

func inC[T any](t *rapid.T) *T {
	page, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	must(t, err)
	t.Cleanup(func() { must(t, unix.Munmap(page)) })
	return address.At[T](address.Of(page))
}

func openChannel(t testing.TB, kind arena.Kind) (*channel.Writer, *channel.Reader) {
	created, err := arena.Create(arena.Config{Kind: kind, Lanes: 1, Capacity: 4 << 20}, arena.Host{})
	must(t, err)
	channel := channel.Over(created)
	reader, err := channel.OpenReader(false, 0)
	must(t, err)
	writer, err := channel.OpenWriter(0)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(writer.Close(), reader.Release(), created.Close())) })
	return writer, reader
}

// One channel serves every case, so its schemas and dictionaries are evicted too.
func TestBatchesSurviveAnArena(t *testing.T) {
	for name, kind := range map[string]arena.Kind{"pool": arena.Pool, "ring": arena.Ring} {
		t.Run(name, func(t *testing.T) {
			writer, reader := openChannel(t, kind)
			rapid.Check(t, func(t *rapid.T) {
				dt, l := drawSchema(t)
				first := drawBatch(t, dt, l)
				samples := []sample{first, first.slice(t, first.Array), drawBatch(t, dt, l), first}
				for _, s := range samples {
					must(t, writer.Send([]channel.Part{{Array: s.Array}}, 0, patience()))
				}
				for _, s := range samples {
					received, _, err := reader.ReceiveArray(-1, between(t, 0, 1) == 1, patience())
					must(t, err)
					t.Cleanup(received.Release)
					s.expect(t, &received.Data)
					for _, d := range device.All() {
						s.expect(t, &copyTo(t, copyTo(t, received, d.Location(d.Type)), device.Host()).Data)
					}
				}
			})
		})
	}
	expectNothingAlive(t)
}
