package main

import "C"

import (
	"sync"
	"time"

	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
)

// exitPatience is how long an exit waits for calls in progress on other threads.
const exitPatience = time.Second

//export arrowdev_go_end_writers
func arrowdev_go_end_writers(status int32, failure uintptr) {
	// Each has a goroutine, so that one writer's blocked call holds up no other.
	var all sync.WaitGroup
	deadline := wait.For(exitPatience)
	for _, w := range writers.Values() {
		all.Go(func() { foreign.Background(func() { w.Exit(int(status), text(failure), deadline) }) })
	}
	all.Wait()
}
