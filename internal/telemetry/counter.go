// Package telemetry counts every copy, wait and live object, in total and for
// each device, and tells subscribers of what went wrong without failing a call.
package telemetry

import (
	"sync/atomic"

	"arrowdev/abi"
)

// Count is how many counters there are.
const Count = abi.CounterFallbacksPinningRefused + 1

// Set holds one device's counters.
type Set [Count]atomic.Int64

// Host holds the CPU's counters.
var Host Set

// others holds the sums of every other set, and what belongs to no device. The
// CPU's are left out so that the busiest counters take one atomic step, not two.
var others Set

// Total returns a counter's sum.
func Total(counter abi.Counter) int64 { return Host[counter].Load() + others[counter].Load() }

// Add changes a counter. On a nil Set it changes the total only.
func (s *Set) Add(counter abi.Counter, n int64) {
	if s != &Host {
		others[counter].Add(n)
	}
	if s != nil {
		s[counter].Add(n)
	}
}

// Copied counts transfers of some bytes, given the direction's bytes counter.
func (s *Set) Copied(direction abi.Counter, bytes, transfers int64) {
	s.Add(direction, bytes)
	s.Add(direction-abi.CounterBytesHostToHost+abi.CounterTransfersHostToHost, transfers)
}

// HostCopy counts one copy on the host.
func HostCopy(bytes int64) {
	if bytes > 0 {
		Host.Copied(abi.CounterBytesHostToHost, bytes, 1)
	}
}

// OfReason returns the counter of the fallbacks with a reason.
func OfReason(reason abi.Reason) abi.Counter {
	return abi.CounterFallbacksDeviceUnsupported + abi.Counter(reason-abi.ReasonDeviceUnsupported)
}
