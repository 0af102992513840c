package transfer

import (
	"arrowdev/backends"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/contents"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/columnar/validate"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
)

// Readback lets the host read an array wherever it is. What it brings from a
// device is counted, and valid until Close.
type Readback struct {
	source *array.Array
	w      wait.Wait
	blocks []*device.Block
}

// NewReadback prepares to read an array.
func NewReadback(source *array.Array, w wait.Wait) *Readback { return &Readback{source: source, w: w} }

// Reader returns a reader. It waits for host memory now, and for a device's only if it is read.
func (r *Readback) Reader() (contents.Reader, error) {
	reader := contents.Reader{Data: &r.source.Data}
	if r.source.Location.OnHost() {
		return reader, r.source.Wait(r.w)
	}
	reader.Remote = r
	return reader, reachable(r.source)
}

// Fetch implements contents.Remote.
func (r *Readback) Fetch(at uintptr, size int64) (uintptr, error) {
	d := r.source.Location.Device
	if err := r.source.Wait(r.w); err != nil {
		return 0, err
	}
	block, err := stagingOf(d).Allocate(size, r.w)
	if err != nil {
		return 0, err
	}
	source := r.source.Retain()
	err = fetch(d, []backends.Range{{To: block.Address, From: at, Size: size}}, whileReading(source, size, r.w), func() {
		source.Release()
		block.Release(false)
	})
	if err != nil {
		return 0, err
	}
	source.Release()
	r.blocks = append(r.blocks, block)
	return block.Address, nil
}

// fetch copies ready data to the host, and waits. If it fails, abandoned runs once the copies are over.
func fetch(d *device.Device, ranges []backends.Range, w wait.Wait, abandoned func()) error {
	stream := d.Stream(device.Download)
	_, err := d.Copy(stream, backends.DeviceToHost, ranges)
	event, recordErr := d.Record(stream)
	if recordErr != nil {
		d.AfterStream(stream, abandoned)
		return recordErr
	}
	defer event.Release()
	if err == nil {
		err = event.Wait(w)
	}
	if err != nil {
		device.After(event, abandoned)
	}
	return err
}

// FetchSizes implements contents.Remote.
func (r *Readback) FetchSizes(at uintptr, size int64) (uintptr, error) {
	location, _, err := r.source.Location.Device.Locate(at)
	if err != nil || location.Memory != r.source.Location.Type {
		return at, err
	}
	return r.Fetch(at, size)
}

// Close frees what was read.
func (r *Readback) Close() {
	for _, block := range r.blocks {
		block.Release(false)
	}
}

// Counted returns the array with its first n nodes' nulls counted, waiting
// and reading back only if one is not.
func Counted(a *array.Array, n int, w wait.Wait) (*array.Array, error) {
	first := 0
	for first < n && a.Nodes[first].NullCount != layout.Unknown {
		first++
	}
	if first == n {
		return a.Retain(), nil
	}
	readback := NewReadback(a, w)
	defer readback.Close()
	reader, err := readback.Reader()
	data := a.Clone()
	for i := first; i < n && err == nil; i++ {
		if data.Nodes[i].NullCount == layout.Unknown {
			data.Nodes[i].NullCount, err = reader.CountNulls(i)
		}
	}
	if err != nil {
		return nil, err
	}
	counted := a.Alias()
	counted.Data = data
	return counted, nil
}

// rootCounted gives a struct with its own nulls counted, if it is on the host and ready, and otherwise as it is.
func rootCounted(a *array.Array) *array.Array {
	if a.Location.OnHost() {
		if counted, err := Counted(a, 1, wait.Wait{}); err == nil {
			return counted
		}
	}
	return a.Retain()
}

// Column returns a struct's column.
func Column(a *array.Array, column int64) (*array.Array, error) {
	a = rootCounted(a)
	defer a.Release()
	child, err := a.Column(column)
	if err != nil {
		return nil, err
	}
	return a.Derive(child), nil
}

// Join is the inverse of Column.
func Join(batch *array.Array, columns []array.Column, w wait.Wait) (*array.Array, error) {
	if batch != nil {
		batch = rootCounted(batch)
		defer batch.Release()
	}
	return array.Join(batch, columns, w)
}

// Validate checks an array's contents, bringing back one node's at a time.
func Validate(a *array.Array, w wait.Wait) error {
	for i := range a.Nodes {
		readback := NewReadback(a, w)
		reader, err := readback.Reader()
		if err == nil {
			err = validate.Node(reader, i)
		}
		readback.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
