package spec

var messages = Section{
	Title: "Messages",
	Doc: `A message is a list of parts, each with an optional name, which travels as one unit and which every language reads alike.
The calls for units read messages too, without their names and types, and these calls read any unit as a message.`,
	Enums: []Enum{{
		GoType: "PartType", Prefix: "PART_", Doc: "What a part of a message is, and which of its fields hold it.",
		Values: []Value{
			{"BYTES", 0, "data and size."},
			{"ARRAY", 1, "array: an Arrow array or record batch."},
			{"TENSOR", 2, "tensor."},
			{"TEXT", 3, "data and size, in UTF-8. Received text is followed by a NUL."},
			{"INTEGER", 4, "integer."},
			{"REAL", 5, "real."},
			{"BOOLEAN", 6, "integer, which is 0 or 1."},
			{"NULL", 7, "No value."},
		},
	}, {
		GoType: "Mark", Prefix: "MARK_", Doc: "What a message is as a whole. The end of a stream is not received as a message.",
		Values: []Value{
			{"NONE", 0, "A list of parts."},
			{"TABLE", 1, "A table, whose chunks are the parts: one or more arrays of one layout."},
			{"BATCH", 2, "One array of a stream. Sent on, it is just an array."},
			{"FAILURE", 3, "Gives up every stream that the writer has not ended; its one part is the reason, as text. It is received as ARROWDEV_WRITER_FAILED. " +
				"Sending it never waits: with no room, it goes ahead of the next unit, or fails the lane at its end."},
		},
	}, {
		GoType: "Hint", Prefix: "HINT_", Bits: true, Doc: "The bits of a part's hint that the library reads.",
		Values: []Value{{"STAY", 1 << 31, "The part stays on the CPU when its message is received on a device."}},
	}},
	Structs: []Struct{{
		Name: "dl_tensor", Doc: "DLPack's DLTensor, for programs without dlpack.h. A pointer to either may be cast to the other.",
		Fields: []Field{
			{"void* data", ""},
			{"int32_t device_type", "An ARROW_DEVICE_*."},
			{"int32_t device_id", ""},
			{"int32_t ndim", "At most 64."},
			{"uint8_t code", "A DLDataTypeCode: 0 signed, 1 unsigned, 2 floating point, 4 bfloat, 5 complex, 6 boolean, ..."},
			{"uint8_t bits", "Times lanes, a multiple of 8."},
			{"uint16_t lanes", "Usually 1."},
			{"const int64_t* shape", ""},
			{"const int64_t* strides", "In elements. NULL means row-major."},
			{"uint64_t byte_offset", ""},
		},
	}, {
		Name: "message_part", Doc: "One part of a message. A part with an array or a tensor may leave its type zero; any other field that its type does not use must be zero.",
		Fields: []Field{
			{"const char* name", "NULL or empty for none."},
			{"int32_t type", "An ARROWDEV_PART_*."},
			{"uint32_t hint", "Usually zero. A binding notes here the class of object to make of the part; see also ARROWDEV_HINT_STAY."},
			{"const void* data", "On receipt, also where the values of a tensor are."},
			{"int64_t size", "In bytes."},
			{"arrowdev_array array", "On any device. A received one is closed with the message's view; arrowdev_view_array gives one to keep."},
			{"const arrowdev_dl_tensor* tensor", "It arrives with no gaps, and with its dimensions in the same order in memory. " +
				"On the CPU it may have any strides; on a device it must have no gaps. A received one has strides, and its data is an address on every device."},
			{"int64_t integer", ""},
			{"double real", ""},
		},
	}, {
		Name: "message", Doc: "A message to send, or one received. A received one can be sent on as it is.",
		Fields: []Field{
			structSize,
			{"uint32_t flags", "To send, ARROWDEV_HAS_STREAM and ARROWDEV_NO_COMMIT. Zero on receipt."},
			{"uint64_t stream", "With ARROWDEV_HAS_STREAM, the device stream on which the tensors are ready."},
			{"const arrowdev_message_part* parts", "On receipt, they and all that they point to last until the view is closed."},
			{"int64_t n_parts", ""},
			{"uint64_t tag", "Yours: it arrives as it is."},
			{"int32_t mark", "An ARROWDEV_MARK_*."},
			{"int32_t lane", "This field and those after it are set on receipt, and not read by a send."},
			{"arrowdev_view view", "The receiver closes it."},
			{"int32_t plain", "1 if it was written with the calls for units, so that it has only unnamed bytes and arrays."},
			{"int32_t reason", "An ARROWDEV_REASON_*, if it was to go to a device and stayed on the CPU."},
		},
	}, {
		Name: "receive_options", Doc: "How to receive a message.",
		Fields: []Field{
			structSize,
			{"uint32_t flags", "ARROWDEV_ALWAYS_COPY, ARROWDEV_CALLER_COPIES, ARROWDEV_NO_WAIT, ARROWDEV_QUICK, ARROWDEV_TAGS_AS_MARKS, ARROWDEV_HAS_STREAM."},
			{"int64_t prefetch", "With a target, how many of the messages that have arrived after this one start their transfers too. A work queue's reader takes none ahead."},
			{"uint32_t allocator_hint_mask", "The target's allocator serves the parts for which (hint & allocator_hint_mask) == allocator_hint, and our pool the others."},
			{"uint32_t allocator_hint", ""},
			{"uint64_t allocator_stream", "The stream in whose order that allocator reuses memory, as PyTorch's does. An upload into its memory waits for this stream's work so far, and this stream waits for the upload. The tensors that it serves then have their address, even with ARROWDEV_NO_WAIT."},
			{"const int32_t* lane_order", "With a target and lane -1, the lanes of this message and of those that are wanted after it, which prefetch then follows. Other lanes' messages wait on the host, and their failures are reported at once."},
			{"int64_t n_lane_order", ""},
		},
	}},
	Functions: []Function{{
		Name: "writer_send_message",
		Doc: `Sends a message, with one copy of each part; what is on a device is downloaded. If a unit is open, this commits it,
and parts that lie in it are not copied.`,
		Params: params(writer, "const arrowdev_message* message", timeout), Blocks: forSpace, Threads: inTurn,
	}, {
		Name: "writer_lend",
		Doc: `Like arrowdev_writer_reserve, for bytes that other code may keep. They stay addressable until the view is closed.
If it is still open at arrowdev_writer_commit_unit or arrowdev_writer_abort_unit, the caller's bytes first become a private copy, at the same address.
A send that commits the unit makes no copy, and later units then use those bytes.`,
		Params: params(writer, "int64_t nbytes", timeout, "out void** data", "out arrowdev_view* view"), Blocks: "in a ring or a growing arena, " + forSpace, Threads: inTurn,
	}, {
		Name: "tensor_stack",
		Doc: `Copies a batch's samples, one after another, to the size bytes at batch, such as those from arrowdev_writer_reserve.
They must be row-major tensors on the CPU, of one type and shape, that fill those bytes and lie outside them.
A large batch is written past the cache, which is quicker than a memcpy for each sample.`,
		Params: params("many const arrowdev_dl_tensor* samples", "int64_t n_samples", "opt void* batch", "int64_t size"),
	}, {
		Name: "reader_receive_message",
		Doc: `Takes the next message of a lane, or of any with -1. Its memory is the receiver's to modify. Large parts stay in the arena, and
a part under 64 KiB that is less than half of its message is copied out, so that keeping one does not keep the others. ARROWDEV_ALWAYS_COPY copies them all.
With a target, the arrays and tensors go to that device, and the other parts stay on the CPU. The target's stream, or else the host,
waits for them; with ARROWDEV_NO_WAIT nothing does, and they are reached through array, arrowdev_view_array and arrowdev_view_tensor, not by address.
After a failure to copy or move it, the message is still the next.`,
		Params: params(reader, "int32_t lane", "const arrowdev_receive_options* options", "const arrowdev_transfer_options* target", timeout,
			"out arrowdev_message* message"),
		Blocks: "until a message comes", Threads: inTurn,
	}, {
		Name: "reader_receive_stream",
		Doc: `Gives what one writer sent next as a stream: the batches of a stream up to its end, a table's chunks, or one array.
Any other message gives ARROWDEV_WRONG_STATE and is still the next. Flags: ARROWDEV_ALWAYS_COPY.`,
		Params: params(reader, "int32_t lane", options, timeout, outStream), Blocks: "until a message comes", Threads: inTurn,
	}, {
		Name: "view_tensor",
		Doc: `Shares a tensor part as a writable DLManagedTensorVersioned, which keeps that part alive until the consumer calls its deleter.
The options are those of arrowdev_tensor_export, less the type and shape.`,
		Params: params(view, "int64_t part", "const arrowdev_tensor_options* options", timeout, "out void** tensor"), Blocks: "with no stream, " + forData,
	}, {
		Name:   "view_release_part",
		Doc:    "Is done with one part's memory, which returns unless an array or tensor made from it is alive. The other parts stay valid.",
		Params: params(view, "int64_t part"),
	}},
}
