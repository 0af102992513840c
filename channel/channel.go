// Package channel sends Arrow record batches, tensors and other values between
// processes through shared memory, with one copy to send and none to receive.
// The other end may be written in Go, C, C++ or Python.
//
// The package is arrowdev's own Go code, so it loads no library and no second
// runtime. Its errors are *abi.Error, whose Status says what kind they are.
package channel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"arrowdev/abi"
	"arrowdev/arena"
	_ "arrowdev/internal/builtin" // The backends that the build tags chose.
	core "arrowdev/internal/channel"
	"arrowdev/internal/host/foreign"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/telemetry/trace"
)

// AnyWriters makes an open channel: writers come and go, up to 256 at once, and a reader
// comes to the end only after Shutdown.
const AnyWriters = arena.AnyWriters

// Config is the shape of a new channel.
type Config struct {
	// Name, a name or a path, lets unrelated processes attach.
	Name string
	// Writers is how many writers the reader waits for, or AnyWriters. 0 means 1.
	Writers int
	// Readers is how many may receive. Each message goes to one of them, or with Broadcast to all.
	Readers   int
	Broadcast bool
	// A channel grows as it needs to, and gives memory back. Limit bounds all its bytes.
	// Capacity makes it fixed instead, with that many for each writer, reserved now.
	Limit, Capacity int64
}

// Channel is shared memory that carries messages from writers to readers.
type Channel struct {
	mu    sync.Mutex
	arena *core.Arena
	token string
}

// open counts the channels, since a Go program cannot write its trace as it exits.
var open atomic.Int64

func over(a *arena.Arena) *Channel {
	open.Add(1)
	return &Channel{arena: core.Over(a), token: a.Info().Token}
}

// Create makes a channel.
func Create(config Config) (*Channel, error) {
	a, err := arena.Create(arena.Config{
		Name: config.Name, Lanes: config.Writers, Readers: config.Readers, Broadcast: config.Broadcast, Limit: config.Limit, Capacity: config.Capacity,
	}, arena.Host{})
	if err != nil {
		return nil, err
	}
	return over(a), nil
}

// Attach joins a channel by its token or its name. It waits until a name exists.
func Attach(ctx context.Context, tokenOrName string) (c *Channel, err error) {
	err = within(ctx, wait.For(wait.Forever), func(w wait.Wait) error {
		return w.InSlices(func(timeout time.Duration) error {
			a, err := arena.Attach(tokenOrName, max(timeout, time.Millisecond), arena.Host{})
			if err == nil {
				c = over(a)
			}
			return err
		})
	})
	return c, err
}

// Token is what another process passes to Attach, for as long as this Channel is open.
func (c *Channel) Token() string { return c.token }

// Report says in a few lines which side waits for which, how many copies each byte took, and what to change.
func (c *Channel) Report() (report string, err error) {
	err = c.use(func(a *core.Arena) error {
		lines, err := core.Report(a.Arena)
		report = strings.Join(lines, "\n")
		return err
	})
	return report, err
}

// Mark notes in a trace that work on the last message received starts now.
func Mark(name string) {
	if trace.On() {
		trace.Mark(name)
	}
}

// Shutdown refuses every later send, in every process. What has been sent can still be received.
func (c *Channel) Shutdown() error {
	return c.use(func(a *core.Arena) error {
		a.Shutdown()
		return nil
	})
}

// Close detaches. Its writers, readers and messages stay valid until they are closed or released.
// With ARROWDEV_TRACE set, closing the last channel writes the trace.
func (c *Channel) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.arena == nil {
		return nil
	}
	a := c.arena
	c.arena = nil
	if open.Add(-1) == 0 {
		return errors.Join(a.Close(), trace.Flush())
	}
	return a.Close()
}

func (c *Channel) use(call func(*core.Arena) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.arena == nil {
		return abi.Errorf(abi.StatusStaleHandle, "the channel is closed")
	}
	return call(c.arena)
}

// within runs a call whose waits end with the context, or with whatever ends another wait.
func within(ctx context.Context, other wait.Wait, call func(wait.Wait) error) error {
	defer foreign.RunQueued()
	if ctx.Done() == nil {
		return call(other)
	}
	if ctx.Err() != nil {
		return causeOf(ctx)
	}
	scope := wait.Scope{Canceller: new(wait.Canceller)}
	defer context.AfterFunc(ctx, scope.Canceller.Cancel)()
	err := call(scope.Wait(wait.Forever).CancelledWith(other))
	if abi.StatusOf(err) == abi.StatusCancelled && ctx.Err() != nil {
		return causeOf(ctx)
	}
	return err
}

// causeOf keeps a context's cause from passing for the end, as when a group's other goroutine returned io.EOF.
func causeOf(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, io.EOF) {
		return fmt.Errorf("%w: %s", ctx.Err(), cause.Error())
	}
	return cause
}
