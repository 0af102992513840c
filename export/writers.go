package main

import (
	"cmp"
	"time"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/channel"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/wire"
)

func writerOpen(id abi.Handle, lane int32, out *abi.Handle, claimed *int32) error {
	return withRetained(arenas, id, func(a *channel.Arena) error {
		w, err := a.OpenWriter(int(lane))
		if err != nil {
			return err
		}
		if *out, err = writers.Add(w); err != nil {
			_ = w.Close()
			return err
		}
		watchExit()
		set(claimed, int32(w.Lane()))
		return nil
	})
}

func checkBytes(name string, at uintptr, size int64) error {
	_, err := list[byte](name, at, size, layout.MaxBytes)
	return err
}

// zeroParts returns n parts to fill in, which are among few if that has room.
func zeroParts(few []channel.Part, n int) []channel.Part {
	if n <= len(few) {
		return few[:n]
	}
	return make([]channel.Part, n)
}

// fewParts stay on the stack.
const fewParts = 3

func send(id abi.Handle, given []abi.Part, tag uint64, timeoutNS int64) (err error) {
	w, err := writers.Get(id)
	parts := zeroParts(make([]channel.Part, fewParts), len(given))
	defer channel.ReleaseParts(parts)
	for k := 0; k < len(given) && err == nil; k++ {
		part := &parts[k]
		if given[k].Array != 0 {
			_, part.Array, err = shareArray(given[k].Array)
		} else {
			part.Address, part.Size = given[k].Data, given[k].Size
			err = checkBytes("a part", part.Address, part.Size)
		}
	}
	if err == nil {
		err = w.Send(parts, tag, w.Wait(time.Duration(timeoutNS)))
	}
	return err
}

func writerSend(id abi.Handle, parts uintptr, n int64, tag uint64, timeoutNS int64) error {
	given, err := list[abi.Part]("parts", parts, n, wire.MaxParts)
	if err != nil {
		return err
	}
	return send(id, given, tag, timeoutNS)
}

func writerSendArray(id, arrayID abi.Handle, timeoutNS int64) error {
	// As a part, a zero handle would mean no bytes.
	if _, err := arrays.Get(arrayID); err != nil {
		return err
	}
	return send(id, []abi.Part{{Array: arrayID}}, 0, timeoutNS)
}

func writerSendStream(id, streamID abi.Handle, tag uint64, timeoutNS int64) error {
	return with(writers, id, func(w *channel.Writer) error {
		return withRetained(streams, streamID, func(s *streamHandle) error {
			return w.SendStream(s.Stream, tag, w.Wait(time.Duration(timeoutNS)).CancelledWith(s.within(timeoutNS)))
		})
	})
}

func writerBeginUnit(id abi.Handle, size, timeoutNS int64) error {
	if size < -1 {
		return invalid("size is %d; pass -1 for a unit of unknown size", size)
	}
	return with(writers, id, func(w *channel.Writer) error { return w.Begin(size, w.Wait(time.Duration(timeoutNS))) })
}

func writerWriteBinary(id abi.Handle, data uintptr, nbytes, timeoutNS int64, offset *int64) error {
	return with(writers, id, func(w *channel.Writer) error {
		if err := checkBytes("data", data, nbytes); err != nil {
			return err
		}
		at, err := w.Write(data, nbytes, w.Wait(time.Duration(timeoutNS)))
		if err == nil {
			set(offset, at)
		}
		return err
	})
}

func writerReserve(id abi.Handle, nbytes, timeoutNS int64, data *uintptr, offset *int64) error {
	return with(writers, id, func(w *channel.Writer) error {
		reserved, at, err := w.Reserve(nbytes, w.Wait(time.Duration(timeoutNS)))
		if err == nil {
			*data = reserved
			set(offset, at)
		}
		return err
	})
}

func writerLend(id abi.Handle, nbytes, timeoutNS int64, data *uintptr, view *abi.Handle) error {
	return with(writers, id, func(w *channel.Writer) error {
		v, err := w.Lend(nbytes, w.Wait(time.Duration(timeoutNS)))
		if err != nil {
			return err
		}
		*data = v.Parts[0].Address
		return giveView(view, viewHandle{Received: channel.Holding(v)})
	})
}

func writerCommitUnit(id abi.Handle, tag uint64, span *int64) error {
	return with(writers, id, func(w *channel.Writer) error {
		committed, err := w.Commit(tag)
		if err == nil {
			set(span, committed)
		}
		return err
	})
}

func onLane(id abi.Handle, call func(*arena.Writer) error) error {
	return with(writers, id, func(w *channel.Writer) error { return w.Do(call) })
}

func writerAbortUnit(id abi.Handle) error { return onLane(id, (*arena.Writer).Abort) }

func writerReset(id abi.Handle) error { return with(writers, id, (*channel.Writer).Reset) }

func writerFinish(id abi.Handle) error { return with(writers, id, (*channel.Writer).Finish) }

func writerFail(id abi.Handle, why uintptr) error {
	return onLane(id, func(w *arena.Writer) error { return w.Fail(text(why)) })
}

func writerDescriptor(id abi.Handle, descriptor *int32) error {
	return onLane(id, func(w *arena.Writer) error {
		fd, err := w.Descriptor()
		if err == nil {
			*descriptor = int32(fd)
		}
		return err
	})
}

func writerCancel(id abi.Handle) error {
	return with(writers, id, func(w *channel.Writer) error {
		w.Cancel()
		return nil
	})
}

func writerAbandon(id abi.Handle, failure uintptr) error {
	why := ""
	if failure != 0 {
		why = cmp.Or(text(failure), "it gave no reason")
	}
	w, err := writers.Remove(id)
	if err != nil {
		return err
	}
	return w.Abandon(why)
}

func writerClose(id abi.Handle) error {
	w, err := writers.Remove(id)
	if err != nil {
		return err
	}
	return w.Close()
}
