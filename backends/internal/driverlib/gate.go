package driverlib

// #include "process.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"arrowdev/abi"
)

var (
	calls      = (*atomic.Int64)(unsafe.Pointer(&C.addrv_calls))
	errExiting = abi.Errorf(abi.StatusDeviceLost, "the process is exiting, so the driver can no longer be used")
)

// Gate stands before every use of one device's driver. The zero Gate is open.
type Gate struct {
	loss atomic.Pointer[abi.Error]
}

// Call runs work unless the device is lost or the process is exiting. If work
// reports a loss, so does every later Call.
func (g *Gate) Call(work func() error) error {
	defer calls.Add(-1)
	if calls.Add(1) >= C.ADDRV_EXITING {
		return errExiting
	}
	if loss := g.loss.Load(); loss != nil {
		return loss
	}
	err := work()
	if abi.StatusOf(err) == abi.StatusDeviceLost {
		g.Lose(err)
	}
	return err
}

// Release runs work that gives something back, even after a loss. During exit
// it does nothing: the system is about to take everything back.
func (g *Gate) Release(work func()) { UnlessExiting(work) }

// UnlessExiting runs driver calls, unless the driver's destructors may have begun.
func UnlessExiting(work func()) {
	defer calls.Add(-1)
	if calls.Add(1) < C.ADDRV_EXITING {
		work()
	}
}

// Lose marks the device lost for good. The first cause is the one reported.
func (g *Gate) Lose(cause error) {
	g.loss.CompareAndSwap(nil, abi.Errorf(abi.StatusDeviceLost, "%v", cause))
}

// Err returns what Call would fail with before running anything.
func (g *Gate) Err() error { return g.Call(func() error { return nil }) }
