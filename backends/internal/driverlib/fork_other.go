//go:build !linux

package driverlib

// Outside Linux the entry layer refuses every call in a forked child.

func markStarted(string) {}

func startedByAncestor(string) bool { return false }
