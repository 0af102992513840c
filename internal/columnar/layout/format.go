package layout

import (
	"fmt"
	"strconv"
	"strings"
)

// shape is what a format string says about memory.
type shape struct {
	kind  Kind
	width int64
}

var plainFormats = map[string]shape{
	"n": {Null, 0}, "b": {Bool, 0},
	"c": {Fixed, 1}, "C": {Fixed, 1}, "s": {Fixed, 2}, "S": {Fixed, 2},
	"i": {Fixed, 4}, "I": {Fixed, 4}, "l": {Fixed, 8}, "L": {Fixed, 8},
	"e": {Fixed, 2}, "f": {Fixed, 4}, "g": {Fixed, 8},
	"z": {Binary, 4}, "Z": {Binary, 8}, "u": {Binary, 4}, "U": {Binary, 8},
	"vz": {View, ViewSize}, "vu": {View, ViewSize},
	"tdD": {Fixed, 4}, "tdm": {Fixed, 8},
	"tts": {Fixed, 4}, "ttm": {Fixed, 4}, "ttu": {Fixed, 8}, "ttn": {Fixed, 8},
	"tDs": {Fixed, 8}, "tDm": {Fixed, 8}, "tDu": {Fixed, 8}, "tDn": {Fixed, 8},
	"tiM": {Fixed, 4}, "tiD": {Fixed, 8}, "tin": {Fixed, 16},
	"+l": {List, 4}, "+L": {List, 8}, "+m": {List, 4},
	"+vl": {ListView, 4}, "+vL": {ListView, 8},
	"+s": {Struct, 0}, "+r": {RunEnd, 0},
}

const anyChildren = -1

var kindFacts = [...]struct {
	validity          bool
	buffers, children int
}{
	Null: {false, 0, 0}, Bool: {true, 2, 0}, Fixed: {true, 2, 0}, Binary: {true, 3, 0}, View: {true, 2, 0},
	List: {true, 2, 1}, ListView: {true, 3, 1}, FixedList: {true, 1, 1}, Struct: {true, 1, anyChildren},
	SparseUnion: {false, 1, anyChildren}, DenseUnion: {false, 2, anyChildren}, RunEnd: {false, 0, 2},
}

// parseFormat fills in what follows from the field's Spec, or says what is wrong.
func (f *Field) parseFormat() (problem string) {
	found, ok := plainFormats[f.Format]
	if !ok {
		if found, ok = f.parseParameters(); !ok {
			return fmt.Sprintf("%.64q is not a valid Arrow format for a field with %d children", f.Format, f.NChildren)
		}
	}
	facts := kindFacts[found.kind]
	f.Kind, f.Width, f.Validity, f.NBuffers = found.kind, found.width, facts.validity, facts.buffers
	f.leaf = (f.Kind == Bool || f.Kind == Fixed || f.Kind == Binary) && !f.HasDictionary
	f.maxRows = MaxBytes / max(f.Width, 1)
	f.Text = f.Format == "u" || f.Format == "U" || f.Format == "vu"
	f.Signed = len(f.Format) == 1 && strings.Contains("csil", f.Format)
	f.Integer = f.Signed || len(f.Format) == 1 && strings.Contains("CSIL", f.Format)
	switch {
	case facts.children != anyChildren && facts.children != f.NChildren:
		return fmt.Sprintf("format %.64q takes %d children, not %d", f.Format, facts.children, f.NChildren)
	case f.HasDictionary && !f.Integer:
		return fmt.Sprintf("a dictionary's indices must be integers, not %.64q", f.Format)
	case strings.ContainsRune(f.Format, 0) || strings.ContainsRune(f.Name, 0):
		return "its name or format holds a NUL byte"
	}
	if pairs, ok := ParseMetadata(f.Metadata); !ok {
		return "its metadata is malformed"
	} else if len(pairs) == 0 {
		f.Metadata = "" // Some producers write a count of 0, and the schemas are still equal.
	}
	return ""
}

func (f *Field) parseParameters() (shape, bool) {
	head, tail, ok := strings.Cut(f.Format, ":")
	if !ok {
		return shape{}, false
	}
	switch head {
	case "tss", "tsm", "tsu", "tsn":
		return shape{Fixed, 8}, true
	case "w", "+w":
		n, err := strconv.ParseUint(tail, 10, 31)
		if head == "w" {
			return shape{Fixed, int64(n)}, err == nil
		}
		return shape{FixedList, int64(n)}, err == nil
	case "d":
		return parseDecimal(tail)
	case "+us":
		return shape{SparseUnion, 1}, f.parseTypeIDs(tail)
	case "+ud":
		return shape{DenseUnion, 4}, f.parseTypeIDs(tail)
	}
	return shape{}, false
}

var decimalDigits = map[int64]int64{32: 9, 64: 18, 128: 38, 256: 76}

func parseDecimal(parameters string) (shape, bool) {
	numbers := [3]int64{2: 128}
	words := strings.SplitN(parameters, ",", len(numbers))
	for i, word := range words {
		var err error
		if numbers[i], err = strconv.ParseInt(word, 10, 32); err != nil {
			return shape{}, false
		}
	}
	precision, bits := numbers[0], numbers[2]
	return shape{Fixed, bits / 8}, len(words) > 1 && precision > 0 && precision <= decimalDigits[bits]
}

func (f *Field) parseTypeIDs(list string) bool {
	f.ChildOf = new([128]int8)
	for id := range f.ChildOf {
		f.ChildOf[id] = -1
	}
	if list == "" {
		return f.NChildren == 0
	}
	n := 0
	for word := range strings.SplitSeq(list, ",") {
		id, err := strconv.ParseUint(word, 10, 7)
		if err != nil || f.ChildOf[id] >= 0 {
			return false
		}
		f.ChildOf[id] = int8(n)
		n++
	}
	return n == f.NChildren
}
