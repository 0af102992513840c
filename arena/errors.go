package arena

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
)

// Errors that a healthy loop meets again and again are made once.
var (
	errEnd           = abi.Errorf(abi.StatusEnd, "end of stream: the writers have finished and every unit has been read")
	errShutdown      = abi.Errorf(abi.StatusShutdown, "the arena has been shut down")
	errCancelled     = abi.Errorf(abi.StatusCancelled, "the wait was cancelled")
	errNothingUnread = abi.Errorf(abi.StatusTimeout, "no unit is ready")
	errStillShared   = errors.New("the pages could not be made copy-on-write")
)

func errClosed(what string) error { return abi.Errorf(abi.StatusWrongState, "the %s is closed", what) }

// systemError reports a failed system call; action completes "cannot ...".
func systemError(err error, action string, args ...any) error {
	status := abi.StatusIO
	switch {
	case errors.Is(err, fs.ErrNotExist):
		status = abi.StatusNotFound
	case errors.Is(err, unix.ENOMEM), errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT), errors.Is(err, unix.EFBIG):
		status = abi.StatusNoMemory
	case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ENFILE):
		status = abi.StatusLimit
	}
	return abi.Errorf(status, "cannot %s: %v", fmt.Sprintf(action, args...), err)
}

// Bytes is a size that prints in units fit for a person.
type Bytes int64

func (b Bytes) String() string {
	if b < 10<<10 {
		return fmt.Sprintf("%d bytes", int64(b))
	}
	value, unit := float64(b)/1024, 0
	for ; value >= 1024; unit++ {
		value /= 1024
	}
	return fmt.Sprintf("%s %ciB", strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0"), "KMGTPE"[unit])
}

// contrast prints two sizes so that they differ in print as they do in fact.
func contrast(a, b int64) (string, string) {
	if first, second := Bytes(a).String(), Bytes(b).String(); first != second {
		return first, second
	}
	return fmt.Sprintf("%d bytes", a), fmt.Sprintf("%d bytes", b)
}
