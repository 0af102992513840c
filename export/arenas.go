package main

import (
	"strings"
	"time"

	"arrowdev/abi"
	"arrowdev/arena"
	"arrowdev/internal/channel"
	"arrowdev/internal/host/address"
)

func giveArena(out *abi.Handle, a *arena.Arena, err error) error {
	if err != nil {
		return err
	}
	if *out, err = arenas.Add(channel.Over(a)); err != nil {
		_ = a.Close()
	}
	return err
}

func arenaCreate(options *abi.ArenaOptions, out *abi.Handle) error {
	if options.Name != 0 && text(options.Name) == "" {
		return invalid("name is empty; pass NULL for an anonymous arena")
	}
	if options.Broadcast&^1 != 0 {
		return invalid("broadcast must be 0 or 1, not %d", options.Broadcast)
	}
	a, err := arena.Create(arena.Config{
		Kind: arena.Kind(options.Kind), Lanes: int(options.Lanes), Capacity: options.Capacity,
		SegmentSize: options.SegmentSize, MaxUnits: int(options.MaxUnits), MemoSize: options.MemoSize, Name: text(options.Name),
		Limit: options.Limit, Readers: int(options.Readers), Broadcast: options.Broadcast == 1,
	}, arenaHost)
	return giveArena(out, a, err)
}

func arenaAttach(tokenOrName uintptr, timeoutNS int64, out *abi.Handle) error {
	a, err := arena.Attach(text(tokenOrName), time.Duration(timeoutNS), arenaHost)
	return giveArena(out, a, err)
}

func arenaAttachDescriptor(descriptor int32, out *abi.Handle) error {
	a, err := arena.AttachDescriptor(int(descriptor), arenaHost)
	return giveArena(out, a, err)
}

func arenaInvite(id abi.Handle, descriptor *int32) error {
	return withRetained(arenas, id, func(a *channel.Arena) error {
		fd, err := a.Invite()
		if err == nil {
			*descriptor = int32(fd)
		}
		return err
	})
}

func arenaDescribe(id abi.Handle, out *abi.ArenaInfo) error {
	return withRetained(arenas, id, func(a *channel.Arena) error {
		info := a.Info()
		out.Kind, out.Capacity, out.SegmentSize = abi.Kind(info.Kind), info.Capacity, info.SegmentSize
		out.Lanes, out.MaxUnits, out.Descriptor = int32(info.Lanes), int32(info.MaxUnits), int32(info.Descriptor)
		out.FormatVersion, out.ShutDown, out.Epoch = int32(info.FormatVersion), truth(info.ShutDown), info.Epoch
		if data := a.Data(); len(data) > 0 {
			out.Data, out.DataSize = address.Of(data), int64(len(data))
		}
		out.Limit, out.MemoryBytes, out.Readers, out.Broadcast = info.Limit, info.Memory, int32(info.Readers), truth(info.Broadcast)
		out.AnyWriters = truth(info.AnyWriters)
		address.SetString(out.Token[:], info.Token)
		return nil
	})
}

func arenaNoteEndlessWait(id abi.Handle, checkThreads int32, deserted *int32) error {
	return withRetained(arenas, id, func(a *channel.Arena) error {
		*deserted = truth(a.NoteEndlessWait(checkThreads != 0))
		return nil
	})
}

func arenaDescribeLane(id abi.Handle, lane int32, out *abi.LaneInfo) error {
	return withRetained(arenas, id, func(a *channel.Arena) error {
		stats, err := a.LaneStats(int(lane))
		out.State, out.UsedBytes, out.HighWaterBytes = abi.Lane(stats.State), stats.UsedBytes, stats.HighWaterBytes
		out.UnreadUnits, out.HeldUnits, out.HeldBytes, out.CommittedUnits = stats.UnreadUnits, stats.HeldUnits, stats.HeldBytes, stats.CommittedUnits
		out.WriterBlockedNS, out.ReaderBlockedNS = int64(stats.WriterBlocked), int64(stats.ReaderBlocked)
		return err
	})
}

func arenaDescribeReader(id abi.Handle, place int32, out *abi.ReaderInfo) error {
	return withRetained(arenas, id, func(a *channel.Arena) error {
		all, err := a.ReaderStats()
		if err != nil {
			return err
		}
		if place < 0 || int(place) >= len(all) {
			return invalid("there is no reader %d: the arena's readers are 0 to %d", place, len(all)-1)
		}
		stats := all[place]
		out.State, out.Process, out.Slowest = abi.Lane(stats.State), int32(stats.Process), truth(stats.Slowest)
		out.TakenUnits, out.UnreadUnits, out.LostUnits = stats.TakenUnits, stats.UnreadUnits, stats.LostUnits
		out.HeldUnits, out.HeldBytes, out.BlockedNS = stats.HeldUnits, stats.HeldBytes, int64(stats.Blocked)
		return nil
	})
}

func arenaReport(id abi.Handle, out *abi.Report) error {
	return withRetained(arenas, id, func(a *channel.Arena) error {
		lines, err := channel.Report(a.Arena)
		address.SetString(out.Text[:], strings.Join(lines, "\n"))
		return err
	})
}

func arenaShutdown(id abi.Handle) error {
	return withRetained(arenas, id, func(a *channel.Arena) error {
		a.Shutdown()
		return nil
	})
}

func arenaClose(id abi.Handle) error {
	a, err := arenas.Remove(id)
	if err != nil {
		return err
	}
	return a.Close()
}

func arenaUnlink(name uintptr) error { return arena.Unlink(text(name)) }
