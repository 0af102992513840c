package memcopy

import (
	"bytes"
	"math/rand/v2"
	"runtime/debug"
	"testing"

	"golang.org/x/sys/unix"

	"arrowdev/internal/host/address"
)

const largest = parallelFrom + 1<<20

var sizes = []int{
	0, 1, streamingKernelFrom, timedFrom, chunkSize, chunkSize + 1, streamingFrom + 77,
	parallelFrom, parallelFrom + 1, parallelFrom + chunkSize + 63,
}

func mapped(t *testing.T) []byte {
	memory, err := unix.Mmap(-1, 0, largest, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	return memory
}

func TestEveryKernelCopiesExactlyItsBytesAtAnyAlignment(t *testing.T) {
	source, target := mapped(t), mapped(t)
	_, _ = rand.NewChaCha8([32]byte{}).Read(source)
	defer func(lines, strings bool) { hasLineStores, hasQuickStrings = lines, strings }(hasLineStores, hasQuickStrings)
	for k, job := range []Job{{}, {}, {streams: true}, {streams: true}} {
		hasQuickStrings, hasLineStores = k == 0, hasLineStores && k < 3
		for _, size := range sizes {
			for _, at := range []int{0, 1, 63} {
				clear(target)
				job.Copy(address.Of(target[at:]), address.Of(source[5:]), int64(size))
				job.End()
				untouched := bytes.Count(target[:at], []byte{0}) + bytes.Count(target[at+size:], []byte{0})
				if !bytes.Equal(target[at:at+size], source[5:5+size]) || untouched != largest-size {
					t.Fatalf("kernel %d copied %d bytes at %d wrongly", k, size, at)
				}
			}
		}
	}
}

func TestAHoleInTheSourceIsAPanicInTheCaller(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	page := unix.Getpagesize()
	for _, size := range sizes[1:] {
		source, target := mapped(t), mapped(t)
		hole := source[size/2/page*page:][:page]
		if err := unix.Mprotect(hole, unix.PROT_NONE); err != nil {
			t.Fatal(err)
		}
		func() {
			defer func() {
				if fault, ok := recover().(interface{ Addr() uintptr }); !ok || fault.Addr()-address.Of(hole) >= uintptr(page) {
					t.Errorf("a copy of %d bytes gave %v", size, fault)
				}
			}()
			new(Chooser).Copy(target[:size], source)
		}()
	}
}
