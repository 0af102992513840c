package share

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/internal/host/wait"
)

// The processes that want one name elect a leader by binding an abstract socket, which the kernel
// frees if the leader is killed. The others connect to it. The leader accepts them only at its end,
// and gives each the store's descriptor or the text of its failure. One that gets neither tries again.

// Host lets a program that forks keep the sockets from its children, where they
// would make a dead leader look alive. The zero value suits a Go program.
type Host struct {
	// OpenSocket opens a non-blocking Unix stream socket.
	OpenSocket  func() (int, error)
	CloseSocket func(fd int)
}

const (
	// The first byte of the leader's answer.
	answerStore, answerFailure = 's', 'f'
	// longestFailure leaves room in an arrowdev_error for the words before it.
	longestFailure = 3584
)

// election is one process's part in the election for a name.
type election struct {
	host Host
	name string
	// socket is listening if the process leads, connected if it follows, and otherwise -1.
	socket int
	leads  bool
}

// join makes this process the leader or a follower, unless a leader is just starting or ending.
func (e *election) join() (err error) {
	open := e.host.OpenSocket
	if open == nil {
		open = openSocket
	}
	if e.socket, err = open(); err != nil {
		e.socket = -1
		return systemError(err, "open a socket for the name of shared data")
	}
	address := &unix.SockaddrUnix{Name: fmt.Sprintf("@%s%d.%s", labelPrefix, os.Geteuid(), hashOf(e.name))}
	if err = unix.Bind(e.socket, address); err == nil {
		err = unix.Listen(e.socket, unix.SOMAXCONN)
		e.leads = err == nil
	} else if err == unix.EADDRINUSE { //nolint:errorlint // a bare errno
		if err = unix.Connect(e.socket, address); err == nil && !peerIsThisUser(e.socket) {
			e.leave()
			return abi.Errorf(abi.StatusBusy, "another user's process has taken the socket for the shared data %q; choose another name", e.name)
		}
	}
	if err == nil {
		return nil
	}
	e.leave()
	if err == unix.ECONNREFUSED || err == unix.EAGAIN { //nolint:errorlint // a bare errno
		return nil
	}
	return systemError(err, "claim the name of shared data")
}

// step waits for a while. It returns a store, or makes this process the leader, or times out.
func (e *election) step(timeout time.Duration) (*Store, error) {
	if e.socket < 0 {
		if err := e.join(); err != nil {
			return nil, err
		}
	}
	switch {
	case e.leads:
		// An earlier leader sealed its store before it gave up the socket, so none is missed.
		s, err := findByName(e.name)
		if s != nil {
			e.announce(s)
		} else if err != nil {
			e.leave()
		}
		return s, err
	case e.socket < 0:
		time.Sleep(min(timeout, time.Millisecond))
	default:
		milliseconds := int((min(timeout, wait.Slice) + time.Millisecond - 1) / time.Millisecond)
		if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(e.socket), Events: unix.POLLIN}}, milliseconds); n > 0 {
			if s, err := e.readAnswer(); s != nil || err != nil {
				return s, err
			}
		}
	}
	return nil, abi.Errorf(abi.StatusTimeout, "the shared data %q is still being built", e.name)
}

// readAnswer returns neither a store nor an error if the leader has gone without answering.
func (e *election) readAnswer() (*Store, error) {
	defer e.leave()
	answer, control := make([]byte, 1+longestFailure), make([]byte, unix.CmsgSpace(4))
	n, controlSize, _, _, err := unix.Recvmsg(e.socket, answer, control, receiveFlags)
	if err != nil || n == 0 {
		return nil, nil
	}
	if answer[0] == answerFailure {
		return nil, abi.Errorf(abi.StatusWriterFailed, "building the shared data %q failed: %s", e.name, strings.ToValidUTF8(string(answer[1:n]), ""))
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlSize]); len(messages) == 1 {
		if descriptors, _ := unix.ParseUnixRights(&messages[0]); len(descriptors) == 1 {
			return newStore(descriptors[0])
		}
	}
	return nil, nil
}

// announce gives every follower a descriptor of its own, which stays valid if the leader exits at once.
func (e *election) announce(s *Store) { e.answer([]byte{answerStore}, unix.UnixRights(s.fd)) }

func (e *election) announceFailure(why string) {
	e.answer(append([]byte{answerFailure}, why[max(0, len(why)-longestFailure):]...), nil)
}

func (e *election) answer(answer, control []byte) {
	defer e.leave()
	for e.leads {
		follower, err := accept(e.socket)
		if err != nil {
			return
		}
		if peerIsThisUser(follower) {
			// A follower that this does not reach holds another election.
			_ = unix.Sendmsg(follower, answer, control, nil, unix.MSG_NOSIGNAL)
		}
		_ = unix.Close(follower)
	}
}

func (e *election) leave() {
	if e.socket >= 0 && e.host.CloseSocket != nil {
		e.host.CloseSocket(e.socket)
	} else if e.socket >= 0 {
		_ = unix.Close(e.socket)
	}
	e.socket, e.leads = -1, false
}
