package spec

const (
	arena    = "arrowdev_arena arena"
	outArena = "out arrowdev_arena* arena"
)

var arenas = Section{
	Title:   "Arenas",
	Doc:     "An arena is shared memory that carries units from writers, each with a lane of its own, to one reader. Any attached process may be either.",
	Handles: []Handle{{"arena", "An arena, as mapped in this process."}},
	Enums: []Enum{{
		GoType: "Kind", Prefix: "KIND_", Doc: "The kinds of arena.",
		Values: []Value{
			{"POOL", 0, "The reader gets views of the shared memory. A unit of unknown size takes a whole segment."},
			{"RING", 1, "The reader gets copies. A unit of unknown size takes space write by write."},
		},
	}, {
		GoType: "Lane", Prefix: "LANE_", Doc: "The states of a lane.",
		Values: []Value{{"UNCLAIMED", 0, ""}, {"OPEN", 1, ""}, {"FINISHED", 2, ""}, {"FAILED", 3, ""}, {"DEAD", 4, ""}},
	}},
	Structs: []Struct{{
		Name: "arena_options", Doc: "The shape of a new arena.",
		Fields: []Field{
			structSize,
			{"int32_t kind", "An ARROWDEV_KIND_*."},
			{"int64_t capacity", "Bytes for each lane. Required."},
			{"int64_t segment_size", "What a pool reserves for a unit of unknown size. 0 means the capacity."},
			{"int32_t lanes", "0 means 1."},
			{"int32_t max_units", "For each lane. 0 chooses by the capacity."},
			{"const char* name", "A name or path for unrelated processes to attach by. NULL makes an anonymous arena."},
			{"int64_t memo_size", "For each lane. Only a reader that replaces another needs it: unread arrays reach that reader " +
				"if their schemas and dictionaries fit in half of this. 0 means 128 KiB."},
		},
	}, {
		Name: "arena_info", Doc: "An arena.",
		Fields: []Field{
			structSize,
			{"int32_t kind", ""},
			{"int64_t capacity", ""},
			{"int64_t segment_size", ""},
			{"int32_t lanes", ""},
			{"int32_t max_units", ""},
			{"int32_t descriptor", "To pass to another process. It stays ours."},
			{"int32_t format_version", ""},
			{"int32_t shut_down", "1 after arrowdev_arena_shutdown."},
			padding,
			{"uint64_t epoch", "The reader's."},
			{"void* data", "The data region, which offsets count from."},
			{"int64_t data_size", ""},
			{"char token[4096]", "What arrowdev_arena_attach takes, while this handle is open."},
		},
	}, {
		Name: "lane_info", Doc: "A lane's figures.",
		Fields: []Field{
			structSize,
			{"int32_t state", "An ARROWDEV_LANE_*."},
			{"int64_t used_bytes", ""},
			{"int64_t high_water_bytes", ""},
			{"int64_t unread_units", ""},
			{"int64_t held_units", "Taken by the reader and not yet returned."},
			{"int64_t held_bytes", ""},
			{"int64_t committed_units", ""},
			{"int64_t writer_blocked_ns", ""},
			{"int64_t reader_blocked_ns", ""},
		},
	}},
	Functions: []Function{{
		Name: "arena_create", Doc: "Creates an arena and reserves all its memory, so that a shortage is an error now.",
		Params: params("const arrowdev_arena_options* options", outArena), Blocks: "while the pages are reserved",
	}, {
		Name: "arena_attach", Doc: "Attaches by token or by name.",
		Params: params("const char* token_or_name", timeout, outArena), Blocks: "until the named arena exists",
	}, {
		Name: "arena_attach_descriptor", Doc: "Attaches by an inherited or passed descriptor, which the caller keeps.",
		Params: params("int32_t descriptor", outArena),
	}, {
		Name: "arena_describe", Doc: "Describes the arena.", Params: params(arena, "out arrowdev_arena_info* info"),
	}, {
		Name: "arena_describe_lane", Doc: "Gives one lane's figures.", Params: params(arena, "int32_t lane", "out arrowdev_lane_info* info"),
	}, {
		Name: "arena_shutdown", Doc: "Wakes every process and refuses new units. Committed units stay readable.", Params: params(arena),
	}, {
		Name: "arena_close", Doc: "Closes the handle. The memory stays mapped while a writer, reader, view or array uses it.", Params: params(arena),
	}, {
		Name: "arena_unlink", Doc: "Removes a named arena's name. Attached processes carry on.", Params: params("const char* name"),
	}},
}
