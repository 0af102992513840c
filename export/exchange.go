package main

import (
	"cmp"
	"time"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/device"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/interop/cdata"
	"arrowdev/internal/transfer"
)

func requestOf(options *abi.TransferOptions) (r transfer.Request, err error) {
	if err := checkFlags(options.Flags, abi.FlagHasDeviceID|abi.FlagHasStream|abi.FlagAlwaysCopy|abi.FlagCPUFallback); err != nil {
		return r, err
	}
	if (options.Allocate == 0) != (options.Free == 0) {
		return r, invalid("an allocator needs both allocate and free")
	}
	r.Stream, r.Allocator = streamOf(options.Flags, options.Stream), allocatorOf(*options)
	r.AlwaysCopy, r.CPUFallback = options.Flags&abi.FlagAlwaysCopy != 0, options.Flags&abi.FlagCPUFallback != 0
	if options.DeviceType == 0 {
		if options.DeviceID > 0 {
			return r, invalid("device_id is %d, but device_type is 0, which means the best device", options.DeviceID)
		}
		r.Location, r.Missing = device.Best()
		return r, nil
	}
	if r.Location, err = device.Resolve(options.DeviceType, deviceID(options.Flags, options.DeviceID)); err != nil && r.CPUFallback {
		r.Missing, err = abi.AsError(err), nil
	}
	return r, err
}

func allocatorOf(options abi.TransferOptions) transfer.Allocator {
	if options.Allocate == 0 {
		return nil
	}
	return func(size int64, stream uintptr) (uintptr, array.Owner, error) {
		at := foreign.Allocate(options.Allocate, options.AllocatorContext, size, stream)
		if at == 0 {
			return 0, nil, abi.Errorf(abi.StatusNoMemory, "the caller's allocator has no room for %d bytes", size).Because(abi.ReasonOutOfDeviceMemory)
		}
		return at, array.Callback(func() { foreign.Free(options.Free, options.AllocatorContext, at, size) }), nil
	}
}

func arrayTransfer(id abi.Handle, options *abi.TransferOptions, timeoutNS int64, out *abi.Handle) error {
	return withArray(id, func(h *array.Holder, a *array.Array) error {
		request, err := requestOf(options)
		if err != nil {
			return err
		}
		moved, err := request.Move(a, h.Wait(time.Duration(timeoutNS)))
		return giveArray(out, moved, err)
	})
}

func arrayAccept(id abi.Handle, options *abi.AcceptOptions, timeoutNS int64, out *abi.Handle) error {
	const maxDevices = 1 << 16
	flags := options.Flags
	devices, err := list[abi.AcceptedDevice]("devices", options.Devices, options.NDevices, maxDevices)
	if err = cmp.Or(err, checkFlags(flags, abi.FlagAllowCopy|abi.FlagAcceptPinned|abi.FlagAcceptManaged|abi.FlagNoEvents)); err != nil {
		return err
	}
	consumer := transfer.Consumer{
		Devices: devices, Context: uintptr(options.Context),
		Pinned: flags&abi.FlagAcceptPinned != 0, Managed: flags&abi.FlagAcceptManaged != 0,
		NoEvents: flags&abi.FlagNoEvents != 0, AllowCopy: flags&abi.FlagAllowCopy != 0,
	}
	return withArray(id, func(h *array.Holder, a *array.Array) error {
		accepted, err := consumer.Accept(a, h.Wait(time.Duration(timeoutNS)))
		return giveArray(out, accepted, err)
	})
}

func arrayAllocate(
	id abi.Handle, nodes uintptr, nNodes int64, buffers uintptr, nBuffers int64, options *abi.TransferOptions, timeoutNS int64, out *abi.Handle,
) error {
	d, err := describedBy(id, nodes, nNodes, buffers, nBuffers)
	if err != nil {
		return err
	}
	request, err := requestOf(options)
	if err != nil {
		return err
	}
	var a *array.Array
	reason, err := request.Try(func(to transfer.Target) (err error) {
		a, err = transfer.Allocate(d.layout, d.nodes, d.buffers, to, within(timeoutNS))
		return err
	})
	if err != nil {
		return err
	}
	a.Reason = reason
	return giveHolder(out, array.HoldLeased(a))
}

func arrayWait(id abi.Handle, options *abi.Options, timeoutNS int64) error {
	if err := checkFlags(options.Flags, abi.FlagHasStream); err != nil {
		return err
	}
	return inspectArray(id, func(h *array.Holder, a *array.Array, _ bool) error {
		return a.WaitOn(streamOf(options.Flags, options.Stream), h.Wait(time.Duration(timeoutNS)))
	})
}

func arrayCancel(id abi.Handle) error {
	return with(arrays, id, func(h *array.Holder) error {
		h.Cancel()
		return nil
	})
}

func eventWait(source *abi.ArrowDeviceArray, timeoutNS int64) error {
	place, err := cdata.LocationOf(source)
	if err != nil {
		return err
	}
	event := cdata.EventOf(source, place)
	defer event.Release()
	return event.Wait(within(timeoutNS))
}

func leaseBegin(id abi.Handle, options *abi.Options, timeoutNS int64) error {
	h, err := arrays.Get(id)
	if err = cmp.Or(err, checkFlags(options.Flags, abi.FlagAllowCopy|abi.FlagHasStream)); err != nil {
		return err
	}
	stream, w := streamOf(options.Flags, options.Stream), h.Wait(time.Duration(timeoutNS))
	var duplicate func(*array.Array) (*array.Array, error)
	if options.Flags&abi.FlagAllowCopy != 0 {
		duplicate = func(a *array.Array) (*array.Array, error) { return transfer.Duplicate(a, stream, !stream.Set, w) }
	}
	return h.BeginLease(stream, w, duplicate)
}

func leaseEnd(id abi.Handle, options *abi.Options) error {
	h, err := arrays.Get(id)
	if err = cmp.Or(err, checkFlags(options.Flags, abi.FlagHasStream)); err != nil {
		return err
	}
	return h.EndLease(streamOf(options.Flags, options.Stream))
}
