// Package arena passes units of bytes from writer processes to readers
// through shared memory. It shares no lock between processes, so any of them
// may be killed at any point; docs/arena.md gives the rules.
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
	// memory has the control area, and after it any capacity.
	memory   []byte
	header   *format.Header
	lanes    []format.Lane
	places   []place
	reserved int64
	token    string
	// attachment numbers this Arena among all that have mapped the file, starting from creatorsAttachment.
	attachment uint64

	refs   atomic.Int64
	closed atomic.Bool
	// These decide what becomes of the arena once it is closed; see remnant.go.
	isRemnant, hadSoleReader, hasCopies atomic.Bool
	forksAtStart                        int64

	mu      sync.Mutex
	onUnmap []func()
	// endpoints counts the open writers and readers.
	endpoints int
	// readers has those that are open or hold units.
	readers []*Reader

	// mappings are the others that last as long as memory.
	mappingsMu sync.Mutex
	mappings   [][]byte

	tending tending
	steps   stepWatch
}

const creatorsAttachment = 1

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
	// Age is the time since the arena was created, or zero in format 1.
	Age time.Duration
}

// Info describes the arena.
func (a *Arena) Info() Info {
	g := a.geometry
	info := Info{
		Kind: Kind(g.Kind), Lanes: int(g.Lanes), Capacity: g.Capacity, SegmentSize: g.SegmentSize,
		MaxUnits: int(g.MaxUnits), Token: a.token, Descriptor: -1, FormatVersion: int(g.Origin),
		Limit: g.Limit, Reserved: g.SpareBase(0), Readers: g.Places(), Broadcast: g.Broadcast != 0,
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
func (a *Arena) Data() []byte { return a.memory[a.geometry.ControlSize():] }

// Shutdown ends every wait and refuses new units, in every process and for
// good. Committed units stay readable.
func (a *Arena) Shutdown() {
	if !a.tryRetain() {
		return
	}
	defer a.Release()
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
	a.stopTending()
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

// leave unlocks before it looks for others, so that of two processes that
// leave together at least one knows that it was the last.
func (a *Arena) leave() {
	if (a.header.Reader.Load() == 0 || a.severalReaders()) && a.header.ReaderHome.Load() == a.attachment {
		a.header.ReaderHome.Store(0)
	}
	unlock(a.file.private, format.LockAttachment+int64(a.attachment))
	unlock(a.file.private, format.LockPresence)
	switch {
	case a.file.path == "" || a.isLocked(format.LockPresence):
	case isTemporary(a.file.path):
		_ = unix.Unlink(a.file.path)
	// With nobody left, a reader that is still open has died.
	case a.header.Reader.Load()&1 == 0:
		a.trimAllLanes()
		a.header.Parked.Store(1)
	}
}

func (a *Arena) severalReaders() bool { return len(a.places) > 1 }

func (a *Arena) isShutDown() bool { return a.header.ShutDown.Load() != 0 }

// isLocked asks through the mapped descriptor, which holds no lock and so sees
// this process's locks as well as others'.
func (a *Arena) isLocked(at int64) bool { return platform.Probe(a.file.fd, at) != platform.Unlocked }

func (a *Arena) wakeReader() {
	ring(&a.header.ReaderBell)
	ring(&a.header.PollBell)
}

func (a *Arena) wakeWriters() {
	for i := range a.lanes {
		ringWriter(&a.lanes[i])
	}
}

func ringWriter(lane *format.Lane) {
	ring(&lane.WriterBell)
	ring(&lane.WriterPollBell)
}

// checkHeader notices random bytes over the header of a mapped arena.
func (a *Arena) checkHeader() error {
	if fault := a.tending.fault.Load(); fault != nil {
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
