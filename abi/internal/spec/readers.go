package spec

const (
	reader  = "arrowdev_reader reader"
	view    = "arrowdev_view view"
	forUnit = "until a unit comes"
)

var readers = Section{
	Title: "Readers",
	Doc: `Most programs receive with arrowdev_reader_receive_message. The calls here receive plain units: a whole one in one call,
or step by step with next_unit, any reads and end_unit. A lane of -1 means any.
A wait gives ARROWDEV_END once every lane has ended and is drained. A writer's failure or death is reported once, after its units.`,
	Handles: []Handle{
		{"reader", "The reading end of an arena."},
		{"view", "Keeps a unit, or a copy of it, alive. Units return in any order."},
	},
	Structs: []Struct{{
		Name: "reader_options", Doc: "How to read.",
		Fields: []Field{
			structSize,
			{"uint32_t flags", "ARROWDEV_ROTATE."},
			{"int64_t attach_timeout_ns", "Report a lane that is still unclaimed after this long. 0 never does."},
			{"int32_t pinned_type", "If not 0, a device's pinned_type. arrowdev_reader_read_binary then gives such memory: a pool is pinned where it lies, so keep a view open while a copy of yours reads it."},
			padding,
			{"int64_t pinned_id", "That device's id."},
		},
	}, {
		Name: "unit_info", Doc: "A unit.",
		Fields: []Field{
			structSize,
			{"int32_t lane", ""},
			{"uint64_t tag", "The writer's."},
			{"int64_t n_parts", "A unit written step by step has one for each contiguous piece, padding included."},
			{"arrowdev_view view", "From arrowdev_reader_receive and arrowdev_view_transfer only. The caller closes it."},
			{"int64_t span", "Bytes taken in the arena."},
			{"uint64_t sequence", "Counts the lane's units."},
			{"uint64_t epoch", ""},
		},
	}},
	Functions: []Function{{
		Name: "reader_open", Doc: "Becomes the arena's reader, or one of its several. It can take over from one that closed or died.",
		Params: params(arena, "const arrowdev_reader_options* options", "out arrowdev_reader* reader"),
	}, {
		Name: "reader_receive",
		Doc: `Takes the current unit if it is of this lane, or else the next, as a view, and lists up to max_parts of its parts. Their bytes are the receiver's to modify.
Flags: ARROWDEV_ALWAYS_COPY copies the unit out, so that its space returns at once.`,
		Params: params(reader, "int32_t lane", options, timeout, "out arrowdev_unit_info* info", "opt many arrowdev_part* parts", "int64_t max_parts"),
		Blocks: forUnit, Threads: inTurn,
	}, {
		Name: "reader_receive_array",
		Doc: `Like arrowdev_reader_receive, for a unit that holds one array. Each chunk of a table counts as one.
The unit returns when the array and all made from it are released.
Any other unit gives ARROWDEV_WRONG_STATE and stays current.`,
		Params: params(reader, "int32_t lane", options, timeout, outArray, "opt out arrowdev_unit_info* info"), Blocks: forUnit, Threads: inTurn,
	}, {
		Name: "reader_stream", Doc: "Gives all the arrays that come as one stream: lone arrays, tables' chunks and the batches of every writer's streams. It keeps the reader open.",
		Params: params(reader, "int32_t lane", options, outStream),
	}, {
		Name: "reader_next_unit", Doc: "Makes the next unit current.",
		Params: params(reader, "int32_t lane", timeout, "opt out arrowdev_unit_info* info"), Blocks: forUnit, Threads: inTurn,
	}, {
		Name: "reader_read_binary",
		Doc: `Gives bytes of the current unit, which last until the view is closed; in a ring they are a copy.
With no current unit, the oldest unread one becomes current; in a ring, the one that holds the bytes does, and those before it are dropped.`,
		Params: params(reader, "int64_t offset", "int64_t nbytes", "out void** data", "out arrowdev_view* view"), Threads: inTurn,
	}, {
		Name: "reader_copy_binary", Doc: "Like arrowdev_reader_read_binary, but copies to the caller's memory.",
		Params: params(reader, "int64_t offset", "int64_t nbytes", "opt void* target"), Threads: inTurn,
	}, {
		Name: "reader_end_unit", Doc: "Is done with the current unit, or else the oldest unread one. Its space returns after its last view.",
		Params: params(reader), Threads: inTurn,
	}, {
		Name: "reader_discard", Doc: "Drops the unread units of a lane, or of all with -1.",
		Params: params(reader, "int32_t lane", "opt out int64_t* dropped"), Threads: inTurn,
	}, {
		Name: "reader_reset", Doc: "Follows the writers' resets: drops the unread units of older epochs only.", Params: params(reader), Threads: inTurn,
	}, {
		Name: "reader_next_epoch", Doc: "Starts a new epoch: drops what is unread, cancels the old epoch's sends and expects every lane to finish again. Views stay valid.",
		Params: params(reader), Threads: inTurn,
	}, {
		Name: "reader_descriptor", Doc: "Gives a descriptor for poll, readable when a receive would not block. Receive with timeout 0 until ARROWDEV_TIMEOUT, and never read or close it.",
		Params: params(reader, "out int32_t* descriptor"), Threads: inTurn,
	}, {
		Name: "reader_cancel", Doc: "Ends the reader's waits in progress with ARROWDEV_CANCELLED or, if there is none, the next one. " +
			"A stream made from the reader has its own arrowdev_stream_cancel.", Params: params(reader),
	}, {
		Name: "reader_close", Doc: "Closes the handle, and cancels the waits made through it.", Params: params(reader),
	}, {
		Name: "view_parts", Doc: "Lists up to max_parts of a view's parts, from the first.",
		Params: params(view, "many arrowdev_part* parts", "int64_t max_parts"),
	}, {
		Name: "view_array", Doc: "Gives one part as an array that keeps the unit alive. Bytes become a uint8 array.",
		Params: params(view, "int64_t part", outArray),
	}, {
		Name: "view_transfer",
		Doc: `Gives the whole unit on another device, in one transfer for each contiguous piece, and holds it until that is done.
Use arrowdev_view_array to wait on the new view's parts and share them.`,
		Params: params(view, transferOptions, timeout, "out arrowdev_unit_info* info"), Blocks: "as arrowdev_array_transfer",
	}, {
		Name: "view_close", Doc: "Closes the handle.", Params: params(view),
	}},
}
