package platform

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// ExitOf knows a process's status until it has been waited for.
func ExitOf(pid int) Exit {
	stat := readText("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name, in brackets, may hold anything. The state follows it, and the exit code is field 52.
	const exitCode = 52 - 3
	switch fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); {
	case len(fields) <= exitCode:
		return Forgotten
	case fields[0] != "Z" && fields[0] != "X":
		return Running
	case fields[exitCode] == "0":
		return Succeeded
	}
	return Failed
}

// OpenNewestChild returns the calling thread's latest child and a pidfd for it, which is -1 if none is to be had.
func OpenNewestChild() (pid, pidfd int) {
	children := strings.TrimSpace(readText("/proc/thread-self/children"))
	pid, _ = strconv.Atoi(children[strings.LastIndexByte(children, ' ')+1:])
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, -1
	}
	return pid, pidfd
}

// ReapedExitOf knows a process's status once it has been waited for. Until then it says Running.
func ReapedExitOf(pidfd int) Exit {
	info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	switch err := unix.IoctlPidfdInfo(pidfd, &info); {
	case err != nil:
		return Forgotten
	case info.Mask&unix.PIDFD_INFO_EXIT == 0:
		return Running
	case info.Exit_code == 0:
		return Succeeded
	}
	return Failed
}
