package property

import (
	"slices"
	"testing"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/interop/arrowgo"
)

func refusedCleanly(t *testing.T, err error) bool {
	t.Helper()
	if abi.StatusOf(err) == abi.StatusInternal {
		t.Fatalf("the error has no status: %v", err)
	}
	return err != nil
}

// Whatever format is accepted has a storage type with as many buffers.
func FuzzFormat(f *testing.F) {
	for format, children := range map[string]uint8{
		"i": 0, "d:38,2": 0, "d:9,-1,32": 0, "d:5,1,7": 0, "w:16": 0, "w:-1": 0, "tsn:UTC": 0, "vu": 0,
		"+w:3": 1, "+vL": 1, "+r": 2, "+us:0,7": 2, "+ud:1,1": 2, "+ud:": 0, "+m": 1, "": 0,
	} {
		f.Add(format, children)
	}
	f.Fuzz(func(t *testing.T, format string, children uint8) {
		specs := append([]layout.Spec{{Format: format, NChildren: int(children)}}, slices.Repeat([]layout.Spec{{Format: "i"}}, int(children))...)
		l, err := layout.New(specs)
		if refusedCleanly(t, err) {
			return
		}
		field, buffers := &l.Fields[0], len(arrowgo.Storage(l, 0).Layout().Buffers)
		if field.Validity && buffers != field.NBuffers {
			t.Fatalf("%q has %d buffers here and %d in arrow-go", format, field.NBuffers, buffers)
		}
	})
}

func FuzzMetadata(f *testing.F) {
	f.Add(layout.FormatMetadata([]layout.Pair{{Key: "k", Value: "v"}, {}}))
	f.Add("\xff\xff\xff\xff")
	f.Add("\x01\x00\x00\x00\xff\xff\xff\x7fk")
	f.Fuzz(func(t *testing.T, encoded string) {
		if pairs, ok := layout.ParseMetadata(encoded); ok && len(pairs) > 0 && layout.FormatMetadata(pairs) != encoded {
			t.Fatalf("%q was read as %q", encoded, pairs)
		}
	})
}

func FuzzEncodedSchema(f *testing.F) {
	l, err := layout.New([]layout.Spec{{Format: "+s", NChildren: 1}, {Format: "c", Name: "d", HasDictionary: true}, {Format: "u"}})
	must(f, err)
	f.Add(l.Encoding())
	f.Add(l.Encoding()[:30])
	f.Fuzz(func(t *testing.T, encoding string) {
		decoded, err := layout.Decode(encoding)
		if refusedCleanly(t, err) {
			return
		}
		again, err := layout.Decode(decoded.Encoding())
		if err != nil || !slices.Equal(again.Specs(0), decoded.Specs(0)) {
			t.Fatalf("%+v does not survive its own encoding: %v", decoded.Specs(0), err)
		}
	})
}
