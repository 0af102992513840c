package arena

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
	"arrowdev/internal/host/memory"
)

// Create makes an arena and reserves the memory of its capacity. It refuses with StatusBusy a name that
// is in use, and replaces an arena whose creator has gone. An open one that writers still use is taken over instead.
func Create(config Config, host Host) (*Arena, error) {
	g, err := config.geometry()
	if err != nil {
		return nil, err
	}
	maintainClosedArenas()
	f, err := createFile(config.Name, g, host)
	if err != nil {
		return nil, err
	}
	if f.takenOver {
		return takeOverFile(f, host)
	}
	a, err := initialize(f, g, host)
	if err != nil {
		if f.path != "" && f.stillNamed() {
			_ = unix.Unlink(f.path)
		}
		f.close(host)
	}
	return a, err
}

// createFile returns an empty file with its presence lock held exclusively.
func createFile(name string, g format.Geometry, host Host) (file, error) {
	switch {
	case name != "":
		path, err := pathOf(name)
		if err != nil {
			return file{}, err
		}
		return claimName(path, g, host)
	case !platform.Native:
		_, _ = clean(platform.Directory(), temporaryPrefix, host)
		return claimName(temporaryPath(g.ID), g, host)
	}
	fd, err := platform.Anonymous(g.FileSize())
	if err != nil {
		return file{}, systemError(err, "make %s of shared memory", Bytes(g.FileSize()))
	}
	f := file{fd: fd}
	if _, err = f.seize(host); err != nil {
		f.close(host)
	}
	return f, err
}

func claimName(path string, g format.Geometry, host Host) (file, error) {
	// Another creator or a cleaner holds the name exclusively only for a while.
	const patience = 2 * time.Second
	for start := time.Now(); time.Since(start) < patience; time.Sleep(time.Millisecond) {
		f, err := openNamed(path, unix.O_CREAT)
		if err != nil {
			return f, err
		}
		claimed, err := f.claim(g, host)
		if claimed {
			return f, nil
		}
		f.close(host)
		if err != nil && abi.StatusOf(err) != abi.StatusNotFound {
			return f, err
		}
	}
	return file{}, abi.Errorf(abi.StatusBusy, "another process is creating the arena %s; attach to it, or choose another name", path)
}

// claim reports false with no error if another try may succeed.
func (f *file) claim(g format.Geometry, host Host) (bool, error) {
	seized, err := f.seize(host)
	switch {
	case err != nil || !f.stillNamed():
		return false, err
	case !seized && platform.Probe(f.fd, format.LockPresence) == platform.Shared:
		return f.succeedCreator(g)
	case !seized:
		return false, nil
	}
	p, err := f.readPreamble()
	switch {
	case err != nil:
		return false, err
	case !p.isOurs():
		return false, errForeign(f.path)
	case p.fileSize == 0:
		return true, nil
	}
	if err := unix.Unlink(f.path); err != nil {
		return false, systemError(err, "remove the dead arena %s", f.path)
	}
	return false, nil
}

// layOutFile makes an empty file an arena that nobody has joined.
func layOutFile(f file, g format.Geometry, host Host) (*Arena, error) {
	if err := checkRoom(f, g); err != nil {
		return nil, err
	}
	if f.path != "" {
		if err := f.size(g.FileSize()); err != nil {
			return nil, systemError(err, "make %s a file of %s", f.path, Bytes(g.FileSize()))
		}
	}
	a, err := mapFile(f, g, host)
	if err != nil {
		return nil, err
	}
	if err = a.reserve(); err != nil {
		a.unmap()
		return nil, err
	}
	a.header.Geometry = g
	a.header.Created.Store(uint64(time.Now().UnixNano()))
	a.header.LanesUsed.Store(uint64(g.FirstLanes()))
	return a, nil
}

func initialize(f file, g format.Geometry, host Host) (*Arena, error) {
	a, err := layOutFile(f, g, host)
	if err != nil {
		return nil, err
	}
	if _, err = tryLock(f.private, format.LockCreator, platform.Exclusive); err == nil {
		// Joining turns the exclusive lock into a shared one, which lets others in.
		err = a.join()
	}
	if err != nil {
		a.unmap()
		return nil, err
	}
	a.becomeCreator()
	return a, nil
}

func (a *Arena) becomeCreator() {
	a.isCreator, a.sawCreator = true, true
	a.watchForks()
	a.maintainAllLanes()
}

// reserve gives a new arena the memory that it starts with.
func (a *Arena) reserve() error {
	err := platform.Reserve(a.file.fd, 0, a.memory[:a.geometry.Reserved()])
	// Writers and readers map the capacity for themselves, and `top` would count it twice.
	_ = platform.DropPages(a.Data())
	for i := 0; i < a.geometry.FirstLanes() && err == nil; i++ {
		err = a.reserveLane(&a.lanes[i])
	}
	if err != nil {
		return systemError(err, "reserve %s for the arena", Bytes(a.geometry.FirstSize()))
	}
	return nil
}

// size writes the magic number first, so that a file whose creator was killed
// is known for an arena and can be reclaimed.
func (f file) size(size int64) error {
	if err := unix.Fchmod(f.fd, 0o600); err != nil {
		return err
	}
	mark := format.Geometry{Magic: format.Magic}
	return platform.Retry(func() error {
		if _, err := unix.Pwrite(f.fd, mark.Bytes(), 0); err != nil {
			return err
		}
		return unix.Ftruncate(f.fd, size)
	})
}

func checkRoom(f file, g format.Geometry) error {
	size := g.FirstSize()
	if least := size + int64(g.FirstLanes())*2*format.Granule; g.Limit > 0 && g.Limit < least {
		return abi.Errorf(abi.StatusInvalidArgument, "a limit of %s leaves no room for units; give at least %s, or fewer writers",
			Bytes(g.Limit), Bytes(least))
	}
	if g.Growing() && size <= uncheckedSize {
		return nil
	}
	for _, limit := range MemoryLimits(f.directory()) {
		if limit.Free < size {
			need, have := contrast(size, limit.Free)
			return abi.Errorf(abi.StatusNoMemory,
				"the arena needs %s (%s with its tables) but %s has %s of its %s free; "+
					"lower the capacity or the number of writers, or raise that limit",
				Bytes(g.Capacity*int64(g.Lanes)), need, limit.Source, have, Bytes(limit.Total))
		}
	}
	return nil
}

const fileSystemSource = "the file system of "

// MemoryLimit is a bound, in bytes, that an arena is checked against.
type MemoryLimit = memory.Limit

// MemoryLimits lists the bounds on a named arena in a directory, or with "" on
// an anonymous one: the file system, the machine's memory and this process's
// cgroups, where the system shows them.
func MemoryLimits(directory string) []MemoryLimit {
	var limits []MemoryLimit
	if total, free := platform.Space(directory); total > 0 {
		limits = append(limits, MemoryLimit{Source: fileSystemSource + directory, Total: total, Free: free})
	}
	return append(limits, memory.Limits(os.DirFS("/"))...)
}
