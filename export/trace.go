package main

// #include "host.h"
import "C"

import (
	"arrowdev/internal/telemetry/trace"
)

func init() { trace.Started = func() { C.arrowdev_watch_trace() } }

func traceStart(path uintptr) error { return trace.Start(text(path)) }

func traceStop() error { return trace.Stop() }

func traceMark(name uintptr) error {
	if trace.On() {
		trace.Mark(text(name))
	}
	return nil
}

//export arrowdev_go_leave_trace
func arrowdev_go_leave_trace() {
	// Nobody is left to tell. The events stay beside the trace, for `arrowdev trace`.
	_ = trace.Leave()
}
