package arena

import (
	"errors"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"arrowdev/arena/internal/platform"
)

// poller turns a bell into a readable pipe. It sleeps on the bell only from
// when Next finds nothing until there is something, so a busy stream pays nothing.
type poller struct {
	// mu guards the reader, and the fields below.
	mu        sync.Mutex
	pipe      [2]int
	lane      int
	signalled bool
	stopped   bool

	bell  *atomic.Uint32
	armed chan struct{}
	done  chan struct{}
}

// Descriptor returns a descriptor that is readable whenever Next would not
// block, and at times when it would. A Next that finds nothing clears it, and
// makes it follow the lane that was asked for. It stays the reader's.
func (r *Reader) Descriptor() (int, error) {
	if r.closed {
		return -1, errClosed("reader")
	}
	if r.poller == nil {
		p := &poller{bell: &r.arena.header.PollBell, lane: anyLane, armed: make(chan struct{}, 1), done: make(chan struct{})}
		if err := p.openPipe(); err != nil {
			return -1, systemError(err, "make a pipe to poll")
		}
		r.poller = p
		if !p.check(r) {
			p.armed <- struct{}{}
		}
		go p.run(r)
	}
	return r.poller.pipe[0], nil
}

func (p *poller) openPipe() error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(p.pipe[:]); err != nil {
		return err
	}
	unix.CloseOnExec(p.pipe[0])
	unix.CloseOnExec(p.pipe[1])
	err := errors.Join(unix.SetNonblock(p.pipe[0], true), unix.SetNonblock(p.pipe[1], true))
	if err != nil {
		p.closePipe()
	}
	return err
}

func (p *poller) closePipe() {
	_ = unix.Close(p.pipe[0])
	_ = unix.Close(p.pipe[1])
}

func (p *poller) run(r *Reader) {
	defer close(p.done)
	for range p.armed {
		start := now()
		for p.bell.Store(1); !p.check(r); p.bell.Store(1) {
			platform.Sleep(p.bell, longestSleep, now()-start)
		}
		p.bell.Store(0)
	}
}

// check signals if Next would not block, and reports whether the watch is over.
func (p *poller) check(r *Reader) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped || p.signalled {
		return true
	}
	if clock := now(); r.watch.patrol.due(clock) {
		r.patrol(p.lane, clock)
	}
	if found := r.look(p.lane); found.verdict != idle || found.err != nil || r.watch.alarm != nil || r.arena.isShutDown() {
		_, _ = unix.Write(p.pipe[1], []byte{1})
		p.signalled = true
	}
	return p.signalled
}

// rearm is called with mu held. Like nudge and stop, it accepts a nil poller.
func (p *poller) rearm(lane int) {
	if p == nil {
		return
	}
	if lane != p.lane {
		p.lane = lane
		p.nudge()
	}
	if p.signalled {
		var drained [8]byte
		_, _ = unix.Read(p.pipe[0], drained[:])
		p.signalled = false
		select {
		case p.armed <- struct{}{}:
		default:
		}
	}
}

// nudge has the poller look again, after a change that no writer will ring for.
func (p *poller) nudge() {
	if p != nil {
		ring(p.bell)
	}
}

func (p *poller) stop() {
	if p == nil {
		return
	}
	p.mu.Lock()
	p.stopped = true
	p.mu.Unlock()
	close(p.armed)
	p.nudge()
	<-p.done
	p.closePipe()
}
