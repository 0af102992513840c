package format

// Prospect is a process that has the arena and has yet to open a writer or a reader. Whether it
// lives is for its lock to say. export/prospects.c writes the process and the outcome too.
//
//	63     36 35    34 33  32 31      0
//	| serial | outcome | kind | process |
type Prospect uint64

// ProspectKind says how a prospect came by the arena.
type ProspectKind uint8

// The values of ProspectKind.
const (
	// Inherited is a forked child, which may have nothing to do with the arena.
	Inherited ProspectKind = iota + 1
	// Invited was handed a descriptor, and so was meant to use it.
	Invited
	// Attached came by a name or a token, perhaps only to look.
	Attached
)

// Outcome is what a prospect has said of its end.
type Outcome uint8

// The values of Outcome.
const (
	Undecided Outcome = iota
	// Left has exited with status 0, or closed the arena.
	Left
	Failed
)

// Serials is how many serial numbers there are.
const Serials = 1 << 28

// NewProspect packs a Prospect. The process is zero while it is unknown.
func NewProspect(serial uint64, kind ProspectKind, process int) Prospect {
	return Prospect(serial<<36 | uint64(kind)<<32 | uint64(uint32(process)))
}

// Serial names the prospect, and its lock.
func (p Prospect) Serial() uint64 { return uint64(p) >> 36 }

// Outcome returns what the prospect has said.
func (p Prospect) Outcome() Outcome { return Outcome(p >> 34 & 3) }

// With returns p with another outcome.
func (p Prospect) With(outcome Outcome) Prospect { return p&^(3<<34) | Prospect(outcome)<<34 }

// Kind returns how the prospect came by the arena.
func (p Prospect) Kind() ProspectKind { return ProspectKind(p >> 32 & 3) }

// Process is the prospect's process id.
func (p Prospect) Process() int { return int(uint32(p)) }
