package main

import (
	"strings"

	"arrowdev/abi/internal/spec"
)

func goStructName(name string) string {
	if name == "error" {
		return "ErrorReport"
	}
	return exported(name)
}

func goType(d decl, qualifier string) string {
	switch {
	case d.stars > 0 || d.callback():
		return "uintptr"
	case d.handle():
		return qualifier + "Handle"
	case strings.HasPrefix(d.base, "struct "):
		return qualifier + strings.TrimPrefix(d.base, "struct ")
	case strings.HasPrefix(d.base, prefix):
		return qualifier + goStructName(d.short())
	case d.base == "double":
		return "float64"
	default:
		return d.scalar()
	}
}

// typedFields gives some integer fields a Go type of their own, by name.
var typedFields = map[string]string{
	"flags": "Flag", "status": "Status", "reason": "Reason", "capabilities": "Capability", "kind": "Kind",
	"form": "Form", "compression": "Compression", "state": "Lane", "type": "PartType", "mark": "Mark",
	"device_type": "DeviceType", "pinned_type": "DeviceType", "managed_type": "DeviceType",
}

func goConstants(t *text) {
	t.line("// %s\n\npackage abi\n", notice)
	t.line("// The version of the product and of its ABI.")
	t.line("const (\nVersion = %q\nMajor = %d\nMinor = %d\n)", spec.Version, spec.ABIMajor, spec.ABIMinor)
	for _, enum := range enums {
		carrier := "int32"
		if enum.Bits {
			carrier = "uint32"
		}
		t.line("\n// %s: %s\ntype %[1]s %[3]s\n", enum.GoType, enum.Doc, carrier)
		t.line("// The values of %s.\nconst (", enum.GoType)
		for _, value := range enum.Values {
			t.paragraphs("// ", value.Doc)
			t.line("%s%s %[1]s = %[3]d", enum.GoType, exported(value.Name), value.Number)
		}
		t.line(")")
	}
}

func goStructs(t *text) {
	t.line("// %s\n\npackage abi\n\nimport (\n\"structs\"\n\"unsafe\"\n)", notice)
	for _, s := range structs {
		name := goStructName(s.Name)
		t.line("\n// %s is %s%s. %s\ntype %[1]s struct {\n_ structs.HostLayout", name, prefix, s.Name, s.Doc)
		for _, field := range s.Fields {
			d := parse(field.Decl)
			switch typed, ok := typedFields[d.name]; {
			case d.elements > 0:
				t.line("%s [%d]byte", exported(d.name), d.elements)
			case ok:
				t.line("%s %s", exported(d.name), typed)
			default:
				t.line("%s %s", exported(d.name), goType(d, ""))
			}
		}
		t.line("}\n\nvar _ [%d]byte = [unsafe.Sizeof(%s{})]byte{}", offsets(s)[len(s.Fields)], name)
	}
}
