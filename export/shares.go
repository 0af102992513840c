package main

// #include "host.h"
import "C"

import (
	"syscall"
	"time"

	"arrowdev/abi"
	"arrowdev/internal/channel"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/handle"
	"arrowdev/internal/share"
	"arrowdev/internal/wire"
)

var shares = handle.NewTable[*share.Share]("share", nil)

var shareHost = share.Host{
	OpenSocket: func() (int, error) {
		fd := int(C.arrowdev_open_private_socket())
		if fd < 0 {
			return -1, syscall.Errno(-fd)
		}
		return fd, nil
	},
	CloseSocket: func(fd int) { C.arrowdev_close_private(C.int(fd)) },
}

func giveShare(out *abi.Handle, s *share.Share) (err error) {
	if *out, err = shares.Add(s); err != nil {
		s.Close()
	}
	return err
}

func withStore(id abi.Handle, call func(*share.Store) error) error {
	return with(shares, id, func(s *share.Share) error {
		store, err := s.Store()
		if err != nil {
			return err
		}
		defer store.Release()
		return call(store)
	})
}

func shareOpen(tokenOrName uintptr, out *abi.Handle) error {
	given := ""
	if tokenOrName != 0 {
		if given = text(tokenOrName); given == "" {
			return invalid("the name of shared data is empty")
		}
	}
	s, err := share.Open(given, shareHost)
	if err != nil {
		return err
	}
	return giveShare(out, s)
}

func shareWait(id abi.Handle, timeoutNS int64, mustBuild *int32) error {
	return with(shares, id, func(s *share.Share) error {
		builds, err := s.Wait(s.Within(time.Duration(timeoutNS)))
		*mustBuild = truth(builds)
		return err
	})
}

func shareAppend(id abi.Handle, message *abi.Message, timeoutNS int64) error {
	s, err := shares.Get(id)
	if err != nil {
		return err
	}
	given, err := list[abi.MessagePart]("parts", message.Parts, message.NParts, wire.MaxParts)
	switch {
	case err != nil:
		return err
	case message.StructSize == 0:
		return invalid("message is NULL")
	case message.Tag != 0:
		return invalid("an item has no tag; put it in a part")
	}
	if err := checkFlags(message.Flags, abi.FlagHasStream); err != nil {
		return err
	}
	parts := make([]channel.Part, len(given))
	defer channel.ReleaseParts(parts)
	if err := setParts(parts, given, message); err != nil {
		return err
	}
	return s.Append(message.Mark, parts, s.Within(time.Duration(timeoutNS)))
}

func shareFinish(id abi.Handle, tag uint64) error {
	return with(shares, id, func(s *share.Share) error { return s.Finish(tag) })
}

func shareFail(id abi.Handle, why uintptr) error {
	return with(shares, id, func(s *share.Share) error { return s.Fail(text(why)) })
}

func shareDescribe(id abi.Handle, info *abi.ShareInfo) error {
	return withStore(id, func(s *share.Store) error {
		info.Tag, info.Data, info.Size = s.Tag, address.Of(s.Bytes), int64(len(s.Bytes))
		info.Items, info.NItems = address.Of(address.Recast[byte](s.Items)), int64(len(s.Items))
		address.SetString(info.Token[:], s.Token())
		return nil
	})
}

func shareGet(id abi.Handle, index int64, message *abi.Message) error {
	return withStore(id, func(s *share.Store) error {
		v, err := s.Get(index)
		if err != nil {
			return err
		}
		h := viewHandle{Received: channel.Holding(v)}
		if err := h.list(message, nil); err != nil {
			h.close()
			return err
		}
		message.Parts = h.listing.Address
		return giveView(&message.View, h)
	})
}

func shareLocate(data uintptr, size int64, out *abi.Handle, offset *int64) error {
	store, at, err := share.Locate(data, size)
	if err != nil {
		return err
	}
	*offset = at
	return giveShare(out, share.Of(store))
}

func shareMap(id abi.Handle, offset, size int64, data *uintptr, view *abi.Handle) error {
	return withStore(id, func(s *share.Store) error {
		v, err := s.Map(offset, size)
		if err != nil {
			return err
		}
		*data = v.Parts[0].Address
		return giveView(view, viewHandle{Received: channel.Holding(v)})
	})
}

func shareClose(id abi.Handle) error {
	s, err := shares.Remove(id)
	if err == nil {
		s.Close()
	}
	return err
}
