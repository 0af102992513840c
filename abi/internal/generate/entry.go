package main

import (
	"fmt"
	"strings"

	"arrowdev/abi/internal/spec"
)

// entryC writes the public functions: each checks and clears its arguments,
// and calls Go or, in a forked child, the same function of a fresh copy.
func entryC(t *text) {
	t.line("// %s\n\n#include \"entry.h\"\n\n#include \"_cgo_export.h\"\n", notice)
	for _, s := range structs {
		at := offsets(s)
		t.line("ASSERT_SIZE(%s%s, %d);", prefix, s.Name, at[len(s.Fields)])
		for i, field := range s.Fields {
			t.line("ASSERT_OFFSET(%s%s, %s, %d);", prefix, s.Name, parse(field.Decl).name, at[i])
		}
	}
	for _, enum := range enums {
		if enum.Namer != "" {
			t.line("\nconst char* %s%s(int32_t value) {\n  switch (value) {", prefix, enum.Namer)
			for _, value := range enum.Values {
				t.line("    case %s: return %q;", constantName(enum, value), strings.ToLower(value.Name))
			}
			t.line("    default: return NULL;\n  }\n}")
		}
	}
	for _, f := range functions {
		if f.Returns == "" {
			entryFunction(t, f)
		}
	}
}

func entryFunction(t *text, f spec.Function) {
	all := parseAll(f.Params)
	_, list := signature(f)
	var names, passed []string
	for _, p := range all {
		names = append(names, p.name)
		passed = append(passed, goArgument(p))
	}
	names = append(names, "error")

	t.line("")
	t.call("static int32_t enter_"+f.Name, list, " {")
	t.call("  FORWARD_IF_FORKED", append([]string{"enter_" + f.Name}, names...), ";")
	for _, p := range all {
		if p.sized() {
			t.line("  %s whole_%s = {0};", p.base, p.name)
		}
	}
	t.line("  int32_t status = ARROWDEV_OK;")
	entryChecks(t, all)
	t.line("  CHECK(check_runtime(error));")
	t.call("  CHECK(arrowdev_go_"+f.Name, append(passed, "error"), ");")
	for _, p := range all {
		if p.out && p.sized() {
			t.line("  if (status == ARROWDEV_OK) store_sized(%s, &whole_%[1]s, sizeof whole_%[1]s);", p.name)
		}
	}
	t.line("  return status;\n}")
	prototype(t, f, " {")
	t.call("  return enter_"+f.Name, names, ";\n}")
}

// entryChecks clears every output that it safely can, whatever else is wrong.
func entryChecks(t *text, all []decl) {
	for _, p := range all {
		if !p.out {
			continue
		}
		var overlaps []string
		for _, other := range all {
			if other.name != p.name && other.single() {
				overlaps = append(overlaps, fmt.Sprintf("OVERLAP(%s, %s)", extent(p), extent(other)))
			}
		}
		clearer := "CLEAR"
		if p.sized() {
			clearer = "CLEAR_SIZED"
		}
		if overlaps == nil {
			overlaps = []string{"false"}
		}
		t.line("  %s(%s, %s);", clearer, p.name, strings.Join(overlaps, " || "))
	}
	for _, p := range all {
		if p.stars > 0 && !p.opt {
			t.line("  REQUIRE(%s);", p.name)
		}
		if p.sized() && !p.out {
			t.line("  LOAD_SIZED(%s, whole_%[1]s);", p.name)
			if p.hasField("int32_t reserved") {
				t.line("  REQUIRE_ZERO(%s, whole_%[1]s);", p.name)
			}
			// A stream is then honoured, or refused by a call that takes none, but never ignored.
			if p.hasField("uint32_t flags") && p.hasField("uint64_t stream") {
				t.line("  if (whole_%s.stream != 0) whole_%[1]s.flags |= ARROWDEV_HAS_STREAM;", p.name)
			}
		}
	}
}

func extent(p decl) string {
	if p.sized() {
		return "SIZED(" + p.name + ")"
	}
	return "FIXED(" + p.name + ")"
}

func goArgument(p decl) string {
	switch {
	case p.sized():
		return "&whole_" + p.name
	case p.single():
		return "(void*)" + p.name
	case p.handle() && p.stars == 0:
		return p.name + ".id"
	case p.scalar() == "uintptr":
		return "(uintptr_t)" + p.name
	default:
		return p.name
	}
}

// entryGo writes what the entry layer calls: each function gives its
// arguments their Go types and calls the wrapper of the same name.
func entryGo(t *text) {
	t.line("// %s\n\npackage main\n\nimport \"C\"\n\nimport (\n\"unsafe\"\n\n\"arrowdev/abi\"\n)", notice)
	for _, f := range functions {
		if f.Returns != "" {
			continue
		}
		var declared, passed []string
		for _, p := range parseAll(f.Params) {
			name, carrier, typed := p.name+"Arg", p.scalar(), p.name+"Arg"
			switch {
			case p.single():
				pointee := p
				pointee.stars--
				carrier, typed = "unsafe.Pointer", fmt.Sprintf("(*%s)(%s)", goType(pointee, "abi."), name)
			case p.handle() && p.stars == 0:
				typed = fmt.Sprintf("abi.Handle(%s)", name)
			}
			declared, passed = append(declared, name+" "+carrier), append(passed, typed)
		}
		t.line("\n//export arrowdev_go_%s", f.Name)
		t.line("func arrowdev_go_%s(%s) (status int32) {", f.Name, strings.Join(append(declared, "report unsafe.Pointer"), ", "))
		t.line("var err error\nenter()\ndefer leave(&err, &status, (*abi.ErrorReport)(report))")
		t.line("err = %s(%s)\nreturn\n}", unexported(f.Name), strings.Join(passed, ", "))
	}
}
