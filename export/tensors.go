package main

import (
	"time"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/tensor"
)

func tensorExport(id abi.Handle, options *abi.TensorOptions, timeoutNS int64, out *uintptr) error {
	flags := options.Flags
	if err := checkFlags(flags, abi.FlagHasStream|abi.FlagNoWait|abi.FlagAlwaysCopy|abi.FlagUnversioned|abi.FlagExclusive); err != nil {
		return err
	}
	request := tensor.Request{
		Stream: streamOf(flags, options.Stream), NoWait: flags&abi.FlagNoWait != 0, Copy: flags&abi.FlagAlwaysCopy != 0,
		Unversioned: flags&abi.FlagUnversioned != 0, Writable: flags&abi.FlagExclusive != 0,
	}
	if options.TypeBits != 0 {
		shape, err := list[int64]("shape", options.Shape, options.Ndim, tensor.MaxDimensions)
		strides, _ := list[int64]("strides", options.Strides, options.Ndim, tensor.MaxDimensions)
		if err != nil {
			return err
		}
		request.As = &tensor.Form{Code: options.TypeCode, Bits: options.TypeBits, Shape: shape, Strides: strides}
	}
	return withArray(id, func(h *array.Holder, a *array.Array) (err error) {
		*out, err = tensor.Export(a, request, h.Wait(time.Duration(timeoutNS)))
		return err
	})
}

func tensorImport(source uintptr, options *abi.Options, out *abi.Handle) error {
	if err := checkFlags(options.Flags, abi.FlagUnversioned|abi.FlagHasStream); err != nil {
		return err
	}
	a, err := tensor.Import(source, options.Flags&abi.FlagUnversioned != 0, streamOf(options.Flags, options.Stream))
	return giveForeign(out, a, err)
}
