package share

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	seals        = unix.F_SEAL_WRITE | unix.F_SEAL_GROW | unix.F_SEAL_SHRINK | unix.F_SEAL_SEAL
	socketFlags  = unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK
	receiveFlags = unix.MSG_CMSG_CLOEXEC
)

func createMemoryFile(label string) (int, error) {
	fd, err := unix.MemfdCreate(label, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return -1, systemError(err, "create a memory file for shared data")
	}
	// A memory file starts with every permission, and its owner may always change them.
	_ = unix.Fchmod(fd, 0o400)
	return fd, nil
}

// seal makes a file's bytes final, for every process.
func seal(fd int) error {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, seals)
	return err
}

func isSealed(fd int) bool {
	set, err := unix.FcntlInt(uintptr(fd), unix.F_GET_SEALS, 0)
	return err == nil && set&seals == seals
}

func openSocket() (int, error) { return unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|socketFlags, 0) }

func accept(listener int) (int, error) {
	fd, _, err := unix.Accept4(listener, socketFlags)
	return fd, err
}

func peerIsThisUser(socket int) bool {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	return err == nil && int(peer.Uid) == os.Geteuid()
}
