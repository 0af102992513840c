package spec

var basics = Section{
	Title: "Conventions",
	Doc: `A call that can fail returns ARROWDEV_OK or another status, and fills the arrowdev_error if one is given.
A failure leaves the outputs zeroed and the inputs with the caller. Pointers are borrowed for the call unless its comment says that they move.

Handles are closed once, by whoever received them. No call but a close consumes one, and closing one never invalidates
anything made from it. A stale or mistyped handle is an error.

A struct that starts with struct_size is set up with ARROWDEV_INIT. Zero means the default, and NULL options mean all defaults.

timeout_ns is 0 to poll and negative to wait for ever. A "stream" field is a driver's handle (CUstream, hipStream_t,
cl_command_queue, ...) cast to an integer; an arrowdev_stream is a sequence of arrays.

Your callbacks, and the release callbacks of what you hand us, run on a thread that is inside a call to this library.
In a forked child every call works, but the parent's handles fail with ARROWDEV_FORKED.`,
	Enums: []Enum{{
		GoType: "Status", Doc: "The result of a call.", Namer: "status_name",
		Values: []Value{
			{"OK", 0, "Success."},
			{"INVALID_ARGUMENT", 1, "An argument is NULL, out of range or has a wrong struct_size."},
			{"INVALID_DATA", 2, "A schema, array or file breaks Arrow's rules."},
			{"STALE_HANDLE", 3, "The handle is zero, closed or of another kind."},
			{"ABI_MISMATCH", 4, "The caller was compiled for another ABI."},
			{"UNSUPPORTED", 5, "The request is valid, but not possible for this type or device."},
			{"LIMIT", 6, "A documented limit was passed."},
			{"NO_MEMORY", 7, "Host, shared or device memory ran out."},
			{"TIMEOUT", 8, "The time ran out. The call can be repeated."},
			{"CANCELLED", 9, "The wait was cancelled, or the reader left the writer's epoch."},
			{"WRONG_STATE", 10, "The call is out of order, such as a write outside a unit."},
			{"BUSY", 11, "The name, lane or reader's place is taken."},
			{"NOT_FOUND", 12, "No such arena or file."},
			{"IO", 13, "The system or a foreign producer reported an error."},
			{"FORKED", 14, "The handle is the parent process's, or this build cannot run after fork."},
			{"INTERNAL", 15, "A fault in arrowdev. Please report it."},
			{"END", 16, "The clean end of a stream or a list."},
			{"TOO_LARGE", 17, "The unit can never fit."},
			{"SHUTDOWN", 18, "The arena was shut down."},
			{"PEER_DIED", 19, "The process at the other end died."},
			{"WRITER_FAILED", 20, "A writer gave up, with the message in the error."},
			{"WRITER_MISSING", 21, "A writer did not attach in time."},
			{"DEADLOCK", 22, "The peer that the call waits for is waiting for the caller."},
			{"DAMAGED", 23, "The arena's contents make no sense."},
			{"NO_DEVICE", 24, "The device is not present."},
			{"DEVICE_ERROR", 25, "The driver refused a call."},
			{"DEVICE_LOST", 26, "The device will not work again in this process."},
			{"COPY_REQUIRED", 27, "Only a copy would do, and ARROWDEV_ALLOW_COPY was not given."},
		},
	}, {
		GoType: "Reason", Prefix: "REASON_", Namer: "reason_name",
		Doc: "Why data was copied, refused or left on the CPU.",
		Values: []Value{
			{"NONE", 0, "There was no fallback."},
			{"DEVICE_UNSUPPORTED", 1, "The consumer does not take this device, or no backend serves it."},
			{"DRIVER_MISSING", 2, "The driver or the device is absent."},
			{"CONTEXT_MISMATCH", 3, "The memory belongs to another context."},
			{"EVENT_NOT_USABLE", 4, "The consumer or the backend cannot wait on the event."},
			{"LIFETIME_UNPROVABLE", 5, "The memory is borrowed."},
			{"CROSSING_PROCESS", 6, "Device memory cannot leave its process."},
			{"OUT_OF_DEVICE_MEMORY", 7, "The device is full."},
			{"SHARED", 8, "Someone else may hold the buffers."},
			{"DEVICE_LOST", 9, "The device was lost."},
			{"MISALIGNED", 10, "The values start at an address that the consumer's kernels may refuse."},
			{"PINNING_REFUSED", 11, "The driver would not pin an arena, so an upload was copied through staging memory."},
		},
	}, {
		GoType: "Flag", Bits: true, Doc: "Flags in options. A function refuses those that its comment does not name.",
		Values: []Value{
			{"HAS_STREAM", 1 << 0, "The stream field is set, even if it is 0. Any other stream implies this flag."},
			{"HAS_DEVICE_ID", 1 << 1, "The device_id field is set, even if it is 0. Without it, 0 means the thread's current device, or the first."},
			{"ALLOW_COPY", 1 << 2, "Copy where sharing is not possible. Without it the policy is zero-copy only."},
			{"ALWAYS_COPY", 1 << 3, "Copy even where sharing is possible."},
			{"CPU_FALLBACK", 1 << 4, "Use the CPU if the device is missing, full or lost."},
			{"FINISHED", 1 << 5, "Wait on the host, and export a NULL sync_event and counted nulls."},
			{"EXCLUSIVE", 1 << 6, "The caller vouches that nobody else uses the buffers, so they may be written."},
			{"ACCEPT_PINNED", 1 << 7, "Pinned host memory will do for an accepted device."},
			{"ACCEPT_MANAGED", 1 << 8, "Managed memory will do for an accepted device."},
			{"NO_EVENTS", 1 << 9, "The consumer cannot wait on events."},
			{"VALIDATE_FULL", 1 << 10, "Check the buffers' contents too."},
			{"NO_WAIT", 1 << 11, "The consumer synchronises by itself."},
			{"UNVERSIONED", 1 << 12, "The tensor is a DLManagedTensor, from before DLPack 1.0."},
			{"ROTATE", 1 << 13, "Take one unit from each lane in turn, so that a run is repeatable."},
			{"TAGS_AS_MARKS", 1 << 14, "Read tags 3 to 7 of a plain unit as marks, in an arena that release 0.1.0 or 0.2.0 stored."},
			{"QUICK", 1 << 15, "Give ARROWDEV_TIMEOUT at once, and lose nothing, rather than copy more than 128 KiB. For a caller that holds a lock; it then calls again without this flag."},
			{"NO_COMMIT", 1 << 16, "Write the message to the open unit, and leave that for arrowdev_writer_commit_unit."},
			{"CALLER_COPIES", 1 << 17, "Leave small bytes and tensors in the arena too. For a binding that copies them to its own language's memory."},
			{"ARRAY_API", 1 << 20, "The options are the arguments of Python's __dlpack__, and follow its rules."},
			{"LASTING_STREAM", 1 << 21, "The stream outlives the tensor, so its deleter may record an event there."},
		},
	}},
	Structs: []Struct{{
		Name: "error", Doc: "What went wrong. It needs no setting up.",
		Fields: []Field{
			{"int32_t status", "The status that the call returned."},
			{"int32_t reason", "An ARROWDEV_REASON_* where a copy or a device was refused."},
			{"int32_t lane", "The writer that the error is about, or -1."},
			{"char message[4084]", "NUL-terminated UTF-8; empty on success."},
		},
	}, {
		Name: "options", Doc: "Options of the calls that need only flags and a stream.",
		Fields: []Field{structSize, {"uint32_t flags", "See the function."}, ownStream},
	}},
	Functions: []Function{{
		Name: "abi_check",
		Doc:  "Checks that the caller and the library agree. Call it through ARROWDEV_ABI_CHECK. The majors must be equal, and the library's minor at least the caller's.",
		Params: params("uint32_t major", "uint32_t minor", "uint32_t schema_size", "uint32_t array_size",
			"uint32_t device_array_size", "uint32_t device_stream_size", "uint32_t async_producer_size"),
	}, {
		Name: "version_string", Returns: "const char*", Doc: "Returns the library's version, as a static string.",
	}, {
		Name: "release_drain",
		Doc: `Waits for the releases that are waiting on events, and runs their callbacks.
Callbacks that are due also run at the end of any other call.`,
		Params: params(timeout), Blocks: "until none is left",
	}},
}
