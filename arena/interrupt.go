package arena

// Interrupt makes the wait in progress, or else the next one, time out at once.
// Any goroutine may call it. It suits a caller that has its own reasons to stop
// waiting, since one that comes too late costs only a repeated call.
func (w *Writer) Interrupt() { w.waiter.raise(&w.waiter.interrupted, w.arena) }

// Interrupt is as the writer's. It also makes the Descriptor readable.
func (r *Reader) Interrupt() {
	r.waiter.raise(&r.waiter.interrupted, r.arena)
	if r.arena.tryRetain() {
		defer r.arena.Release()
		ring(&r.arena.header.PollBell)
	}
}
