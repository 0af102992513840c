package channel

import (
	"fmt"
	"slices"
	"time"

	"arrowdev/arena"
)

// figures is what a report is made from.
type figures struct {
	info    arena.Info
	lanes   []arena.LaneStats
	readers []arena.ReaderStats
}

// Report says in a few lines which side of an arena waits for which, how often its bytes were copied, and what to change.
func Report(a *arena.Arena) ([]string, error) {
	f := figures{info: a.Info(), lanes: make([]arena.LaneStats, a.Info().Lanes)}
	var err error
	for lane := range f.lanes {
		if f.lanes[lane], err = a.LaneStats(lane); err != nil {
			return nil, err
		}
	}
	for f.info.AnyWriters && len(f.lanes) > 1 && f.lanes[len(f.lanes)-1].State == arena.Unclaimed {
		f.lanes = f.lanes[:len(f.lanes)-1]
	}
	if f.readers, err = a.ReaderStats(); err != nil {
		return nil, err
	}
	return f.report(), nil
}

func (f *figures) total() (sum arena.LaneStats) {
	for _, lane := range f.lanes {
		sum.CommittedUnits += lane.CommittedUnits
		sum.UnreadUnits += lane.UnreadUnits
		sum.HeldBytes += lane.HeldBytes
		sum.WriterBlocked += lane.WriterBlocked
		sum.SentBytes += lane.SentBytes
		sum.CopiedBytes += lane.CopiedBytes
	}
	return sum
}

func (f *figures) report() (lines []string) {
	sum := f.total()
	if sum.CommittedUnits == 0 {
		lines = []string{"Nothing has been sent yet."}
	} else {
		verdict, advice := f.waits(sum)
		copies, copyAdvice := f.copies(sum)
		sent := fmt.Sprintf("%d messages with %v were sent in %v, and %d are unread.", sum.CommittedUnits, arena.Bytes(sum.SentBytes), f.info.Age.Round(time.Millisecond), sum.UnreadUnits)
		lines = []string{sent, verdict, copies, advice, copyAdvice}
	}
	for state, what := range []string{arena.Unclaimed: "has no writer", arena.Failed: "has failed", arena.Dead: "lost its writer, which died"} {
		if lane := slices.IndexFunc(f.lanes, func(l arena.LaneStats) bool { return int(l.State) == state }); what != "" && lane >= 0 && !f.info.AnyWriters {
			lines = append(lines, fmt.Sprintf("Lane %d %s.", lane, what))
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

func (f *figures) waits(sum arena.LaneStats) (verdict, advice string) {
	// Less than this is start-up, or noise.
	notable := max(20*time.Millisecond, f.info.Age/50)
	writer, reader := sum.WriterBlocked/time.Duration(len(f.lanes)), time.Duration(0)
	for _, stats := range f.readers {
		reader += stats.Blocked / time.Duration(len(f.readers))
	}
	times := fmt.Sprintf("a writer has waited %v for space, and a reader %v for a message.", writer.Round(time.Millisecond), reader.Round(time.Millisecond))
	switch {
	case max(writer, reader) < notable:
		return "Neither side waits: " + times, ""
	case reader > 3*writer:
		return "The reader waits for the writers: " + times, "Add writers, or make their work quicker. A quicker channel or reader will not help."
	case f.info.Capacity > 0 && 2*sum.HeldBytes > f.info.Capacity*int64(len(f.lanes)):
		return "The writers wait for space that the reader keeps: " + times,
			fmt.Sprintf("The reader holds %v. Let go of items sooner, or give the channel no capacity, so that it grows.", arena.Bytes(sum.HeldBytes))
	case writer > 3*reader:
		advice = "Make the reader's work quicker, or use fewer writers."
		if slowest := slices.IndexFunc(f.readers, func(r arena.ReaderStats) bool { return r.Slowest }); slowest >= 0 {
			advice = fmt.Sprintf("Reader %d, in process %d, is the slowest. Make its work quicker, or use fewer writers.", slowest, f.readers[slowest].Process)
		}
		return "The writers wait for the reader: " + times, advice
	case f.info.Capacity > 0:
		advice = "Work comes in bursts. Raise the capacity, or give the channel none, so that it grows."
	}
	return "Each side waits for the other in turn: " + times, advice
}

func (f *figures) copies(sum arena.LaneStats) (verdict, advice string) {
	if sum.SentBytes == 0 {
		return "", ""
	}
	delivered := float64(sum.SentBytes)
	if f.info.Broadcast {
		delivered *= float64(len(f.readers))
	}
	in, out, up := float64(sum.CopiedBytes)/float64(sum.SentBytes), 0.0, 0.0
	for _, reader := range f.readers {
		out += float64(reader.CopiedBytes) / delivered
		up += float64(reader.UploadedBytes) / delivered
	}
	verdict = fmt.Sprintf("Each byte took %.1f copies: %.1f to send, %.1f to receive and %.1f to a device.", in+out+up, in, out, up)
	// Copying small messages costs less than avoiding it.
	switch large := sum.SentBytes/sum.CommittedUnits >= 1<<20; {
	case large && up > 0.5 && out > 0.5:
		advice = "Uploads go through staging memory, since the device cannot pin the channel's. More writers will not make that quicker."
	case large && out > 0.5:
		advice = "The reader copies what it receives. Take views instead, from a channel that grows."
	case large && in > 0.5:
		advice = "To save the copy of a send, build messages in place."
	}
	return verdict, advice
}
