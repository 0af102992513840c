package platform

import (
	"os"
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
	// One thread may wake another between the looks at them, so a second pass must find that none has run.
	first, parked := surveyThreads()
	if !parked {
		return false
	}
	second, parked := surveyThreads()
	return parked && first == second
}

// HasRunningChild counts every child, however it was started.
func HasRunningChild() bool {
	processes, _ := os.ReadDir("/proc")
	self := "\nPPid:\t" + strconv.Itoa(os.Getpid()) + "\n"
	return slices.ContainsFunc(processes, func(process os.DirEntry) bool {
		pid, err := strconv.Atoi(process.Name())
		return err == nil && strings.Contains(readText("/proc/"+process.Name()+"/status"), self) && ExitOf(pid) == Running
	})
}

// surveyThreads returns the other threads' counts of context switches.
func surveyThreads() (counts string, parked bool) {
	self, _ := os.Readlink("/proc/thread-self")
	tasks, err := os.ReadDir("/proc/self/task")
	if err != nil {
		return "", false
	}
	for _, task := range tasks {
		folder := "/proc/self/task/" + task.Name()
		status := readText(folder + "/status")
		isCaller, isRuntime := strings.HasSuffix(self, "/"+task.Name()), signalMask.FindString(status) == runtimeMask()
		switch {
		case isCaller && isRuntime, !isCaller && !isRuntime && !isParked(readText(folder+"/syscall")):
			return "", false
		case !isCaller && !isRuntime:
			counts += task.Name() + switches.FindString(status)
		}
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
