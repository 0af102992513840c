//go:build !linux

package share

import "arrowdev/abi"

const receiveFlags = 0

var errUnsupported = abi.Errorf(abi.StatusUnsupported, "shared data needs Linux's sealed memory files")

func createMemoryFile(string) (int, error) { return -1, errUnsupported }
func seal(int) error                       { return errUnsupported }
func isSealed(int) bool                    { return false }
func openSocket() (int, error)             { return -1, errUnsupported }
func accept(int) (int, error)              { return -1, errUnsupported }
func peerIsThisUser(int) bool              { return false }
