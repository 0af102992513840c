package main

import (
	"cmp"
	"math"
	"time"

	"arrowdev/abi"
	"arrowdev/internal/channel"
	"arrowdev/internal/device"
	"arrowdev/internal/host/wait"
)

func readerOpen(id abi.Handle, options *abi.ReaderOptions, out *abi.Handle) error {
	if err := checkFlags(options.Flags, abi.FlagRotate); err != nil {
		return err
	}
	pinned, err := pinnedPlace(options.PinnedType, options.PinnedID)
	if err != nil {
		return err
	}
	return withRetained(arenas, id, func(a *channel.Arena) error {
		r, err := a.OpenReader(options.Flags != 0, time.Duration(options.AttachTimeoutNS))
		if err != nil {
			return err
		}
		r.PinBinaries(pinned)
		if *out, err = readers.Add(&readerHandle{r, wait.Scope{Canceller: &r.Canceller}}); err != nil {
			_ = r.Release()
		}
		return err
	})
}

// pinnedPlace starts the device whose pinned memory is named, if any is.
func pinnedPlace(t abi.DeviceType, id int64) (place device.Location, err error) {
	if t == 0 && id == 0 {
		return place, nil
	}
	if place, err = device.Resolve(t, id); err != nil {
		return place, err
	}
	if t != place.Device.Pinned {
		return place, invalid("pinned_type names %v, which is not pinned memory", place)
	}
	return place, place.Device.Ready()
}

func describeUnit(origin channel.Origin, parts int, info *abi.UnitInfo) {
	info.Lane, info.Tag, info.NParts = int32(origin.Lane), origin.Tag, int64(parts)
	info.Span, info.Sequence, info.Epoch = origin.Span, origin.Sequence, origin.Epoch
}

func listParts(v *channel.View, out []abi.Part) {
	if len(out) > 0 {
		v.Expose()
	}
	for k := range min(len(out), len(v.Parts)) {
		part := &v.Parts[k]
		if out[k] = (abi.Part{Data: part.Address, Size: part.Size}); part.Array != nil {
			out[k].Size = -1
		}
	}
}

// receiver returns a reader, and whether the options ask it for copies.
func receiver(id abi.Handle, options *abi.Options) (r *readerHandle, byCopy bool, err error) {
	if r, err = readers.Get(id); err == nil {
		err = checkFlags(options.Flags, abi.FlagAlwaysCopy)
	}
	return r, options.Flags != 0, err
}

func readerReceive(id abi.Handle, lane int32, options *abi.Options, timeoutNS int64, info *abi.UnitInfo, parts uintptr, maxParts int64) error {
	r, byCopy, err := receiver(id, options)
	out, listErr := list[abi.Part]("parts", parts, maxParts, math.MaxInt32)
	if err != nil || listErr != nil {
		return cmp.Or(err, listErr)
	}
	if len(out) > 0 {
		// A wild list faults here, before a unit is taken.
		out[0] = abi.Part{}
	}
	got, err := r.Receive(int(lane), byCopy, r.within(timeoutNS))
	if err != nil {
		return err
	}
	if got.HasNoView() {
		describeUnit(got.Origin(), 1, info)
		if bytes := got.Bytes(); len(out) > 0 {
			out[0].Data, out[0].Size = bytes.Address, bytes.Size
		}
	} else {
		v := got.View()
		describeUnit(v.Origin, len(v.Parts), info)
		listParts(v, out)
	}
	return giveView(&info.View, viewHandle{Received: got})
}

func readerReceiveArray(id abi.Handle, lane int32, options *abi.Options, timeoutNS int64, out *abi.Handle, info *abi.UnitInfo) error {
	r, byCopy, err := receiver(id, options)
	if err != nil {
		return err
	}
	a, origin, err := r.ReceiveArray(int(lane), byCopy, r.within(timeoutNS))
	describeUnit(origin, 1, info)
	return giveArray(out, a, err)
}

func readerStream(id abi.Handle, lane int32, options *abi.Options, out *abi.Handle) error {
	r, byCopy, err := receiver(id, options)
	if err != nil {
		return err
	}
	s, err := r.Stream(int(lane), byCopy)
	return giveStream(out, s, err)
}

func readerNextUnit(id abi.Handle, lane int32, timeoutNS int64, info *abi.UnitInfo) error {
	return with(readers, id, func(r *readerHandle) error {
		origin, parts, err := r.Next(int(lane), r.within(timeoutNS))
		describeUnit(origin, parts, info)
		return err
	})
}

func readerReadBinary(id abi.Handle, offset, nbytes int64, data *uintptr, out *abi.Handle) error {
	return with(readers, id, func(r *readerHandle) error {
		v, err := r.ReadBinary(offset, nbytes)
		if err != nil {
			return err
		}
		at := v.Parts[0].Address
		if err = giveView(out, viewHandle{Received: channel.Holding(v)}); err == nil {
			*data = at
		}
		return err
	})
}

func readerCopyBinary(id abi.Handle, offset, nbytes int64, target uintptr) error {
	return with(readers, id, func(r *readerHandle) error {
		if err := checkBytes("target", target, nbytes); err != nil {
			return err
		}
		return r.CopyBinary(offset, nbytes, target)
	})
}

func readerEndUnit(id abi.Handle) error { return with(readers, id, (*readerHandle).End) }

func readerDiscard(id abi.Handle, lane int32, dropped *int64) error {
	return with(readers, id, func(r *readerHandle) error {
		n, err := r.Discard(int(lane))
		if err == nil {
			set(dropped, int64(n))
		}
		return err
	})
}

func readerReset(id abi.Handle) error { return with(readers, id, (*readerHandle).Reset) }

func readerNextEpoch(id abi.Handle) error { return with(readers, id, (*readerHandle).NextEpoch) }

func readerDescriptor(id abi.Handle, descriptor *int32) error {
	return with(readers, id, func(r *readerHandle) error {
		fd, err := r.Descriptor()
		if err == nil {
			*descriptor = int32(fd)
		}
		return err
	})
}

func readerCancel(id abi.Handle) error {
	return with(readers, id, func(r *readerHandle) error {
		r.Cancel()
		return nil
	})
}

func readerClose(id abi.Handle) error {
	r, err := readers.Remove(id)
	if err != nil {
		return err
	}
	r.waits.Close()
	return r.Release()
}

func viewParts(id abi.Handle, parts uintptr, maxParts int64) error {
	return withView(id, func(v *channel.View) error {
		out, err := list[abi.Part]("parts", parts, maxParts, math.MaxInt32)
		v.Locked(func() { listParts(v, out) })
		return err
	})
}

func viewArray(id abi.Handle, part int64, out *abi.Handle) error {
	return withView(id, func(v *channel.View) error {
		a, err := v.Array(part)
		return giveArray(out, a, err)
	})
}

func viewTransfer(id abi.Handle, options *abi.TransferOptions, timeoutNS int64, info *abi.UnitInfo) error {
	return withView(id, func(v *channel.View) error {
		request, err := requestOf(options)
		if err != nil {
			return err
		}
		moved, err := v.Move(&request, within(timeoutNS))
		if err != nil {
			return err
		}
		describeUnit(moved.Origin, len(moved.Parts), info)
		return giveView(&info.View, viewHandle{Received: channel.Holding(moved)})
	})
}

func viewClose(id abi.Handle) error {
	h, err := views.Remove(id)
	if err == nil {
		h.close()
	}
	return err
}
