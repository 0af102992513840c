package trace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
)

// A job's rings are in a folder beside its trace. Each process holds a shared lock on a file there, which
// a fork does not inherit and a death releases. So a process that can lock it exclusively is alone.

const (
	// Variable names the file of a job that is traced from its start.
	Variable = "ARROWDEV_TRACE"
	// JoinVariable names the file of a trace that another process has started, and may have stopped.
	JoinVariable = "ARROWDEV_TRACE_JOIN"
	folderSuffix = ".parts"
)

var job struct {
	sync.Mutex
	path string
	lock *os.File
	// first says that this process began the trace.
	first bool
}

// Started is called when recording starts, for a host that can arrange to call Leave.
var Started = func() {}

func failure(path string, err error) error {
	if err == nil {
		return nil
	}
	return abi.Errorf(abi.StatusIO, "cannot write the trace %s: %v", path, err)
}

// FromEnvironment starts recording if the environment asks for it. Only its first call does anything.
var FromEnvironment = sync.OnceValue(func() error {
	if On() {
		return nil
	}
	if path := foreign.Getenv(JoinVariable); path != "" {
		// With no folder the trace is over.
		if _, err := os.Stat(path + folderSuffix); err == nil {
			return Start(path)
		}
	}
	if path := foreign.Getenv(Variable); path != "" {
		return Start(path)
	}
	return nil
})

func lock(file *os.File, kind int16, command int) error {
	_, err := wait.Retry(func() (int, error) { return 0, unix.FcntlFlock(file.Fd(), command, &unix.Flock_t{Type: kind}) })
	return err
}

// Start begins a trace, or joins the one that other processes are recording for the same path.
func Start(path string) (err error) {
	job.Lock()
	defer job.Unlock()
	if On() {
		return abi.Errorf(abi.StatusBusy, "this process is being traced to %s already", job.path)
	}
	if path == "" {
		return abi.Errorf(abi.StatusInvalidArgument, "the trace's path is empty")
	}
	if job.path, err = filepath.Abs(path); err == nil {
		err = join(job.path + folderSuffix)
	}
	return failure(path, err)
}

func join(folder string) error {
	if err := os.Mkdir(folder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := os.OpenFile(filepath.Join(folder, "lock"), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if job.first = lock(file, unix.F_WRLCK, unix.F_SETLK) == nil; job.first {
		err = removeRings(folder)
	}
	var r *ring
	// Nobody keeps the exclusive lock for longer than it takes to remove the rings.
	if err = errors.Join(err, lock(file, unix.F_RDLCK, unix.F_SETLKW)); err == nil {
		r, err = newRing(folder)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	job.lock = file
	active.Store(r)
	Started()
	return nil
}

func removeRings(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ringSuffix) {
			err = errors.Join(err, os.Remove(filepath.Join(folder, entry.Name())))
		}
	}
	return err
}

func removeFolder(folder string) error {
	return errors.Join(removeRings(folder), os.Remove(filepath.Join(folder, "lock")), os.Remove(folder))
}

// isAlone asks about a lock without taking it.
func isAlone() bool {
	probe := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(job.lock.Fd(), unix.F_GETLK, &probe) == nil && probe.Type == unix.F_UNLCK
}

// isOver reports whether another process has stopped the trace. A folder at its path is then a later trace's.
func isOver() bool {
	var lock unix.Stat_t
	return unix.Fstat(int(job.lock.Fd()), &lock) == nil && lock.Nlink == 0
}

// Flush writes the trace so far, if this process began it or is the last that records.
func Flush() error {
	job.Lock()
	defer job.Unlock()
	if !On() || isOver() || !job.first && !isAlone() {
		return nil
	}
	return Write(job.path)
}

// Leave is for a process that is exiting. The first and the last to record write the trace, and the last cleans up.
func Leave() error { return end(false) }

// Stop writes the trace and ends it. What other processes record from now on is lost.
func Stop() error { return end(true) }

func end(forAll bool) error {
	job.Lock()
	defer job.Unlock()
	r := active.Swap(nil)
	if r == nil {
		if forAll {
			return abi.Errorf(abi.StatusWrongState, "this process is not being traced")
		}
		return nil
	}
	defer r.retire()
	defer job.lock.Close()
	if isOver() {
		return nil
	}
	// Of two that leave at once, at least one must find itself alone.
	_ = lock(job.lock, unix.F_UNLCK, unix.F_SETLK)
	last := forAll || isAlone()
	if !last && !job.first {
		return nil
	}
	if err := Write(job.path); err != nil || !last {
		return err
	}
	return failure(job.path, removeFolder(job.path+folderSuffix))
}

// Write makes the trace at a path from the rings beside it. The file appears only when it is whole.
func Write(path string) error {
	folder := path + folderSuffix
	processes, err := readRings(folder)
	if err != nil {
		return failure(path, err)
	}
	file, err := os.CreateTemp(folder, "*.json")
	if err != nil {
		return failure(path, err)
	}
	defer os.Remove(file.Name())
	if err = errors.Join(render(file, processes), file.Chmod(0o644), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	return failure(path, err)
}
