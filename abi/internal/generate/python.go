package main

import (
	"fmt"
	"strings"

	"arrowdev/abi/internal/spec"
)

// ctype maps a declaration to ctypes. Pointers are c_void_p, which takes an
// address or byref(), and a handle is passed as its id.
func ctype(d decl) string {
	switch {
	case d.elements > 0:
		return fmt.Sprintf("ctypes.c_char * %d", d.elements)
	case d.base == "char" && d.stars == 1:
		return "ctypes.c_char_p"
	case d.scalar() == "uintptr":
		return "ctypes.c_void_p"
	default:
		return "ctypes.c_" + d.scalar()
	}
}

func pythonSignature(returns string, all []decl) []string {
	list := []string{"None"}
	if returns != "void" {
		list[0] = ctype(parse(returns + " result"))
	}
	for _, p := range all {
		list = append(list, ctype(p))
	}
	return list
}

func python(t *text) {
	t.line("# %s\n# fmt: off\n\"\"\"The ctypes declarations of arrowdev.h.\"\"\"\n", notice)
	t.line("import ctypes\nfrom typing import Any\n")
	t.line("VERSION = %q\nABI_MAJOR = %d\nABI_MINOR = %d", spec.Version, spec.ABIMajor, spec.ABIMinor)
	for _, enum := range enums {
		t.line("")
		for _, value := range enum.Values {
			t.line("%s%s = %d", enum.Prefix, value.Name, value.Number)
		}
	}
	t.line("")
	for _, c := range callbacks {
		t.call(exported(c.Name)+" = ctypes.CFUNCTYPE", pythonSignature(c.Returns, parseAll(c.Params)), "")
	}
	for _, s := range structs {
		t.line("\n\nclass %s(ctypes.Structure):\n    \"\"\"%s%s.\"\"\"\n\n    _fields_ = (", goStructName(s.Name), prefix, s.Name)
		for _, field := range s.Fields {
			d := parse(field.Decl)
			t.line("        (%q, %s),", d.name, ctype(d))
		}
		t.line("    )")
	}
	t.line("\n\n# Each function's result type, then its argument types.\nSIGNATURES: dict[str, tuple[Any, ...]] = {")
	for _, f := range functions {
		returns, list := signature(f)
		if list[0] == "void" {
			list = nil
		}
		types := pythonSignature(returns, parseAll(list))
		t.line("    %q: (", prefix+f.Name)
		t.fill("        ", "        ", strings.Fields(strings.Join(types, ", ")+","))
		t.line("    ),")
	}
	t.line("}")
}
