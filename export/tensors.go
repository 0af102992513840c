package main

import (
	"time"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/channel"
	"arrowdev/internal/interop/dlpack"
)

func tensorRequest(options *abi.TensorOptions) (request dlpack.Request, err error) {
	flags := options.Flags
	const allowed = abi.FlagHasStream | abi.FlagNoWait | abi.FlagAllowCopy | abi.FlagAlwaysCopy | abi.FlagUnversioned | abi.FlagExclusive |
		abi.FlagArrayApi | abi.FlagLastingStream
	if err := checkFlags(flags, allowed); err != nil {
		return request, err
	}
	request = dlpack.Request{
		Stream: streamOf(flags, options.Stream), NoWait: flags&abi.FlagNoWait != 0, Copy: flags&abi.FlagAlwaysCopy != 0,
		Unversioned: flags&abi.FlagUnversioned != 0, Writable: flags&abi.FlagExclusive != 0,
		AllowCopy: flags&abi.FlagAllowCopy != 0, ArrayAPI: flags&abi.FlagArrayApi != 0, LastingStream: flags&abi.FlagLastingStream != 0,
		Device: dlpack.Device{Type: options.DeviceType, ID: options.DeviceID},
	}
	if options.TypeBits != 0 {
		shape, err := list[int64]("shape", options.Shape, options.Ndim, dlpack.MaxDimensions)
		strides, _ := list[int64]("strides", options.Strides, options.Ndim, dlpack.MaxDimensions)
		if err != nil {
			return request, err
		}
		request.As = &dlpack.Form{Code: options.TypeCode, Bits: options.TypeBits, Shape: shape, Strides: strides}
	}
	return request, nil
}

func viewTensor(id abi.Handle, part int64, options *abi.TensorOptions, timeoutNS int64, out *uintptr) error {
	request, err := tensorRequest(options)
	if err != nil {
		return err
	}
	if request.As != nil {
		return invalid("a part has its own type and shape; leave type_bits zero")
	}
	return withView(id, func(v *channel.View) (err error) {
		*out, err = v.ExportTensor(part, request, within(timeoutNS))
		return err
	})
}

func tensorExport(id abi.Handle, options *abi.TensorOptions, timeoutNS int64, out *uintptr) error {
	request, err := tensorRequest(options)
	if err != nil {
		return err
	}
	return withArray(id, func(h *array.Holder, a *array.Array) (err error) {
		*out, err = dlpack.Export(a, request, h.Wait(time.Duration(timeoutNS)))
		return err
	})
}

func tensorImport(source uintptr, options *abi.Options, out *abi.Handle) error {
	if err := checkFlags(options.Flags, abi.FlagUnversioned|abi.FlagHasStream); err != nil {
		return err
	}
	a, err := dlpack.Import(source, options.Flags&abi.FlagUnversioned != 0, streamOf(options.Flags, options.Stream))
	return giveForeign(out, a, err)
}
