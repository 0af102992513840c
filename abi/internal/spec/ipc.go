package spec

var ipc = Section{
	Title: "Arrow IPC",
	Enums: []Enum{{
		GoType: "Form", Prefix: "FORM_", Doc: "The two forms of Arrow IPC.",
		Values: []Value{{"STREAM", 0, ""}, {"FILE", 1, "With a footer, for random access."}},
	}, {
		GoType: "Compression", Prefix: "COMPRESSION_", Doc: "How IPC buffers are compressed.",
		Values: []Value{{"NONE", 0, ""}, {"LZ4", 1, ""}, {"ZSTD", 2, ""}},
	}},
	Callbacks: []Callback{{
		Name: "read_fn", Returns: "int32_t",
		Doc: `Reads up to size bytes, sets done to their number, which is 0 only at the end, and returns ARROWDEV_OK. On failure it returns
ARROWDEV_IO, and may put a message in error. After ARROWDEV_TIMEOUT or ARROWDEV_CANCELLED, the stream's next call asks again.`,
		Params: params("void* context", "void* into", "int64_t size", "int64_t* done", "arrowdev_error* error"),
	}, {
		Name: "write_fn", Returns: "int32_t",
		Doc:    "Writes from 1 to size bytes, which last for the call, and sets done to their number. It returns as arrowdev_read_fn does, but any failure ends the write.",
		Params: params("void* context", "const void* bytes", "int64_t size", "int64_t* done", "arrowdev_error* error"),
	}, {
		Name: "seek_fn", Returns: "int32_t",
		Doc:    "Moves as lseek does, with a whence of SEEK_SET, SEEK_CUR or SEEK_END, and sets position. It returns as arrowdev_write_fn does.",
		Params: params("void* context", "int64_t offset", "int32_t whence", "int64_t* position", "arrowdev_error* error"),
	}},
	Structs: []Struct{{
		Name: "ipc_options", Doc: "How to write Arrow IPC.",
		Fields: []Field{structSize, {"int32_t form", "An ARROWDEV_FORM_*."}, {"int32_t compression", "An ARROWDEV_COMPRESSION_*."}, padding},
	}},
	Functions: []Function{{
		Name: "ipc_open", Doc: "Reads either form, told apart by content, as a stream of validated record batches on the CPU.",
		Params: params("const char* path", outStream), Blocks: "while it reads the file",
	}, {
		Name:   "ipc_open_descriptor",
		Doc:    "Like arrowdev_ipc_open, from a file, pipe or socket. The descriptor is duplicated, so the caller keeps its own. A pipe or socket is first read by the stream's calls, within their timeouts.",
		Params: params("int32_t descriptor", outStream), Blocks: "while it reads a file",
	}, {
		Name: "ipc_open_callback",
		Doc: `Like arrowdev_ipc_open, from the caller's own input. The stream form is read in order and never past its end. Without seek,
the input is first read by the stream's calls, and the file form goes through a temporary file. The callbacks run one at a time,
on the thread that reads the stream, and cannot be timed out. On success release is called once, after the last of them.`,
		Params: params("arrowdev_read_fn read_bytes", "opt arrowdev_seek_fn seek", "opt arrowdev_release_fn release", "opt void* context", outStream),
		Blocks: "while it reads the schema, if there is a seek",
	}, {
		Name: "ipc_write", Doc: "Writes the rest of a stream of record batches, from any device. The file appears under its name only when it is whole.",
		Params: params(stream, "const char* path", "const arrowdev_ipc_options* options", timeout), Blocks: "for each batch, up to the timeout",
	}, {
		Name: "ipc_write_descriptor", Doc: "Like arrowdev_ipc_write, to a descriptor that the caller keeps.",
		Params: params(stream, "int32_t descriptor", "const arrowdev_ipc_options* options", timeout), Blocks: "for each batch, up to the timeout",
	}, {
		Name: "ipc_write_callback", Doc: "Like arrowdev_ipc_write, through a callback, which runs on this thread and cannot be timed out.",
		Params: params(stream, "arrowdev_write_fn write_bytes", "opt void* context", "const arrowdev_ipc_options* options", timeout), Blocks: "for each batch, up to the timeout",
	}},
}
