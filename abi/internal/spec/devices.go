package spec

var devices = Section{
	Title: "Devices",
	Doc:   "A device is named by an ArrowDeviceType and an id. Drivers are loaded on first use.",
	Enums: []Enum{{
		GoType: "Capability", Prefix: "CAN_", Bits: true, Doc: "What a device can do.",
		Values: []Value{
			{"IMPORT_EVENTS", 1 << 0, "Wait on another producer's sync_event."},
			{"WAIT_ON_STREAM", 1 << 1, "Make a device stream wait, rather than the host."},
			{"PIN", 1 << 2, "Pin an arena."},
			{"LOCATE", 1 << 3, "Tell which device and context an address belongs to."},
			{"COPY_PEER", 1 << 4, "Copy straight from another device of its backend."},
		},
	}},
	Callbacks: []Callback{{
		Name: "device_read_fn", Returns: "int32_t",
		Doc:    "Copies size bytes from an address on the device to the host, and then returns 0, or else an errno. The address may be inside a buffer.",
		Params: params("void* context", "void* to", "const void* from", "int64_t size"),
	}, {
		Name: "device_poll_fn", Returns: "int32_t", Doc: "Returns at once: 0 if a sync_event has fired, EAGAIN if it has not, or another errno.",
		Params: params("void* context", "void* sync_event"),
	}},
	Structs: []Struct{{
		Name: "backend_info", Doc: "A backend, whether or not it is built in.",
		Fields: []Field{
			structSize,
			{"int32_t built_in", "1 if this build has it."},
			{"int64_t device_count", "How many devices it found."},
			{"char name[16]", `"cpu", "cuda", "rocm", "metal", "opencl" or "vulkan".`},
			{"char problem[512]", "Why it found none."},
		},
	}, {
		Name: "device_info", Doc: "A device.",
		Fields: []Field{
			structSize,
			{"int32_t device_type", "An ArrowDeviceType."},
			{"int64_t device_id", "-1 for the CPU."},
			{"int32_t pinned_type", "The type of its pinned host memory, or 0."},
			{"int32_t managed_type", "The type of its managed memory, or 0."},
			{"uint32_t capabilities", "ARROWDEV_CAN_* bits."},
			{"int32_t software", "1 if its driver runs on the CPU."},
			{"int32_t lost", "1 once it is lost."},
			{"int32_t reason", `Why "best" is the CPU.`},
			{"int64_t memory_bytes", "0 where unknown."},
			{"int64_t alignment", "Of the buffers that we allocate on it."},
			{"char name[48]", `As arrowdev_device_find takes it, such as "cuda:0".`},
			{"char model[128]", "The driver's name for the hardware."},
			{"char driver[128]", "The driver and its version."},
			{"char note[1024]", "The reason, in words."},
		},
	}, {
		Name: "device_handles", Doc: "The driver's handles for a device, which last as long as the device. Those that its API lacks are 0.",
		Fields: []Field{
			structSize,
			{"uint32_t queue_family", "Vulkan's queue family of stream."},
			{"uint64_t context", "CUcontext, cl_context, VkDevice or id<MTLDevice>."},
			{"uint64_t device", "cl_device_id or VkPhysicalDevice."},
			{"uint64_t instance", "cl_platform_id or VkInstance."},
			{"uint64_t stream", "A cl_command_queue, VkQueue or id<MTLCommandQueue> set aside for consumers."},
		},
	}, {
		Name: "adopt_options", Doc: "A device of the caller's: either a context, or a way to read a device that no backend serves.",
		Fields: []Field{
			structSize,
			{"int32_t device_type", ""},
			{"uint64_t context", "A CUcontext or a cl_context."},
			{"uint64_t device", "The cl_device_id. 0 means the queue's, or else the context's first."},
			{"uint64_t stream", "An in-order cl_command_queue, or 0. Released memory is kept until its work so far is done."},
			{"int64_t device_id", "With read, the id that the producer's arrays carry."},
			{"arrowdev_device_read_fn read", ""},
			{"arrowdev_device_poll_fn poll", "With NULL, an array that has a sync_event cannot be read."},
			{"void* callback_context", ""},
		},
	}},
	Functions: []Function{{
		Name: "backend_describe", Doc: "Describes backend 0, 1, ... and returns ARROWDEV_END after the last.",
		Params: params("int32_t index", "out arrowdev_backend_info* info"), Blocks: "while a driver loads",
	}, {
		Name: "device_describe", Doc: "Describes device 0 (the CPU), 1, ... and returns ARROWDEV_END after the last.",
		Params: params("int32_t index", "out arrowdev_device_info* info"), Blocks: "while a driver loads",
	}, {
		Name: "device_find",
		Doc: `Looks up "cpu", "cuda", "cuda:1", "cuda_host", "cuda_managed", "rocm", "rocm_host", "metal", "opencl", "vulkan" or "best".
A name with no id means the thread's current device, or the first. "best" is the first hardware device, or else the CPU with a reason.`,
		Params: params("const char* name", "out arrowdev_device_info* info"), Blocks: "while a driver loads",
	}, {
		Name: "device_open", Doc: "Starts a device if need be, and gives the handles that another runtime needs to share it. They stay ours.",
		Params: params("int32_t device_type", "int64_t device_id", "out arrowdev_device_handles* handles"), Blocks: "while the device starts",
	}, {
		Name: "device_adopt",
		Doc: `Makes a device of the caller's. A context becomes a new device with an id from 1000 up, whose memory, events and pool are in that context.
With read, arrays of that type and id that are imported from now on can be copied to the CPU, and so to anywhere else.`,
		Params: params("const arrowdev_adopt_options* options", "out arrowdev_device_info* info"), Blocks: "while the device starts",
	}, {
		Name: "device_disown",
		Doc: `Undoes arrowdev_device_adopt, after which the context may be destroyed and the callbacks are not called.
It gives ARROWDEV_BUSY while an array on the device is alive. No other thread may be using the device.`,
		Params: params("int32_t device_type", "int64_t device_id", timeout), Blocks: "until the work on the device is done",
	}, {
		Name: "device_limit_pool", Doc: "Caps the idle memory that is kept for reuse on a device. 0 turns pooling off.",
		Params: params("int32_t device_type", "int64_t device_id", "int64_t max_idle_bytes"),
	}, {
		Name: "device_trim_pool", Doc: "Gives a device's idle memory back to its driver.",
		Params: params("int32_t device_type", "int64_t device_id", timeout), Blocks: "until released memory is no longer being read",
	}},
}

var counters = Section{
	Title: "Counters",
	Enums: []Enum{{
		GoType: "Counter", Prefix: "COUNTER_", Namer: "counter_name",
		Doc: "What is counted in this process. A transfer is one copy given to a driver.",
		Values: []Value{
			{"BYTES_HOST_TO_HOST", 0, "Into and out of arenas, packing and staging."},
			{"BYTES_HOST_TO_DEVICE", 1, ""},
			{"BYTES_DEVICE_TO_HOST", 2, ""},
			{"BYTES_DEVICE_TO_DEVICE", 3, ""},
			{"TRANSFERS_HOST_TO_HOST", 4, ""},
			{"TRANSFERS_HOST_TO_DEVICE", 5, ""},
			{"TRANSFERS_DEVICE_TO_HOST", 6, ""},
			{"TRANSFERS_DEVICE_TO_DEVICE", 7, ""},
			{"ZERO_COPY_IMPORTS", 8, "Arrays imported, wrapped or received in place."},
			{"WAITS", 9, "Host waits on an event that had not fired."},
			{"WAIT_NS", 10, "Time spent in them."},
			{"TIMEOUTS", 11, "Those that timed out."},
			{"RELEASE_ERRORS", 12, "Driver errors while freeing, and release callbacks that left their struct live."},
			{"DEVICE_LOSSES", 13, ""},
			{"LIVE_ARRAYS", 14, "Arrays that a handle, an export or a transfer holds."},
			{"LIVE_BYTES", 15, "Memory that we allocated and that is in use."},
			{"LIVE_EVENTS", 16, ""},
			{"LIVE_HANDLES", 17, "In the total only."},
			{"POOLED_BYTES", 18, "Memory that is kept for reuse."},
			{"FALLBACKS_DEVICE_UNSUPPORTED", 19, ""},
			{"FALLBACKS_DRIVER_MISSING", 20, ""},
			{"FALLBACKS_CONTEXT_MISMATCH", 21, ""},
			{"FALLBACKS_EVENT_NOT_USABLE", 22, ""},
			{"FALLBACKS_LIFETIME_UNPROVABLE", 23, ""},
			{"FALLBACKS_CROSSING_PROCESS", 24, ""},
			{"FALLBACKS_OUT_OF_DEVICE_MEMORY", 25, ""},
			{"FALLBACKS_SHARED", 26, ""},
			{"FALLBACKS_DEVICE_LOST", 27, ""},
			{"FALLBACKS_MISALIGNED", 28, ""},
			{"FALLBACKS_PINNING_REFUSED", 29, ""},
		},
	}, {
		GoType: "Notice", Prefix: "NOTICE_", Doc: "What a notice reports.",
		Values: []Value{
			{"FALLBACK", 1, ""}, {"TIMEOUT", 2, ""}, {"DEVICE_LOST", 3, ""}, {"RELEASE_ERROR", 4, ""},
			{"UNCLAIMED_LANE", 5, "A reader has waited 30 s for a lane that no writer has ever claimed."},
			{"UNREAD_UNITS", 6, "Not sent: such a loss is an error for the sender."},
			{"UNCLAIMED_PLACE", 7, "A writer has waited 30 s for a reader that has never opened. Only the arena's creator, or a writer to several readers, reports it."},
			{"FORK_DENIED", 8, "A fork could not make some views copy-on-write, so the child has no access to them."},
		},
	}},
	Handles: []Handle{{"subscription", "A callback that hears of notices."}},
	Callbacks: []Callback{{
		Name: "notice_fn", Returns: "void", Doc: "Receives a notice. The message lasts for the call, and device_type is 0 where no device is concerned.",
		Params: params("void* context", "int32_t notice", "int32_t reason", "int32_t device_type", "int64_t device_id", "const char* message"),
	}},
	Functions: []Function{{
		Name: "counter_read", Doc: "Reads a counter of one device, or the total when device_type is 0. A device's pinned and managed memory count as the device.",
		Params: params("int32_t counter", "int32_t device_type", "int64_t device_id", "out int64_t* value"),
	}, {
		Name: "subscription_open",
		Doc: `Adds a callback that hears of each notice, beside any others. It runs at the end of a call, and may call the library.
release, if not NULL, is given the context once the subscription is closed and its last notice has been delivered.`,
		Params: params("arrowdev_notice_fn callback", "arrowdev_release_fn release", "opt void* context", "out arrowdev_subscription* subscription"),
	}, {
		Name: "subscription_close", Doc: "Ends the subscription. A notice being delivered on another thread may outlast this call, but not release.",
		Params: params("arrowdev_subscription subscription"),
	}, {
		Name: "notice_subscribe",
		Doc: `Sets a callback as arrowdev_subscription_open does, in place of the one that this function last set; NULL removes it.
A library should open a subscription of its own instead. A notice being delivered on another thread may outlast its removal.`,
		Params: params("arrowdev_notice_fn callback", "opt void* context"),
	}},
}
