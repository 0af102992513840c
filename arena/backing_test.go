package arena

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
)

func TestBadConfigsAreRefused(t *testing.T) {
	for config, want := range map[Config]abi.Status{
		{Capacity: -1}:                     abi.StatusInvalidArgument,
		{Limit: -1}:                        abi.StatusInvalidArgument,
		{Limit: 4096}:                      abi.StatusInvalidArgument,
		{Capacity: 64, Limit: 1 << 20}:     abi.StatusInvalidArgument,
		{SegmentSize: 64}:                  abi.StatusInvalidArgument,
		{Readers: -1}:                      abi.StatusInvalidArgument,
		{Readers: 65}:                      abi.StatusLimit,
		{Capacity: 64, Kind: 2}:            abi.StatusInvalidArgument,
		{Capacity: 64, SegmentSize: 65}:    abi.StatusInvalidArgument,
		{Capacity: 64, Lanes: -1}:          abi.StatusInvalidArgument,
		{Capacity: 64, Lanes: 257}:         abi.StatusLimit,
		{Capacity: 64, MaxUnits: 65537}:    abi.StatusLimit,
		{Capacity: 1<<63 - 1}:              abi.StatusLimit,
		{Capacity: 1 << 43}:                abi.StatusNoMemory,
		{Capacity: 64, Name: "/no/such/a"}: abi.StatusNotFound,
	} {
		fails(t, errOf(Create(config, Host{})), want)
	}
}

func TestShortageGivesBothSizesAndLeavesNoFile(t *testing.T) {
	directory := t.TempDir()
	fails(t, errOf(Create(Config{Capacity: 1 << 45, Name: directory + "/a"}, Host{})), abi.StatusNoMemory, "needs 32 TiB", "free")
	equal(t, "files left", len(must(os.ReadDir(directory))), 0)
}

func TestEveryWayToAttachReachesTheSameArena(t *testing.T) {
	for _, name := range []string{"", t.TempDir() + "/with: odd name"} {
		a := must(Create(Config{Lanes: 2, Name: name}, Host{}))
		byToken := must(Attach(a.Info().Token, 0, Host{}))
		byDescriptor := must(AttachDescriptor(a.Info().Descriptor, Host{}))
		ok(t, a.Close())
		token := byDescriptor.Info().Token
		last := must(Attach(token, 0, Host{}))
		w, r := must(byToken.OpenWriter(1)), must(last.OpenReader(ReaderConfig{}))
		ok(t, send(w, 100, 5, 0))
		receive(t, r, 5)
		for _, end := range []interface{ Close() error }{w, r, byToken, byDescriptor, last} {
			ok(t, end.Close())
		}
		if name != "" {
			ok(t, Unlink(name))
		}
		fails(t, errOf(Attach(token, 0, Host{})), abi.StatusNotFound)
	}
	fails(t, errOf(Attach("arrowdev:nonsense", 0, Host{})), abi.StatusInvalidArgument)
	fails(t, errOf(AttachDescriptor(-1, Host{})), abi.StatusInvalidArgument)
}

func TestAttachedEndsTakeNoPageFaults(t *testing.T) {
	const capacity = 32 << 20
	token := create(t, Config{Lanes: 2, Capacity: capacity}).Info().Token
	w := writerOf(t, closing(t, must(Attach(token, 0, Host{}))), 1)
	r := readerOf(t, closing(t, must(Attach(token, 0, Host{}))), ReaderConfig{})
	var before, after unix.Rusage
	ok(t, unix.Getrusage(unix.RUSAGE_SELF, &before))
	ok(t, w.Begin(capacity, 0))
	offset := must(w.Reserve(capacity, 0))
	clear(w.Bytes(offset, capacity))
	must(w.Commit(Note{}))
	u := must(r.Next(anyLane, 0))
	defer u.Release()
	equal(t, "zeros", bytes.Count(must(u.Bytes(offset, capacity)), []byte{0}), capacity)
	ok(t, unix.Getrusage(unix.RUSAGE_SELF, &after))
	// Without prefaulting, the reader alone would take 512.
	if faults := after.Minflt - before.Minflt; faults > 256 {
		t.Fatalf("%d page faults", faults)
	}
}

func TestPrivateDescriptorsAreAllClosed(t *testing.T) {
	open := map[int]bool{}
	host := Host{
		OpenPrivate: func(path string, flags int) (int, error) {
			fd, err := unix.Open(path, flags, 0)
			open[fd] = true
			return fd, err
		},
		ClosePrivate: func(fd int) { delete(open, fd); ok(t, unix.Close(fd)) },
	}
	a := must(Create(Config{}, host))
	w, r := must(a.OpenWriter(0)), must(a.OpenReader(ReaderConfig{}))
	fails(t, errOf(a.OpenWriter(0)), abi.StatusBusy)
	equal(t, "open descriptors", len(open), 3)
	ok(t, a.Close())
	ok(t, w.Close())
	ok(t, r.Close())
	equal(t, "open descriptors", len(open), 0)
}

func TestRacingCreatorsMakeOneArena(t *testing.T) {
	for range 20 {
		name := t.TempDir() + "/a"
		waiting := background(func() error {
			a, err := Attach(name, patience, Host{})
			if err == nil {
				closing(t, a)
			}
			return err
		})
		var results [4]<-chan error
		for i := range results {
			results[i] = background(func() error {
				a, err := Create(Config{Name: name}, Host{})
				if err == nil {
					closing(t, a)
				}
				return err
			})
		}
		statuses := map[abi.Status]int{}
		for _, result := range results {
			statuses[abi.StatusOf(<-result)]++
		}
		equal(t, "winners and losers", [2]int{statuses[abi.StatusOK], statuses[abi.StatusBusy]}, [2]int{1, 3})
		ok(t, <-waiting)
		equal(t, "the mode", must(os.Stat(name)).Mode().Perm(), 0o600)
	}
}

func TestOnlyDeadArenasAreRemoved(t *testing.T) {
	directory := t.TempDir()
	at := func(name string) string { return filepath.Join(directory, name) }
	create(t, Config{Name: at("live")})
	ok(t, must(Create(Config{Name: at("left")}, Host{})).Close())
	ok(t, os.WriteFile(at("half-made"), (&format.Geometry{Magic: format.Magic}).Bytes(), 0o600))
	ok(t, os.WriteFile(at("notes"), []byte("precious"), 0o600))
	ok(t, os.WriteFile(at("empty"), nil, 0o600))

	ok(t, must(Attach(at("left"), 0, Host{})).Close())
	fails(t, errOf(Attach(at("half-made"), 0, Host{})), abi.StatusNotFound, "not complete")
	fails(t, errOf(Attach(at("absent"), time.Millisecond, Host{})), abi.StatusTimeout)
	fails(t, errOf(Create(Config{Name: at("notes")}, Host{})), abi.StatusInvalidArgument, "left alone")
	fails(t, Unlink(at("notes")), abi.StatusInvalidArgument)
	equal(t, "removed", [2]string(must(Clean(directory))), [2]string{at("half-made"), at("left")})
	equal(t, "files left", len(must(os.ReadDir(directory))), 3)
}

func TestDamagedFileIsRefusedAtAttach(t *testing.T) {
	for phrase, damage := range map[string]func(*os.File) error{
		"magic":     func(f *os.File) error { return errOf(f.WriteAt([]byte("PAR1"), 0)) },
		"version 9": func(f *os.File) error { return errOf(f.WriteAt([]byte{9}, 8)) },
		"damaged":   func(f *os.File) error { return errOf(f.WriteAt([]byte{9}, 16)) },
		"truncated": func(f *os.File) error { return f.Truncate(70000) },
	} {
		name := t.TempDir() + "/a"
		ok(t, must(Create(Config{Limit: 1 << 20, Name: name}, Host{})).Close())
		ok(t, damage(closing(t, must(os.OpenFile(name, os.O_RDWR, 0)))))
		fails(t, errOf(Attach(name, patience, Host{})), abi.StatusDamaged, phrase)
	}
}

func TestAnEarlierFormatIsLeftAloneIfItIsInUseOrDamaged(t *testing.T) {
	name := t.TempDir() + "/a"
	a := must(Create(Config{Limit: 1 << 20, Name: name}, Host{}))
	a.header.Geometry.Version = 2
	fails(t, errOf(Attach(name, 0, Host{})), abi.StatusBusy, "version 2", "version 3")
	ok(t, a.Close())
	// Its checksum is not one that format 2 would give.
	before := must(os.ReadFile(name))
	fails(t, errOf(Attach(name, 0, Host{})), abi.StatusDamaged, "stored arena")
	equal(t, "the file", string(must(os.ReadFile(name))), string(before))
}
