package main

import (
	"cmp"
	"math"
	"time"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/device"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/interop/cdata"
	"arrowdev/internal/transfer"
)

// giveForeign is giveArray for buffers whose addresses the caller knows.
func giveForeign(out *abi.Handle, a *array.Array, err error) error {
	if err != nil {
		return err
	}
	h := array.Hold(a)
	h.Expose()
	return giveHolder(out, h)
}

func importWith[T any](
	id abi.Handle, source *T, options *abi.Options, out *abi.Handle, take func(*layout.Layout, *T, bool) (*array.Array, error),
) error {
	l, err := layouts.Get(id)
	if err = cmp.Or(err, checkFlags(options.Flags, abi.FlagExclusive)); err != nil {
		return err
	}
	a, err := take(l, source, options.Flags != 0)
	return giveForeign(out, a, err)
}

func arrayImport(id abi.Handle, source *abi.ArrowDeviceArray, options *abi.Options, out *abi.Handle) error {
	return importWith(id, source, options, out, cdata.ImportDevice)
}

func arrayImportCPU(id abi.Handle, source *abi.ArrowArray, options *abi.Options, out *abi.Handle) error {
	return importWith(id, source, options, out, cdata.Import)
}

func deviceID(flags abi.Flag, id int64) int64 {
	if flags&abi.FlagHasDeviceID == 0 && id == 0 {
		return device.AnyID
	}
	return id
}

// description is an array as flat lists.
type description struct {
	layout  *layout.Layout
	nodes   []abi.Node
	buffers []abi.Buffer
}

func describedBy(id abi.Handle, nodes uintptr, nNodes int64, buffers uintptr, nBuffers int64) (d description, err error) {
	var errs [3]error
	d.layout, errs[0] = layouts.Get(id)
	d.nodes, errs[1] = list[abi.Node]("nodes", nodes, nNodes, layout.MaxFields)
	d.buffers, errs[2] = list[abi.Buffer]("buffers", buffers, nBuffers, math.MaxInt32)
	return d, cmp.Or(errs[:]...)
}

func arrayWrap(id abi.Handle, nodes uintptr, nNodes int64, buffers uintptr, nBuffers int64, options *abi.WrapOptions, out *abi.Handle) error {
	d, err := describedBy(id, nodes, nNodes, buffers, nBuffers)
	if err = cmp.Or(err, checkFlags(options.Flags, abi.FlagHasDeviceID|abi.FlagHasStream|abi.FlagExclusive)); err != nil {
		return err
	}
	data, err := d.layout.Assemble(d.nodes, d.buffers)
	if err != nil {
		return err
	}
	memory := array.Memory{Borrowed: options.Release == 0, Exclusive: options.Flags&abi.FlagExclusive != 0}
	if !memory.Borrowed {
		memory.Owner = array.Callback(foreign.Closure(options.Release, options.ReleaseContext))
	}
	a, err := array.Wrap(data, cmp.Or(options.DeviceType, abi.DeviceCPU), deviceID(options.Flags, options.DeviceID),
		streamOf(options.Flags, options.Stream), memory)
	return giveForeign(out, a, err)
}

// withSchema exports an array, and its schema if that is wanted, or neither. It releases a.
func withSchema(a *array.Array, schema *abi.ArrowSchema, export func() error) error {
	defer a.Release()
	if schema != nil {
		if err := cdata.ExportSchema(a.Layout, schema); err != nil {
			return err
		}
	}
	err := export()
	if err != nil && schema != nil {
		cdata.ReleaseSchema(schema)
		*schema = abi.ArrowSchema{}
	}
	return err
}

func arrayExport(id abi.Handle, options *abi.Options, timeoutNS int64, schema *abi.ArrowSchema, target *abi.ArrowDeviceArray) error {
	if err := checkFlags(options.Flags, abi.FlagHasStream|abi.FlagFinished); err != nil {
		return err
	}
	return withArray(id, func(h *array.Holder, a *array.Array) error {
		out, err := transfer.ForExport(a, streamOf(options.Flags, options.Stream), options.Flags&abi.FlagFinished != 0, h.Wait(time.Duration(timeoutNS)))
		if err != nil {
			return err
		}
		return withSchema(out, schema, func() error { return cdata.ExportDevice(out, target) })
	})
}

func arrayExportCPU(id abi.Handle, options *abi.Options, timeoutNS int64, schema *abi.ArrowSchema, target *abi.ArrowArray, reason *int32) error {
	if err := checkFlags(options.Flags, abi.FlagAllowCopy); err != nil {
		return err
	}
	return withArray(id, func(h *array.Holder, a *array.Array) error {
		out, why, err := transfer.ForCPUExport(a, options.Flags != 0, h.Wait(time.Duration(timeoutNS)))
		if err == nil {
			err = withSchema(out, schema, func() error { return cdata.Export(out, target) })
		}
		if err == nil {
			set(reason, int32(why))
		}
		return err
	})
}

func arrayDescribe(id abi.Handle, info *abi.ArrayInfo) error {
	return inspectArray(id, func(_ *array.Holder, a *array.Array, leased bool) error {
		info.DeviceType, info.DeviceID, info.Reason, info.Leased = a.Location.Type, a.Location.ID, a.Reason, truth(leased)
		info.Length, info.NullCount = a.Nodes[0].Length, a.Nodes[0].NullCount
		info.NChildren, info.NNodes = int64(a.Layout.Fields[0].NChildren), int64(len(a.Nodes))
		return nil
	})
}

func arrayLayout(id abi.Handle, out *abi.Handle) error {
	return inspectArray(id, func(_ *array.Holder, a *array.Array, _ bool) (err error) {
		*out, err = layouts.Add(a.Layout)
		return err
	})
}

func arrayNode(id abi.Handle, index int64, node *abi.Node, buffers uintptr, maxBuffers int64) error {
	out, err := list[abi.Buffer]("buffers", buffers, maxBuffers, math.MaxInt32)
	if err != nil {
		return err
	}
	return inspectArray(id, func(h *array.Holder, a *array.Array, _ bool) (err error) {
		if len(out) > 0 {
			h.Expose()
		}
		*node, err = a.Describe(index, out)
		return err
	})
}

func derive(id abi.Handle, out *abi.Handle, make func(*array.Array) (*array.Array, error)) error {
	return withArray(id, func(_ *array.Holder, a *array.Array) error {
		derived, err := make(a)
		return giveArray(out, derived, err)
	})
}

func arraySlice(id abi.Handle, offset, length int64, out *abi.Handle) error {
	return derive(id, out, func(a *array.Array) (*array.Array, error) { return a.Slice(offset, length) })
}

func arraySelect(id abi.Handle, columns uintptr, nColumns int64, out *abi.Handle) error {
	chosen, err := list[int64]("columns", columns, nColumns, layout.MaxFields)
	if err != nil {
		return err
	}
	return derive(id, out, func(a *array.Array) (*array.Array, error) { return a.Select(chosen) })
}

func arrayColumn(id abi.Handle, column int64, out *abi.Handle) error {
	return derive(id, out, func(a *array.Array) (*array.Array, error) { return transfer.Column(a, column) })
}

func arrayJoin(id abi.Handle, columns uintptr, nColumns, timeoutNS int64, out *abi.Handle) error {
	listed, err := list[abi.Column]("columns", columns, nColumns, layout.MaxFields)
	if err != nil {
		return err
	}
	var batch *array.Array
	if id != 0 {
		if _, batch, err = shareArray(id); err != nil {
			return err
		}
		defer batch.Release()
	}
	named := make([]array.Column, len(listed))
	for k, column := range listed {
		_, a, err := shareArray(column.Array)
		if err != nil {
			return err
		}
		defer a.Release()
		named[k] = array.Column{Name: a.Layout.Fields[0].Name, Array: a}
		if column.Name != 0 {
			named[k].Name = text(column.Name)
		}
	}
	joined, err := transfer.Join(batch, named, within(timeoutNS))
	return giveArray(out, joined, err)
}

func arrayValidate(id abi.Handle, options *abi.Options, timeoutNS int64) error {
	if err := checkFlags(options.Flags, abi.FlagValidateFull); err != nil {
		return err
	}
	return withArray(id, func(h *array.Holder, a *array.Array) error {
		// An array's structure was checked when it was made.
		if options.Flags == 0 {
			return nil
		}
		return transfer.Validate(a, h.Wait(time.Duration(timeoutNS)))
	})
}

func arrayClose(id abi.Handle) error {
	h, err := arrays.Remove(id)
	if err == nil {
		h.Close()
	}
	return err
}

func arrayCloseAfter(id abi.Handle, deviceType int32, deviceID int64, stream uint64) error {
	var done *device.Event
	err := inspectArray(id, func(_ *array.Holder, a *array.Array, _ bool) (err error) {
		place := a.Location
		if deviceType != 0 {
			if place, err = device.Resolve(abi.DeviceType(deviceType), deviceID); err != nil {
				return err
			}
		}
		done, err = array.RecordAt(place, streamOf(abi.FlagHasStream, stream))
		return err
	})
	if abi.StatusOf(err) == abi.StatusDeviceLost {
		return arrayClose(id)
	}
	if err != nil {
		return err
	}
	defer done.Release()
	h, err := arrays.Remove(id)
	if err == nil {
		h.CloseAfter(done)
	}
	return err
}
