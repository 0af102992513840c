package main

/*
#include <stdint.h>

static int32_t call_read(uintptr_t read, uintptr_t context, uintptr_t to, uintptr_t from, int64_t size) {
  return ((int32_t(*)(void*, void*, const void*, int64_t))read)((void*)context, (void*)to, (void*)from, size);
}

static int32_t call_poll(uintptr_t poll, uintptr_t context, uintptr_t event) {
  return ((int32_t(*)(void*, void*))poll)((void*)context, (void*)event);
}
*/
import "C"

import (
	"syscall"

	"arrowdev/abi"
	"arrowdev/backends"
	"arrowdev/internal/device"
)

func producerOf(options abi.AdoptOptions) (p device.Producer) {
	context := C.uintptr_t(options.CallbackContext)
	failure := func(what string, code C.int32_t) error {
		if code == 0 {
			return nil
		}
		return abi.Errorf(abi.StatusDeviceError, "the producer of device type %d could not %s: %v", options.DeviceType, what, syscall.Errno(code))
	}
	p.Read = func(to, from uintptr, size int64) error {
		return failure("copy to the host", C.call_read(C.uintptr_t(options.Read), context, C.uintptr_t(to), C.uintptr_t(from), C.int64_t(size)))
	}
	if options.Poll != 0 {
		p.Fired = func(event uintptr) (bool, error) {
			code := C.call_poll(C.uintptr_t(options.Poll), context, C.uintptr_t(event))
			if syscall.Errno(code) == syscall.EAGAIN {
				return false, nil
			}
			return code == 0, failure("tell whether its data is ready", code)
		}
	}
	return p
}

func deviceAdopt(options *abi.AdoptOptions, info *abi.DeviceInfo) (err error) {
	var d *device.Device
	native := backends.Native{Context: uintptr(options.Context), Device: uintptr(options.Device), Stream: uintptr(options.Stream)}
	switch {
	case options.Read != 0 && native == backends.Native{}:
		d, err = device.Serve(options.DeviceType, options.DeviceID, producerOf(*options))
	case options.Read == 0 && options.Poll == 0 && options.DeviceID == 0:
		d, err = device.Adopt(options.DeviceType, native)
	default:
		err = invalid("give either context, device and stream, or device_id, read and poll")
	}
	if err == nil {
		describePlace(d.Location(d.Type), info)
	}
	return err
}

func deviceDisown(deviceType int32, id, timeoutNS int64) error {
	return withDevice(deviceType, id, func(d *device.Device) error { return d.Disown(within(timeoutNS)) })
}
