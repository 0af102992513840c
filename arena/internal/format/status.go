package format

// Phase is what a lane's writer last said of itself. Whether it still lives is
// for its file lock to say.
type Phase uint8

// The values of Phase.
const (
	PhaseUnclaimed Phase = iota
	// PhaseActive is a writer within an epoch.
	PhaseActive
	// PhaseRestingFirst is a writer that has ended its first epoch and begun no
	// other. It may well be a worker that lives for one epoch.
	PhaseRestingFirst
	// PhaseResting is a writer between two later epochs.
	PhaseResting
	PhaseClosed
	PhaseFailed
	// PhaseAbandoned is a writer that failed between two epochs. That matters only if nobody replaces it.
	PhaseAbandoned
)

// The largest values that a Status can hold.
const (
	MaxEpoch       = 1<<32 - 1
	MaxIncarnation = 1<<28 - 1
)

// Status is a lane's writer in one word, so that it changes in one store.
type Status uint64

// NewStatus packs a Status.
func NewStatus(incarnation, epoch uint64, phase Phase) Status {
	return Status(incarnation<<36 | epoch&MaxEpoch<<4 | uint64(phase))
}

// Incarnation counts the writers that the lane has had.
func (s Status) Incarnation() uint64 { return uint64(s) >> 36 }

// Epoch is that of the writer's next unit. It is done with all earlier ones.
func (s Status) Epoch() uint64 { return uint64(s) >> 4 & MaxEpoch }

// Phase returns the writer's phase.
func (s Status) Phase() Phase { return Phase(s & 15) }

// Attached reports whether the writer ought to be holding its lock.
func (s Status) Attached() bool { return s.Phase() >= PhaseActive && s.Phase() <= PhaseResting }

// Valid reports whether a writer could have stored s.
func (s Status) Valid() bool {
	return s == 0 || s.Incarnation() > 0 && s.Phase() > PhaseUnclaimed && s.Phase() <= PhaseAbandoned
}

// LoadStatus reads the lane's status.
func (c *Control) LoadStatus() Status { return Status(c.Status.Load()) }

// Gate decides, in one atomic step, between giving a reader the end of an epoch and letting
// another writer into that epoch.
//
//	63      32 31       0
//	| ended   | changes |
type Gate uint64

// HasEnded reports whether a reader has been given the end of an epoch, or of a later one.
func (g Gate) HasEnded(epoch uint64) bool { return epoch < uint64(g>>32) }

// OpenFrom returns the gate with every epoch before one ended, and no other.
func (g Gate) OpenFrom(epoch uint64) Gate { return Gate(epoch<<32) | Gate(uint32(g)) }

// FirstOpen is the earliest epoch that has not ended.
func (g Gate) FirstOpen() uint64 { return uint64(g >> 32) }

// Changed returns another value with the same ends, which makes a reader that is about to end an epoch look again.
func (g Gate) Changed() Gate { return g&^(1<<32-1) | Gate(uint32(g)+1) }

// The bytes of the arena's file that are locked to show who is alive.
const (
	// LockPresence is shared by every attachment, and exclusive while a named
	// arena is being made or removed.
	LockPresence = 0
	// LockCreator is held by the arena's creator until it has closed the arena.
	LockCreator = 1
	// LockReader plus the place is held by an open reader.
	LockReader = 2
	// LockWriter plus the lane is held by the lane's writer.
	LockWriter = 1 << 10
	// LockSpace plus the lane is held by whoever manages its memory: its writer,
	// or for a moment a process that maintains it while it has none.
	LockSpace = 1 << 11
	// LockHolder plus a reader's holder number is held until its last unit returns.
	LockHolder = 1 << 40
	// LockAttachment plus an attachment's number is held while it lasts.
	LockAttachment = 1 << 41
	// LockCandidate plus a candidate's serial is held by its process. The byte before
	// is shared by those that found no slot.
	LockCandidate = 1 << 42
	LockNoSlot    = LockCandidate - 1
	// LockChildren starts ChildLocks bytes for each holder number. One is held by each
	// forked child that uses that reader's units in place.
	LockChildren = 1 << 50
	ChildLocks   = 1 << 20
)
