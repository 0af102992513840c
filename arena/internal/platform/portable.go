//go:build !linux || portable

package platform

import (
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Native is whether anonymous memory and futexes are in use.
const Native = false

// Sleep waits while the bell holds a value, for at most limit. It naps for a fraction
// of the time waited so far, so that short waits end soon and long ones are cheap.
func Sleep(bell *atomic.Uint32, value uint32, limit, waited time.Duration) {
	const shortest, longest = 20 * time.Microsecond, 20 * time.Millisecond
	for start, slept := time.Now(), time.Duration(0); bell.Load() == value && slept < limit; slept = time.Since(start) {
		// Go's own timers round short naps up to a millisecond.
		nap := unix.NsecToTimeval(int64(min(max((waited+slept)/4, shortest), longest, limit-slept)))
		_, _ = unix.Select(0, nil, nil, nil, &nap)
	}
}

// Wake has nothing to do, since a sleeper polls its bell.
func Wake(*atomic.Uint32) {}

// OfferCore does nothing, so a spinning thread keeps its core until it is preempted.
func OfferCore() {}

// Anonymous is not to be had: a file with no name cannot be opened afresh.
func Anonymous(int64) (int, error) { return -1, errors.ErrUnsupported }

// PathsVia lists where a descriptor of some process may be found: nowhere.
func PathsVia(_, _ int) []string { return nil }

// PreferHugePages has no portable form.
func PreferHugePages([]byte) {}

// Reserve backs every page of a hole, which is mapped at memory, so that none can fail later.
func Reserve(fd int, offset int64, memory []byte) error {
	return Allocate(fd, offset, int64(len(memory)))
}

// Prefault maps pages that exist already, so that using them takes no fault.
func Prefault(memory []byte) { touch(memory) }

// PageMap stands for the means to tell which private pages were written. There is none.
type PageMap struct{}

// OpenPageMap cannot fail.
func OpenPageMap() PageMap { return PageMap{} }

// Close has nothing to do.
func (PageMap) Close() {}

// Written supposes that the pages were.
func (PageMap) Written([]byte) bool { return true }

// Forget drops what was written to pages of a private mapping, which lie at an offset in fd.
func Forget(fd int, offset int64, memory []byte) { _ = RemapPrivate(fd, offset, memory) }

// DropPages has no portable form.
func DropPages([]byte) error { return errors.ErrUnsupported }

// CopyPages gives whole pages of a private mapping their own memory, so that they no longer follow the file.
func CopyPages(memory []byte) error {
	touchToWrite(memory)
	return nil
}
