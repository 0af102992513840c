package spec

const (
	writer   = "arrowdev_writer writer"
	forSpace = "until there is space"
)

var writers = Section{
	Title: "Writers",
	Doc: `Most programs send with arrowdev_writer_send_message. The calls here send plain units, of unnamed bytes and arrays: a whole
one in one call, or step by step with begin_unit, any writes, and then exactly one of commit_unit and abort_unit.`,
	Handles: []Handle{{"writer", "The writing end of one lane."}},
	Structs: []Struct{{
		Name: "part", Doc: "One part of a unit: bytes or an array.",
		Fields: []Field{
			{"const void* data", ""},
			{"int64_t size", "In a received part, -1 marks an array, which arrowdev_view_array gives."},
			{"arrowdev_array array", "If set, this is sent instead of the bytes. Zero in a received part."},
		},
	}},
	Functions: []Function{{
		Name: "writer_open", Doc: "Claims a lane, or any free one with -1. It can take over from a writer that closed or died, until a reader has been given the end. " +
			"ARROWDEV_BUSY turns the caller away, which the readers hear of.",
		Params: params(arena, "int32_t lane", "out arrowdev_writer* writer", "opt out int32_t* claimed_lane"),
	}, {
		Name: "writer_send",
		Doc: `Sends the parts as one unit, with one copy of each. Of an array only the slice's rows are copied, and a schema or dictionary
that the reader has already is left out. Nothing of the caller's is kept.
If a unit is open, this commits it, and buffers that lie in it are not copied. The reader gets the tag as it is.`,
		Params: params(writer, "opt many const arrowdev_part* parts", "int64_t n_parts", "uint64_t tag", timeout), Blocks: forSpace, Threads: inTurn,
	}, {
		Name: "writer_send_array", Doc: "Like arrowdev_writer_send, with one array and tag 0.",
		Params: params(writer, array, timeout), Blocks: forSpace, Threads: inTurn,
	}, {
		Name: "writer_send_stream",
		Doc: `Sends the rest of a stream, one array a unit, splitting by rows what would not fit. A stream with no arrays is sent as one empty array.
After a failure the unsent rows are still in the stream, so the call can be repeated; if the writer finishes or closes instead,
the reader gets ARROWDEV_WRITER_FAILED.`,
		Params: params(writer, stream, "uint64_t tag", timeout), Blocks: "until all is sent; the timeout is for the whole call", Threads: inTurn,
	}, {
		Name: "writer_begin_unit", Doc: "Opens a unit of size bytes, or of unknown size with -1. Each write takes a multiple of 64 bytes.",
		Params: params(writer, "int64_t size", timeout), Blocks: forSpace, Threads: inTurn,
	}, {
		Name: "writer_write_binary", Doc: "Copies nbytes into the open unit, at a 64-byte aligned offset in the data region. After a failure the unit is still open.",
		Params: params(writer, "opt const void* data", "int64_t nbytes", timeout, "opt out int64_t* offset"), Blocks: "in a ring or a growing arena, " + forSpace, Threads: inTurn,
	}, {
		Name: "writer_reserve", Doc: "Like arrowdev_writer_write_binary, but gives the bytes to fill in place, until the unit is committed or aborted.",
		Params: params(writer, "int64_t nbytes", timeout, "out void** data", "opt out int64_t* offset"), Blocks: "in a ring or a growing arena, " + forSpace, Threads: inTurn,
	}, {
		Name: "writer_commit_unit", Doc: "Makes the open unit readable, and gives its span, padding included. A message that was sent with ARROWDEV_NO_COMMIT keeps its own tag.",
		Params: params(writer, "uint64_t tag", "opt out int64_t* span"), Threads: inTurn,
	}, {
		Name: "writer_abort_unit", Doc: "Rolls back the open unit, and nothing else.", Params: params(writer), Threads: inTurn,
	}, {
		Name: "writer_reset", Doc: "Starts a new epoch, or joins the reader's. It discards nothing.", Params: params(writer), Threads: inTurn,
	}, {
		Name: "writer_finish", Doc: "Ends this writer's epoch cleanly. Later units belong to the next. A send that the next epoch cancelled has ended it already, so a finish straight after that does nothing more.", Params: params(writer), Threads: inTurn,
	}, {
		Name: "writer_fail", Doc: "Ends the lane with a message, whose last 3,584 bytes the reader gets after the committed units.",
		Params: params(writer, "const char* message"), Threads: inTurn,
	}, {
		Name: "writer_descriptor", Doc: "Gives a descriptor for poll. After a send with timeout 0 has given ARROWDEV_TIMEOUT, it becomes readable when the send is worth trying again. Never read or close it.",
		Params: params(writer, "out int32_t* descriptor"), Threads: inTurn,
	}, {
		Name: "writer_cancel", Doc: "Ends the writer's waits in progress with ARROWDEV_CANCELLED or, if there is none, the next one.", Params: params(writer),
	}, {
		Name: "writer_close", Doc: "Cancels the writer's waits, aborts its open unit, finishes and gives up the lane.", Params: params(writer),
	}, {
		Name: "writer_abandon",
		Doc: `Like arrowdev_writer_close, for a writer that may have been cut short: unless it has finished, its lane fails.
After a finish, a failure that is given reaches only a reader that waits for the lane in the next epoch, with nobody left to claim it.`,
		Params: params(writer, "opt const char* failure"),
	}, {
		Name: "before_exit", Returns: "void",
		Doc: `Does for this process's writers and arenas what exit does, for a process that is about to call _exit or that knows why it fails.
failure may be NULL. A forked child that has made no other call starts no runtime for this.`,
		Params: params("int32_t status", "opt const char* failure"), Blocks: "for up to 3 s, while other threads are in calls",
	}},
}
