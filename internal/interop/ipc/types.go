package ipc

import (
	"encoding/binary"
	"fmt"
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

// formatOf spells an IPC type as the C data interface does. An enum that is
// out of range comes out as "?", which no format has.
func formatOf(tag int64, t table, children int) (string, error) {
	letter := func(letters string, otherwise int64) string {
		if at := t.number(0, 2, otherwise); at >= 0 && at < int64(len(letters)) {
			return letters[at : at+1]
		}
		return "?"
	}
	switch tag {
	case tagInt:
		return integerFormat(t), nil
	case tagFloat:
		return letter(floats, 0), nil
	case tagDecimal:
		format := fmt.Sprintf("d:%d,%d", t.number(0, 4, 0), t.number(1, 4, 0))
		if bits := t.number(2, 4, 128); bits != 128 {
			format += fmt.Sprintf(",%d", bits)
		}
		return format, nil
	case tagDate:
		return "td" + letter(dateUnits, 1), nil
	case tagTime:
		if t.number(1, 4, 32) != int64(timeBits(t.number(0, 2, 1))) {
			return "tt?", nil
		}
		return "tt" + letter(timeUnits, 1), nil
	case tagTimestamp:
		return "ts" + letter(timeUnits, 0) + ":" + string(t.vector(1, 1)), nil
	case tagInterval:
		return "ti" + letter(intervalUnits, 0), nil
	case tagDuration:
		return "tD" + letter(timeUnits, 1), nil
	case tagUnion:
		return "+u" + letter(unionModes, 0) + ":" + typeIDs(t.vector(1, 4), children), nil
	case tagFixedBinary:
		return fmt.Sprintf("w:%d", t.number(0, 4, 0)), nil
	case tagFixedList:
		return fmt.Sprintf("+w:%d", t.number(0, 4, 0)), nil
	case tagMap:
		return "+m", nil
	}
	if tag < 0 || tag >= int64(len(plainFormats)) || plainFormats[tag] == "" {
		return "", abi.Errorf(abi.StatusUnsupported, "its schema has Arrow type number %d, which this version does not know", tag)
	}
	return plainFormats[tag], nil
}

func integerFormat(t table) string {
	switch at := slices.Index([]int64{8, 16, 32, 64}, t.number(0, 4, 0)); {
	case at < 0:
		return "?"
	case t.flag(1):
		return string(integers[2*at])
	default:
		return string(integers[2*at+1])
	}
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
