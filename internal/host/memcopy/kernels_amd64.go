package memcopy

import "golang.org/x/sys/cpu"

var hasKernels = cpu.X86.HasAVX2

// The kernels need a target that starts a line, and a size of one or more blocks.
//
//go:noescape
func copyBlocks(to, from *byte, size int)

//go:noescape
func streamBlocks(to, from *byte, size int)

// fence puts streaming stores before any later store, such as the one that commits them.
func fence()
