package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"arrowdev/arena"
	"arrowdev/internal/channel"
)

type arenaReport struct {
	Name          string         `json:"name"`
	Kind          string         `json:"kind"`
	FormatVersion int            `json:"format_version"`
	Capacity      arena.Bytes    `json:"capacity"`
	SegmentSize   arena.Bytes    `json:"segment_size"`
	MaxUnits      int            `json:"max_units"`
	Epoch         uint64         `json:"epoch"`
	ShutDown      bool           `json:"shut_down"`
	Lanes         []laneReport   `json:"lanes"`
	Memory        arena.Bytes    `json:"memory_bytes"`
	Limit         arena.Bytes    `json:"limit"`
	Broadcast     bool           `json:"broadcast"`
	Readers       []readerReport `json:"readers"`
	Verdict       []string       `json:"verdict"`
}

type readerReport struct {
	State       string        `json:"state"`
	Process     int           `json:"process"`
	Slowest     bool          `json:"slowest"`
	TakenUnits  int64         `json:"taken_units"`
	UnreadUnits int64         `json:"unread_units"`
	HeldUnits   int64         `json:"held_units"`
	HeldBytes   arena.Bytes   `json:"held_bytes"`
	LostUnits   int64         `json:"lost_units"`
	Blocked     time.Duration `json:"blocked_ns"`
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
		Memory: arena.Bytes(info.Memory), Limit: arena.Bytes(info.Limit), Broadcast: info.Broadcast,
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
	readers, err := a.ReaderStats()
	if err != nil {
		return nil, err
	}
	for _, stats := range readers {
		result.Readers = append(result.Readers, readerReport{
			State: stateNames[stats.State], Process: stats.Process, Slowest: stats.Slowest, TakenUnits: stats.TakenUnits,
			UnreadUnits: stats.UnreadUnits, HeldUnits: stats.HeldUnits, HeldBytes: arena.Bytes(stats.HeldBytes),
			LostUnits: stats.LostUnits, Blocked: stats.Blocked,
		})
	}
	result.Verdict, err = channel.Report(a)
	return result, err
}

func (r arenaReport) print(w io.Writer) {
	shape := fmt.Sprintf("a %s with %s and at most %d units a lane", r.Kind, r.Capacity, r.MaxUnits)
	if r.Capacity == 0 {
		shape = fmt.Sprintf("a growing %s that takes %s", r.Kind, r.Memory)
	}
	if r.Limit > 0 {
		shape += fmt.Sprintf(" of its limit of %s", r.Limit)
	}
	fmt.Fprintf(w, "%s: %s; epoch %d; format %d\n", r.Name, shape, r.Epoch, r.FormatVersion)
	if r.ShutDown {
		fmt.Fprintln(w, "It has been shut down.")
	}
	fmt.Fprintln(w, "lane\tstate\tused\thigh water\tunread\theld\theld bytes\tcommitted\twriter blocked\treader blocked")
	for i, l := range r.Lanes {
		fmt.Fprintf(w, "%d\t%s\t%s\t%s\t%d\t%d\t%s\t%d\t%s\t%s\n", i, l.State, l.UsedBytes, l.HighWaterBytes, l.UnreadUnits,
			l.HeldUnits, l.HeldBytes, l.CommittedUnits, l.WriterBlocked.Round(time.Millisecond), l.ReaderBlocked.Round(time.Millisecond))
	}
	if len(r.Readers) > 1 {
		r.printReaders(w)
	}
	fmt.Fprintf(w, "\n%s\n", strings.Join(r.Verdict, "\n"))
}

func (r arenaReport) printReaders(w io.Writer) {
	if r.Broadcast {
		fmt.Fprintln(w, "\nEvery unit goes to every reader.")
	} else {
		fmt.Fprintln(w, "\nEach unit goes to one reader.")
	}
	fmt.Fprintln(w, "reader\tstate\tprocess\ttaken\tunread\theld\theld bytes\tlost\tblocked")
	for i, p := range r.Readers {
		fmt.Fprintf(w, "%d\t%s\t%d\t%d\t%d\t%d\t%s\t%d\t%s\n", i, p.State, p.Process, p.TakenUnits, p.UnreadUnits,
			p.HeldUnits, p.HeldBytes, p.LostUnits, p.Blocked.Round(time.Millisecond))
	}
	if i := slices.IndexFunc(r.Readers, func(p readerReport) bool { return p.Slowest }); i >= 0 {
		fmt.Fprintf(w, "The slowest is reader %d.\n", i)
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
