package wait

import (
	"sync"
	"sync/atomic"
)

// Gate is a lock that is waited for within a Wait, in order of arrival. Its
// zero value is open.
type Gate struct {
	// users counts the holder and those in the queue.
	users atomic.Int32
	mu    sync.Mutex
	queue []chan struct{}
}

// TryEnter takes the gate if it is free.
func (g *Gate) TryEnter() bool { return g.users.CompareAndSwap(0, 1) }

// Enter takes the gate.
func (g *Gate) Enter(w Wait) error {
	if g.TryEnter() {
		return nil
	}
	g.mu.Lock()
	if g.users.Add(1) == 1 {
		g.mu.Unlock()
		return nil
	}
	turn := make(chan struct{})
	g.queue = append(g.queue, turn)
	g.mu.Unlock()

	err := w.On("another thread's call on the same handle", turn)
	if err == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, queued := range g.queue {
		if queued == turn {
			g.queue = append(g.queue[:i], g.queue[i+1:]...)
			g.users.Add(-1)
			return err
		}
	}
	// The turn came after all.
	return nil
}

// Leave passes the gate to the next in the queue.
func (g *Gate) Leave() {
	if g.users.CompareAndSwap(1, 0) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.users.Add(-1) > 0 {
		close(g.queue[0])
		g.queue = g.queue[1:]
	}
}
