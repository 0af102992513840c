package array

import (
	"arrowdev/abi"
	"arrowdev/internal/telemetry/trace"
)

// Auditor is an Owner that wants to know of each copy of its memory.
type Auditor interface {
	// Copied returns the memory's trace.Event.Object.
	Copied(bytes int64, toDevice bool) uintptr
}

// Audit accounts for a copy of a that was made, or started, since a time of trace.Now.
// staged is how many of its bytes the host copied on the way.
func (a *Array) Audit(copied *Array, staged, start int64) {
	var object uintptr
	if auditor, ok := a.Memory().Owner.(Auditor); ok {
		auditor.Copied(staged, false)
		object = auditor.Copied(copied.Slab.Size, !copied.Location.OnHost())
	}
	if start == 0 {
		return
	}
	verb := "copy"
	if a.Location.OnHost() && !copied.Location.OnHost() {
		verb = "upload"
	} else if !a.Location.OnHost() && copied.Location.OnHost() {
		verb = "download"
	}
	label := trace.Label(verb + " to " + copied.Location.String())
	trace.Record(trace.Event{Kind: trace.Transfer, Start: start, Bytes: copied.Slab.Size, Object: object, Label: label})
}

// knownSize leaves out the buffers whose size only the device can tell.
func (a *Array) knownSize() (size int64) {
	if a.Slab.Size > 0 {
		return a.Slab.Size
	}
	for i := range a.Nodes {
		for buffer := range a.Buffers(i) {
			size += max(buffer.Size, 0)
		}
	}
	return size
}

// FellBack records that the array was copied, or waited for, where that was not asked for.
func (a *Array) FellBack(why *abi.Error) {
	var size int64
	if trace.On() {
		size = a.knownSize()
	}
	a.Location.FellBack(why, size)
}

func (a *Array) traceWait(start int64) {
	if start != 0 {
		trace.Record(trace.Event{Kind: trace.EventWait, Start: start, Bytes: a.knownSize(), Label: trace.Label(a.Location.String())})
	}
}
