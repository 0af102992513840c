package arena

import (
	"errors"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/arena/internal/platform"
)

// poller turns a bell into a readable pipe. It sleeps on the bell only from
// when a call times out until another is worth making, so a busy stream pays nothing.
type poller struct {
	// mu guards whatever look uses, and the fields below.
	mu        sync.Mutex
	pipe      [2]int
	signalled bool
	stopped   bool

	// look returns how long to sleep before the next look, or no more than zero
	// to make the pipe readable. Its argument is how long the poller has watched.
	look  func(watched time.Duration) time.Duration
	bell  bell
	armed chan struct{}
	done  chan struct{}
}

// start takes a first look and begins to watch.
func (p *poller) start(bell bell, look func(watched time.Duration) time.Duration) error {
	if err := p.openPipe(); err != nil {
		return systemError(err, "make a pipe to poll")
	}
	p.bell, p.look, p.armed, p.done = bell, look, make(chan struct{}, 1), make(chan struct{})
	if p.check(0) > 0 {
		p.armed <- struct{}{}
	}
	go p.run()
	return nil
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

func (p *poller) run() {
	defer close(p.done)
	for range p.armed {
		for start := now(); ; {
			value := p.bell.arm()
			watched := now() - start
			length := p.check(watched)
			if length <= 0 {
				break
			}
			platform.Sleep(p.bell.Uint32, value, length, watched)
		}
		p.bell.disarm()
	}
}

// check signals if look says so. It returns how long to sleep, or no more than
// zero if the watch is over.
func (p *poller) check(watched time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped || p.signalled {
		return 0
	}
	length := p.look(watched)
	if length <= 0 {
		_, _ = unix.Write(p.pipe[1], []byte{1})
		p.signalled = true
	}
	return length
}

// rearm empties the pipe and resumes the watch. It is called with mu held.
func (p *poller) rearm() {
	if !p.signalled {
		return
	}
	var drained [8]byte
	_, _ = unix.Read(p.pipe[0], drained[:])
	p.signalled = false
	select {
	case p.armed <- struct{}{}:
	default:
	}
}

func (p *poller) stop() {
	p.mu.Lock()
	p.stopped = true
	p.mu.Unlock()
	close(p.armed)
	ring(p.bell.Uint32)
	<-p.done
	p.closePipe()
}
