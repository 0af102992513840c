package main

import (
	"arrowdev/abi"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/interop/ipc"
	"arrowdev/internal/stream"
)

func ipcOpen(path uintptr, out *abi.Handle) error {
	reader, err := ipc.Open(text(path))
	return giveStream(out, stream.New(reader), err)
}

func ipcOpenDescriptor(descriptor int32, out *abi.Handle) error {
	reader, err := ipc.OpenDescriptor(int(descriptor))
	return giveStream(out, stream.New(reader), err)
}

func ipcOpenCallback(read, seek, release, context uintptr, out *abi.Handle) error {
	reader, err := ipc.OpenCallbacks(ipc.Callbacks{Read: read, Seek: seek, Context: context})
	err = giveStream(out, stream.New(reader), err)
	if err == nil && release != 0 {
		reader.Closed = func() { foreign.Run(foreign.Closure(release, context)) }
	}
	return err
}

func ipcWrite(id abi.Handle, path uintptr, options *abi.IPCOptions, timeoutNS int64) error {
	return withRetained(streams, id, func(h *streamHandle) error {
		return ipc.Write(h.Stream, text(path), *options, func() wait.Wait { return h.within(timeoutNS) })
	})
}

func ipcWriteDescriptor(id abi.Handle, descriptor int32, options *abi.IPCOptions, timeoutNS int64) error {
	return withRetained(streams, id, func(h *streamHandle) error {
		return ipc.WriteDescriptor(h.Stream, int(descriptor), *options, func() wait.Wait { return h.within(timeoutNS) })
	})
}

func ipcWriteCallback(id abi.Handle, write, context uintptr, options *abi.IPCOptions, timeoutNS int64) error {
	return withRetained(streams, id, func(h *streamHandle) error {
		return ipc.WriteCallbacks(h.Stream, ipc.Callbacks{Write: write, Context: context}, *options, func() wait.Wait { return h.within(timeoutNS) })
	})
}
