// Package fakegpu gives Go tests the controls of the fake GPU driver, which
// conformance/fakes/gpu/fakegpu.h describes. A test file cannot use cgo itself.
package fakegpu
