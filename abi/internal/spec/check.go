package spec

func checkParams(inputs ...string) []string {
	return append(inputs, timeout, "opt many arrowdev_finding* findings", "int64_t max_findings", "out int64_t* n_findings")
}

var check = Section{
	Title: "Checking a producer",
	Doc: `These calls hold anyone's array or stream to each rule of Arrow's C interfaces that can be observed. They take and release what
they are given, since releasing is among the rules, and they succeed whatever they find. Up to max_findings are listed, and n_findings counts
them all. A rule is reported once for a field, however many batches break it.`,
	Enums: []Enum{{
		GoType: "Rule", Prefix: "RULE_", Namer: "rule_name", Doc: "The rules that are checked.",
		Values: []Value{
			{"SCHEMA", 0, "The schema is well formed."},
			{"LIVE", 1, "No struct is NULL or released when it is handed over."},
			{"BUFFER_COUNT", 2, "n_buffers is what the type takes."},
			{"CHILDREN", 3, "The children and the dictionary are the schema's."},
			{"LENGTH", 4, "No length or offset is negative, and children cover their parent's rows."},
			{"NULL_BUFFER", 5, "Only an empty buffer, or the bitmap of a field whose null_count is 0, is NULL."},
			{"NULL_COUNT", 6, "null_count is -1 or right."},
			{"CONTENTS", 7, "Offsets, UTF-8, dictionary indices, union ids, views and run ends are valid."},
			{"ALIGNMENT", 8, "Buffers are aligned for their values."},
			{"RESERVED", 9, "reserved is zeroed."},
			{"DEVICE_TYPE", 10, "device_type is one of Arrow's, and the stream's."},
			{"DEVICE_ID", 11, "device_id is -1 for the CPU, and names the device otherwise."},
			{"EVENT", 12, "sync_event is NULL on the CPU, and otherwise NULL or an event that fires."},
			{"ADDRESS", 13, "Buffers are wholly in the stated device's memory."},
			{"RELEASE", 14, "release marks its struct as released."},
			{"RELEASE_CHILDREN", 15, "release calls the children's and the dictionary's own."},
			{"MOVE", 16, "Nothing depends on the struct's address."},
			{"STREAM_CALLBACKS", 17, "A stream has all its callbacks."},
			{"STREAM_END", 18, "A stream ends by giving a released array."},
			{"STREAM_ERROR", 19, "A stream fails with an errno value."},
			{"ASYNC_ORDER", 20, "An asynchronous producer sets itself in the handler, sends its schema first and once, makes one call at a time, and after the end or a cancellation only releases."},
			{"ASYNC_REQUEST", 21, "It sends no more tasks than were requested, and none from inside request."},
		},
	}, {
		GoType: "Level", Prefix: "LEVEL_", Namer: "level_name", Doc: "The weight of a finding.",
		Values: []Value{
			{"MUST", 0, "A requirement is broken."},
			{"SHOULD", 1, "A recommendation is not followed."},
			{"UNCHECKED", 2, "The rule could not be checked here; the message says why."},
		},
	}},
	Callbacks: []Callback{{
		Name: "async_start_fn", Returns: "int32_t", Doc: "Hands the handler to an asynchronous producer, and returns 0 or an errno.",
		Params: params("void* context", "struct ArrowAsyncDeviceStreamHandler* handler"),
	}},
	Structs: []Struct{{
		Name: "finding", Doc: "One departure from a rule.",
		Fields: []Field{
			{"int32_t rule", "An ARROWDEV_RULE_*."},
			{"int32_t level", "An ARROWDEV_LEVEL_*."},
			{"int64_t batch", "The first array of a stream that showed it, or -1."},
			{"char field[256]", `A path such as "user.tags.item"; empty if it is about no field.`},
			{"char message[512]", ""},
		},
	}},
	Functions: []Function{{
		Name:   "producer_check_array",
		Doc:    "Checks a schema and an array, which move. To see whether a producer zeroes reserved, fill the struct with other bytes before it exports.",
		Params: checkParams("struct ArrowSchema* schema", "struct ArrowDeviceArray* source"), Blocks: "until the array's event fires",
	}, {
		Name: "producer_check_array_cpu", Doc: "Like arrowdev_producer_check_array, for a plain ArrowArray.",
		Params: params("struct ArrowSchema* schema", "struct ArrowArray* source",
			"opt many arrowdev_finding* findings", "int64_t max_findings", "out int64_t* n_findings"),
	}, {
		Name: "producer_check_stream", Doc: "Checks a stream, which moves, and each of its arrays until it ends or the time is up.",
		Params: checkParams("struct ArrowDeviceArrayStream* source"), Blocks: forSource,
	}, {
		Name: "producer_check_stream_cpu", Doc: "Like arrowdev_producer_check_stream, for a plain ArrowArrayStream.",
		Params: checkParams("struct ArrowArrayStream* source"), Blocks: forSource,
	}, {
		Name: "producer_check_async",
		Doc: `Calls start with a handler, and checks what is sent to it until the stream ends, or cancels it when the time is up.
start may run the whole stream, but only a producer on another thread is seen to wait for requests.`,
		Params: checkParams("arrowdev_async_start_fn start", "opt void* context"), Blocks: "until the handler is released, or 5 seconds past the end",
	}},
}
