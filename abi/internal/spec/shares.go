package spec

const (
	share    = "arrowdev_share share"
	outShare = "out arrowdev_share* share"
)

var shares = Section{
	Title: "Shared data",
	Doc: `Shared data is a list of messages, its items, that one process writes once and any process of the same user then reads.
The machine holds one copy, which lasts while any process has it open. It needs Linux.`,
	Handles: []Handle{{"share", "Shared data that is awaited, being built or finished."}},
	Structs: []Struct{{
		Name: "share_item", Doc: "Where an item is. With it, an item that is only bytes can be read with no call.",
		Fields: []Field{
			{"int64_t offset", "From the start of the data."},
			{"int64_t size", ""},
			{"int64_t hint", "If the item is one unnamed part of bytes, that part's hint. Otherwise negative, and the item is for arrowdev_share_get."},
		},
	}, {
		Name: "share_info", Doc: "Finished shared data. The pointers are to read-only memory, and last until the handle is closed.",
		Fields: []Field{
			structSize, padding,
			{"uint64_t tag", "What the builder gave to arrowdev_share_finish."},
			{"const arrowdev_share_item* items", ""},
			{"int64_t n_items", ""},
			{"const void* data", ""},
			{"int64_t size", "In bytes."},
			{"char token[64]", "What another process passes to arrowdev_share_open."},
		},
	}},
	Functions: []Function{{
		Name: "share_open",
		Doc: `With NULL, starts new shared data for the caller to build. With a token, attaches to finished data.
With a name, joins the processes that want the data of that name; call arrowdev_share_wait next.`,
		Params: params("opt const char* token_or_name", outShare),
	}, {
		Name: "share_wait",
		Doc: `Waits until the data is finished, or sets must_build to 1 if nobody has it and nobody else is building it.
If its builder fails, this gives ARROWDEV_WRITER_FAILED. If its builder closes or dies, one of those who wait must build.`,
		Params: params(share, timeout, "out int32_t* must_build"), Blocks: "while another process builds",
	}, {
		Name: "share_append",
		Doc: `Copies a message to a new item, as arrowdev_writer_send_message would send it. An item has no tag.
ARROWDEV_NO_MEMORY says that the machine or the cgroup has no room for it.`,
		Params: params(share, "const arrowdev_message* message", timeout), Blocks: "while it downloads what is on a device",
	}, {
		Name: "share_finish", Doc: "Ends the building, and makes the items readable. Python reads data whose tag is 0 as a sequence, and has its own uses for 1 to 3.",
		Params: params(share, "uint64_t tag"),
	}, {
		Name: "share_fail", Doc: "Gives up the building. Those who wait get the last 3,584 bytes of the message.",
		Params: params(share, "const char* message"),
	}, {
		Name: "share_describe", Doc: "Describes finished data.", Params: params(share, "out arrowdev_share_info* info"),
	}, {
		Name: "share_get",
		Doc: `Gives an item as a received message, whose view the caller closes. Its memory is the caller's to modify, and no other
read sees the change: an item of 64 KiB or more is mapped copy-on-write, and a smaller one is copied.`,
		Params: params(share, "int64_t index", "out arrowdev_message* message"),
	}, {
		Name: "share_locate",
		Doc: `Finds the shared data that some memory was mapped from, so that its token and an offset can be sent in place of the bytes.
It gives ARROWDEV_NOT_FOUND for any other memory, and for pages that this process has written to.`,
		Params: params("const void* data", "int64_t size", outShare, "out int64_t* offset"),
	}, {
		Name: "share_map",
		Doc: `Like arrowdev_share_get, for the bytes at an offset from arrowdev_share_locate. They last until the view is closed.
The process keeps the mapping, and so the data, for a tenth of a second longer, in case it is asked for again.`,
		Params: params(share, "int64_t offset", "int64_t size", "out void** data", "out arrowdev_view* view"),
	}, {
		Name: "share_close", Doc: "Cancels the handle's waits and closes it. Unfinished data is discarded. Items stay valid.", Params: params(share),
	}},
}
