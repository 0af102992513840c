package cpu

import "golang.org/x/sys/unix"

// preferHugePages makes first touch several times faster, where the system allows it.
func preferHugePages(mapping []byte) { _ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) }
