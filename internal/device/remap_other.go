//go:build !linux

package device

// Only the drivers of Linux pin memory to copy it.

func mapAgain(uintptr, int64) uintptr { return 0 }

func unmap(uintptr, int64) {}
