package format

// Candidate is a process that has the arena and has yet to open a writer or a reader. Whether it
// lives is for its lock to say. export/candidates.c writes the process and the outcome too.
//
//	63     36 35    34 33  31       30        29      0
//	| serial | outcome | kind | presumed dead | process |
type Candidate uint64

// CandidateKind says how a candidate came by the arena.
type CandidateKind uint8

// The values of CandidateKind.
const (
	// Involved is a forked child that has to do with the arena: it has attached, or it is lost and the creator cannot replace it.
	Involved CandidateKind = iota
	// Handed is one whose parent has declared that it is to use the arena.
	Handed
	// Pooled is one that was not handed it, and that a pool ends or replaces at will.
	Pooled
	// Inherited is any other forked child, which may have nothing to do with it.
	Inherited
	// Invited was handed a descriptor, and so was meant to use it.
	Invited
	// Attached came by a name or a token, perhaps only to look.
	Attached
	// Needed has failed, and its parent has found that all who could replace it only wait for it.
	Needed
)

// Outcome is what a candidate has said of its end.
type Outcome uint8

// The values of Outcome.
const (
	Undecided Outcome = iota
	// Left has exited with status 0, or closed the arena.
	Left
	Failed
	// Vanished is an Inherited candidate that has ended, and nothing says how.
	Vanished
)

const presumedDead = 1 << 30

// Serials is how many serial numbers there are.
const Serials = 1 << 28

// NewCandidate packs a Candidate. The process is zero while it is unknown.
func NewCandidate(serial uint64, kind CandidateKind, process int) Candidate {
	return Candidate(serial<<36 | uint64(kind)<<31 | uint64(uint32(process)))
}

// Serial names the candidate, and its lock.
func (c Candidate) Serial() uint64 { return uint64(c) >> 36 }

// Outcome returns what the candidate has said.
func (c Candidate) Outcome() Outcome { return Outcome(c >> 34 & 3) }

// With returns c with another outcome.
func (c Candidate) With(outcome Outcome) Candidate { return c&^(3<<34) | Candidate(outcome)<<34 }

// Kind returns how the candidate came by the arena.
func (c Candidate) Kind() CandidateKind { return CandidateKind(c >> 31 & 7) }

// As returns c with another kind.
func (c Candidate) As(kind CandidateKind) Candidate { return c&^(7<<31) | Candidate(kind)<<31 }

// IsForked reports whether the candidate has had the arena since its fork.
func (c Candidate) IsForked() bool { return c.Kind() <= Inherited }

// Process is the candidate's process id.
func (c Candidate) Process() int { return int(c % presumedDead) }

// IsPresumedDead reports whether an end with no outcome is a death. Either the
// candidate has promised to record any other end, or the kernel has said so.
func (c Candidate) IsPresumedDead() bool { return c&presumedDead != 0 }

// PresumingDeath returns c with that answer.
func (c Candidate) PresumingDeath(dead bool) Candidate {
	if dead {
		return c | presumedDead
	}
	return c &^ presumedDead
}
