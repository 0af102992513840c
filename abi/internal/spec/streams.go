package spec

const (
	stream    = "arrowdev_stream stream"
	outStream = "out arrowdev_stream* result"
	inTurn    = "Any thread; concurrent calls take turns"
	forSource = "for the source. A foreign get_next cannot be timed out"
)

var streams = Section{
	Title:   "Streams",
	Doc:     "Whatever is made from a stream shares its position: each array is delivered once. The source is released after the last of them.",
	Handles: []Handle{{"stream", "A sequence of arrays with one layout."}},
	Functions: []Function{{
		Name: "stream_import", Doc: "Takes anyone's device stream. On success source moves.",
		Params: params("struct ArrowDeviceArrayStream* source", outStream),
	}, {
		Name: "stream_import_cpu", Doc: "Takes anyone's plain stream. On success source moves.",
		Params: params("struct ArrowArrayStream* source", outStream),
	}, {
		Name: "stream_import_async",
		Doc: `Fills a handler to give to an asynchronous producer, and gives the stream of what that sends. At most depth arrays are
requested ahead. The handler must stay in place until its release has run. Closing the stream cancels the producer.`,
		Params: params("int32_t depth", "out struct ArrowAsyncDeviceStreamHandler* handler", outStream),
	}, {
		Name: "stream_create", Doc: "Makes a stream of the given arrays, which have this layout and one device type. The caller keeps its handles.",
		Params: params("arrowdev_layout layout", "opt many const arrowdev_array* arrays", "int64_t n_arrays", outStream),
	}, {
		Name: "stream_transfer",
		Doc: `Gives the same arrays on another device. Up to prefetch transfers are started ahead of the array delivered.
An arena or asynchronous source is only polled for them, so prefetching never delays an array that is ready.`,
		Params: params(stream, transferOptions, "int32_t prefetch", outStream),
	}, {
		Name: "stream_layout", Doc: "Gives a new handle to the stream's layout.",
		Params: params(stream, timeout, "out arrowdev_layout* layout"), Blocks: forSource, Threads: inTurn,
	}, {
		Name: "stream_next", Doc: "Gives the next array, or ARROWDEV_END.",
		Params: params(stream, timeout, outArray), Blocks: forSource, Threads: inTurn,
	}, {
		Name: "stream_export",
		Doc: `Exports the stream; the consumer releases target. timeout_ns bounds each of its callbacks, which return errno values:
ETIMEDOUT can be retried. Flags: ARROWDEV_FINISHED.`,
		Params: params(stream, options, timeout, "out struct ArrowDeviceArrayStream* target"),
		Blocks: "until an asynchronous source has named its device",
	}, {
		Name: "stream_export_cpu", Doc: "Like arrowdev_stream_export, with each array as from arrowdev_array_export_cpu. Flags: ARROWDEV_ALLOW_COPY.",
		Params: params(stream, options, timeout, "out struct ArrowArrayStream* target"),
	}, {
		Name: "stream_export_async",
		Doc: `Feeds a consumer's handler as it requests arrays, and ends by calling its release. The handler's callbacks, and the source's,
run on a thread of ours. Flags: ARROWDEV_FINISHED.`,
		Params: params(stream, options, "struct ArrowAsyncDeviceStreamHandler* handler"),
	}, {
		Name: "stream_cancel", Doc: "Ends the waits in progress on the stream, or on its exports, with ARROWDEV_CANCELLED or, if there is none, the next one.",
		Params: params(stream),
	}, {
		Name: "stream_close", Doc: "Closes the handle, and cancels the waits made through it.", Params: params(stream),
	}},
}
