//go:build amd64 || arm64

package platform

// Relax tells the processor that the caller is spinning.
func Relax()
