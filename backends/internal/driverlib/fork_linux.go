package driverlib

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A forked child runs a fresh copy of this library beside its parent's drivers,
// so no variable of ours can tell it what the parent started. The name of an
// empty mapping can: it passes through fork, and not through exec.

func markPrefix(backend string) string { return "arrowdev." + backend + ".started-by." }

// MarkStarted notes that this process has started a backend's driver.
func MarkStarted(backend string) {
	file, err := unix.MemfdCreate(markPrefix(backend)+strconv.Itoa(os.Getpid()), unix.MFD_CLOEXEC)
	if err != nil {
		return // Without memfds a child cannot load its copy either.
	}
	_, _ = unix.Mmap(file, 0, 1, unix.PROT_NONE, unix.MAP_PRIVATE)
	_ = unix.Close(file)
}

// StartedByAncestor reports whether it was started before a fork, which no driver survives.
func StartedByAncestor(backend string) bool {
	mappings, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return false
	}
	own := markPrefix(backend) + strconv.Itoa(os.Getpid()) + " "
	return strings.Count(string(mappings), markPrefix(backend)) > strings.Count(string(mappings), own)
}
