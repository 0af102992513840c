// Package vector copies as fast as libc without leaving Go. A thread that is
// mostly in C keeps Go's monitor thread waking thousands of times a second,
// which costs a busy machine several percent.
package vector
