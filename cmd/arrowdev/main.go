// Command arrowdev looks into named arenas, removes dead ones, and reports what
// this build can do on this machine.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"arrowdev/abi"
	"arrowdev/internal/telemetry/trace"
)

const usage = `usage: arrowdev inspect [--json] NAME         a live arena's lanes; NAME may be a path or a token
       arrowdev clean [--json] [DIRECTORY]    remove the named arenas that no process is attached to
       arrowdev trace [--json] FILE           write the trace of a job whose processes were all killed
       arrowdev doctor [--json]               versions, backends, devices and memory limits
       arrowdev --version
`

// report is a command's result. Its exported fields are its JSON form.
type report interface {
	// print writes text whose tabs are lined up.
	print(w io.Writer)
}

var errUsage = errors.New("wrong usage")

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) int {
	asJSON := slices.Contains(args, "--json")
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--json" })
	switch {
	case slices.Contains(args, "--help") || slices.Contains(args, "-h") || slices.Equal(args, []string{"help"}):
		fmt.Fprint(stdout, usage)
		return 0
	case slices.Equal(args, []string{"--version"}):
		fmt.Fprintln(stdout, "arrowdev", abi.Version)
		return 0
	}
	result, err := dispatch(args)
	if err == nil {
		err = write(stdout, result, asJSON)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errUsage):
		fmt.Fprint(stderr, usage)
		return 2
	case asJSON:
		_ = writeJSON(stdout, map[string]string{"error": err.Error()})
	default:
		fmt.Fprintln(stderr, "arrowdev:", err)
	}
	return 1
}

func dispatch(args []string) (report, error) {
	if len(args) == 0 || slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		return nil, errUsage
	}
	switch command, operands := args[0], args[1:]; {
	case command == "inspect" && len(operands) == 1:
		return inspect(operands[0])
	case command == "clean" && len(operands) <= 1:
		return clean(operands)
	case command == "trace" && len(operands) == 1:
		return traceReport{operands[0]}, trace.Write(operands[0])
	case command == "doctor" && len(operands) == 0:
		return doctor(), nil
	}
	return nil, errUsage
}

type traceReport struct {
	Path string `json:"path"`
}

func (r traceReport) print(w io.Writer) { fmt.Fprintln(w, "wrote", r.Path) }

func write(w io.Writer, result report, asJSON bool) error {
	if asJSON {
		return writeJSON(w, result)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	result.print(table)
	return table.Flush()
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
