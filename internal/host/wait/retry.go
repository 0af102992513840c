package wait

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Retry repeats a system call for as long as signals interrupt it, since the host's handlers need not restart it.
func Retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
