package spec

const (
	arena    = "arrowdev_arena arena"
	outArena = "out arrowdev_arena* arena"
)

var arenas = Section{
	Title:   "Arenas",
	Doc:     "An arena is shared memory that carries units from writers, each with a lane of its own, to one reader or several. Any attached process may be either.",
	Handles: []Handle{{"arena", "An arena, as mapped in this process."}},
	Enums: []Enum{{
		GoType: "Kind", Prefix: "KIND_", Doc: "The kinds of arena.",
		Values: []Value{
			{"POOL", 0, "The reader gets views of the shared memory. With a capacity, a unit of unknown size takes a whole segment."},
			{"RING", 1, "The reader gets copies. A unit of unknown size takes space write by write."},
		},
	}, {
		GoType: "Lanes", Doc: "A number of lanes that is no number.",
		Values: []Value{{"ANY_WRITERS", -1, "Makes an open arena: writers come and go, up to 256 at once, and ARROWDEV_END comes only after arrowdev_arena_shutdown."}},
	}, {
		GoType: "Lane", Prefix: "LANE_", Doc: "The states of a lane, or of a reader's place.",
		Values: []Value{{"UNCLAIMED", 0, ""}, {"OPEN", 1, ""}, {"FINISHED", 2, ""}, {"FAILED", 3, ""}, {"DEAD", 4, ""}},
	}},
	Structs: []Struct{{
		Name: "arena_options", Doc: "The shape of a new arena.",
		Fields: []Field{
			structSize,
			{"int32_t kind", "An ARROWDEV_KIND_*."},
			{"int64_t capacity", "Bytes for each lane, reserved at once. 0 makes an arena that grows as needed and gives memory back."},
			{"int64_t segment_size", "What a pool reserves for a unit of unknown size. 0 means the capacity. Only with a capacity."},
			{"int32_t lanes", "How many writers a reader waits for, or ARROWDEV_ANY_WRITERS. 0 means 1."},
			{"int32_t max_units", "For each lane. 0 chooses by the capacity. With no capacity it bounds only the unread units."},
			{"const char* name", "A name or path for unrelated processes to attach by. NULL makes an anonymous arena."},
			{"int64_t memo_size", "For each lane. Only a reader that replaces another needs it: unread arrays reach that reader " +
				"if their schemas and dictionaries fit in half of this. 0 means 128 KiB, or less with several readers or a small limit."},
			{"int64_t limit", "Bytes for the whole of an arena that has no capacity. 0 leaves that to what the system has free."},
			{"int32_t readers", "How many may be open at once, up to 64. Each unit goes to one of them. 0 means 1."},
			{"int32_t broadcast", "1 gives each unit to every reader instead."},
		},
	}, {
		Name: "arena_info", Doc: "An arena.",
		Fields: []Field{
			structSize,
			{"int32_t kind", ""},
			{"int64_t capacity", "0 if the arena grows."},
			{"int64_t segment_size", ""},
			{"int32_t lanes", ""},
			{"int32_t max_units", ""},
			{"int32_t descriptor", "To pass to another process. It stays ours."},
			{"int32_t format_version", ""},
			{"int32_t shut_down", "1 after arrowdev_arena_shutdown."},
			padding,
			{"uint64_t epoch", "The reader's, or the earliest of several readers'."},
			{"void* data", "The lanes' capacities, with which the data region starts. NULL in an arena that grows."},
			{"int64_t data_size", "A unit may lie beyond this, so use the addresses that the writer's and the reader's calls give."},
			{"char token[4096]", "What arrowdev_arena_attach takes, while this handle is open."},
			{"int64_t limit", "0 if none was set."},
			{"int64_t memory_bytes", "What the arena takes now, with its tables."},
			{"int32_t readers", ""},
			{"int32_t broadcast", ""},
			{"int32_t any_writers", "1 if it was created for ARROWDEV_ANY_WRITERS. lanes is then the most at one time."},
			{"int32_t reserved_2", "Zero."},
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
	}, {
		Name: "reader_info", Doc: "The figures of a reader's place, over all lanes.",
		Fields: []Field{
			structSize,
			{"int32_t state", "An ARROWDEV_LANE_*: FINISHED once its reader has closed, and never FAILED."},
			{"int32_t process", "The id of its latest reader's process, or 0."},
			{"int32_t slowest", "1 for the one of several readers that most holds the writers back."},
			{"int64_t taken_units", "With those of the place's earlier readers."},
			{"int64_t unread_units", "The same for all the readers of a work queue."},
			{"int64_t held_units", ""},
			{"int64_t held_bytes", ""},
			{"int64_t lost_units", "Those that its readers died holding, and those that a broadcast sent past it while it was empty."},
			{"int64_t blocked_ns", ""},
		},
	}},
	Functions: []Function{{
		Name: "arena_create", Doc: "Creates an arena and reserves the memory of any capacity, so that a shortage is an error now. " +
			"It replaces a named arena whose creator has gone, or takes it over with its unread units if both are open and of one shape.",
		Params: params("const arrowdev_arena_options* options", outArena), Blocks: "while the pages are reserved",
	}, {
		Name: "arena_attach", Doc: "Attaches by token or by name.",
		Params: params("const char* token_or_name", timeout, outArena), Blocks: "until the named arena exists",
	}, {
		Name: "arena_attach_descriptor", Doc: "Attaches by an inherited or passed descriptor, which the caller keeps.",
		Params: params("int32_t descriptor", outArena),
	}, {
		Name: "arena_invite",
		Doc: `Gives a descriptor for one new process to attach by. The caller closes it once it has been passed on.
If that process ends before it opens a writer or a reader, whoever would wait for it gets an error.`,
		Params: params(arena, "out int32_t* descriptor"),
	}, {
		Name: "declare_worker",
		Doc: `Says that this thread's next fork starts a worker: it will end by exit or after arrowdev_before_exit, so any other end is a death.
arenas are those that it is to use. If it ends before it opens a writer or a reader of one, whoever would wait for it gets an error.
With pooled set to 1, a pool ends or replaces it at will, so its end means nothing to the other arenas.`,
		Params: params("opt many const arrowdev_arena* arenas", "int64_t n_arenas", "int32_t pooled"),
	}, {
		Name: "arena_note_endless_wait",
		Doc: `Says that this thread is in a wait with no timeout on the arena, which the other processes then get to see.
A binding that makes such a wait in slices calls it at least twice a second meanwhile, and at no other time.
deserted is 1 if the wait is hopeless: the arena has no name and a count of writers, and other processes have had it, and none has it any more.
With check_threads set to 1, both hold only if every other thread is asleep until a thread of this process wakes it.`,
		Params: params(arena, "int32_t check_threads", "out int32_t* deserted"),
	}, {
		Name: "arena_describe", Doc: "Describes the arena.", Params: params(arena, "out arrowdev_arena_info* info"),
	}, {
		Name: "arena_describe_lane", Doc: "Gives one lane's figures.", Params: params(arena, "int32_t lane", "out arrowdev_lane_info* info"),
	}, {
		Name: "arena_describe_reader", Doc: "Gives the figures of one reader's place. Places count from 0.",
		Params: params(arena, "int32_t place", "out arrowdev_reader_info* info"),
	}, {
		Name: "arena_shutdown", Doc: "Wakes every process and refuses new units. Committed units stay readable. " +
			"A reader's ARROWDEV_SHUTDOWN names a lane if its writer had not finished.", Params: params(arena),
	}, {
		Name: "arena_close", Doc: "Closes the handle. The memory stays mapped while a writer, reader, view or array uses it.", Params: params(arena),
	}, {
		Name: "arena_unlink", Doc: "Removes a named arena's name. Attached processes carry on.", Params: params("const char* name"),
	}},
}
