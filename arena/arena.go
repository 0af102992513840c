// Package arena passes units of bytes from writer processes to readers through shared memory.
// docs/arena.md gives the rules, and docs/internals/architecture.md the words.
//
// Each writer has a lane: a queue that only it appends to, and space that only it allocates. A reader takes a
// unit where it lies, and returns its space with one store. Who is alive is asked of the kernel, through file locks.
//
// The invariant is that no process ever waits for another to finish a change to shared memory. Each change takes
// effect by one atomic write, so any process may be killed at any point.
//
// Errors are *abi.Error. A timeout of zero polls and a negative one waits for ever.
package arena

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// Arena is one process's attachment to an arena. Any goroutine may use it.
type Arena struct {
	geometry format.Geometry
	host     Host
	file     file
	// memory has the control area and, with a capacity, all that is reserved.
	memory   []byte
	header   *format.Header
	lanes    []format.Lane
	places   []format.Place
	reserved int64
	token    string
	// attachment numbers this Arena among all that have mapped the file.
	attachment uint64
	// sawCreator is whether the creator was there when this attached, and announced whether this process was expected.
	isCreator, sawCreator, announced bool
	// writers counts those that are open, and refusals those that were turned away since the last.
	writers, refusals atomic.Int64
	// forks counts the children that have become candidates of an arena with no name.
	forks      atomic.Int64
	standstill standstill
	// shutDownHere is whether Shutdown was called on this attachment.
	shutDownHere atomic.Bool

	refs   atomic.Int64
	closed atomic.Bool
	// These decide what becomes of the arena once it is closed; see closed.go.
	isClosedWithViews, hadSoleReader, hasCopies atomic.Bool
	forksAtStart                                int64

	mu      sync.Mutex
	onUnmap []func()
	// endpoints counts the open writers and readers.
	endpoints int
	// readers has those that are open or hold units.
	readers []*Reader
	// candidate is set until this attachment has a role.
	candidate *candidate

	// mappings are the others that last as long as memory.
	mappingsMu sync.Mutex
	mappings   [][]byte

	maintenance maintenance
	steps       stepWatch
}

// Info describes an arena.
type Info struct {
	Kind  Kind
	Lanes int
	// Capacity and SegmentSize are zero in a growing arena.
	Capacity, SegmentSize int64
	MaxUnits              int
	// Token is what Attach takes, for as long as this attachment lasts.
	Token string
	// Descriptor is what AttachDescriptor takes. It stays the arena's.
	Descriptor int
	// FormatVersion is the format that the arena was created in.
	FormatVersion int
	Epoch         uint64
	ShutDown      bool
	// Memory is what the arena takes now, with its tables. Limit is zero if none was set.
	Memory, Limit int64
	// Reserved is the length of Data.
	Reserved  int64
	Readers   int
	Broadcast bool
	// AnyWriters is set if any number of writers may come and go. Lanes is then the most at one time.
	AnyWriters bool
	// Age is the time since the arena was created, or zero in format 1.
	Age time.Duration
}

// Info describes the arena.
func (a *Arena) Info() Info {
	g := a.geometry
	info := Info{
		Kind: Kind(g.Kind), Lanes: int(g.Lanes), Capacity: g.Capacity, SegmentSize: g.SegmentSize,
		MaxUnits: int(g.MaxUnits), Token: a.token, Descriptor: -1, FormatVersion: int(g.Origin),
		Limit: g.Limit, Reserved: g.SpareBase(0), Readers: g.Places(), Broadcast: g.Broadcast != 0, AnyWriters: a.isOpen(),
	}
	if a.tryRetain() {
		defer a.Release()
		info.Epoch, info.ShutDown, info.Memory = a.header.Epoch.Load(), a.isShutDown(), a.backed()
		info.Descriptor = a.file.fd
		if created := int64(a.header.Created.Load()); created != 0 {
			info.Age = max(time.Since(time.Unix(0, created)), 0)
		}
	}
	return info
}

// Data is the capacity of all lanes, with which the data region starts, and is empty in a growing
// arena. Units may lie beyond it, so reach their bytes through Writer.Bytes and Unit.Bytes.
func (a *Arena) Data() []byte { return a.memory[int64(len(a.memory))-a.geometry.SpareBase(0):] }

// Shutdown ends every wait and refuses new units, in every process and for
// good. Committed units stay readable. It is how an open arena ends.
func (a *Arena) Shutdown() {
	if !a.tryRetain() {
		return
	}
	defer a.Release()
	a.shutDownHere.Store(true)
	a.header.ShutDown.Store(1)
	a.wakeReader()
	a.wakeWriters()
}

// Close gives up the caller's reference. The mapping lasts until every writer,
// reader, unit and Retain has gone too.
func (a *Arena) Close() error {
	if a.closed.Swap(true) {
		return errClosed("arena")
	}
	a.countEndpoints(0)
	a.Release()
	return nil
}

// Retain keeps the mapping until a matching Release. The caller must hold a
// reference already.
func (a *Arena) Retain() { a.refs.Add(1) }

func (a *Arena) tryRetain() bool {
	for refs := a.refs.Load(); refs > 0; refs = a.refs.Load() {
		if a.refs.CompareAndSwap(refs, refs+1) {
			return true
		}
	}
	return false
}

// Release undoes a Retain.
func (a *Arena) Release() {
	if a.refs.Add(-1) != 0 {
		return
	}
	a.stopMaintenance()
	a.forgetChildren()
	a.mu.Lock()
	callbacks := a.onUnmap
	a.mu.Unlock()
	for _, callback := range slices.Backward(callbacks) {
		callback()
	}
	a.leave()
	a.giveBackFile()
	a.unmap()
	a.file.close(a.host)
}

func (a *Arena) unmap() {
	platform.Unmap(a.memory)
	unmapAll(a.mappings)
}

func (a *Arena) unmapWithArena(memory []byte) {
	a.mappingsMu.Lock()
	defer a.mappingsMu.Unlock()
	a.mappings = append(a.mappings, memory)
}

func (a *Arena) listReaders() []*Reader {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.readers)
}

// OnUnmap has callback run just before the mapping goes, on the goroutine that
// releases the last reference.
func (a *Arena) OnUnmap(callback func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.onUnmap = append(a.onUnmap, callback)
}

// retire follows the closing of the attachment and its last endpoint. Nobody waits for it from then on.
func (a *Arena) retire() {
	a.withdraw()
	if a.isCreator {
		a.header.Creator.Set(format.CreatorLeft)
		unlock(a.file.private, format.LockCreator)
	}
	unlock(a.file.private, format.LockAttachment+int64(a.attachment))
}

// leave unlocks before it looks for others, so that of two processes that
// leave together at least one knows that it was the last.
func (a *Arena) leave() {
	unlock(a.file.private, format.LockPresence)
	switch {
	case a.file.path == "" || a.isLocked(format.LockPresence):
	case isTemporary(a.file.path):
		_ = unix.Unlink(a.file.path)
	// With nobody left, a sole reader that is still open has died.
	case a.severalReaders() || !a.places[0].LoadState().IsOpen():
		a.trimAllLanes()
		a.header.Parked.Store(1)
	}
}

func (a *Arena) severalReaders() bool { return len(a.places) > 1 }

func (a *Arena) isOpen() bool { return a.geometry.Open != 0 }

func (a *Arena) isNamed() bool { return a.file.path != "" && !isTemporary(a.file.path) }

// usedLanes leaves out the lanes of an open arena that no writer has needed, whose tables are holes.
func (a *Arena) usedLanes() []format.Lane {
	if !a.isOpen() {
		return a.lanes
	}
	return a.lanes[:min(max(a.header.LanesUsed.Load(), 1), uint64(len(a.lanes)))]
}

func (a *Arena) isShutDown() bool { return a.header.ShutDown.Load() != 0 }

// isLocked asks through the mapped descriptor, which holds no lock and so sees
// this process's locks as well as others'.
func (a *Arena) isLocked(at int64) bool { return platform.Probe(a.file.fd, at) != platform.Unlocked }

func (a *Arena) wakeReader() {
	ring(&a.header.ReaderBell)
	ring(&a.header.PollBell)
}

func (a *Arena) wakeWriters() {
	for i := range a.usedLanes() {
		ringWriter(&a.lanes[i])
	}
}

func ringWriter(lane *format.Lane) {
	ring(&lane.WriterBell)
	ring(&lane.WriterPollBell)
}

// checkHeader notices random bytes over the header of a mapped arena.
func (a *Arena) checkHeader() error {
	if fault := a.maintenance.fault.Load(); fault != nil {
		return fault
	}
	if a.header.Geometry != a.geometry || a.header.Epoch.Load() > format.MaxEpoch || a.header.ShutDown.Load() > 1 {
		return abi.Errorf(abi.StatusDamaged, "the arena is damaged: its header was overwritten; create the arena again")
	}
	return nil
}

func (a *Arena) checkLane(lane, lowest int) error {
	if lane < lowest || lane >= len(a.lanes) {
		return abi.Errorf(abi.StatusInvalidArgument, "there is no lane %d: the arena's lanes are 0 to %d", lane, len(a.lanes)-1)
	}
	return nil
}
