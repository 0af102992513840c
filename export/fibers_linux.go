package main

// #include "host.h"
import "C"

import "unsafe"

// getStackBounds is the C function that Go asks for the thread's stack on every
// call that comes from some other stack, such as a fiber's. Go's own reads
// /proc/self/maps each time on the main thread; ours remembers the answer.
//
//go:linkname getStackBounds _cgo_getstackbound
var getStackBounds unsafe.Pointer

func init() { getStackBounds = C.arrowdev_stack_bounds }
