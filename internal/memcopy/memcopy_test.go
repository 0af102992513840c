package memcopy

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"golang.org/x/sys/unix"
)

func TestEveryKernelCopiesExactlyItsBytesAtAnyAlignment(t *testing.T) {
	const half = parallelFrom + 1<<20
	memory, err := unix.Mmap(-1, 0, 2*half, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Munmap(memory) }()
	source, target := memory[:half], memory[half:]
	_, _ = rand.NewChaCha8([32]byte{}).Read(source)
	for _, size := range []int{0, 1, libcFrom, streamingFrom + 77, parallelFrom, parallelFrom + 1, parallelFrom + chunkSize + 63} {
		for _, at := range []int{0, 1, 63} {
			clear(target)
			Copy(target[at:at+size], source[5:])
			untouched := bytes.Count(target[:at], []byte{0}) + bytes.Count(target[at+size:], []byte{0})
			if !bytes.Equal(target[at:at+size], source[5:5+size]) || untouched != half-size {
				t.Fatalf("%d bytes at %d were copied wrongly", size, at)
			}
		}
	}
}
