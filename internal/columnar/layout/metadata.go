package layout

import "encoding/binary"

// Pair is one entry of a field's metadata.
type Pair struct{ Key, Value string }

// ParseMetadata decodes Spec.Metadata: a count, then each key and value
// after its length, all native int32.
func ParseMetadata(encoded string) ([]Pair, bool) {
	if encoded == "" {
		return nil, true
	}
	in := reader{rest: encoded}
	var pairs []Pair
	for n := in.number(); n > 0 && !in.failed; n-- {
		pairs = append(pairs, Pair{in.text(), in.text()})
	}
	return pairs, !in.failed && in.rest == ""
}

// FormatMetadata is the inverse of ParseMetadata.
func FormatMetadata(pairs []Pair) string {
	if len(pairs) == 0 {
		return ""
	}
	out := appendNumber(nil, len(pairs))
	for _, pair := range pairs {
		out = appendText(appendText(out, pair.Key), pair.Value)
	}
	return string(out)
}

// Lookup returns the value of one of the field's metadata keys, or "".
func (s *Spec) Lookup(key string) string {
	pairs, _ := ParseMetadata(s.Metadata)
	for _, pair := range pairs {
		if pair.Key == key {
			return pair.Value
		}
	}
	return ""
}

func appendNumber(out []byte, n int) []byte { return binary.NativeEndian.AppendUint32(out, uint32(n)) }

func appendText(out []byte, text string) []byte { return append(appendNumber(out, len(text)), text...) }

// reader undoes appendNumber and appendText. After a failure it gives zeros.
type reader struct {
	rest   string
	failed bool
}

func (r *reader) take(n int) string {
	if n > len(r.rest) {
		r.failed, r.rest = true, ""
		return ""
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) number() int {
	var word [4]byte
	copy(word[:], r.take(len(word)))
	return int(binary.NativeEndian.Uint32(word[:]))
}

func (r *reader) text() string { return r.take(r.number()) }
