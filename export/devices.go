package main

import (
	"arrowdev/abi"
	"arrowdev/internal/device"
	"arrowdev/internal/host/address"
	"arrowdev/internal/telemetry"
)

func pick[T any](items []T, index int32, what string) (item T, err error) {
	switch {
	case index < 0:
		return item, invalid("index is %d", index)
	case int(index) >= len(items):
		return item, abi.Errorf(abi.StatusEnd, "there are only %d %s", len(items), what)
	}
	return items[index], nil
}

func backendDescribe(index int32, info *abi.BackendInfo) error {
	b, err := pick(device.Backends(), index, "backends")
	if err != nil {
		return err
	}
	devices, problem := b.Devices()
	info.BuiltIn, info.DeviceCount = truth(b.BuiltIn()), int64(len(devices))
	address.SetString(info.Name[:], b.Name)
	if problem != nil {
		address.SetString(info.Problem[:], problem.Error())
	}
	return nil
}

func describePlace(place device.Location, info *abi.DeviceInfo) {
	d := place.Device
	info.DeviceType, info.DeviceID, info.PinnedType, info.ManagedType = place.Type, place.ID, d.Pinned, d.Managed
	info.Capabilities, info.Software, info.Lost = d.Capabilities(), truth(d.Software), truth(d.Lost() != nil)
	info.MemoryBytes, info.Alignment = d.MemoryBytes, d.Alignment
	address.SetString(info.Name[:], place.String())
	address.SetString(info.Model[:], d.Model)
	address.SetString(info.Driver[:], d.Driver)
}

func deviceDescribe(index int32, info *abi.DeviceInfo) error {
	d, err := pick(device.All(), index, "devices")
	if err == nil {
		describePlace(d.Location(d.Type), info)
	}
	return err
}

func deviceFind(name uintptr, info *abi.DeviceInfo) error {
	if text(name) == "best" {
		place, why := device.Best()
		describePlace(place, info)
		if why != nil {
			info.Reason = why.Reason
			address.SetString(info.Note[:], why.Message)
		}
		return nil
	}
	place, err := device.Find(text(name))
	if err == nil {
		describePlace(place, info)
	}
	return err
}

func withDevice(deviceType int32, id int64, call func(*device.Device) error) error {
	place, err := device.Resolve(abi.DeviceType(deviceType), id)
	if err != nil {
		return err
	}
	return call(place.Device)
}

func deviceOpen(deviceType int32, id int64, handles *abi.DeviceHandles) error {
	return withDevice(deviceType, id, func(d *device.Device) error {
		if err := d.Ready(); err != nil {
			return err
		}
		native := d.Native()
		handles.Context, handles.Device, handles.Instance = uint64(native.Context), uint64(native.Device), uint64(native.Instance)
		handles.Stream, handles.QueueFamily = uint64(native.Stream), native.QueueFamily
		return nil
	})
}

func deviceLimitPool(deviceType int32, id, maxIdleBytes int64) error {
	if maxIdleBytes < 0 {
		return invalid("max_idle_bytes is %d", maxIdleBytes)
	}
	return withDevice(deviceType, id, func(d *device.Device) error {
		d.LimitPool(maxIdleBytes)
		return nil
	})
}

func deviceTrimPool(deviceType int32, id, timeoutNS int64) error {
	return withDevice(deviceType, id, func(d *device.Device) error { return d.TrimPool(within(timeoutNS)) })
}

func counterRead(which, deviceType int32, id int64, value *int64) error {
	switch {
	case which < 0 || abi.Counter(which) >= telemetry.Count:
		return invalid("there is no counter %d in this version", which)
	case deviceType != 0:
		return withDevice(deviceType, id, func(d *device.Device) error {
			*value = d.Counters[which].Load()
			return nil
		})
	case abi.Counter(which) == abi.CounterLiveHandles:
		*value = liveHandles()
	default:
		*value = telemetry.Total(abi.Counter(which))
	}
	return nil
}
