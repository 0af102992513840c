package platform

import (
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

var (
	signalMask = regexp.MustCompile(`(?m)^SigBlk:.*`)
	switches   = regexp.MustCompile(`(?m)^voluntary_ctxt_switches:.*`)
)

// runtimeMask tells Go's own threads from the host's: export/start.c gives them a signal mask of their own.
// A new goroutine always runs on one of them.
var runtimeMask = sync.OnceValue(func() string {
	mask := make(chan string)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		mask <- signalMask.FindString(readText("/proc/thread-self/status"))
	}()
	return <-mask
})

func readText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// OtherThreadsAreParked reports whether each of the host's threads, but the caller, sleeps until another
// of them wakes it. In doubt it says no.
func OtherThreadsAreParked() bool {
	self, _ := os.Readlink("/proc/thread-self")
	// In a Go program the host's threads cannot be told from the runtime's.
	if signalMask.FindString(readText("/proc/thread-self/status")) == runtimeMask() {
		return false
	}
	return threadsAreAllIn(isParked, path.Base(self))
}

// JoinedChildren lists the children that the host waits for, if each of its threads does that or is parked.
func JoinedChildren() (children []int) {
	joins := func(call string) bool {
		fields := strings.Fields(call)
		if len(fields) < 2 || fields[0] != strconv.Itoa(unix.SYS_WAIT4) {
			return false
		}
		if pid, _ := strconv.ParseUint(fields[1], 0, 64); int32(pid) > 0 {
			children = append(children, int(int32(pid)))
		} else {
			children = append(children, RunningChildren()...)
		}
		return true
	}
	if !threadsAreAllIn(func(call string) bool { return isParked(call) || joins(call) }, "") {
		return nil
	}
	slices.Sort(children)
	return slices.Compact(children)
}

// RunningChildren lists every child, however it was started.
func RunningChildren() (children []int) {
	processes, _ := os.ReadDir("/proc")
	self := "\nPPid:\t" + strconv.Itoa(os.Getpid()) + "\n"
	for _, process := range processes {
		if pid, err := strconv.Atoi(process.Name()); err == nil && strings.Contains(readText("/proc/"+process.Name()+"/status"), self) && ExitOf(pid) == Running {
			children = append(children, pid)
		}
	}
	return children
}

// threadsAreAllIn reports whether each of the host's threads, but the one that is excepted, sleeps in such a system call.
func threadsAreAllIn(suits func(call string) bool, except string) bool {
	// One thread may wake another between the looks at them, so a second pass must find that none has run.
	first, asleep := surveyThreads(suits, except)
	if !asleep {
		return false
	}
	second, asleep := surveyThreads(suits, except)
	return asleep && first == second
}

// surveyThreads returns those threads' counts of context switches.
func surveyThreads(suits func(call string) bool, except string) (counts string, asleep bool) {
	tasks, err := os.ReadDir("/proc/self/task")
	if err != nil {
		return "", false
	}
	for _, task := range tasks {
		folder := "/proc/self/task/" + task.Name()
		status := readText(folder + "/status")
		if task.Name() == except || signalMask.FindString(status) == runtimeMask() {
			continue
		}
		if !suits(readText(folder + "/syscall")) {
			return "", false
		}
		counts += task.Name() + switches.FindString(status)
	}
	return counts, true
}

// isParked reports whether a thread's system call is a wait with no timeout, on a futex that no other process can wake.
func isParked(call string) bool {
	const private, clockRealtime, wait, waitBitset = 128, 256, 0, 9
	fields := strings.Fields(call)
	if len(fields) < 5 || fields[0] != strconv.Itoa(unix.SYS_FUTEX) || fields[4] != "0x0" {
		return false
	}
	// A thread that is in a call of the library sleeps like this too, until one of Go's own threads wakes it.
	if counter, _ := strconv.ParseUint(fields[len(fields)-1], 0, 64); runtime.FuncForPC(uintptr(counter)) != nil {
		return false
	}
	operation, _ := strconv.ParseUint(fields[2], 0, 64)
	// pthread_join does not call its futex private, but it waits on the id of another thread.
	value, _ := strconv.ParseUint(fields[3], 0, 32)
	joins := unix.Access("/proc/self/task/"+strconv.FormatUint(value, 10), unix.F_OK) == nil
	kind := operation &^ (private | clockRealtime)
	return (kind == wait || kind == waitBitset) && (operation&private != 0 || joins)
}
