package spec

const transferOptions = "const arrowdev_transfer_options* options"

var exchange = Section{
	Title: "Transfers, waits and leases",
	Callbacks: []Callback{{
		Name: "allocate_fn", Returns: "void*",
		Doc:    "Returns device memory, aligned as arrowdev_device_info says and usable on the given stream, or NULL.",
		Params: params("void* context", "int64_t size", "uint64_t stream"),
	}, {
		Name: "free_fn", Returns: "void", Doc: "Frees what arrowdev_allocate_fn returned, once our own work on it is done.",
		Params: params("void* context", "void* address", "int64_t size"),
	}},
	Structs: []Struct{{
		Name: "transfer_options", Doc: "Where data is to go.",
		Fields: []Field{
			structSize,
			{"uint32_t flags", "ARROWDEV_HAS_DEVICE_ID, ARROWDEV_HAS_STREAM, ARROWDEV_ALWAYS_COPY, ARROWDEV_CPU_FALLBACK."},
			{"int32_t device_type", "0 means the best device present, which may be the CPU."},
			padding,
			{"int64_t device_id", ""},
			{"uint64_t stream", "The stream to copy on: one of the target device or, towards the host, of the source."},
			{"arrowdev_allocate_fn allocate", "With free, replaces our pool for the result."},
			{"arrowdev_free_fn free", ""},
			{"void* allocator_context", ""},
		},
	}, {
		Name: "accepted_device", Doc: "A device that a consumer accepts.",
		Fields: []Field{{"int32_t device_type", ""}, padding, {"int64_t device_id", "-1 for any."}},
	}, {
		Name: "accept_options", Doc: "What a consumer can use.",
		Fields: []Field{
			structSize,
			{"uint32_t flags", "ARROWDEV_ALLOW_COPY, ARROWDEV_ACCEPT_PINNED, ARROWDEV_ACCEPT_MANAGED, ARROWDEV_NO_EVENTS."},
			{"const arrowdev_accepted_device* devices", "A copy goes to the first of them that works."},
			{"int64_t n_devices", "0 accepts every device that a backend reaches."},
			{"uint64_t context", "The consumer's context. 0 means the one that arrowdev_device_open gives."},
		},
	}},
	Functions: []Function{{
		Name: "array_transfer",
		Doc: `Gives the array's rows on another device, or shares them if they are there already. The source stays alive until the copy is done.
A result on a device may still be in flight: wait before reading it. An array from an arena goes up in one transfer.`,
		Params: params(array, transferOptions, timeout, outArray),
		Blocks: "for a result on the CPU, and where the host has to read data that is not ready",
	}, {
		Name: "array_accept",
		Doc: `Gives the array in a form that the consumer can use: shared where that is safe, and otherwise copied if that is allowed.
The reason is in the result's arrowdev_array_info, or in the error.`,
		Params: params(array, "const arrowdev_accept_options* options", timeout, outArray),
		Blocks: "as arrowdev_array_transfer, and with ARROWDEV_NO_EVENTS",
	}, {
		Name: "array_allocate",
		Doc: `Allocates an array with the buffers' sizes, in one allocation, and opens a lease on it.
Get the addresses from arrowdev_array_node, fill them, and end the lease. A validity bitmap of size 0 is absent.`,
		Params: params("arrowdev_layout layout", "many const arrowdev_node* nodes", "int64_t n_nodes",
			"opt many const arrowdev_buffer* buffers", "int64_t n_buffers", transferOptions, timeout, outArray),
		Blocks: "when the device is full, until released memory is free",
	}, {
		Name:   "array_wait",
		Doc:    "Waits until the array may be read. After a timeout it is still valid. Flags: ARROWDEV_HAS_STREAM makes that stream wait instead of the host.",
		Params: params(array, options, timeout), Blocks: forData,
	}, {
		Name: "array_cancel", Doc: "Ends the waits in progress on this handle with ARROWDEV_CANCELLED or, if there is none, the next one.",
		Params: params(array),
	}, {
		Name: "event_wait", Doc: "Waits on the sync_event of anyone's array, without importing it.",
		Params: params("const struct ArrowDeviceArray* source", timeout), Blocks: forData,
	}, {
		Name: "lease_begin",
		Doc: `Grants the right to write the array's buffers, if this handle is provably their only holder. Until the lease ends the array
cannot be exported, sliced, sent or copied. Flags: ARROWDEV_ALLOW_COPY points the handle at a copy of its own where others may hold them;
ARROWDEV_HAS_STREAM makes that stream wait for the data instead of the host.`,
		Params: params(array, options, timeout), Blocks: "until earlier writers and readers are done",
	}, {
		Name: "lease_end", Doc: "Ends the lease. Flags: ARROWDEV_HAS_STREAM records a fresh event on that stream; without it the writes must be finished.",
		Params: params(array, options),
	}},
}
