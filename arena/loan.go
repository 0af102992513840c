package arena

import (
	"cmp"
	"sync"

	"arrowdev/arena/internal/platform"
)

// writerWindows is a writer's mappings, which cover every step of its lane. The writer reads the
// entries of its open unit with no lock, since nobody else changes those.
type writerWindows struct {
	mu sync.Mutex
	windows
	loans map[*Loan]bool
}

func (ws *writerWindows) mapStep(step Extent) ([]byte, error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w, err := ws.cover(step)
	if err != nil {
		return nil, err
	}
	return w.bytes(pagesOf(step)), nil
}

func (ws *writerWindows) unmapStep(step Extent) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	point(ws.entriesFor(step), nil)
}

func (ws *writerWindows) close() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.windows.close()
}

// Loan keeps some bytes of a writer's unit addressable until it is released.
type Loan struct {
	windows *writerWindows
	hold
}

// Lend makes a loan of bytes that have been reserved in the open unit.
func (w *Writer) Lend(offset, n int64) *Loan {
	ws := w.windows
	ws.mu.Lock()
	defer ws.mu.Unlock()
	loan := &Loan{ws, hold{Extent: Extent{Offset: offset, Size: n}}}
	if n > 0 {
		loan.attach(ws.at(offset))
		ws.loans[loan], w.loans = true, append(w.loans, loan)
	}
	return loan
}

// Release ends a loan. Any goroutine may call it, even after the writer has closed.
func (l *Loan) Release() {
	l.windows.mu.Lock()
	defer l.windows.mu.Unlock()
	if l.window != nil {
		delete(l.windows.loans, l)
		l.drop()
	}
}

// CopyLoans gives each unreleased loan of the open unit a copy of its pages, at the same addresses.
// Neither a reader nor a later unit then changes it, and what is written to it is not sent.
func (w *Writer) CopyLoans() (err error) {
	if len(w.loans) == 0 {
		return nil
	}
	ws := w.windows
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, loan := range w.loans {
		if loan.window != nil && !loan.copied {
			err = cmp.Or(err, ws.copyLoan(loan))
		}
	}
	return err
}

func (ws *writerWindows) copyLoan(loan *Loan) error {
	if old := loan.window; !old.isRetired() {
		fresh, err := ws.mapPages(Extent{Offset: old.offset, Size: int64(len(old.memory))})
		if err != nil {
			return err
		}
		ws.replace(old, fresh)
		var holds []*hold
		for other := range ws.loans {
			if other.window == old {
				holds = append(holds, &other.hold)
			}
		}
		unmapAll(ws.retire(old, holds))
	}
	if err := ws.makePrivate(loan.window); err != nil {
		return err
	}
	if err := platform.CopyPages(loan.window.bytes(pagesOf(loan.Extent))); err != nil {
		return systemError(err, "copy the %s that are still lent", Bytes(loan.Size))
	}
	loan.copied = true
	return nil
}
