// Package spec is the one description of the C API. The header, the entry
// layer, the Go types, the ctypes declarations, the export list and the
// reference manual are all generated from it.
package spec

// The version of the product and of its ABI. The major changes only with a
// break, and the minor with each release that adds to the API.
const (
	Version  = "0.3.0"
	ABIMajor = 1
	ABIMinor = 2
)

// Sections is the API, in the order of the header.
var Sections = []Section{
	basics, devices, layouts, arrays, exchange, tensors, streams, ipc, arenas, writers, readers, messages, shares, counters, tracing, check,
}

// Section is one topic.
type Section struct {
	Title, Doc string
	Enums      []Enum
	Handles    []Handle
	Callbacks  []Callback
	Structs    []Struct
	Functions  []Function
}

// Enum is a family of constants.
type Enum struct {
	// GoType also prefixes the Go names; Prefix follows ARROWDEV_ in the C names.
	GoType, Prefix, Doc string
	// Bits makes the family a uint32 bit set rather than int32 values.
	Bits bool
	// Namer, if set, is the C function that returns a value's name.
	Namer  string
	Values []Value
}

// Value is one constant.
type Value struct {
	Name   string
	Number int64
	Doc    string
}

// Handle is one kind of object: arrowdev_<Name>.
type Handle struct{ Name, Doc string }

// Callback is a function pointer type: arrowdev_<Name>.
type Callback struct {
	Name, Returns, Doc string
	Params             []string
}

// Struct is arrowdev_<Name>. One whose first field is struct_size can grow.
type Struct struct {
	Name, Doc string
	Fields    []Field
}

// Field is a C declaration, such as "char name[32]", and its comment.
type Field struct{ Decl, Doc string }

// Function is arrowdev_<Name>.
type Function struct {
	Name, Doc string
	// Params are C declarations, each after any of these words:
	//
	//	out   an output, which is zeroed first and again on failure
	//	opt   may be NULL, as an options struct always may
	//	many  points to several elements, so Go gets its bare address
	//
	// A final arrowdev_error* is implied.
	Params []string
	// Blocks says when the call waits; empty means never.
	Blocks string
	// Threads overrides the default rule, that any thread may call.
	Threads string
	// Returns marks a function written in C, which has no status or error.
	Returns string
}

var (
	structSize = Field{"uint32_t struct_size", "sizeof this struct, set by the caller."}
	padding    = Field{"int32_t reserved", "Zero."}
	ownStream  = Field{"uint64_t stream", "With ARROWDEV_HAS_STREAM, the caller's device stream."}
)

const (
	timeout = "int64_t timeout_ns"
	options = "const arrowdev_options* options"
)

func params(declarations ...string) []string { return declarations }
