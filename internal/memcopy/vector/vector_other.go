//go:build !amd64

package vector

// Copy reports that this processor has no such copy.
func Copy(_, _ []byte) bool { return false }
