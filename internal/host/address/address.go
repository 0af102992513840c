// Package address turns addresses of host memory outside the Go heap into
// typed pointers and slices. The caller vouches that the memory is there.
package address

import (
	"unicode/utf8"
	"unsafe"
)

// At returns the value at an address. A producer written in Go may well give
// one on its heap, which the race detector's pointer check would refuse.
//
//go:nocheckptr
func At[T any](at uintptr) *T { return (*T)(unsafe.Add(nil, at)) }

// Slice returns n values from an address, which may be anything if n is 0.
func Slice[T any](at uintptr, n int64) []T {
	if n == 0 {
		return nil
	}
	return unsafe.Slice(At[T](at), n)
}

// Bytes returns n bytes from an address.
func Bytes(at uintptr, n int64) []byte { return Slice[byte](at, n) }

// Of returns the address of a slice's first element.
func Of[T any](values []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(values))) }

// Recast returns the whole values of another type that the same memory holds.
func Recast[To, From any](values []From) []To {
	var from From
	var to To
	n := uintptr(len(values)) * unsafe.Sizeof(from) / unsafe.Sizeof(to)
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), n)
}

// String copies a C string, or its first limit bytes. NULL is empty.
func String(at uintptr, limit int64) string { return string(Bytes(at, Length(at, limit))) }

// Length counts the bytes of a C string, up to a limit.
func Length(at uintptr, limit int64) (n int64) {
	for at != 0 && n < limit && *At[byte](at + uintptr(n)) != 0 {
		n++
	}
	return n
}

// AlignUp rounds n up to a multiple of a power of two.
func AlignUp(n, alignment int64) int64 { return (n + alignment - 1) &^ (alignment - 1) }

// SetString writes text as a C string, cut at a character if it does not fit.
func SetString(field []byte, text string) {
	n := min(len(text), len(field)-1)
	for n < len(text) && n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	field[copy(field, text[:n])] = 0
}

// Text returns n bytes from an address as a string, with no copy.
func Text(at uintptr, n int64) string {
	if n == 0 {
		return ""
	}
	return unsafe.String(At[byte](at), n)
}
