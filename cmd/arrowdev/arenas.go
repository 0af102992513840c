package main

import (
	"fmt"
	"io"
	"time"

	"arrowdev/arena"
)

type arenaReport struct {
	Name          string       `json:"name"`
	Kind          string       `json:"kind"`
	FormatVersion int          `json:"format_version"`
	Capacity      arena.Bytes  `json:"capacity"`
	SegmentSize   arena.Bytes  `json:"segment_size"`
	MaxUnits      int          `json:"max_units"`
	Epoch         uint64       `json:"epoch"`
	ShutDown      bool         `json:"shut_down"`
	Lanes         []laneReport `json:"lanes"`
}

type laneReport struct {
	State          string        `json:"state"`
	UsedBytes      arena.Bytes   `json:"used_bytes"`
	HighWaterBytes arena.Bytes   `json:"high_water_bytes"`
	UnreadUnits    int64         `json:"unread_units"`
	HeldUnits      int64         `json:"held_units"`
	HeldBytes      arena.Bytes   `json:"held_bytes"`
	CommittedUnits int64         `json:"committed_units"`
	WriterBlocked  time.Duration `json:"writer_blocked_ns"`
	ReaderBlocked  time.Duration `json:"reader_blocked_ns"`
}

var (
	kindNames  = map[arena.Kind]string{arena.Pool: "pool", arena.Ring: "ring"}
	stateNames = map[arena.LaneState]string{
		arena.Unclaimed: "unclaimed", arena.Open: "open", arena.Finished: "finished", arena.Failed: "failed", arena.Dead: "dead",
	}
)

func inspect(name string) (report, error) {
	a, err := arena.Attach(name, 0, arena.Host{})
	if err != nil {
		return nil, err
	}
	defer a.Close()
	info := a.Info()
	result := arenaReport{
		Name: name, Kind: kindNames[info.Kind], FormatVersion: info.FormatVersion,
		Capacity: arena.Bytes(info.Capacity), SegmentSize: arena.Bytes(info.SegmentSize),
		MaxUnits: info.MaxUnits, Epoch: info.Epoch, ShutDown: info.ShutDown,
	}
	for lane := range info.Lanes {
		stats, err := a.LaneStats(lane)
		if err != nil {
			return nil, err
		}
		result.Lanes = append(result.Lanes, laneReport{
			State: stateNames[stats.State], UsedBytes: arena.Bytes(stats.UsedBytes), HighWaterBytes: arena.Bytes(stats.HighWaterBytes),
			UnreadUnits: stats.UnreadUnits, HeldUnits: stats.HeldUnits, HeldBytes: arena.Bytes(stats.HeldBytes),
			CommittedUnits: stats.CommittedUnits, WriterBlocked: stats.WriterBlocked, ReaderBlocked: stats.ReaderBlocked,
		})
	}
	return result, nil
}

func (r arenaReport) print(w io.Writer) {
	fmt.Fprintf(w, "%s: a %s with %s and at most %d units a lane; epoch %d; format %d\n",
		r.Name, r.Kind, r.Capacity, r.MaxUnits, r.Epoch, r.FormatVersion)
	if r.ShutDown {
		fmt.Fprintln(w, "It has been shut down.")
	}
	fmt.Fprintln(w, "lane\tstate\tused\thigh water\tunread\theld\theld bytes\tcommitted\twriter blocked\treader blocked")
	for i, l := range r.Lanes {
		fmt.Fprintf(w, "%d\t%s\t%s\t%s\t%d\t%d\t%s\t%d\t%s\t%s\n", i, l.State, l.UsedBytes, l.HighWaterBytes, l.UnreadUnits,
			l.HeldUnits, l.HeldBytes, l.CommittedUnits, l.WriterBlocked.Round(time.Millisecond), l.ReaderBlocked.Round(time.Millisecond))
	}
}

type cleanReport struct {
	Directory string   `json:"directory"`
	Removed   []string `json:"removed"`
}

func clean(operands []string) (report, error) {
	directory := arena.Directory()
	if len(operands) > 0 {
		directory = operands[0]
	}
	removed, err := arena.Clean(directory)
	return cleanReport{directory, append([]string{}, removed...)}, err
}

func (r cleanReport) print(w io.Writer) {
	for _, path := range r.Removed {
		fmt.Fprintln(w, "removed", path)
	}
	if len(r.Removed) == 0 {
		fmt.Fprintln(w, "no dead arena in", r.Directory)
	}
}
