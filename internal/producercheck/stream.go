package producercheck

import (
	"fmt"
	"time"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/wait"
)

// stream is either kind of stream.
type stream struct {
	owned
	plain                            bool
	deviceType                       abi.DeviceType
	getSchema, getNext, getLastError uintptr
}

func ownedStream[T any](s *T, release *uintptr) owned {
	return owned{name: "stream", at: addressOf(s), size: unsafe.Sizeof(*s), releaseOffset: addressOf(release) - addressOf(s)}
}

// Stream checks and releases a stream in C memory, and its arrays until it
// ends or the wait does. With an error, it has not touched the stream.
func Stream(s *abi.ArrowDeviceArrayStream, w wait.Wait) ([]Finding, error) {
	return run(w, func(c *checker) {
		c.checkStream(stream{ownedStream(s, &s.Release), false, s.DeviceType, s.GetSchema, s.GetNext, s.GetLastError})
	})
}

// PlainStream is Stream for an ArrowArrayStream.
func PlainStream(s *abi.ArrowArrayStream, w wait.Wait) ([]Finding, error) {
	return run(w, func(c *checker) {
		c.checkStream(stream{ownedStream(s, &s.Release), true, abi.DeviceCPU, s.GetSchema, s.GetNext, s.GetLastError})
	})
}

func (c *checker) checkStream(s stream) {
	if *s.releaseIn(s.at) == 0 {
		c.must(abi.RuleLive, "", "the stream is already released")
		return
	}
	self := addressOf(&c.stream)
	leftBehind := s.moveTo(self)
	if !isArrowDevice(s.deviceType) {
		c.must(abi.RuleDeviceType, "", "the stream's device_type is %d", s.deviceType)
	}
	if s.getSchema == 0 || s.getNext == 0 || s.getLastError == 0 {
		c.must(abi.RuleStreamCallbacks, "", "get_schema, get_next or get_last_error is NULL")
	} else if c.succeeded(s, "get_schema", callGet(s.getSchema, self, addressOf(&c.schema))) {
		l := c.checkSchema(&c.schema)
		for c.batch = 0; c.checkNext(s, l); c.batch++ {
			if c.w.Left(time.Second) == 0 {
				c.unchecked(abi.RuleStreamEnd, "the time was up before the stream ended")
				break
			}
		}
		c.batch = NoBatch
	}
	c.releaseMoved(s.owned, self, leftBehind)
}

// checkNext reports whether the stream goes on.
func (c *checker) checkNext(s stream, l *layout.Layout) bool {
	out := &c.array
	soil(out)
	switch {
	case !c.succeeded(s, "get_next", callGet(s.getNext, addressOf(&c.stream), addressOf(out))), out.Array.Release == 0:
		return false
	case out.Array.Release == decoy():
		c.must(abi.RuleStreamEnd, "", "get_next succeeded without giving an array or marking it as released")
		return false
	case s.plain:
		c.plainArray(l, &out.Array)
	default:
		c.streamArray(l, s.deviceType, out)
	}
	return true
}

// soil fills a struct that a producer is to write. A consumer need not clear it, so what is not written must show.
func soil(out *abi.ArrowDeviceArray) {
	const dirt = 0x5A5A5A5A
	*out = abi.ArrowDeviceArray{Array: abi.ArrowArray{Release: decoy()}, Reserved: [3]int64{dirt, dirt, dirt}}
}

func (c *checker) streamArray(l *layout.Layout, deviceType abi.DeviceType, out *abi.ArrowDeviceArray) {
	if out.DeviceType != deviceType {
		c.must(abi.RuleDeviceType, "", "the stream's device_type is %d and its array's %d", deviceType, out.DeviceType)
	}
	c.deviceArray(l, out)
}

func (c *checker) succeeded(s stream, callback string, code int) bool {
	if code != 0 {
		c.failed(callback, code, callLastError(s.getLastError, addressOf(&c.stream)))
	}
	return code == 0
}

func (c *checker) failed(who string, code int, message string) {
	const largestErrno = 4095
	if code <= 0 || code > largestErrno {
		c.must(abi.RuleStreamError, "", "%s gave %d, which is no errno value", who, code)
	}
	c.unchecked(abi.RuleStreamEnd, fmt.Sprintf("%s failed with code %d: %s", who, code, message))
}
