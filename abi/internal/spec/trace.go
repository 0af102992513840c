package spec

var tracing = Section{
	Title: "Traces and reports",
	Doc: `A trace is a file for Perfetto that shows every process of a job on one time line. With ARROWDEV_TRACE=path in the environment,
each process records from its first arena or transfer, and the file is written when the first of them, and again when the last, exits.`,
	Structs: []Struct{{
		Name: "report", Doc: "A verdict on an arena, for a person to read.",
		Fields: []Field{structSize, {"char text[2044]", "A few lines."}},
	}},
	Functions: []Function{{
		Name: "trace_start", Doc: "Starts recording for a trace. Processes that start with ARROWDEV_TRACE_JOIN=path in their environment join it.",
		Params: params("const char* path"),
	}, {
		Name: "trace_stop", Doc: "Writes the trace, and ends it for every process.", Blocks: "while it writes the file",
	}, {
		Name: "trace_mark",
		Doc: `Marks the start of the caller's own work on the message that this process received last, such as its first kernel.
The mark shows the time since that message's send. With no trace it does nothing.`,
		Params: params("opt const char* name"),
	}, {
		Name: "arena_report", Doc: "Says which side waits for which, how many copies each byte took, and what to change.",
		Params: params(arena, "out arrowdev_report* verdict"),
	}},
}
