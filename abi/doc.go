// Package abi holds what crosses the C boundary as Go types: Arrow's
// structs, arrowdev's own structs and constants, and the error that every
// layer returns. The C API is described once, in internal/spec, and
// internal/generate writes the header, the entry layer and the bindings.
package abi

//go:generate go run ./internal/generate ..
