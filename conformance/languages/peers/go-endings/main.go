// Command go-endings HOW NAME ends a writer in one way, or receives. It prints each call's status.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"syscall"

	"arrowdev/abi"
	"arrowdev/channel"
)

var (
	ctx       = context.Background()
	how, name = os.Args[1], os.Args[2]
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func show(err error) abi.Status {
	status := abi.StatusOf(err)
	if errors.Is(err, io.EOF) {
		status = abi.StatusEnd
	}
	fmt.Println(int32(status))
	return status
}

func watch(c *channel.Channel) {
	r, err := c.Reader()
	for count, status := 0, show(err); status != abi.StatusEnd && status != abi.StatusShutdown; count++ {
		if how == "serve" && count == 5 {
			check(c.Shutdown())
		}
		_, err = r.Receive(ctx)
		status = show(err)
	}
}

func work(c *channel.Channel) {
	if how == "killed-early" {
		check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	w, err := c.Writer(-1)
	if err != nil {
		show(err)
		return
	}
	defer func() { check(w.Close()) }()
	show(w.Send(ctx, channel.Part{Value: 1}))
	switch how {
	case "stay":
		_, err = io.ReadAll(os.Stdin)
		check(err)
		show(w.Send(ctx, channel.Part{Value: 2}))
	case "finish":
		check(w.Finish())
	case "fail":
		check(w.Fail(errors.New("disk error")))
	case "killed":
		check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	case "finish-exit-3":
		check(w.Finish())
		os.Exit(3)
	case "exit-3":
		os.Exit(3)
	case "exit-0":
		os.Exit(0)
	}
}

func main() {
	if how == "serve" {
		c, err := channel.Create(channel.Config{Name: name, Writers: channel.AnyWriters})
		check(err)
		watch(c)
		return
	}
	c, err := channel.Attach(ctx, name)
	if check(err); how == "watch" {
		watch(c)
	} else {
		work(c)
	}
}
