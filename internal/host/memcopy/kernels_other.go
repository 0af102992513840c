//go:build !amd64

package memcopy

import "unsafe"

const hasKernels = false

func streamBlocks(to, from *byte, size int) { copy(unsafe.Slice(to, size), unsafe.Slice(from, size)) }

func fence() {}
