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

// Sleep waits while the bell is 1, for at most limit. It naps for a fraction
// of the time waited so far, so that short waits end soon and long ones are cheap.
func Sleep(bell *atomic.Uint32, limit, waited time.Duration) {
	const shortest, longest = 20 * time.Microsecond, 20 * time.Millisecond
	for start, slept := time.Now(), time.Duration(0); bell.Load() == 1 && slept < limit; slept = time.Since(start) {
		// Go's own timers round short naps up to a millisecond.
		nap := unix.NsecToTimeval(int64(min(max((waited+slept)/4, shortest), longest, limit-slept)))
		_, _ = unix.Select(0, nil, nil, nil, &nap)
	}
}

// Wake has nothing to do, since a sleeper polls its bell.
func Wake(*atomic.Uint32) {}

// Anonymous is not to be had: a file with no name cannot be opened afresh.
func Anonymous(int64) (int, error) { return -1, errors.ErrUnsupported }

// PathsVia lists where a descriptor of some process may be found: nowhere.
func PathsVia(_, _ int) []string { return nil }

// PreferHugePages has no portable form.
func PreferHugePages([]byte) {}

// Reserve backs every page of a new mapping, so that none can fail later.
func Reserve(fd int, memory []byte) error { return Allocate(fd, int64(len(memory))) }

// Prefault maps pages that exist already, so that using them takes no fault.
func Prefault(memory []byte) { touch(memory) }
