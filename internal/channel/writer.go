package channel

import (
	"time"

	"arrowdev/arena"
	"arrowdev/internal/columnar/pack"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/memcopy"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry"
)

// Writer is an arena's writer that any thread may call.
type Writer struct {
	endpoint
	lane *arena.Writer
	// reader is the incarnation that has been given the definitions.
	reader      uint64
	definitions definitions
	chooser     memcopy.Chooser

	// These are kept between sends so that a send allocates nothing.
	plan    pack.Plan
	encoder encoder
	defined []*definition
	uses    []int64
	skip    []int
}

// OpenWriter claims a lane, or any with -1.
func (a *Arena) OpenWriter(lane int) (*Writer, error) {
	opened, err := a.Arena.OpenWriter(lane)
	if err != nil {
		return nil, err
	}
	wr := &Writer{lane: opened, reader: opened.ReaderIncarnation(), encoder: encoder{data: a.region.Address}}
	wr.init(a)
	return wr, nil
}

// Lane returns the lane's number.
func (wr *Writer) Lane() int { return wr.lane.Lane() }

// Wait starts a wait that Cancel and Close end.
func (wr *Writer) Wait(timeout time.Duration) wait.Wait { return wr.waits.Wait(timeout) }

// Begin opens a unit; a negative size is unknown.
func (wr *Writer) Begin(size int64, w wait.Wait) error {
	return wr.inTurn(w, func() error { return wr.begin(size, w) })
}

func (wr *Writer) begin(size int64, w wait.Wait) error {
	return w.InSlices(func(timeout time.Duration) error { return wr.lane.Begin(size, timeout) })
}

// Write copies bytes into the open unit, and returns their offset.
func (wr *Writer) Write(from uintptr, size int64, w wait.Wait) (offset int64, err error) {
	err = wr.inTurn(w, func() (err error) {
		offset, err = wr.write(from, size, w)
		return err
	})
	return offset, err
}

func (wr *Writer) write(from uintptr, size int64, w wait.Wait) (offset int64, err error) {
	err = w.InSlices(func(timeout time.Duration) (err error) {
		offset, err = wr.lane.Write(address.Bytes(from, size), timeout)
		return err
	})
	if err == nil {
		telemetry.HostCopy(size)
	}
	return offset, err
}

// Reserve takes bytes of the open unit, and returns their address and offset.
func (wr *Writer) Reserve(size int64, w wait.Wait) (at uintptr, offset int64, err error) {
	err = wr.inTurn(w, func() error {
		return w.InSlices(func(timeout time.Duration) (err error) {
			offset, err = wr.lane.Reserve(size, timeout)
			return err
		})
	})
	return wr.arena.region.Address + uintptr(offset), offset, err
}

// Commit makes the open unit readable as it is, and returns its span.
func (wr *Writer) Commit(tag uint64) (span int64, err error) {
	err = wr.promptly(func() (err error) {
		span, err = wr.lane.Commit(arena.Note{Tag: tag, Index: rawUnit})
		return err
	})
	return span, err
}

// Do makes, in its turn, a call on the lane that neither waits nor commits.
func (wr *Writer) Do(call func(*arena.Writer) error) error {
	return wr.promptly(func() error { return call(wr.lane) })
}

// Close gives up the lane. Call it once.
func (wr *Writer) Close() error {
	wr.shut()
	wr.definitions.clear()
	replaced, err := wr.definitions.takeReplaced(), wr.lane.Close()
	wr.gate.Leave()
	releaseSources(replaced)
	return err
}
