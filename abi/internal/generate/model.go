package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"arrowdev/abi/internal/spec"
)

const prefix = "arrowdev_"

// decl is a parsed parameter or field.
type decl struct {
	// c is the declaration without its marks, and base its type without const or stars.
	c, name, base   string
	stars, elements int
	constant        bool
	out, opt, many  bool
}

var declPattern = regexp.MustCompile(`^((?:(?:out|opt|many) )*)((const )?((?:struct )?\w+)(\**) (\w+)(?:\[(\d+)\])?)$`)

func parse(declaration string) decl {
	m := declPattern.FindStringSubmatch(declaration)
	if m == nil {
		panic("cannot parse the declaration " + declaration)
	}
	marks := strings.Fields(m[1])
	d := decl{
		c: m[2], constant: m[3] != "", base: m[4], stars: len(m[5]), name: m[6],
		out: slices.Contains(marks, "out"), opt: slices.Contains(marks, "opt"), many: slices.Contains(marks, "many"),
	}
	d.elements, _ = strconv.Atoi(m[7])
	d.opt = d.opt || d.sized() && d.constant
	return d
}

func parseAll(declarations []string) []decl {
	parsed := make([]decl, len(declarations))
	for i, declaration := range declarations {
		parsed[i] = parse(declaration)
	}
	return parsed
}

func gather[T any](pick func(spec.Section) []T) (all []T) {
	for _, section := range spec.Sections {
		all = append(all, pick(section)...)
	}
	return all
}

var (
	enums     = gather(func(s spec.Section) []spec.Enum { return s.Enums })
	handles   = gather(func(s spec.Section) []spec.Handle { return s.Handles })
	callbacks = gather(func(s spec.Section) []spec.Callback { return s.Callbacks })
	structs   = gather(func(s spec.Section) []spec.Struct { return s.Structs })
	functions = gather(functionsOf)
)

// functionsOf lists a section's functions, with those that name its constants.
func functionsOf(section spec.Section) []spec.Function {
	all := slices.Clone(section.Functions)
	for _, enum := range section.Enums {
		if enum.Namer != "" {
			what := strings.ToLower(enum.GoType)
			all = append(all, spec.Function{
				Name: enum.Namer, Returns: "const char*", Params: []string{"int32_t " + what},
				Doc: "Returns a " + what + "'s name in lower case, as a static string, or NULL for an unknown one.",
			})
		}
	}
	return all
}

func (d decl) short() string { return strings.TrimPrefix(d.base, prefix) }

func (d decl) handle() bool {
	return slices.ContainsFunc(handles, func(h spec.Handle) bool { return prefix+h.Name == d.base })
}

func (d decl) callback() bool { return strings.HasSuffix(d.base, "_fn") }

// sized reports whether the type is a struct that starts with struct_size.
func (d decl) sized() bool { return d.hasField("uint32_t struct_size") }

func (d decl) hasField(declaration string) bool {
	return slices.ContainsFunc(structs, func(s spec.Struct) bool {
		return prefix+s.Name == d.base && slices.ContainsFunc(s.Fields, func(f spec.Field) bool { return f.Decl == declaration })
	})
}

// single reports whether d points to one object of a known size.
func (d decl) single() bool {
	return d.stars > 1 || d.stars == 1 && !d.many && d.base != "void" && d.base != "char"
}

// scalar is the fixed-width type that carries d's value, such as "int32".
func (d decl) scalar() string {
	switch {
	case d.stars > 0 || d.callback():
		return "uintptr"
	case d.handle():
		return "uint64"
	default:
		return strings.TrimSuffix(d.base, "_t")
	}
}

func (d decl) size() int {
	switch {
	case d.elements > 0:
		return d.elements
	case strings.HasSuffix(d.scalar(), "32"):
		return 4
	case strings.HasSuffix(d.scalar(), "16"):
		return 2
	case strings.HasSuffix(d.scalar(), "8"):
		return 1
	default:
		return 8
	}
}

// offsets lays a struct out with no padding, and ends with its size. The
// generated assertions fail if a compiler disagrees.
func offsets(s spec.Struct) []int {
	at := []int{0}
	for _, field := range s.Fields {
		at = append(at, at[len(at)-1]+parse(field.Decl).size())
	}
	return at
}

func constantName(enum spec.Enum, value spec.Value) string {
	return "ARROWDEV_" + enum.Prefix + value.Name
}

// signature returns a function's return type and parameters in C.
func signature(f spec.Function) (string, []string) {
	var list []string
	for _, p := range parseAll(f.Params) {
		list = append(list, p.c)
	}
	if f.Returns == "" {
		return "int32_t", append(list, "arrowdev_error* error")
	}
	if list == nil {
		list = []string{"void"}
	}
	return f.Returns, list
}

// contract is a function's comment, with what may be NULL, blocking and threads.
func contract(f spec.Function) string {
	doc := f.Doc + "\n\n"
	var optional []string
	for _, p := range parseAll(f.Params) {
		if p.opt && (p.out || !p.sized()) {
			optional = append(optional, p.name)
		}
	}
	if optional != nil {
		doc += "May be NULL: " + strings.Join(optional, ", ") + ". "
	}
	if f.Blocks == "" {
		doc += "Does not wait. "
	} else {
		doc += "Waits " + f.Blocks + ". "
	}
	if f.Threads == "" {
		return doc + "Any thread."
	}
	return doc + f.Threads + "."
}
