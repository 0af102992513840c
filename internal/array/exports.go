package array

import (
	"arrowdev/abi"
	"arrowdev/internal/host/handle"
)

// Exports holds a reference for each C array and tensor that a consumer has yet to release.
var Exports = handle.NewTable("export", func(a *Array) { a.Retain() })

// EndExport is the Go side of a consumer's release callback or deleter.
func EndExport(id abi.Handle) {
	// Those have no way to report, and a panic must not unwind into C.
	defer func() { _ = recover() }()
	if a, err := Exports.Remove(id); err == nil {
		a.MarkInUse()
		a.Release()
	}
}
