package trace

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
)

// shortestWait is that of the waits which are worth a slice, in nanoseconds.
const shortestWait = 20_000

// firstTrack is above any process's own id, which would make a track that process's main thread.
const firstTrack = 5_000_000

// entry is an event of the Trace Event Format, whose times are microseconds.
type entry struct {
	Name     string  `json:"name"`
	Phase    string  `json:"ph"`
	Category string  `json:"cat,omitempty"`
	Time     float64 `json:"ts"`
	Length   float64 `json:"dur,omitempty"`
	Process  int64   `json:"pid"`
	Track    int     `json:"tid"`
	ID       int     `json:"id,omitempty"`
	Local    *local  `json:"id2,omitempty"`
	Binding  string  `json:"bp,omitempty"`
	Args     any     `json:"args,omitempty"`
}

// local is an id within one process.
type local struct {
	ID int `json:"local"`
}

type details struct {
	Bytes    int64   `json:"bytes,omitempty"`
	Lane     *int32  `json:"lane,omitempty"`
	Sequence *uint64 `json:"sequence,omitempty"`
	// SinceSend is the time from the start of the unit's send.
	SinceSend float64 `json:"microseconds_since_send,omitempty"`
}

// spot is a time on a track.
type spot struct {
	pid   int64
	track int
	at    int64
}

// journey is what is known of one unit.
type journey struct {
	sent      spot
	began     int64
	committed int64
	bytes     int64
	// received is by process.
	received map[int64]spot
	// returned is when its last reader let go, and holders counts those that have not.
	returned int64
	holders  int
}

type trackKey struct {
	pid  int64
	name string
}

type renderer struct {
	out               *bufio.Writer
	encoder           *json.Encoder
	err               error
	origin            int64
	lastID, lastTrack int
	journeys          map[Unit]*journey
	// tracks has, for each name, its rows: an event that overlaps another gets the next.
	tracks map[trackKey][]row
	arenas map[uint32]int
}

type row struct {
	id   int
	busy int64
}

func render(w io.Writer, processes []process) error {
	r := renderer{out: bufio.NewWriter(w), journeys: map[Unit]*journey{}, tracks: map[trackKey][]row{}, arenas: map[uint32]int{}}
	r.encoder = json.NewEncoder(r.out)
	type placed struct {
		*Event
		process *process
	}
	var all []placed
	for k := range processes {
		p := &processes[k]
		for n := range p.events {
			if e := &p.events[n]; e.Start == 1 {
				e.Start = e.End
			}
			all = append(all, placed{&p.events[n], p})
		}
	}
	// A receive may begin, by waiting, before its send.
	happens := func(e placed) int64 { return cmp.Or(e.Middle, e.Start) }
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(happens(a), happens(b)) })
	for _, e := range all {
		r.origin = min(cmp.Or(r.origin, e.Start), e.Start)
	}
	_, _ = r.out.WriteString(`{"displayTimeUnit": "ns", "traceEvents": [` + "\n")
	for k := range processes {
		r.name(&processes[k])
	}
	held := map[*process]map[uintptr]hold{}
	for _, e := range all {
		if held[e.process] == nil {
			held[e.process] = map[uintptr]hold{}
		}
		r.event(e.Event, e.process, held[e.process])
	}
	r.occupancy()
	_, _ = r.out.WriteString("]}\n")
	return cmp.Or(r.err, r.out.Flush())
}

func (r *renderer) put(e entry) {
	if r.lastID > 0 {
		_ = r.out.WriteByte(',')
	}
	r.lastID++
	r.err = cmp.Or(r.err, r.encoder.Encode(e))
}

func (r *renderer) micro(at int64) float64 { return float64(at-r.origin) / 1000 }

func (r *renderer) name(p *process) {
	name := p.program
	if p.dropped > 0 {
		name += fmt.Sprintf(" (its first %d events are dropped)", p.dropped)
	}
	r.put(entry{Name: "process_name", Phase: "M", Process: p.pid, Args: map[string]string{"name": name}})
}

func (r *renderer) channel(u Unit) string {
	if r.arenas[u.Arena] == 0 {
		r.arenas[u.Arena] = len(r.arenas) + 1
	}
	return fmt.Sprintf("channel %d", r.arenas[u.Arena])
}

// slice draws a span of time, and returns where it starts.
func (r *renderer) slice(p *process, track, name string, from, to int64, args details) spot {
	to = max(to, from+2)
	key := trackKey{p.pid, track}
	k := slices.IndexFunc(r.tracks[key], func(row row) bool { return row.busy <= from })
	if k < 0 {
		r.lastTrack++
		k, r.tracks[key] = len(r.tracks[key]), append(r.tracks[key], row{id: firstTrack + r.lastTrack})
		r.put(entry{Name: "thread_name", Phase: "M", Process: p.pid, Track: r.tracks[key][k].id, Args: map[string]string{"name": track}})
	}
	row := &r.tracks[key][k]
	row.busy = to
	r.put(entry{Name: name, Phase: "X", Time: r.micro(from), Length: float64(to-from) / 1000, Process: p.pid, Track: row.id, Args: args})
	return spot{p.pid, row.id, from}
}

func (r *renderer) arrow(from, to spot) {
	if from.at == 0 || to.at < from.at {
		return
	}
	id := r.lastID
	r.put(entry{Name: "unit", Category: "unit", Phase: "s", Time: r.micro(from.at + 1), Process: from.pid, Track: from.track, ID: id})
	r.put(entry{Name: "unit", Category: "unit", Phase: "f", Binding: "e", Time: r.micro(to.at + 1), Process: to.pid, Track: to.track, ID: id})
}

// hold is a unit that a process has received and not yet returned.
type hold struct {
	receive *Event
	id      int
}

func (r *renderer) journeyOf(u Unit) *journey {
	if r.journeys[u] == nil {
		r.journeys[u] = &journey{received: map[int64]spot{}}
	}
	return r.journeys[u]
}

func (r *renderer) about(u Unit, bytes, at int64) details {
	args := details{Bytes: bytes, Lane: &u.Lane, Sequence: &u.Sequence}
	if began := r.journeyOf(u).began; began != 0 {
		args.SinceSend = float64(at-began) / 1000
	}
	return args
}

// afterWait draws the wait at the start of an event, if it is long enough, and returns where the rest starts.
func (r *renderer) afterWait(e *Event, p *process, track, name string) int64 {
	until := cmp.Or(e.Middle, e.End)
	if until-e.Start >= shortestWait {
		r.slice(p, track, name, e.Start, until, details{})
	}
	return until
}

func (r *renderer) event(e *Event, p *process, held map[uintptr]hold) {
	label := p.labels[e.Label]
	switch e.Kind {
	case Send, WriterWait:
		track := fmt.Sprintf("%s, writer %d", r.channel(e.Unit), e.Unit.Lane)
		if from := r.afterWait(e, p, track, "wait for space"); e.Kind == Send {
			j := r.journeyOf(e.Unit)
			j.sent = r.slice(p, track, "send", from, e.End, r.about(e.Unit, e.Bytes, 0))
			j.began, j.committed, j.bytes = e.Start, e.End, e.Bytes
		}
	case Receive, ReaderWait:
		track := r.channel(e.Unit) + ", reader"
		if from := r.afterWait(e, p, track, "wait for a message"); e.Kind == Receive {
			j := r.journeyOf(e.Unit)
			j.received[p.pid] = r.slice(p, track, "receive", from, e.End, r.about(e.Unit, e.Bytes, e.End))
			j.holders++
			r.arrow(j.sent, j.received[p.pid])
			held[e.Object] = hold{e, r.lastID}
			r.put(entry{Name: "hold", Category: "hold", Phase: "b", Time: r.micro(e.End), Process: p.pid, Local: &local{r.lastID}, Args: r.about(e.Unit, e.Bytes, e.End)})
		}
	case Return:
		if h, ok := held[e.Object]; ok {
			delete(held, e.Object)
			j := r.journeyOf(h.receive.Unit)
			j.returned, j.holders = e.End, j.holders-1
			r.put(entry{Name: "hold", Category: "hold", Phase: "e", Time: r.micro(max(e.End, h.receive.End)), Process: p.pid, Local: &local{h.id}})
		}
	case Transfer:
		if h, ok := held[e.Object]; ok {
			u := h.receive.Unit
			r.arrow(r.journeyOf(u).received[p.pid], r.slice(p, "transfers", label, e.Start, e.End, r.about(u, e.Bytes, e.Start)))
		} else {
			r.slice(p, "transfers", label, e.Start, e.End, details{Bytes: e.Bytes})
		}
	case EventWait:
		r.slice(p, "device waits", "wait for "+label, e.Start, e.End, details{Bytes: e.Bytes})
	case Fallback:
		r.slice(p, "fallbacks", "fallback: "+label, e.Start, e.End, details{Bytes: e.Bytes})
	case Work:
		if e.Unit.Arena == 0 {
			r.slice(p, "work", cmp.Or(label, "work"), e.Start, e.End, details{})
		} else {
			r.arrow(r.journeyOf(e.Unit).received[p.pid], r.slice(p, "work", cmp.Or(label, "work"), e.Start, e.End, r.about(e.Unit, 0, e.End)))
		}
	}
}

// occupancy draws the bytes in each lane, from each unit's commit to its return.
func (r *renderer) occupancy() {
	type change struct {
		at, bytes, pid int64
		lane           Unit
	}
	// A lane is read in order, so a unit before one that was received is gone, though its events may be dropped.
	lastRead := map[Unit]uint64{}
	for u, j := range r.journeys {
		if lane := (Unit{Arena: u.Arena, Lane: u.Lane}); len(j.received) > 0 {
			lastRead[lane] = max(lastRead[lane], u.Sequence)
		}
	}
	var changes []change
	for u, j := range r.journeys {
		lane := Unit{Arena: u.Arena, Lane: u.Lane}
		if j.committed == 0 || len(j.received) == 0 && u.Sequence < lastRead[lane] {
			continue
		}
		changes = append(changes, change{j.committed, j.bytes, j.sent.pid, lane})
		if j.returned != 0 && j.holders == 0 {
			changes = append(changes, change{max(j.returned, j.committed+1), -j.bytes, j.sent.pid, lane})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	levels := map[Unit]int64{}
	for _, c := range changes {
		levels[c.lane] += c.bytes
		name := fmt.Sprintf("%s, lane %d", r.channel(c.lane), c.lane.Lane)
		r.put(entry{Name: name, Phase: "C", Time: r.micro(c.at), Process: c.pid, Args: map[string]int64{"bytes": levels[c.lane]}})
	}
}
