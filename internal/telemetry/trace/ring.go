package trace

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"structs"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"arrowdev/internal/host/address"
)

const (
	// ringEvents is how many of a process's latest events are kept.
	ringEvents = 1 << 16
	ringSuffix = ".ring"
	// ringMagic changes with the layout of a ring.
	ringMagic = 0x31435254_56444141
	nameSize  = 56
)

// ring is the contents of one process's file.
type ring struct {
	_       structs.HostLayout
	magic   uint64
	pid     int64
	count   atomic.Uint64
	nLabels int64
	program [32]byte
	// labels holds label 1 first.
	labels [64][nameSize]byte
	events [ringEvents]Event
}

const ringSize = int64(unsafe.Sizeof(ring{}))

// newRing reserves all of the file, so that a full disk is an error now and not a SIGBUS later.
func newRing(folder string) (*ring, error) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && limit.Cur < uint64(ringSize) {
		// Passing it would kill the process.
		return nil, &os.PathError{Op: "reserve", Path: folder, Err: unix.EFBIG}
	}
	file, err := os.CreateTemp(folder, "*"+ringSuffix)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := file.Write(make([]byte, ringSize)); err != nil {
		return nil, err
	}
	memory, err := unix.Mmap(int(file.Fd()), 0, int(ringSize), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, &os.PathError{Op: "map", Path: file.Name(), Err: err}
	}
	r := &address.Recast[ring](memory)[0]
	// The name is only a caption.
	program, _ := os.ReadFile("/proc/self/comm")
	address.SetString(r.program[:], strings.TrimSpace(string(program)))
	r.pid, r.magic = int64(os.Getpid()), ringMagic
	return r, nil
}

// retire frees a ring's memory and file. Its addresses stay valid, for a thread that is still recording.
func (r *ring) retire() {
	_, _ = unix.MmapPtr(-1, 0, unsafe.Pointer(r), uintptr(ringSize), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_FIXED)
}

var labelling sync.Mutex

// label returns 0 once the table is full.
func (r *ring) label(name string) uint16 {
	var padded [nameSize]byte
	address.SetString(padded[:], name)
	labelling.Lock()
	defer labelling.Unlock()
	for k := range r.labels {
		if int64(k) == r.nLabels {
			r.labels[k] = padded
			r.nLabels++
		}
		if r.labels[k] == padded {
			return uint16(k + 1)
		}
	}
	return 0
}

func text(field []byte) string {
	before, _, _ := bytes.Cut(field, []byte{0})
	return string(before)
}

// process is what one ring holds.
type process struct {
	pid     int64
	program string
	labels  []string
	// events are in the order in which they ended.
	events  []Event
	dropped uint64
}

func readRings(folder string) ([]process, error) {
	entries, err := os.ReadDir(folder)
	var all []process
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ringSuffix) {
			continue
		}
		contents, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			return nil, err
		}
		// A process that was killed as it began has no events.
		if rings := address.Recast[ring](contents); len(rings) == 1 && rings[0].magic == ringMagic {
			all = append(all, rings[0].read())
		}
	}
	return all, err
}

func (r *ring) read() process {
	count := r.count.Load()
	p := process{pid: r.pid, program: text(r.program[:]), labels: []string{""}, dropped: count - min(count, ringEvents)}
	for k := range r.labels {
		p.labels = append(p.labels, text(r.labels[k][:]))
	}
	for n := p.dropped; n < count; n++ {
		// The last may have been cut short by a kill.
		if e := r.events[n%ringEvents]; e.Kind >= Send && e.Kind <= Work && e.Start > 0 && e.Start <= e.End && int(e.Label) < len(p.labels) {
			p.events = append(p.events, e)
		}
	}
	return p
}
