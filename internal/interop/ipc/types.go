package ipc

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"arrowdev/abi"
)

// Values of the Type union in Arrow's Schema.fbs that have parameters.
const (
	tagInt, tagFloat, tagDecimal, tagDate, tagTime, tagTimestamp, tagInterval = 2, 3, 7, 8, 9, 10, 11
	tagUnion, tagFixedBinary, tagFixedList, tagMap, tagDuration               = 14, 15, 16, 17, 18
)

// plainFormats are the format strings of the other values, by tag.
var plainFormats = []string{
	1: "n", 4: "z", 5: "u", 6: "b", 12: "+l", 13: "+s", 19: "Z", 20: "U",
	21: "+L", 22: "+r", 23: "vz", 24: "vu", 25: "+vl", 26: "+vL",
}

// The letters of format strings, in the order of the enums of Schema.fbs.
const (
	integers      = "cCsSiIlL"
	floats        = "efg"
	dateUnits     = "Dm"
	timeUnits     = "smun"
	intervalUnits = "MDn"
	unionModes    = "sd"
)

// formatOf spells an IPC type as the C data interface does.
func formatOf(tag int64, t table, children int) (string, error) {
	// lettered spells a type whose first parameter is an enum.
	lettered := func(what, prefix, letters string, otherwise int64, suffix string) (string, error) {
		at := t.number(0, 2, otherwise)
		if at < 0 || at >= int64(len(letters)) {
			return "", invalid("its type is %s number %d, which Arrow does not define", what, at)
		}
		return prefix + letters[at:at+1] + suffix, nil
	}
	switch tag {
	case tagInt:
		return integerFormat(t)
	case tagFloat:
		return lettered("a float of precision", "", floats, 0, "")
	case tagDecimal:
		format := fmt.Sprintf("d:%d,%d", t.number(0, 4, 0), t.number(1, 4, 0))
		if bits := t.number(2, 4, 128); bits != 128 {
			format += fmt.Sprintf(",%d", bits)
		}
		return format, nil
	case tagDate:
		return lettered("a date in unit", "td", dateUnits, 1, "")
	case tagTime:
		if bits, unit := t.number(1, 4, 32), t.number(0, 2, 1); bits != int64(timeBits(unit)) {
			return "", invalid("its type is a %d-bit time in unit number %d, which Arrow does not define", bits, unit)
		}
		return lettered("a time in unit", "tt", timeUnits, 1, "")
	case tagTimestamp:
		return lettered("a timestamp in unit", "ts", timeUnits, 0, ":"+string(t.vector(1, 1)))
	case tagInterval:
		return lettered("an interval in unit", "ti", intervalUnits, 0, "")
	case tagDuration:
		return lettered("a duration in unit", "tD", timeUnits, 1, "")
	case tagUnion:
		ids := t.vector(1, 4)
		if n := max(len(ids)/4, children); n > math.MaxInt8+1 {
			return "", invalid("its type is a union of %d types, and Arrow allows %d", n, math.MaxInt8+1)
		}
		return lettered("a union of mode", "+u", unionModes, 0, ":"+typeIDs(ids, children))
	case tagFixedBinary:
		return fmt.Sprintf("w:%d", t.number(0, 4, 0)), nil
	case tagFixedList:
		return fmt.Sprintf("+w:%d", t.number(0, 4, 0)), nil
	case tagMap:
		return "+m", nil
	}
	if tag < 0 || tag >= int64(len(plainFormats)) || plainFormats[tag] == "" {
		return "", abi.Errorf(abi.StatusUnsupported, "its type is Arrow's number %d, which this version does not know", tag)
	}
	return plainFormats[tag], nil
}

func integerFormat(t table) (string, error) {
	bits, signed := t.number(0, 4, 0), t.flag(1)
	at, name := 2*slices.Index([]int64{8, 16, 32, 64}, bits), "int"
	if !signed {
		at, name = at+1, "uint"
	}
	if at < 0 {
		return "", invalid("its type is %s%d, a %[2]d-bit integer, but Arrow's have 8, 16, 32 or 64 bits; cast it to one of those or to a decimal", name, bits)
	}
	return integers[at : at+1], nil
}

func timeBits(unit int64) int32 {
	if timeUnits[unit&3] == 'u' || timeUnits[unit&3] == 'n' {
		return 64
	}
	return 32
}

// typeIDs lists a union's ids, which default to its children's positions.
func typeIDs(encoded []byte, children int) string {
	var ids []string
	for id := range slices.Chunk(encoded, 4) {
		ids = append(ids, strconv.Itoa(int(int32(binary.LittleEndian.Uint32(id)))))
	}
	for position := 0; len(encoded) == 0 && position < children; position++ {
		ids = append(ids, strconv.Itoa(position))
	}
	return strings.Join(ids, ",")
}

// dataType writes the IPC type of a format that a layout has accepted.
func (b builder) dataType(format string, keysSorted bool) (tag int8, encoded offset) {
	name, parameters, _ := strings.Cut(format, ":")
	last := name[len(name)-1]
	unit := func(letters string) int16 { return int16(strings.IndexByte(letters, last)) }
	var numbers []int32
	for text := range strings.SplitSeq(parameters, ",") {
		if number, err := strconv.Atoi(text); err == nil {
			numbers = append(numbers, int32(number))
		}
	}
	switch family := name[:len(name)-1]; {
	case family == "" && unit(integers) >= 0:
		return tagInt, b.table(slots{int32(8) << (unit(integers) / 2), unit(integers)%2 == 0})
	case family == "" && unit(floats) >= 0:
		return tagFloat, b.table(slots{unit(floats)})
	case name == "d":
		return tagDecimal, b.table(slots{numbers[0], numbers[1], append(numbers, 128)[2]})
	case family == "td":
		return tagDate, b.table(slots{unit(dateUnits)})
	case family == "tt":
		return tagTime, b.table(slots{unit(timeUnits), timeBits(int64(unit(timeUnits)))})
	case family == "ts" && parameters == "":
		return tagTimestamp, b.table(slots{unit(timeUnits)})
	case family == "ts":
		return tagTimestamp, b.table(slots{unit(timeUnits), b.CreateString(parameters)})
	case family == "ti":
		return tagInterval, b.table(slots{unit(intervalUnits)})
	case family == "tD":
		return tagDuration, b.table(slots{unit(timeUnits)})
	case family == "+u":
		var ids []byte
		for _, id := range numbers {
			ids = binary.LittleEndian.AppendUint32(ids, uint32(id))
		}
		return tagUnion, b.table(slots{unit(unionModes), b.structs(ids, 4)})
	case name == "w":
		return tagFixedBinary, b.table(slots{numbers[0]})
	case name == "+w":
		return tagFixedList, b.table(slots{numbers[0]})
	case name == "+m":
		return tagMap, b.table(slots{keysSorted})
	}
	return int8(slices.Index(plainFormats, format)), b.table(slots{})
}
