//go:build !linux

package driverlib

// Outside Linux the entry layer refuses every call in a forked child.

// MarkStarted notes that this process has started a backend's driver.
func MarkStarted(string) {}

// StartedByAncestor reports whether it was started before a fork, which no driver survives.
func StartedByAncestor(string) bool { return false }
