package platform

// Exit is what the kernel says of a process's end.
type Exit int

// The values of Exit.
const (
	// Forgotten has been waited for, and its status has gone.
	Forgotten Exit = iota
	Running
	// Succeeded has exited with status 0. Failed has another status, or was killed.
	Succeeded
	Failed
)
