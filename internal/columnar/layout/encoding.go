package layout

import "arrowdev/abi"

// Encoding returns the schema as bytes, which Decode reads. It is part of
// the arena's format.
func (l *Layout) Encoding() string { return l.encoding() }

func (l *Layout) encode() string {
	var out []byte
	for i := range l.Fields {
		f := &l.Fields[i]
		dictionaries := 0
		if f.HasDictionary {
			dictionaries = 1
		}
		for _, n := range [...]int{f.NChildren, dictionaries, int(f.Flags), int(f.Flags >> 32)} {
			out = appendNumber(out, n)
		}
		out = appendText(appendText(appendText(out, f.Format), f.Name), f.Metadata)
	}
	return string(out)
}

// Decode parses an Encoding that may be damaged.
func Decode(encoding string) (*Layout, error) {
	in := reader{rest: encoding}
	var specs []Spec
	for in.rest != "" && len(specs) <= MaxFields {
		specs = append(specs, Spec{
			NChildren: in.number(), HasDictionary: in.number() != 0,
			Flags:  int64(in.number()) | int64(in.number())<<32,
			Format: in.text(), Name: in.text(), Metadata: in.text(),
		})
	}
	if in.failed {
		return nil, abi.Errorf(abi.StatusInvalidData, "the encoded schema is cut short")
	}
	return New(specs)
}
