// Package channel sends and receives messages and streams over an arena, for every language. It joins
// the wire format to arrays and devices.
//
// A send plans its parts, takes space, copies once and commits (send.go). A receive takes a unit, decodes it
// into a View, and gives each part a reference to the memory that it lies in (taken.go, receive.go).
//
// The invariant is that a call which fails loses nothing: a send commits all of its message or none, and a unit
// that has been taken stays queued until it is delivered or dropped on purpose. Any thread may call an
// endpoint, and the calls take turns.
package channel
