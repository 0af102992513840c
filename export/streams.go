package main

import (
	"cmp"
	"math"
	"time"

	"arrowdev/abi"
	"arrowdev/internal/array"
	"arrowdev/internal/interop/cstream"
	"arrowdev/internal/stream"
)

func streamImport(source *abi.ArrowDeviceArrayStream, out *abi.Handle) error {
	s, err := cstream.ImportDevice(source)
	return giveStream(out, s, err)
}

func streamImportCPU(source *abi.ArrowArrayStream, out *abi.Handle) error {
	s, err := cstream.Import(source)
	return giveStream(out, s, err)
}

func streamImportAsync(depth int32, handler *abi.ArrowAsyncDeviceStreamHandler, out *abi.Handle) error {
	s, err := cstream.ImportAsync(int(depth), handler)
	return giveStream(out, s, err)
}

func streamCreate(layoutID abi.Handle, members uintptr, n int64, out *abi.Handle) error {
	l, err := layouts.Get(layoutID)
	ids, listErr := list[abi.Handle]("arrays", members, n, math.MaxInt32)
	if err = cmp.Or(err, listErr); err != nil {
		return err
	}
	var all []*array.Array
	defer func() {
		for _, a := range all {
			a.Release()
		}
	}()
	for _, id := range ids {
		_, a, err := shareArray(id)
		if err != nil {
			return err
		}
		all = append(all, a)
	}
	s, err := stream.Of(l, all)
	return giveStream(out, s, err)
}

func streamTransfer(id abi.Handle, options *abi.TransferOptions, prefetch int32, out *abi.Handle) error {
	return withRetained(streams, id, func(h *streamHandle) error {
		request, err := requestOf(options)
		if err != nil {
			return err
		}
		s, err := stream.Transfer(h.Stream, request, int(prefetch))
		return giveStream(out, s, err)
	})
}

func streamLayout(id abi.Handle, timeoutNS int64, out *abi.Handle) error {
	return withRetained(streams, id, func(h *streamHandle) error {
		l, err := h.Layout(h.within(timeoutNS))
		if err == nil {
			*out, err = layouts.Add(l)
		}
		return err
	})
}

func streamNext(id abi.Handle, timeoutNS int64, out *abi.Handle) error {
	return withRetained(streams, id, func(h *streamHandle) error {
		a, err := h.Next(h.within(timeoutNS))
		return giveArray(out, a, err)
	})
}

// exportWith runs an export that takes one flag.
func exportWith(id abi.Handle, options *abi.Options, flag abi.Flag, export func(h *streamHandle, flagged bool) error) error {
	if err := checkFlags(options.Flags, flag); err != nil {
		return err
	}
	return withRetained(streams, id, func(h *streamHandle) error { return export(h, options.Flags != 0) })
}

func streamExport(id abi.Handle, options *abi.Options, timeoutNS int64, target *abi.ArrowDeviceArrayStream) error {
	return exportWith(id, options, abi.FlagFinished, func(h *streamHandle, finished bool) error {
		return cstream.ExportDevice(h.Stream, finished, h.within(timeoutNS), target)
	})
}

func streamExportCPU(id abi.Handle, options *abi.Options, timeoutNS int64, target *abi.ArrowArrayStream) error {
	return exportWith(id, options, abi.FlagAllowCopy, func(h *streamHandle, allowCopy bool) error {
		return cstream.Export(h.Stream, allowCopy, time.Duration(timeoutNS), target)
	})
}

func streamExportAsync(id abi.Handle, options *abi.Options, handler *abi.ArrowAsyncDeviceStreamHandler) error {
	return exportWith(id, options, abi.FlagFinished, func(h *streamHandle, finished bool) error {
		return cstream.ExportAsync(h.Stream, finished, handler)
	})
}

func streamCancel(id abi.Handle) error {
	return withRetained(streams, id, func(h *streamHandle) error {
		h.Cancel()
		return nil
	})
}

func streamClose(id abi.Handle) error {
	h, err := streams.Remove(id)
	if err == nil {
		h.waits.Close()
		h.Release()
	}
	return err
}
