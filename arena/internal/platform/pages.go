package platform

import (
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// writeZeros allocates blocks the slow way. It spares the first page, which
// has been written already.
func writeZeros(fd int, from, to int64) error {
	zeros := make([]byte, 1<<20)
	for at := max(from, 4096); at < to; {
		err := Retry(func() error {
			n, err := unix.Pwrite(fd, zeros[:min(int64(len(zeros)), to-at)], at)
			at += int64(max(n, 0))
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func touch(memory []byte) {
	for at := 0; at < len(memory); at += os.Getpagesize() {
		atomic.LoadUint32((*uint32)(unsafe.Pointer(&memory[at])))
	}
}

// touchToWrite writes to each page and changes nothing.
func touchToWrite(memory []byte) {
	for at := 0; at < len(memory); at += os.Getpagesize() {
		atomic.AddUint32((*uint32)(unsafe.Pointer(&memory[at])), 0)
	}
}
