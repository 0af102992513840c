package channel

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"arrowdev/arena"
	"arrowdev/internal/telemetry/trace"
)

// identityOf gives an arena the same number in every process.
func identityOf(info arena.Info) uint32 {
	var file unix.Stat_t
	// If this fails, the trace merely lacks arrows.
	_ = unix.Fstat(info.Descriptor, &file)
	return uint32(file.Ino) | 1<<31
}

// unitStats is what the writer's figures and trace need to know of the unit that it has open.
type unitStats struct {
	start, gotSpace int64
	copied, inPlace int64
}

// commit makes the open unit readable, and accounts for it.
func (wr *Writer) commit(note arena.Note) (span int64, err error) {
	if span, err = wr.lane.Commit(note); err != nil {
		return 0, err
	}
	a := &wr.unitStats
	wr.lane.Tally(a.copied+a.inPlace, a.copied)
	if a.start != 0 {
		trace.Record(trace.Event{Kind: trace.Send, Start: a.start, Middle: a.gotSpace, Bytes: span, Unit: wr.next})
	}
	wr.next.Sequence++
	return span, nil
}

func objectOf(unit *arena.Unit) uintptr { return uintptr(unsafe.Pointer(unit)) }

func traceReturn(unit *arena.Unit) {
	if trace.On() {
		trace.Instant(trace.Event{Kind: trace.Return, Object: objectOf(unit)})
	}
}

// Copied makes the owner of a unit's array an array.Auditor.
func (u *unitOwner) Copied(bytes int64, toDevice bool) uintptr {
	unit := (*arena.Unit)(u)
	if toDevice {
		unit.Tally(0, bytes)
	} else {
		unit.Tally(bytes, 0)
	}
	return objectOf(unit)
}

// Copied makes an extentRef an array.Auditor.
func (c *extentRef) Copied(bytes int64, toDevice bool) uintptr {
	return (*unitOwner)(c.extentCounts.unit).Copied(bytes, toDevice)
}
