package arena

// BeforeSleep sets a function that each wait calls before it sleeps, and that ends the wait
// with its error. With Wake, it suits a caller that has its own reasons to stop waiting.
func (w *Writer) BeforeSleep(check func() error) { w.waiter.check = check }

// BeforeSleep is as the writer's.
func (r *Reader) BeforeSleep(check func() error) { r.waiter.check = check }

// Wake makes a wait that is asleep look again. Any goroutine may call it.
func (w *Writer) Wake() { w.waiter.wake(w.arena) }

// Wake is as the writer's.
func (r *Reader) Wake() { r.waiter.wake(r.arena) }
