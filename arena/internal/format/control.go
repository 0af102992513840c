package format

import (
	"encoding/binary"
	"runtime"
	"strings"
	"structs"
	"sync/atomic"
	"unsafe"
)

// Word is a shared 64-bit word. All its methods but Put and Publish are sequentially consistent.
// Package queue lists the pairs of release and acquire that are built on them.
type Word uint64

// Load reads the word. It is an acquire: no later access passes it, but an earlier plain read may fall behind it.
func (w *Word) Load() uint64 { return atomic.LoadUint64((*uint64)(w)) }

// Store writes the word. It is a release: whoever loads the new value also sees every earlier write.
func (w *Word) Store(v uint64) { atomic.StoreUint64((*uint64)(w), v) }

// Put writes the word in no order: it may be seen before an earlier Store. It is
// for figures and hints, and for words that a later Store publishes.
func (w *Word) Put(v uint64) { *w = Word(v) }

// Publish is only a release: it follows every earlier write, but a later read may pass it.
// x86 keeps that order by itself, and there Store costs a full fence.
func (w *Word) Publish(v uint64) {
	if runtime.GOARCH == "amd64" {
		w.Put(v)
	} else {
		w.Store(v)
	}
}

// Add adds to the word and returns the sum.
func (w *Word) Add(v uint64) uint64 { return atomic.AddUint64((*uint64)(w), v) }

// Swap replaces the word and returns what it held.
func (w *Word) Swap(v uint64) uint64 { return atomic.SwapUint64((*uint64)(w), v) }

// CompareAndSwap replaces the word if it holds old, and reports whether it did.
func (w *Word) CompareAndSwap(old, v uint64) bool {
	return atomic.CompareAndSwapUint64((*uint64)(w), old, v)
}

// Set turns on the bits of mask.
func (w *Word) Set(mask uint64) { atomic.OrUint64((*uint64)(w), mask) }

// Clear turns off the bits of mask.
func (w *Word) Clear(mask uint64) { atomic.AndUint64((*uint64)(w), ^mask) }

// Header is the arena-wide state. Words are grouped by who writes them and how
// often, 128 bytes apart, because processors fetch cache lines in pairs.
type Header struct {
	_        structs.HostLayout
	Geometry Geometry
	_        [16]byte

	Epoch         Word
	ShutDown      Word
	ReadersOpened Word
	// ReaderHome is the attachment of the latest reader, which may open another.
	ReaderHome  Word
	Attachments Word
	// Parked is set when the last process left a named arena in good order.
	Parked Word
	// Pressure rises when a writer is refused memory, to ask the other lanes for
	// what they are not using.
	Pressure Word
	// Created is in nanoseconds since 1970.
	Created Word
	// Emptied is set when the last process to leave has given back all of the file but this header.
	Emptied Word
	// Gate holds a Gate, and Refusals counts the writers that were turned away.
	Gate, Refusals Word
	// LanesUsed is how many lanes of an open arena have memory for their tables.
	LanesUsed Word
	// Creator has the bits CreatorHasRole and CreatorLeft.
	Creator Word
	// Serial numbers the candidates.
	Serial        Word
	ReadersClosed Word
	// Strangers is set once a process has attached that was neither forked from one that had the arena, nor invited.
	Strangers Word

	// A bell is not zero while someone sleeps on it, or is about to.
	ReaderBell atomic.Uint32
	PollBell   atomic.Uint32
	_          [248]byte

	Places [MaxReaders]Place

	// Candidates has a Candidate, or zero, in each slot.
	Candidates [128]Word
	// Note is why one of them failed. It belongs to the one whose serial is in NoteOwner.
	NoteOwner Word
	Note      [504 / 8]Word
}

// ReadNote returns the note of a candidate that was seen to have failed, unless the note is another's.
// Another may take it over during the read, so the text is loaded atomically: plain reads could
// fall behind the check of the owner.
func (h *Header) ReadNote(c Candidate) (text string, intact bool) {
	note, _, _ := strings.Cut(loadText(h.Note[:]), "\x00")
	return note, h.NoteOwner.Load() == c.Serial()
}

func loadText(words []Word) string {
	text := make([]byte, 0, 8*len(words))
	for i := range words {
		text = binary.NativeEndian.AppendUint64(text, words[i].Load())
	}
	return string(text)
}

// The bits of Header.Creator.
const (
	// CreatorHasRole is set once the creator has opened a writer or a reader.
	CreatorHasRole = 1 << iota
	// CreatorLeft is set when it has closed the arena.
	CreatorLeft
)

// Place is the state of one of an arena's readers.
type Place struct {
	// State holds a ReaderState.
	State     Word
	Epoch     Word
	BlockedNs Word
	Process   Word
}

// ReaderState is zero for a place that has had no reader.
//
//	32      1   0
//	| holder | open |
type ReaderState uint64

// NewReaderState packs a ReaderState.
func NewReaderState(holder uint32, open bool) ReaderState {
	if open {
		return ReaderState(holder)<<1 | 1
	}
	return ReaderState(holder) << 1
}

// Holder is the number of the place's latest reader, which marks its units and names its lock.
func (s ReaderState) Holder() uint32 { return uint32(s >> 1) }

// IsOpen reports whether that reader has yet to close. Whether it lives is for its lock to say.
func (s ReaderState) IsOpen() bool { return s&1 == 1 }

// LoadState reads the place's state.
func (p *Place) LoadState() ReaderState { return ReaderState(p.State.Load()) }

// A holder number is a count of readers above the place.
// The count starts above Proxy.
const (
	PlaceBits = 6
	// Proxy plus a place takes a broadcast's units for a reader that has gone.
	Proxy = 1 << PlaceBits
)

// Bytes returns h as it stands in the file, sharing h's memory.
func (h *Header) Bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(h)), unsafe.Sizeof(*h)) }

// Sizes within a lane's control block.
const (
	// SlotsPerLine is how many slots share a cache line of Group.Returned.
	SlotsPerLine = 512
	HintedLines  = MaxUnits / SlotsPerLine
	MessageSize  = 3584
	HistorySize  = 64
)

// Control is a lane's state.
type Control struct {
	_ structs.HostLayout

	// The writer changes these seldom.
	Status Word
	// ResetSequence and ResetEpoch say where the writer last called Reset.
	ResetSequence Word
	ResetEpoch    Word
	Restarts      Word
	// Backed is the lane's memory beyond Geometry.Reserved. It rises before memory
	// is taken, and falls after it is given back.
	Backed Word
	// Lengths says how much of each kind of table has memory, where that is more than was reserved.
	Lengths [TableKinds]Word
	// StepsMade numbers the steps. Trims rises whenever one loses granules.
	StepsMade, Trims Word
	// Announced is 1 if the latest writer was a candidate from its process's start, as its successor then will be.
	Announced Word
	// Boundary is how many units had been committed when a writer last marked one.
	Boundary Word
	// Process is the latest writer's.
	Process Word
	// WriterStalled is like a Cursor's Stalled.
	WriterStalled Word
	// CutOffIn is one more than the first epoch in which a shutdown refused a unit.
	CutOffIn Word
	_        [8]byte

	// The writer changes these with each unit; only figures and checks read them.
	Committed       Word
	OpenBytes       Word
	HighWater       Word
	SlotsUsed       Word
	WriterBlockedNs Word
	// Starved keeps changing while the writer waits for space, and is zero
	// once it has some. Its upper half is the writer's process.
	Starved Word
	// These are whatever the lane's writers have tallied.
	SentBytes, CopiedBytes Word
	_                      [64]byte

	// Cursor is that of the first place.
	Cursor

	WriterBell     atomic.Uint32
	WriterPollBell atomic.Uint32
	// WakeAt is a hint that the sleeping writer wants no wake before Taken reaches it.
	WakeAt Word
	_      [112]byte

	// Changed has a bit for each line of Group.Returned that is worth a look, and
	// lines that are HintedLines apart share one. It is a hint; the first line,
	// where a busy lane lives, needs none.
	Changed [HintedLines / 64]Word
	_       [112]byte

	// History keeps the last Status of replaced writers, by incarnation.
	History  [HistorySize]Word
	Messages [4]Message
}

// Cursor is how far one reader has come in a lane. The readers of a work queue
// share the first one's Taken.
type Cursor struct {
	// Taken is the sequence of the oldest unread unit.
	Taken Word
	// Reported is the last writer incarnation whose end the reader has dealt with.
	Reported Word
	// LostIn is one more than the epoch in which a loss was last reported.
	LostIn          Word
	ReaderBlockedNs Word
	// Units counts what the place's readers have taken.
	Units Word
	// Orphans counts the units that were returned for the place's dead readers.
	Orphans Word
	// The first lane has whatever the place's readers have tallied.
	CopiedBytes, UploadedBytes Word
	// Refusals, in the first lane, is how many of Header.Refusals have been reported.
	Refusals Word
	// Turn, in the first lane, is the lane that the reader tries first.
	Turn Word
	// Stalled, in the first lane, is 1 while the reader sleeps in a wait with no timeout, and no other thread of its process can run.
	Stalled Word
	_       [40]byte
}

// Message is what a failed writer had to say. A later writer may replace it
// during a read, so it is a sequence lock. The text is in atomic words, because
// plain accesses could move outside the two accesses to incarnation.
type Message struct {
	// incarnation is zero while text is being written.
	incarnation Word
	length      Word
	text        [MessageSize / 8]Word
}

// Write stores the first MessageSize bytes of a writer's text.
func (m *Message) Write(incarnation uint64, text string) {
	var padded [MessageSize]byte
	m.incarnation.Store(0)
	m.length.Store(uint64(copy(padded[:], text)))
	for i := range m.text {
		m.text[i].Store(binary.NativeEndian.Uint64(padded[8*i:]))
	}
	m.incarnation.Store(incarnation)
}

// Read returns the text of a writer that is known to have written it, unless a
// later one has overwritten it.
func (m *Message) Read(incarnation uint64) (text string, intact bool) {
	text = loadText(m.text[:])[:min(m.length.Load(), MessageSize)]
	return text, m.incarnation.Load() == incarnation
}

// Entry carries a unit to the reader in one cache line.
type Entry struct {
	// Stamp commits the unit: a checksum of the other words above the low 32
	// bits of its sequence plus one.
	Stamp Word
	// Slot holds, from the top, the first further extent's link (32 bits), the
	// slot (31) and the parity (1).
	Slot Word
	// Origin holds the writer's incarnation above its count of restarts.
	Origin Word
	Epoch  Word
	Offset Word
	Used   Word
	Tag    Word
	Index  Word
}

// Record describes one extent, which has a slot to itself so that it can return by itself.
// A new writer learns from the records what space is in use.
type Record struct {
	// State is twice the unit's sequence plus one, plus the parity. The extent is live
	// while its parity differs from the slot's bit in any Group.Returned.
	State    Word
	Offset   Word
	Reserved Word
	// Used is twice the bytes used, plus one if they continue the last binary of the extent
	// before. Only a migrated arena has such binaries.
	Used Word
	// Links holds Links, which are zero in a unit's first extent: its entry has what they would.
	Links Word
}

// Links leads from a later extent to its unit's first, and to the next. Each half is a slot plus one, or zero.
//
//	63    32 31    0
//	| first | next |
type Links uint64

// NewLinks packs Links.
func NewLinks(first, next uint64) Links { return Links(first<<32 | next) }

// First is the link to the unit's own slot.
func (l Links) First() uint64 { return uint64(l >> 32) }

// Next is the link to the next extent.
func (l Links) Next() uint64 { return uint64(uint32(l)) }
