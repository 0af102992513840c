package arena

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

const (
	namePrefix = "arrowdev."
	// temporaryPrefix marks the files that stand in for anonymous memory where
	// there is none. No plain name maps to it.
	temporaryPrefix = "arrowdev-anonymous."
)

// file is an arena's open file.
type file struct {
	// fd is mapped and may be inherited or passed on, so it holds no lock.
	fd int
	// private holds this attachment's locks, or is -1.
	private int
	// path is empty if the file has none.
	path string
	// takenOver is set if a creator has found its arena there already.
	takenOver bool
}

func (f file) close(host Host) {
	if f.private >= 0 {
		host.closePrivate(f.private)
	}
	_ = unix.Close(f.fd)
}

// directory is empty for a file with no path.
func (f file) directory() string {
	if f.path == "" {
		return ""
	}
	return filepath.Dir(f.path)
}

func unlock(fd int, at int64) { _, _ = platform.SetLock(fd, at, platform.Unlocked) }

func tryLock(fd int, at int64, to platform.Lock) (bool, error) {
	locked, err := platform.SetLock(fd, at, to)
	if err != nil {
		return false, systemError(err, "lock the arena's file, whose file system must support locks")
	}
	return locked, nil
}

// pathOf turns a plain name into a path, and makes a path absolute.
func pathOf(name string) (string, error) {
	switch {
	case name == "" || strings.ContainsRune(name, 0) || strings.HasPrefix(name, tokenPrefix):
		return "", abi.Errorf(abi.StatusInvalidArgument, "%q cannot name an arena; give a plain name or a path", name)
	case !strings.Contains(name, "/"):
		return filepath.Join(platform.Directory(), namePrefix+name), nil
	}
	path, err := filepath.Abs(name)
	if err != nil {
		return "", systemError(err, "find %s", name)
	}
	return path, nil
}

func temporaryPath(id uint64) string {
	return filepath.Join(platform.Directory(), fmt.Sprintf("%s%016x", temporaryPrefix, id))
}

func isTemporary(path string) bool { return strings.HasPrefix(filepath.Base(path), temporaryPrefix) }

// openNamed opens a regular file that no other user could have planted.
func openNamed(path string, flags int) (file, error) {
	f := file{private: -1, path: path}
	err := platform.Retry(func() (err error) {
		f.fd, err = unix.Open(path, flags|unix.O_RDWR|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0o600)
		return err
	})
	if err != nil {
		return f, systemError(err, "open the arena %s", path)
	}
	stat, err := statRegular(f.fd)
	if user := os.Geteuid(); err == nil && int(stat.Uid) != user && (user != 0 || flags&unix.O_CREAT != 0) {
		err = abi.Errorf(abi.StatusIO, "%s belongs to user %d, and only its owner may use an arena", path, stat.Uid)
	}
	if err != nil {
		_ = unix.Close(f.fd)
	}
	return f, err
}

func statRegular(fd int) (unix.Stat_t, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return stat, systemError(err, "examine descriptor %d", fd)
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return stat, abi.Errorf(abi.StatusInvalidArgument, "not an arrowdev arena: it is not a regular file")
	}
	return stat, nil
}

func sameFile(a, b int) bool {
	var first, second unix.Stat_t
	return unix.Fstat(a, &first) == nil && unix.Fstat(b, &second) == nil && first.Dev == second.Dev && first.Ino == second.Ino
}

// stillNamed reports whether the path leads to this file even now.
func (f file) stillNamed() bool {
	var own, named unix.Stat_t
	return unix.Fstat(f.fd, &own) == nil && unix.Lstat(f.path, &named) == nil && own.Dev == named.Dev && own.Ino == named.Ino
}

// preamble is the start of a file, read without mapping it.
type preamble struct {
	format.Header
	fileSize int64
}

func (f file) readPreamble() (*preamble, error) {
	stat, err := statRegular(f.fd)
	if err != nil {
		return nil, err
	}
	p := &preamble{fileSize: stat.Size}
	err = platform.Retry(func() error {
		_, err := unix.Pread(f.fd, p.Bytes(), 0)
		return err
	})
	if err != nil {
		return nil, systemError(err, "read the arena's header")
	}
	return p, nil
}

// isOurs reports whether the file is an arena, whole or in the making. Nothing
// else is ever removed.
func (p *preamble) isOurs() bool { return p.fileSize == 0 || p.Geometry.Magic == format.Magic }

// isUnfinished reports whether the creator has yet to write the full header,
// which it does last.
func (p *preamble) isUnfinished() bool {
	return p.fileSize == 0 || p.Geometry == format.Geometry{Magic: format.Magic}
}

// seize locks a named file against all other use, if nobody is using it.
func (f *file) seize(host Host) (bool, error) {
	var err error
	if f.private, err = host.reopen(f.fd); err != nil {
		return false, err
	}
	return tryLock(f.private, format.LockPresence, platform.Exclusive)
}

func errForeign(path string) error {
	return abi.Errorf(abi.StatusInvalidArgument, "%s is not an arrowdev arena and was left alone; choose another name", path)
}

// Unlink removes an arena's name. Those who are attached keep the arena.
func Unlink(name string) error {
	path, err := pathOf(name)
	if err != nil {
		return err
	}
	f, err := openNamed(path, 0)
	if err != nil {
		return err
	}
	defer f.close(Host{})
	p, err := f.readPreamble()
	if err != nil {
		return err
	}
	if !p.isOurs() && !strings.HasPrefix(filepath.Base(path), namePrefix) {
		return errForeign(path)
	}
	if err := unix.Unlink(path); err != nil {
		return systemError(err, "remove the arena %s", path)
	}
	return nil
}

// Directory is where arenas with plain names live.
func Directory() string { return platform.Directory() }

// Clean removes from a directory the caller's arenas that no process is
// attached to, and returns their paths.
func Clean(directory string) ([]string, error) { return clean(directory, "", Host{}) }

func clean(directory, prefix string, host Host) ([]string, error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, systemError(err, "list arenas")
	}
	var removed []string
	for _, entry := range entries {
		path := filepath.Join(directory, entry.Name())
		if entry.Type().IsRegular() && strings.HasPrefix(entry.Name(), prefix) && removeIfDead(path, host) {
			removed = append(removed, path)
		}
	}
	return removed, nil
}

func removeIfDead(path string, host Host) bool {
	f, err := openNamed(path, 0)
	if err != nil {
		return false
	}
	defer func() { f.close(host) }()
	p, err := f.readPreamble()
	// An empty file has only its name to show that it is ours.
	ourName := strings.HasPrefix(filepath.Base(path), namePrefix) || isTemporary(path)
	if err != nil || !p.isOurs() || p.fileSize == 0 && !ourName {
		return false
	}
	seized, _ := f.seize(host)
	return seized && f.stillNamed() && unix.Unlink(path) == nil
}
