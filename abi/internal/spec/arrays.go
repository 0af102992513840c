package spec

const (
	array    = "arrowdev_array array"
	outArray = "out arrowdev_array* result"
	forData  = "until the array's event fires"
)

var layouts = Section{
	Title:   "Layouts",
	Handles: []Handle{{"layout", "A parsed schema. Make it once and use it for every array of that schema."}},
	Functions: []Function{{
		Name: "layout_create", Doc: "Parses and copies a schema, which the caller still owns.",
		Params: params("const struct ArrowSchema* schema", "out arrowdev_layout* layout"),
	}, {
		Name: "layout_export", Doc: "Writes the schema, which the caller releases.",
		Params: params("arrowdev_layout layout", "out struct ArrowSchema* schema"),
	}, {
		Name: "layout_check", Doc: "Checks an array's structure against the layout, without importing it or touching a buffer.",
		Params: params("arrowdev_layout layout", "const struct ArrowArray* source"),
	}, {
		Name: "layout_close", Doc: "Closes the handle.", Params: params("arrowdev_layout layout"),
	}},
}

var arrays = Section{
	Title: "Arrays",
	Doc: `A record batch is a struct array. An array's nodes are numbered depth first from 0: a field, then its children or its dictionary.
Its buffers are read-only unless a lease is open, and are freed after the last handle, export and transfer that uses them.`,
	Handles: []Handle{{"array", "An Arrow array on some device, with the event after which it may be read."}},
	Callbacks: []Callback{{
		Name: "release_fn", Returns: "void", Doc: "Frees wrapped buffers.", Params: params("void* context"),
	}},
	Structs: []Struct{{
		Name: "node", Doc: "One field of an array.",
		Fields: []Field{
			{"int64_t length", ""},
			{"int64_t null_count", "-1 if not counted."},
			{"int64_t offset", "In rows."},
			{"int64_t n_buffers", "As in ArrowArray, but without the sizes buffer of string and binary views."},
		},
	}, {
		Name: "buffer", Doc: "One buffer of a node.",
		Fields: []Field{
			{"void* address", "On the array's device. NULL for an absent validity bitmap."},
			{"int64_t size", "In bytes; -1 where only reading the offsets would tell."},
			{"uint64_t allocation", "Output only: the VkBuffer or id<MTLBuffer> that holds it, else its allocation's address, or 0 if unknown."},
			{"int64_t offset", "Output only: bytes from the start of that allocation."},
		},
	}, {
		Name: "wrap_options", Doc: "Where wrapped buffers are and who frees them.",
		Fields: []Field{
			structSize,
			{"uint32_t flags", "ARROWDEV_HAS_DEVICE_ID, ARROWDEV_HAS_STREAM, ARROWDEV_EXCLUSIVE."},
			{"int32_t device_type", "0 means the CPU."},
			padding,
			{"int64_t device_id", ""},
			{"uint64_t stream", "The stream that fills the buffers. With none they are ready now."},
			{"arrowdev_release_fn release", "Called once, after the last use. With NULL the buffers are borrowed: they can be sent or copied, but not exported. A copy of them that has begun is given at least 10 seconds, whatever the timeout."},
			{"void* release_context", ""},
		},
	}, {
		Name: "column", Doc: "A column that is to join a batch.",
		Fields: []Field{{"const char* name", "NULL keeps the name of the array's own field."}, {"arrowdev_array array", ""}},
	}, {
		Name: "array_info", Doc: "An array.",
		Fields: []Field{
			structSize,
			{"int32_t device_type", ""},
			{"int64_t device_id", "-1 for the CPU."},
			{"int64_t length", ""},
			{"int64_t null_count", "-1 if not counted."},
			{"int64_t n_children", ""},
			{"int64_t n_nodes", ""},
			{"int32_t reason", "The fallback that made this array, or ARROWDEV_REASON_NONE."},
			{"int32_t leased", "1 while a lease is open."},
		},
	}},
	Functions: []Function{{
		Name: "array_import",
		Doc: `Checks the structure of anyone's array and takes it, with no copy. On success source moves: its release is set to NULL.
An array on a device that no backend reaches can still be exported again, and is never read. Flags: ARROWDEV_EXCLUSIVE.`,
		Params: params("arrowdev_layout layout", "struct ArrowDeviceArray* source", options, outArray),
	}, {
		Name: "array_import_cpu", Doc: "Like arrowdev_array_import, for a plain ArrowArray.",
		Params: params("arrowdev_layout layout", "struct ArrowArray* source", options, outArray),
	}, {
		Name: "array_wrap",
		Doc:  "Makes an array of the caller's buffers, with no copy. buffers lists each node's in turn. On failure release is not called.",
		Params: params("arrowdev_layout layout", "many const arrowdev_node* nodes", "int64_t n_nodes",
			"opt many const arrowdev_buffer* buffers", "int64_t n_buffers", "const arrowdev_wrap_options* options", outArray),
	}, {
		Name: "array_export",
		Doc: `Shares the array, any number of times. The consumer releases target, and schema if it asked for one, on any thread.
Flags: ARROWDEV_HAS_STREAM records sync_event on that stream, after the data; ARROWDEV_FINISHED.`,
		Params: params(array, options, timeout, "opt out struct ArrowSchema* schema", "out struct ArrowDeviceArray* target"),
		Blocks: "with ARROWDEV_FINISHED, or on a device whose events Arrow cannot carry",
	}, {
		Name: "array_export_cpu",
		Doc:  "Exports finished data that the host can read. reason says why it was copied, if it was. Flags: ARROWDEV_ALLOW_COPY.",
		Params: params(array, options, timeout, "opt out struct ArrowSchema* schema", "out struct ArrowArray* target",
			"opt out int32_t* reason"),
		Blocks: forData,
	}, {
		Name: "array_describe", Doc: "Describes the array.", Params: params(array, "out arrowdev_array_info* info"),
	}, {
		Name: "array_layout", Doc: "Gives a new handle to the array's layout.", Params: params(array, "out arrowdev_layout* layout"),
	}, {
		Name: "array_node", Doc: "Describes one node, and up to max_buffers of its buffers. The addresses last as long as the handle.",
		Params: params(array, "int64_t index", "out arrowdev_node* node", "opt many arrowdev_buffer* buffers", "int64_t max_buffers"),
	}, {
		Name: "array_slice", Doc: "Gives some of the rows, with no copy.",
		Params: params(array, "int64_t offset", "int64_t length", outArray),
	}, {
		Name: "array_select", Doc: "Gives a struct array of the chosen columns, with no copy.",
		Params: params(array, "opt many const int64_t* columns", "int64_t n_columns", outArray),
	}, {
		Name: "array_column", Doc: "Gives one column of a struct array, with no copy. A struct that has null rows of its own is refused.",
		Params: params(array, "int64_t column", outArray),
	}, {
		Name: "array_join",
		Doc: `Gives a batch of columns that have one length and one device, with no copy. It is ready once they all are.
Unless batch is a zero handle, its columns and metadata come first, and a new column replaces the one of its name.`,
		Params: params("arrowdev_array batch", "opt many const arrowdev_column* columns", "int64_t n_columns", timeout, outArray),
		Blocks: "only for events that no stream of the device can wait for",
	}, {
		Name: "array_validate",
		Doc: `Checks the structure. With ARROWDEV_VALIDATE_FULL it also checks null counts, offsets, UTF-8, dictionary indices, union ids,
views and run ends, reading device data back to do so. The error names the field.`,
		Params: params(array, options, timeout), Blocks: "with ARROWDEV_VALIDATE_FULL, " + forData,
	}, {
		Name: "array_close", Doc: "Closes the handle, and cancels the waits on it.", Params: params(array),
	}, {
		Name: "array_close_after",
		Doc: `Closes the handle now, but keeps the buffers until the work so far on a device stream is done.
For an array on the host, device_type and device_id say whose stream it is; otherwise pass 0 for both.`,
		Params: params(array, "int32_t device_type", "int64_t device_id", "uint64_t stream"),
	}},
}
