package main

import (
	_ "embed"
	"fmt"

	"arrowdev/abi/internal/spec"
)

//go:embed arrow.h.in
var arrowStructs string

func header(t *text) {
	t.line("// %s\n// SPDX-License-Identifier: Apache-2.0\n", notice)
	t.line("#ifndef ARROWDEV_H\n#define ARROWDEV_H\n\n#include <stdint.h>\n#include <string.h>\n")
	t.line("#ifdef __cplusplus\nextern \"C\" {\n#endif\n")
	t.line("%s", arrowStructs)
	t.line("#define ARROWDEV_VERSION %q\n", spec.Version)
	t.line("// The major changes only with a break; the minor rises when the API grows.")
	t.line("#define ARROWDEV_ABI_MAJOR %d\n#define ARROWDEV_ABI_MINOR %d\n", spec.ABIMajor, spec.ABIMinor)
	t.line(`// Checks, once at start-up, that the library suits the header that you compiled with.
#define ARROWDEV_ABI_CHECK(error)                                                         \
  arrowdev_abi_check(ARROWDEV_ABI_MAJOR, ARROWDEV_ABI_MINOR, sizeof(struct ArrowSchema),  \
                     sizeof(struct ArrowArray), sizeof(struct ArrowDeviceArray),          \
                     sizeof(struct ArrowDeviceArrayStream), sizeof(struct ArrowAsyncProducer), (error))

// Zeroes an options or info struct and sets its struct_size: ARROWDEV_INIT(&options).
#define ARROWDEV_INIT(pointer) \
  ((void)memset((pointer), 0, sizeof *(pointer)), (void)((pointer)->struct_size = sizeof *(pointer)))
`)
	for _, section := range spec.Sections {
		t.line("// ==== %s ====\n", section.Title)
		if section.Doc != "" {
			t.paragraphs("// ", section.Doc)
			t.line("")
		}
		cTypes(t, section)
		for _, f := range functionsOf(section) {
			t.paragraphs("// ", contract(f))
			prototype(t, f, ";\n")
		}
	}
	t.line("#ifdef __cplusplus\n}\n#endif\n\n#endif")
}

func prototype(t *text, f spec.Function, tail string) {
	returns, list := signature(f)
	t.call(returns+" "+prefix+f.Name, list, tail)
}

// commented puts a comment beside a line of code if it fits, and else above it.
func commented(t *text, indent, code, doc string) {
	if beside := indent + code + "  // " + doc; doc != "" && len(beside) <= lineWidth {
		t.line("%s", beside)
		return
	}
	t.paragraphs(indent+"// ", doc)
	t.line("%s%s", indent, code)
}

func cTypes(t *text, section spec.Section) {
	for _, enum := range section.Enums {
		t.paragraphs("// ", enum.Doc)
		for _, value := range enum.Values {
			number := fmt.Sprint(value.Number)
			if enum.Bits {
				number = fmt.Sprintf("%#xu", value.Number)
			}
			commented(t, "", "#define "+constantName(enum, value)+" "+number, value.Doc)
		}
		t.line("")
	}
	for _, h := range section.Handles {
		t.paragraphs("// ", h.Doc)
		t.line("typedef struct %s%s {\n  uint64_t id;\n} %[1]s%[2]s;\n", prefix, h.Name)
	}
	for _, c := range section.Callbacks {
		t.paragraphs("// ", c.Doc)
		t.call(fmt.Sprintf("typedef %s (*%s%s)", c.Returns, prefix, c.Name), c.Params, ";\n")
	}
	for _, s := range section.Structs {
		t.paragraphs("// ", s.Doc)
		t.line("typedef struct %s%s {", prefix, s.Name)
		for _, field := range s.Fields {
			commented(t, "  ", field.Decl+";", field.Doc)
		}
		t.line("} %s%s;\n", prefix, s.Name)
	}
}

func manual(t *text) {
	t.line("<!-- %s -->\n\n# C API\n", notice)
	t.line("The reference for `arrowdev.h`, ABI %d.%d. Start with `ARROWDEV_ABI_CHECK(&error)`.\n", spec.ABIMajor, spec.ABIMinor)
	for _, section := range spec.Sections {
		t.line("## %s\n", section.Title)
		if section.Doc != "" {
			t.paragraphs("", section.Doc)
			t.line("")
		}
		var types text
		cTypes(&types, section)
		if types.Len() > 0 {
			t.line("```c\n%s```\n", types.Bytes()[:types.Len()-1])
		}
		for _, f := range functionsOf(section) {
			t.line("### %s%s\n\n```c", prefix, f.Name)
			prototype(t, f, ";\n```\n")
			t.paragraphs("", contract(f))
			t.line("")
		}
	}
}

func versionScript(t *text) {
	t.line("/* %s */\n{\n  global:", notice)
	for _, f := range functions {
		t.line("    %s%s;", prefix, f.Name)
	}
	t.line("  local:\n    *;\n};")
}
