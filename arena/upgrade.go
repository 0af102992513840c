package arena

import (
	"time"

	"golang.org/x/sys/unix"

	"arrowdev/abi"
	"arrowdev/arena/internal/format"
	"arrowdev/arena/internal/platform"
)

// upgrade makes a stored arena of an earlier format one of this format, and returns its new preamble.
// Each format keeps the layout of those before it as a case, so only the header changes. That takes
// one write, and keeps earlier releases out from then on.
func (f file) upgrade() (*preamble, error) {
	// Another process of this release may be upgrading it at the same time.
	const patience = time.Second
	for start := now(); ; time.Sleep(time.Millisecond) {
		alone, err := tryLock(f.private, format.LockPresence, platform.Exclusive)
		if err != nil {
			return nil, err
		}
		p, err := f.readPreamble()
		switch {
		case err != nil:
			return nil, err
		case p.Geometry.Version >= format.Version:
			if err := p.Geometry.Check(p.fileSize); err != nil || alone || platform.Probe(f.private, format.LockPresence) != platform.Exclusive {
				return p, err
			}
		case alone:
			p.Geometry.Origin, p.Geometry.Version = p.Geometry.Version, format.Version
			p.Geometry = p.Geometry.Sealed()
			if _, err := unix.Pwrite(f.private, p.Geometry.Bytes(), 0); err != nil {
				return nil, systemError(err, "upgrade the arena's header")
			}
			return p, nil
		}
		if now()-start > patience {
			return nil, abi.Errorf(abi.StatusBusy, "the arena is in use by a release with format version %d, and this library has version %d; "+
				"use one arrowdev release in every process", p.Geometry.Version, format.Version)
		}
	}
}
