//go:build !amd64 && !arm64

package platform

// Relax has no hint to give on this processor.
func Relax() {}
