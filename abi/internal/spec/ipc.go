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
		Name: "ipc_write", Doc: "Writes the rest of a stream of record batches, from any device. The file appears under its name only when it is whole.",
		Params: params(stream, "const char* path", "const arrowdev_ipc_options* options", timeout), Blocks: "for each batch, up to the timeout",
	}, {
		Name: "ipc_write_descriptor", Doc: "Like arrowdev_ipc_write, to a descriptor that the caller keeps.",
		Params: params(stream, "int32_t descriptor", "const arrowdev_ipc_options* options", timeout), Blocks: "for each batch, up to the timeout",
	}},
}
