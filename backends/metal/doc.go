// Package metal is the backend for Apple GPUs, built with the tag metal.
// Buffers are page-aligned host addresses inside shared-storage MTLBuffers, and
// sync_event is an MTLSharedEvent that has fired once its value reaches 1.
//
// It calls the Objective-C runtime from plain C, so it builds with no Apple SDK.
package metal
