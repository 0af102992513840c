package arena

import (
	"slices"
	"sync"

	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// Step is a run of the data region that got its memory at one time, and so can be
// pinned for a device as one. No extent crosses a step. The capacity of all lanes is
// one step, with ID 0.
type Step struct {
	Offset, Size int64
	// ID tells apart the steps that have had the same addresses.
	ID uint32
}

// stepWatch remembers the steps that StepOf has given out.
type stepWatch struct {
	mu    sync.Mutex
	onEnd []func(Step)
	lanes map[int]*givenSteps
}

type givenSteps struct {
	// steps is in order of offset, and was whole when the lane's Trims was trims.
	steps []Step
	trims uint64
}

// StepOf returns the step that holds a byte of a held or open unit. For any other
// offset it may return the zero Step.
func (a *Arena) StepOf(offset int64) Step {
	first := &a.lanes[0]
	if offset < 0 || offset >= first.SpareBase+int64(len(a.lanes))*first.Spare {
		return Step{}
	}
	if offset < first.SpareBase {
		return Step{Size: first.SpareBase}
	}
	lane := &a.lanes[(offset-first.SpareBase)/first.Spare]
	a.startMaintenance()
	w := &a.steps
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lanes == nil {
		w.lanes = map[int]*givenSteps{}
	}
	given := w.lanes[lane.Index]
	if given == nil {
		given = new(givenSteps)
		w.lanes[lane.Index] = given
	}
	w.check(lane, given)
	at, found := slices.BinarySearchFunc(given.steps, offset, func(s Step, offset int64) int {
		return int(s.Offset - offset + min(max(offset-s.Offset, 0), s.Size-1))
	})
	if found {
		return given.steps[at]
	}
	step := findStep(lane, offset)
	if step.Size > 0 {
		given.steps = slices.Insert(given.steps, at, step)
	}
	return step
}

// MapStep maps a step once more, at addresses that only the caller knows, until it calls unmap.
// A forked child does not inherit the mapping.
func (a *Arena) MapStep(step Step) (memory []byte, unmap func(), err error) {
	if memory, err = platform.Map(a.file.fd, a.lanes[0].DataOffset+step.Offset, step.Size, false); err != nil {
		return nil, nil, errMapping(err, step.Size)
	}
	platform.ExcludeFromForks(memory)
	return memory, func() { platform.Unmap(memory) }, nil
}

// OnStepEnd has callback hear of each step that StepOf gave out, once some or all of
// its memory has gone. That is from the background, or within the call of StepOf that
// would give an overlapping step, so callback must not call StepOf or wait for its caller.
//
// Units that are still held in the step keep their pages.
func (a *Arena) OnStepEnd(callback func(Step)) {
	a.steps.mu.Lock()
	defer a.steps.mu.Unlock()
	a.steps.onEnd = append(a.steps.onEnd, callback)
}

func (a *Arena) reportEndedSteps() {
	a.steps.mu.Lock()
	defer a.steps.mu.Unlock()
	for lane, given := range a.steps.lanes {
		a.steps.check(&a.lanes[lane], given)
	}
}

// check relies on a lane's manager marking granules before it counts a trim, and
// counting it before it uses them again.
func (w *stepWatch) check(lane *format.Lane, given *givenSteps) {
	// Acquire (trim).
	trims := lane.Trims.Load()
	if trims == given.trims {
		return
	}
	given.trims = trims
	given.steps = slices.DeleteFunc(given.steps, func(step Step) bool {
		if findStep(lane, step.Offset) == step {
			return false
		}
		for _, callback := range w.onEnd {
			callback(step)
		}
		return true
	})
}

func findStep(lane *format.Lane, offset int64) Step {
	usable := lane.Usable(format.ByGranule)
	numbers, from := lane.Steps()[:usable], int((offset-lane.SpareBase)/format.Granule)
	if from >= len(numbers) {
		return Step{}
	}
	id, to := numbers[from].Load(), from+1
	if id == 0 || id == format.Unusable {
		return Step{}
	}
	for from > 0 && numbers[from-1].Load() == id {
		from--
	}
	for to < len(numbers) && numbers[to].Load() == id {
		to++
	}
	return Step{lane.SpareBase + int64(from)*format.Granule, int64(to-from) * format.Granule, id}
}
