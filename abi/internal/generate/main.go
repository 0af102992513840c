// Command generate writes every file that follows from the C API's
// description. With -check it fails if one of them is stale instead.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"go/format"
	"os"
	"path/filepath"
	"strings"
)

const notice = "Code generated from abi/internal/spec. DO NOT EDIT."

var outputs = map[string]func(*text){
	"include/arrowdev.h":      header,
	"export/entry_gen.c":      entryC,
	"export/entry_gen.go":     entryGo,
	"export/arrowdev.map":     versionScript,
	"abi/constants_gen.go":    goConstants,
	"abi/structs_gen.go":      goStructs,
	"python/arrowdev/_abi.py": python,
	"docs/c-api.md":           manual,
}

func main() {
	check := flag.Bool("check", false, "fail if a generated file is stale")
	flag.Parse()
	failed := false
	for name, write := range outputs {
		if err := emit(filepath.Join(flag.Arg(0), name), write, *check); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
			failed = true
		}
	}
	if failed {
		os.Exit(1)
	}
}

func emit(path string, write func(*text), check bool) (err error) {
	var out text
	write(&out)
	want := append(bytes.TrimRight(out.Bytes(), "\n"), '\n')
	if strings.HasSuffix(path, ".go") {
		if want, err = format.Source(want); err != nil {
			return err
		}
	}
	if have, err := os.ReadFile(path); err == nil && bytes.Equal(have, want) {
		return nil
	}
	if check {
		return fmt.Errorf("stale; run make generate")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, want, 0o644)
}
