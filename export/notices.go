package main

import (
	"arrowdev/abi"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/handle"
	"arrowdev/internal/telemetry"
)

// A subscription usually lasts as long as the process, so it is not counted as a live handle.
var subscriptions = handle.NewTable[*telemetry.Subscription]("subscription", nil)

func listenerOf(callback, context uintptr) telemetry.Listener {
	if callback == 0 {
		return nil
	}
	return func(notice abi.Notice, deviceType abi.DeviceType, id int64, cause *abi.Error) {
		foreign.Notify(callback, context, notice, cause.Reason, deviceType, id, cause.Message)
	}
}

//nolint:unparam // The entry layer expects an error of every wrapper.
func noticeSubscribe(callback, context uintptr) error {
	telemetry.Replace(listenerOf(callback, context))
	return nil
}

func subscriptionOpen(callback, release, context uintptr, out *abi.Handle) (err error) {
	if callback == 0 {
		return invalid("callback is NULL")
	}
	s := telemetry.Subscribe(listenerOf(callback, context), func() {
		if release != 0 && err == nil {
			foreign.Call(release, context)
		}
	})
	if *out, err = subscriptions.Add(s); err != nil {
		s.Close()
	}
	return err
}

func subscriptionClose(id abi.Handle) error {
	s, err := subscriptions.Remove(id)
	if err == nil {
		s.Close()
	}
	return err
}
