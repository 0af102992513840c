// Code generated from abi/internal/spec. DO NOT EDIT.

package abi

// The version of the product and of its ABI.
const (
	Version = "0.3.0"
	Major   = 1
	Minor   = 2
)

// Status: The result of a call.
type Status int32

// The values of Status.
const (
	// Success.
	StatusOK Status = 0
	// An argument is NULL, out of range or has a wrong struct_size.
	StatusInvalidArgument Status = 1
	// A schema, array or file breaks Arrow's rules.
	StatusInvalidData Status = 2
	// The handle is zero, closed or of another kind.
	StatusStaleHandle Status = 3
	// The caller was compiled for another ABI.
	StatusABIMismatch Status = 4
	// The request is valid, but not possible for this type or device.
	StatusUnsupported Status = 5
	// A documented limit was passed.
	StatusLimit Status = 6
	// Host, shared or device memory ran out.
	StatusNoMemory Status = 7
	// The time ran out. The call can be repeated.
	StatusTimeout Status = 8
	// The wait was cancelled, or the reader left the writer's epoch.
	StatusCancelled Status = 9
	// The call is out of order, such as a write outside a unit.
	StatusWrongState Status = 10
	// The name, lane or reader's place is taken.
	StatusBusy Status = 11
	// No such arena or file.
	StatusNotFound Status = 12
	// The system or a foreign producer reported an error.
	StatusIO Status = 13
	// The handle is the parent process's, or this build cannot run after fork.
	StatusForked Status = 14
	// A fault in arrowdev. Please report it.
	StatusInternal Status = 15
	// The clean end of a stream or a list.
	StatusEnd Status = 16
	// The unit can never fit.
	StatusTooLarge Status = 17
	// The arena was shut down.
	StatusShutdown Status = 18
	// The process at the other end died.
	StatusPeerDied Status = 19
	// A writer gave up, with the message in the error.
	StatusWriterFailed Status = 20
	// A writer did not attach in time.
	StatusWriterMissing Status = 21
	// The peer that the call waits for is waiting for the caller.
	StatusDeadlock Status = 22
	// The arena's contents make no sense.
	StatusDamaged Status = 23
	// The device is not present.
	StatusNoDevice Status = 24
	// The driver refused a call.
	StatusDeviceError Status = 25
	// The device will not work again in this process.
	StatusDeviceLost Status = 26
	// Only a copy would do, and ARROWDEV_ALLOW_COPY was not given.
	StatusCopyRequired Status = 27
)

// Reason: Why data was copied, refused or left on the CPU.
type Reason int32

// The values of Reason.
const (
	// There was no fallback.
	ReasonNone Reason = 0
	// The consumer does not take this device, or no backend serves it.
	ReasonDeviceUnsupported Reason = 1
	// The driver or the device is absent.
	ReasonDriverMissing Reason = 2
	// The memory belongs to another context.
	ReasonContextMismatch Reason = 3
	// The consumer or the backend cannot wait on the event.
	ReasonEventNotUsable Reason = 4
	// The memory is borrowed.
	ReasonLifetimeUnprovable Reason = 5
	// Device memory cannot leave its process.
	ReasonCrossingProcess Reason = 6
	// The device is full.
	ReasonOutOfDeviceMemory Reason = 7
	// Someone else may hold the buffers.
	ReasonShared Reason = 8
	// The device was lost.
	ReasonDeviceLost Reason = 9
	// The values start at an address that the consumer's kernels may refuse.
	ReasonMisaligned Reason = 10
	// The driver would not pin an arena, so an upload was copied through staging memory.
	ReasonPinningRefused Reason = 11
)

// Flag: Flags in options. A function refuses those that its comment does not name.
type Flag uint32

// The values of Flag.
const (
	// The stream field is set, even if it is 0. Any other stream implies this flag.
	FlagHasStream Flag = 1
	// The device_id field is set, even if it is 0. Without it, 0 means the thread's current device, or
	// the first.
	FlagHasDeviceID Flag = 2
	// Copy where sharing is not possible. Without it the policy is zero-copy only.
	FlagAllowCopy Flag = 4
	// Copy even where sharing is possible.
	FlagAlwaysCopy Flag = 8
	// Use the CPU if the device is missing, full or lost.
	FlagCPUFallback Flag = 16
	// Wait on the host, and export a NULL sync_event and counted nulls.
	FlagFinished Flag = 32
	// The caller vouches that nobody else uses the buffers, so they may be written.
	FlagExclusive Flag = 64
	// Pinned host memory will do for an accepted device.
	FlagAcceptPinned Flag = 128
	// Managed memory will do for an accepted device.
	FlagAcceptManaged Flag = 256
	// The consumer cannot wait on events.
	FlagNoEvents Flag = 512
	// Check the buffers' contents too.
	FlagValidateFull Flag = 1024
	// The consumer synchronises by itself.
	FlagNoWait Flag = 2048
	// The tensor is a DLManagedTensor, from before DLPack 1.0.
	FlagUnversioned Flag = 4096
	// Take one unit from each lane in turn, so that a run is repeatable.
	FlagRotate Flag = 8192
	// Read tags 3 to 7 of a plain unit as marks, in an arena that release 0.1.0 or 0.2.0 stored.
	FlagTagsAsMarks Flag = 16384
	// Give ARROWDEV_TIMEOUT at once, and lose nothing, rather than copy more than 128 KiB. For a caller
	// that holds a lock; it then calls again without this flag.
	FlagQuick Flag = 32768
	// Write the message to the open unit, and leave that for arrowdev_writer_commit_unit.
	FlagNoCommit Flag = 65536
	// Leave small bytes and tensors in the arena too. For a binding that copies them to its own
	// language's memory.
	FlagCallerCopies Flag = 131072
	// The options are the arguments of Python's __dlpack__, and follow its rules.
	FlagArrayApi Flag = 1048576
	// The stream outlives the tensor, so its deleter may record an event there.
	FlagLastingStream Flag = 2097152
)

// Capability: What a device can do.
type Capability uint32

// The values of Capability.
const (
	// Wait on another producer's sync_event.
	CapabilityImportEvents Capability = 1
	// Make a device stream wait, rather than the host.
	CapabilityWaitOnStream Capability = 2
	// Pin an arena.
	CapabilityPin Capability = 4
	// Tell which device and context an address belongs to.
	CapabilityLocate Capability = 8
	// Copy straight from another device of its backend.
	CapabilityCopyPeer Capability = 16
)

// Holder: What holds a reference to a Python object.
type Holder int32

// The values of Holder.
const (
	// The context of an arrowdev_release_fn.
	HolderContext Holder = 0
	// The private_data of an ArrowArrayStream.
	HolderStream Holder = 1
	// The private_data of an ArrowDeviceArrayStream.
	HolderDeviceStream Holder = 2
)

// Form: The two forms of Arrow IPC.
type Form int32

// The values of Form.
const (
	FormStream Form = 0
	// With a footer, for random access.
	FormFile Form = 1
)

// Compression: How IPC buffers are compressed.
type Compression int32

// The values of Compression.
const (
	CompressionNone Compression = 0
	CompressionLZ4  Compression = 1
	CompressionZstd Compression = 2
)

// Kind: The kinds of arena.
type Kind int32

// The values of Kind.
const (
	// The reader gets views of the shared memory. With a capacity, a unit of unknown size takes a whole
	// segment.
	KindPool Kind = 0
	// The reader gets copies. A unit of unknown size takes space write by write.
	KindRing Kind = 1
)

// Lanes: A number of lanes that is no number.
type Lanes int32

// The values of Lanes.
const (
	// Makes an open arena: writers come and go, up to 256 at once, and ARROWDEV_END comes only after
	// arrowdev_arena_shutdown.
	LanesAnyWriters Lanes = -1
)

// Lane: The states of a lane, or of a reader's place.
type Lane int32

// The values of Lane.
const (
	LaneUnclaimed Lane = 0
	LaneOpen      Lane = 1
	LaneFinished  Lane = 2
	LaneFailed    Lane = 3
	LaneDead      Lane = 4
)

// PartType: What a part of a message is, and which of its fields hold it.
type PartType int32

// The values of PartType.
const (
	// data and size.
	PartTypeBytes PartType = 0
	// array: an Arrow array or record batch.
	PartTypeArray PartType = 1
	// tensor.
	PartTypeTensor PartType = 2
	// data and size, in UTF-8. Received text is followed by a NUL.
	PartTypeText PartType = 3
	// integer.
	PartTypeInteger PartType = 4
	// real.
	PartTypeReal PartType = 5
	// integer, which is 0 or 1.
	PartTypeBoolean PartType = 6
	// No value.
	PartTypeNull PartType = 7
)

// Mark: What a message is as a whole. The end of a stream is not received as a message.
type Mark int32

// The values of Mark.
const (
	// A list of parts.
	MarkNone Mark = 0
	// A table, whose chunks are the parts: one or more arrays of one layout.
	MarkTable Mark = 1
	// One array of a stream. Sent on, it is just an array.
	MarkBatch Mark = 2
	// Gives up every stream that the writer has not ended; its one part is the reason, as text. It is
	// received as ARROWDEV_WRITER_FAILED. Sending it never waits: with no room, it goes ahead of the
	// next unit, or fails the lane at its end.
	MarkFailure Mark = 3
)

// Hint: The bits of a part's hint that the library reads.
type Hint uint32

// The values of Hint.
const (
	// The part stays on the CPU when its message is received on a device.
	HintStay Hint = 2147483648
)

// Counter: What is counted in this process. A transfer is one copy given to a driver.
type Counter int32

// The values of Counter.
const (
	// Into and out of arenas, packing and staging.
	CounterBytesHostToHost         Counter = 0
	CounterBytesHostToDevice       Counter = 1
	CounterBytesDeviceToHost       Counter = 2
	CounterBytesDeviceToDevice     Counter = 3
	CounterTransfersHostToHost     Counter = 4
	CounterTransfersHostToDevice   Counter = 5
	CounterTransfersDeviceToHost   Counter = 6
	CounterTransfersDeviceToDevice Counter = 7
	// Arrays imported, wrapped or received in place.
	CounterZeroCopyImports Counter = 8
	// Host waits on an event that had not fired.
	CounterWaits Counter = 9
	// Time spent in them.
	CounterWaitNS Counter = 10
	// Those that timed out.
	CounterTimeouts Counter = 11
	// Driver errors while freeing, and release callbacks that left their struct live.
	CounterReleaseErrors Counter = 12
	CounterDeviceLosses  Counter = 13
	// Arrays that a handle, an export or a transfer holds.
	CounterLiveArrays Counter = 14
	// Memory that we allocated and that is in use.
	CounterLiveBytes  Counter = 15
	CounterLiveEvents Counter = 16
	// In the total only.
	CounterLiveHandles Counter = 17
	// Memory that is kept for reuse.
	CounterPooledBytes                 Counter = 18
	CounterFallbacksDeviceUnsupported  Counter = 19
	CounterFallbacksDriverMissing      Counter = 20
	CounterFallbacksContextMismatch    Counter = 21
	CounterFallbacksEventNotUsable     Counter = 22
	CounterFallbacksLifetimeUnprovable Counter = 23
	CounterFallbacksCrossingProcess    Counter = 24
	CounterFallbacksOutOfDeviceMemory  Counter = 25
	CounterFallbacksShared             Counter = 26
	CounterFallbacksDeviceLost         Counter = 27
	CounterFallbacksMisaligned         Counter = 28
	CounterFallbacksPinningRefused     Counter = 29
)

// Notice: What a notice reports.
type Notice int32

// The values of Notice.
const (
	NoticeFallback     Notice = 1
	NoticeTimeout      Notice = 2
	NoticeDeviceLost   Notice = 3
	NoticeReleaseError Notice = 4
	// A reader has waited 30 s for a lane that no writer has ever claimed.
	NoticeUnclaimedLane Notice = 5
	// Not sent: such a loss is an error for the sender.
	NoticeUnreadUnits Notice = 6
	// A writer has waited 30 s for a reader that has never opened. Only the arena's creator, or a
	// writer to several readers, reports it.
	NoticeUnclaimedPlace Notice = 7
	// A fork could not make some views copy-on-write, so the child has no access to them.
	NoticeForkDenied Notice = 8
)

// Rule: The rules that are checked.
type Rule int32

// The values of Rule.
const (
	// The schema is well formed.
	RuleSchema Rule = 0
	// No struct is NULL or released when it is handed over.
	RuleLive Rule = 1
	// n_buffers is what the type takes.
	RuleBufferCount Rule = 2
	// The children and the dictionary are the schema's.
	RuleChildren Rule = 3
	// No length or offset is negative, and children cover their parent's rows.
	RuleLength Rule = 4
	// Only an empty buffer, or the bitmap of a field whose null_count is 0, is NULL.
	RuleNullBuffer Rule = 5
	// null_count is -1 or right.
	RuleNullCount Rule = 6
	// Offsets, UTF-8, dictionary indices, union ids, views and run ends are valid.
	RuleContents Rule = 7
	// Buffers are aligned for their values.
	RuleAlignment Rule = 8
	// reserved is zeroed.
	RuleReserved Rule = 9
	// device_type is one of Arrow's, and the stream's.
	RuleDeviceType Rule = 10
	// device_id is -1 for the CPU, and names the device otherwise.
	RuleDeviceID Rule = 11
	// sync_event is NULL on the CPU, and otherwise NULL or an event that fires.
	RuleEvent Rule = 12
	// Buffers are wholly in the stated device's memory.
	RuleAddress Rule = 13
	// release marks its struct as released.
	RuleRelease Rule = 14
	// release calls the children's and the dictionary's own.
	RuleReleaseChildren Rule = 15
	// Nothing depends on the struct's address.
	RuleMove Rule = 16
	// A stream has all its callbacks.
	RuleStreamCallbacks Rule = 17
	// A stream ends by giving a released array.
	RuleStreamEnd Rule = 18
	// A stream fails with an errno value.
	RuleStreamError Rule = 19
	// An asynchronous producer sets itself in the handler, sends its schema first and once, makes one
	// call at a time, and after the end or a cancellation only releases.
	RuleAsyncOrder Rule = 20
	// It sends no more tasks than were requested, and none from inside request.
	RuleAsyncRequest Rule = 21
)

// Level: The weight of a finding.
type Level int32

// The values of Level.
const (
	// A requirement is broken.
	LevelMust Level = 0
	// A recommendation is not followed.
	LevelShould Level = 1
	// The rule could not be checked here; the message says why.
	LevelUnchecked Level = 2
)
