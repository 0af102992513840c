package arena

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// A server that has died starts again under the same name, while its clients are still attached.

// succeedCreator is claim for a file that other processes are attached to. It either takes the arena
// over, or shuts it down and frees its name for another try.
func (f *file) succeedCreator(wanted format.Geometry) (takenOver bool, err error) {
	vacant, err := tryLock(f.private, format.LockCreator, platform.Exclusive)
	if err != nil || !f.stillNamed() {
		return false, err
	}
	p, err := f.readPreamble()
	if err != nil {
		return false, err
	}
	// A creator that left in good order has handed the arena to whoever reads it.
	handedOn := p.Creator&format.CreatorLeft != 0 && platform.ProbeRange(f.fd, format.LockReader, format.MaxReaders) != platform.Unlocked
	if !vacant || handedOn || p.Geometry.Version != format.Version {
		return false, abi.Errorf(abi.StatusBusy, "the arena %s is in use; attach to it, or choose another name", f.path)
	}
	// Counted writers belong to the job that started them, so only an open arena goes on.
	wanted.ID = p.Geometry.ID
	if f.takenOver = wanted.Open != 0 && p.ShutDown == 0 && wanted.Sealed() == p.Geometry; f.takenOver {
		return true, nil
	}
	if err = f.setHeaderFlag(unsafe.Offsetof(p.ShutDown)); err == nil {
		err = unix.Unlink(f.path)
	}
	if err != nil {
		return false, systemError(err, "replace the arena %s, whose creator has gone", f.path)
	}
	return false, nil
}

// setHeaderFlag writes 1 to a word of a header that is not mapped.
func (f file) setHeaderFlag(offset uintptr) error {
	_, err := unix.Pwrite(f.private, binary.NativeEndian.AppendUint64(nil, 1), int64(offset))
	return err
}

func takeOverFile(f file, host Host) (a *Arena, err error) {
	p, err := f.readPreamble()
	if err == nil {
		a, err = mapAndJoin(f, p.Geometry, host)
	}
	if err != nil {
		f.close(host)
		return nil, err
	}
	a.header.Creator.Store(0)
	// The clients may send again at once, since a reader is expected from this attachment.
	a.header.ReaderHome.Store(a.attachment)
	for i := range a.places {
		if state, word := a.stateOfPlace(&a.places[i]); state == Dead {
			a.places[i].State.CompareAndSwap(uint64(word), uint64(format.NewReaderState(word.Holder(), false)))
		}
	}
	a.becomeCreator()
	return a, nil
}
