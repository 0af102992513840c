package share

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"arrowdev/abi"
)

// A store is found among the descriptors that /proc lists, so any process that has it open will do, and
// none has to answer. The memory file's name, its label, holds a random id and a hash of the store's name.

const (
	labelPrefix = "arrowdev-share."
	linkPrefix  = "/memfd:" + labelPrefix
	tokenPrefix = "arrowdev-share:"
	// A token gives a process and a descriptor to try first, and the id.
	tokenFormat = tokenPrefix + "%d:%d:%s"
)

func hashOf(name string) string { return fmt.Sprintf("%x", xxh3.HashString128(name).Bytes()) }

func newLabel(name string) string {
	return fmt.Sprintf("%s%016x.%s", labelPrefix, rand.Uint64(), hashOf(name))
}

func descriptorPath(process string, fd int) string {
	return "/proc/" + process + "/fd/" + strconv.Itoa(fd)
}

// linkOf returns the id and the hash in the label of a descriptor's file, or nothing if that is not a store.
func linkOf(process string, fd int) string {
	link, _ := os.Readlink(descriptorPath(process, fd))
	if label, ok := strings.CutPrefix(link, linkPrefix); ok {
		return strings.TrimSuffix(label, " (deleted)")
	}
	return ""
}

func idOf(link string) string {
	id, _, _ := strings.Cut(link, ".")
	return id
}

// search looks for a finished store of this user whose link it accepts.
type search func(link string) bool

// at returns a nil store if a process's descriptor is not the one.
func (accepts search) at(process string, theirs int) (*Store, error) {
	if link := linkOf(process, theirs); link == "" || !accepts(link) {
		return nil, nil
	}
	fd, err := unix.Open(descriptorPath(process, theirs), unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, unlessGone(err)
	}
	// The number may have been given to another file since the link was read.
	var stat unix.Stat_t
	if !accepts(linkOf("self", fd)) || !isSealed(fd) || unix.Fstat(fd, &stat) != nil || int(stat.Uid) != os.Geteuid() {
		_ = unix.Close(fd)
		return nil, nil
	}
	return newStore(fd)
}

// unlessGone keeps a shortage in this process from passing for the absence of the store.
func unlessGone(err error) error {
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM) {
		return systemError(err, "look for shared data")
	}
	return nil
}

// everywhere tries every descriptor of every process of this user.
func (accepts search) everywhere() (*Store, error) {
	processes, err := numbersIn("/proc")
	if err != nil {
		return nil, systemError(err, "look for shared data")
	}
	for _, pid := range processes {
		process := strconv.Itoa(pid)
		var stat unix.Stat_t
		if unix.Stat("/proc/"+process, &stat) != nil || int(stat.Uid) != os.Geteuid() {
			continue
		}
		descriptors, err := numbersIn("/proc/" + process + "/fd")
		if err := unlessGone(err); err != nil {
			return nil, err
		}
		for _, fd := range descriptors {
			if s, err := accepts.at(process, fd); s != nil || err != nil {
				return s, err
			}
		}
	}
	return nil, nil
}

func numbersIn(directory string) (numbers []int, err error) {
	entries, err := os.ReadDir(directory)
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}

// findByName returns a nil store if no process has one of that name.
func findByName(name string) (*Store, error) {
	suffix := "." + hashOf(name)
	return search(func(link string) bool { return strings.HasSuffix(link, suffix) }).everywhere()
}

func findByToken(token string) (s *Store, err error) {
	var pid, fd int
	var id string
	if _, err := fmt.Sscanf(token, tokenFormat, &pid, &fd, &id); err != nil {
		return nil, abi.Errorf(abi.StatusInvalidArgument, "%q is not a token of shared data", token)
	}
	if s = mappedStore(id); s != nil {
		return s, nil
	}
	byID := search(func(link string) bool { return idOf(link) == id })
	// A forked child has the descriptor itself.
	for _, process := range []string{"self", strconv.Itoa(pid)} {
		if s, err = byID.at(process, fd); s != nil || err != nil {
			return s, err
		}
	}
	if s, err = byID.everywhere(); s != nil || err != nil {
		return s, err
	}
	return nil, abi.Errorf(abi.StatusNotFound,
		"the shared data of process %d is gone, or is another user's, container's or machine's; it lasts only while some process has it open", pid)
}
