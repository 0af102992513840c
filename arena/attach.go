package arena

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
	"arrowdev/arena/internal/stored"
)

const (
	tokenPrefix = "arrowdev:"
	// A token gives the arena's id and inode, and a process and descriptor that
	// hold it. Its path, if it has one, follows.
	tokenFormat = tokenPrefix + "%x:%d:%d:%d:"
)

// Attach maps the arena that a token or a name stands for. It waits up to
// timeout for a named arena to be created, and then fails with StatusTimeout,
// or with StatusNotFound if it was not to wait.
func Attach(tokenOrName string, timeout time.Duration, host Host) (*Arena, error) {
	if strings.HasPrefix(tokenOrName, tokenPrefix) {
		return attachToken(tokenOrName, host)
	}
	path, err := pathOf(tokenOrName)
	if err != nil {
		return nil, err
	}
	for start := time.Now(); ; {
		a, err := attachPath(path, host)
		if abi.StatusOf(err) != abi.StatusNotFound || timeout == 0 {
			return a, err
		}
		waited := time.Since(start)
		nap := min(time.Millisecond+waited/4, longestSleep/2)
		if timeout > 0 {
			if waited >= timeout {
				return nil, abi.Errorf(abi.StatusTimeout, "no arena appeared in time: %v", err)
			}
			nap = min(nap, timeout-waited)
		}
		time.Sleep(nap)
	}
}

// AttachDescriptor maps the arena that fd is open on. The caller keeps fd.
func AttachDescriptor(fd int, host Host) (*Arena, error) {
	own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "cannot use descriptor %d: %v", fd, err)
	}
	return attachFile(file{fd: own, private: -1, path: platform.NameOf(own)}, host)
}

func attachPath(path string, host Host) (*Arena, error) {
	f, err := openNamed(path, 0)
	if err != nil {
		return nil, err
	}
	if err := f.checkInUse(); err != nil {
		f.close(host)
		return nil, err
	}
	return attachFile(f, host)
}

// checkInUse keeps a worker that starts early away from what a killed job left
// under the same name. It takes no lock, which would mislead a creator.
func (f file) checkInUse() error {
	presence := platform.Probe(f.fd, format.LockPresence)
	p, err := f.readPreamble()
	if err != nil {
		return err
	}
	if presence == platform.Exclusive && !stored.IsOld(p.Geometry) || presence == platform.Unlocked && p.isUnfinished() {
		return errUnfinished(f.path)
	}
	if err := p.Geometry.Check(p.fileSize); err != nil && !stored.IsOld(p.Geometry) {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	if presence == platform.Unlocked && (p.Parked == 0 || p.ShutDown != 0) {
		return abi.Errorf(abi.StatusNotFound,
			"the arena %s is dead: its processes have died or shut it down; create it again, or remove it with `arrowdev clean`", f.path)
	}
	return nil
}

func errUnfinished(path string) error {
	return abi.Errorf(abi.StatusNotFound, "the arena %s is not complete: it is being created or removed, or its creator died", path)
}

func attachToken(token string, host Host) (*Arena, error) {
	var id, inode uint64
	var pid, fd int
	if _, err := fmt.Sscanf(token, tokenFormat, &id, &inode, &pid, &fd); err != nil {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "%q is not an arena's token", token)
	}
	named := strings.SplitN(token, ":", strings.Count(tokenFormat, ":")+1)
	path := named[len(named)-1]
	for _, via := range append(platform.PathsVia(pid, fd), path) {
		// The descriptor may by now be anything, and opening some things has effects. A migration changes a name's inode.
		var stat unix.Stat_t
		if unix.Stat(via, &stat) != nil || stat.Ino != inode && via != path || stat.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		own, err := unix.Open(via, unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
		if err != nil {
			return nil, systemError(err, "open the arena of process %d", pid)
		}
		f := file{fd: own, private: -1, path: path}
		if p, err := f.readPreamble(); err == nil && (p.Geometry.ID == id || stat.Ino == inode && p.Geometry.Check(p.fileSize) != nil) {
			return attachFile(f, host)
		}
		f.close(host)
	}
	return nil, abi.Errorf(abi.StatusNotFound,
		"the token's arena cannot be reached: process %d has closed it, has gone, or is another user's or container's; "+
			"keep it open until every worker has attached, or use a named arena", pid)
}

// attachFile takes f over, even when it fails.
func attachFile(f file, host Host) (a *Arena, err error) {
	defer func() {
		if a == nil || a.file.fd != f.fd {
			f.close(host)
		}
	}()
	p, err := f.readPreamble()
	if err != nil {
		return nil, err
	}
	if stored.IsOld(p.Geometry) {
		if err := f.migrate(p.Geometry.Version, host); err != nil {
			return nil, err
		}
		return attachPath(f.path, host)
	}
	if err = p.Geometry.Check(p.fileSize); err != nil {
		return nil, err
	}
	if f.private, err = host.reopen(f.fd); err != nil {
		return nil, err
	}
	if a, err = mapAndJoin(f, p.Geometry, host); err != nil {
		return nil, err
	}
	a.sawCreator = a.isLocked(format.LockCreator)
	a.announce()
	a.watchForks()
	return a, nil
}

func mapAndJoin(f file, g format.Geometry, host Host) (*Arena, error) {
	a, err := mapFile(f, g, host)
	if err != nil {
		return nil, err
	}
	if err := a.join(); err != nil {
		a.unmap()
		return nil, err
	}
	return a, nil
}

func (a *Arena) watchForks() {
	if a.host.WatchForks != nil {
		a.host.WatchForks()
	}
	register(a)
}

func mapFile(f file, g format.Geometry, host Host) (*Arena, error) {
	stat, err := statRegular(f.fd)
	if err != nil {
		return nil, err
	}
	size := max(g.ControlSize(), g.Reserved())
	memory, err := platform.Map(f.fd, 0, size, false)
	if err != nil {
		return nil, errMapping(err, size)
	}
	if !g.Growing() {
		platform.PreferHugePages(memory)
	}
	a := &Arena{geometry: g, host: host, file: f, memory: memory, reserved: g.Reserved(), forksAtStart: process.forks.Load()}
	a.token = fmt.Sprintf(tokenFormat, g.ID, stat.Ino, os.Getpid(), f.fd) + f.path
	a.header, a.lanes = g.Overlay(memory, a.mapTable)
	a.places = a.header.Places[:g.Places()]
	a.maintenance.lanes = make([]maintainedLane, len(a.lanes))
	a.refs.Store(1)
	return a, nil
}

// mapTable is the lanes' format.Mapper.
func (a *Arena) mapTable(table format.Range) ([]byte, error) {
	if table.Offset+table.Size <= int64(len(a.memory)) {
		return a.memory[table.Offset:][:table.Size], nil
	}
	pages := pagesOf(Extent(table))
	memory, err := platform.Map(a.file.fd, pages.Offset, pages.Size, false)
	if err != nil {
		return nil, errMapping(err, pages.Size)
	}
	platform.ExcludeFromForks(memory)
	a.unmapWithArena(memory)
	return memory[table.Offset-pages.Offset:][:table.Size], nil
}

func errMapping(err error, size int64) error {
	return systemError(err, "map %s more of the arena, which a higher `ulimit -v` or vm.max_map_count may allow", Bytes(size))
}

// join shows this attachment to the other processes.
func (a *Arena) join() error {
	a.attachment = a.header.Attachments.Add(1) % format.LockHolder
	if _, err := tryLock(a.file.private, format.LockAttachment+int64(a.attachment), platform.Shared); err != nil {
		return err
	}
	present, err := tryLock(a.file.private, format.LockPresence, platform.Shared)
	if err != nil {
		return err
	}
	if !present {
		return errUnfinished(a.file.path)
	}
	if a.header.Emptied.Load() != 0 {
		return abi.Errorf(abi.StatusShutdown, "the arena is over: its reader and every other process have closed it")
	}
	a.header.Parked.Store(0)
	return nil
}
