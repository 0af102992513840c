package arena

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
	"arrowdev/arena/internal/queue"
	"arrowdev/arena/internal/stored"
)

// A stored arena of an earlier format is copied to a new file, which then takes its name. Units keep their
// offsets, so their bytes need no change. A process that dies on the way leaves the old file as it was.

// migrate returns nil once the file's name leads to an arena of this format, or to none.
func (f *file) migrate(version uint32, host Host) error {
	// Another process of this release may be migrating it.
	const patience = time.Minute
	isOnlyProcess, err := f.seize(host)
	for start := now(); err == nil && !isOnlyProcess && platform.Probe(f.fd, format.LockPresence) != platform.Shared && now()-start < patience; {
		time.Sleep(time.Millisecond)
		isOnlyProcess, err = tryLock(f.private, format.LockPresence, platform.Exclusive)
	}
	switch {
	case err != nil:
		return err
	case !isOnlyProcess || f.path == "":
		return abi.Errorf(abi.StatusBusy, "the arena is in use by a release with format version %d, and this library has version %d; "+
			"use one arrowdev release in every process", version, format.Version)
	case !f.stillNamed():
		return nil
	}
	old, err := stored.Read(descriptorAt(f.fd))
	if err != nil {
		return err
	}
	g := old.Header.Geometry
	successor, err := claimName(filepath.Join(f.directory(), filepath.Base(temporaryPath(g.ID))), g, host)
	if err != nil {
		return err
	}
	defer os.Remove(successor.path)
	defer successor.close(host)
	a, err := layOutFile(successor, g, host)
	if err != nil {
		return fmt.Errorf("a stored arena is migrated by a copy, so free that much or read it with the release that stored it: %w", err)
	}
	defer a.unmap()
	if err := a.restore(old, f.fd); err != nil {
		return err
	}
	if err := successor.replace(*f); err != nil {
		return systemError(err, "replace the stored arena %s", f.path)
	}
	return nil
}

// replace gives a file another's owner, who may not be the caller if that is root, and then its name.
func (f file) replace(old file) error {
	stat, err := statRegular(old.fd)
	if err == nil {
		err = unix.Fchown(f.fd, int(stat.Uid), -1)
	}
	if err == nil {
		err = unix.Fsync(f.fd)
	}
	if err != nil {
		return err
	}
	// Whoever finds it under the name may attach at once.
	unlock(f.private, format.LockPresence)
	return unix.Rename(f.path, old.path)
}

func (a *Arena) restore(old *stored.Arena, fd int) error {
	h := old.Header
	a.header.Epoch, a.header.ShutDown, a.header.Created, a.header.Parked = h.Epoch, h.ShutDown, h.Created, 1
	a.header.ReadersOpened, a.header.Places, a.header.Creator = h.ReadersOpened, h.Places, format.CreatorHasRole|format.CreatorLeft
	for i := range old.Lanes {
		if err := a.restoreLane(&a.lanes[i], &old.Lanes[i], fd, old.DataOffset); err != nil {
			return err
		}
	}
	a.lanes[0].Turn.Store(old.Turn)
	return nil
}

func (a *Arena) restoreLane(lane *format.Lane, old *stored.Lane, fd int, dataOffset int64) error {
	c := old.Control
	lane.Status, lane.ResetSequence, lane.ResetEpoch, lane.Restarts = c.Status, c.ResetSequence, c.ResetEpoch, c.Restarts
	lane.HighWater, lane.WriterBlockedNs, lane.SentBytes, lane.CopiedBytes = c.HighWater, c.WriterBlockedNs, c.SentBytes, c.CopiedBytes
	lane.History, lane.Messages, lane.Boundary = c.History, c.Messages, c.Committed
	for place, cursor := range lane.Cursors {
		*cursor = old.Cursors[place]
	}
	space, err := a.manageSpace(lane, nil)
	if err != nil {
		return err
	}
	if err := space.producer.Restore(old.Steps, old.Units); err != nil {
		return abi.Errorf(abi.StatusNoMemory, "cannot migrate the stored arena: %v", err)
	}
	_, err = descriptorAt(fd).ReadAt(lane.Memo, old.Memo.Offset)
	for _, unit := range old.Units {
		for _, extent := range unit.Extents {
			if !lane.Holds(extent.Offset, extent.Size) {
				return queue.Damaged(lane, "an extent outside its space")
			}
			from := io.NewSectionReader(descriptorAt(fd), dataOffset+extent.Offset, extent.Size)
			_, problem := io.CopyN(io.NewOffsetWriter(descriptorAt(a.file.fd), lane.DataOffset+extent.Offset), from, extent.Size)
			err = cmp.Or(err, problem)
		}
	}
	if err != nil {
		return systemError(err, "copy the stored arena")
	}
	return nil
}

// descriptorAt reads and writes a descriptor that stays its owner's, which an os.File would close.
type descriptorAt int

func (d descriptorAt) ReadAt(p []byte, offset int64) (int, error) {
	return d.transfer(unix.Pread, p, offset)
}
func (d descriptorAt) WriteAt(p []byte, offset int64) (int, error) {
	return d.transfer(unix.Pwrite, p, offset)
}

func (d descriptorAt) transfer(call func(int, []byte, int64) (int, error), p []byte, offset int64) (n int, err error) {
	err = platform.Retry(func() (err error) {
		n, err = call(int(d), p, offset)
		return err
	})
	if n = max(n, 0); err == nil && n < len(p) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
