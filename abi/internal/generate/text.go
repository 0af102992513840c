package main

import (
	"bytes"
	"fmt"
	"strings"
)

const lineWidth = 100

type text struct{ bytes.Buffer }

func (t *text) line(format string, args ...any) { fmt.Fprintf(t, format+"\n", args...) }

// fill writes words after first, and continues on lines that start with rest.
func (t *text) fill(first, rest string, words []string) {
	line, empty := first, true
	for _, word := range words {
		if !empty && len(line)+1+len(word) > lineWidth {
			t.line("%s", line)
			line, empty = rest, true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	t.line("%s", line)
}

// paragraphs refills doc, keeping its blank lines.
func (t *text) paragraphs(prefix, doc string) {
	if doc == "" {
		return
	}
	for i, paragraph := range strings.Split(doc, "\n\n") {
		if i > 0 {
			t.line("%s", strings.TrimRight(prefix, " "))
		}
		t.fill(prefix, prefix, strings.Fields(paragraph))
	}
}

// call writes "head(items)tail", wrapped.
func (t *text) call(head string, items []string, tail string) {
	words := strings.Split(strings.Join(items, ",\x00")+")"+tail, "\x00")
	indent := head[:len(head)-len(strings.TrimLeft(head, " "))]
	t.fill(head+"(", indent+"    ", words)
}

var initialisms = map[string]string{
	"ok": "OK", "abi": "ABI", "io": "IO", "id": "ID", "cpu": "CPU", "ipc": "IPC", "ns": "NS", "lz4": "LZ4", "dl": "DL",
}

// exported turns snake_case into an exported Go name.
func exported(name string) string {
	words := strings.Split(strings.ToLower(name), "_")
	for i, word := range words {
		if known, ok := initialisms[word]; ok {
			words[i] = known
		} else {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// unexported turns snake_case into an unexported Go name.
func unexported(name string) string {
	first, rest, more := strings.Cut(name, "_")
	if !more {
		return first
	}
	return first + exported(rest)
}
