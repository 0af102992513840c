//go:build !amd64

package memcopy

import "unsafe"

const hasKernels = false

var hasLineStores, hasQuickStrings = false, false

func copyBlocks(to, from *byte, size int) { copy(unsafe.Slice(to, size), unsafe.Slice(from, size)) }

func copyString(to, from *byte, size int) { copyBlocks(to, from, size) }

func streamBlocks(to, from *byte, size int) { copyBlocks(to, from, size) }

func streamLines(to, from *byte, size int) { copyBlocks(to, from, size) }

func fence() {}
