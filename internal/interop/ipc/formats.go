package ipc

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

const (
	fileMagic = "ARROW1"
	// continuation precedes each message since Arrow 0.15.
	continuation = "\xff\xff\xff\xff"
)

// lookalikes are formats that people take for Arrow IPC, by their first bytes.
var lookalikes = []struct{ magic, name, advice string }{
	{"PAR1", "a Parquet file", "convert it with a Parquet reader"},
	{"PARE", "an encrypted Parquet file", "convert it with a Parquet reader"},
	{"FEA1", "a Feather version 1 file", "write it again as Feather version 2, which is Arrow IPC"},
	{"ORC", "an ORC file", "convert it with an ORC reader"},
	{"Obj\x01", "an Avro file", "convert it with an Avro reader"},
	{"\x93NUMPY", "a NumPy file", "convert it first"},
	{"\x89HDF", "an HDF5 file", "convert it first"},
	{"\x1f\x8b\x08", "compressed with gzip", "decompress it first"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd as a whole", "decompress it first"},
	{"\x04\x22\x4d\x18", "compressed with lz4 as a whole", "decompress it first"},
	{"\xfd7zXZ", "compressed with xz", "decompress it first"},
	{"BZh", "compressed with bzip2", "decompress it first"},
	{"PK\x03\x04", "a zip archive", "unpack it first"},
}

// refuseOtherFormat names what the first bytes of an input show it to be, and
// returns nil if they may be Arrow IPC.
func refuseOtherFormat(head []byte) error {
	for _, other := range lookalikes {
		if bytes.HasPrefix(head, []byte(other.magic)) {
			return invalid("it is %s, not Arrow IPC; %s", other.name, other.advice)
		}
	}
	text := string(head)
	switch {
	case text == "":
		return invalid("it is empty; even a stream with no batches has a schema")
	case strings.HasPrefix(text, fileMagic), strings.HasPrefix(fileMagic, text),
		strings.HasPrefix(text, continuation), strings.HasPrefix(continuation, text):
		return nil
	case isText(text) && strings.ContainsAny(text[:1], "{["):
		return invalid("it is text, perhaps JSON, not Arrow IPC; convert it with a JSON reader")
	case isText(text):
		return invalid("it is text, perhaps CSV, not Arrow IPC; convert it with a CSV reader")
	case len(head) >= 4 && head[0]%8 == 4 && head[3] < maxMetadataBytes>>24:
		return nil // The length that starts an older stream pads it to 8 bytes.
	}
	return invalid("it is not Arrow IPC: it starts with the bytes % x", head)
}

// isText allows for a character that the end of the sample cuts short.
func isText(sample string) bool {
	for at, character := range sample {
		if character == utf8.RuneError && utf8.FullRuneInString(sample[at:]) ||
			character < ' ' && !strings.ContainsRune("\t\r\n", character) {
			return false
		}
	}
	return true
}
