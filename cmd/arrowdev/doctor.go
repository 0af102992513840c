package main

import (
	"fmt"
	"io"
	"runtime"

	"arrowdev/abi"
	"arrowdev/arena"
	_ "arrowdev/internal/builtin"
	"arrowdev/internal/device"
)

type doctorReport struct {
	Version  string `json:"version"`
	ABI      string `json:"abi"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	// ArenaFormat is learnt by making an arena; ArenaProblem says why that failed.
	ArenaFormat  int             `json:"arena_format"`
	ArenaProblem string          `json:"arena_problem,omitempty"`
	Backends     []backendReport `json:"backends"`
	MemoryLimits []limitReport   `json:"memory_limits"`
}

type backendReport struct {
	Name    string         `json:"name"`
	BuiltIn bool           `json:"built_in"`
	Devices []deviceReport `json:"devices"`
	// Reason says why there is no device.
	Reason string `json:"reason,omitempty"`
}

type deviceReport struct {
	Name        string      `json:"name"`
	Model       string      `json:"model"`
	Driver      string      `json:"driver"`
	MemoryBytes arena.Bytes `json:"memory_bytes"`
	Software    bool        `json:"software"`
}

type limitReport struct {
	Source     string      `json:"source"`
	TotalBytes arena.Bytes `json:"total_bytes"`
	FreeBytes  arena.Bytes `json:"free_bytes"`
}

func doctor() report {
	result := doctorReport{
		Version: abi.Version, ABI: fmt.Sprintf("%d.%d", abi.Major, abi.Minor),
		Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH, MemoryLimits: []limitReport{},
	}
	if a, err := arena.Create(arena.Config{Capacity: 1}, arena.Host{}); err != nil {
		result.ArenaProblem = err.Error()
	} else {
		result.ArenaFormat = a.Info().FormatVersion
		_ = a.Close()
	}
	for _, backend := range device.Backends() {
		result.Backends = append(result.Backends, examine(backend))
	}
	for _, limit := range arena.MemoryLimits(arena.Directory()) {
		result.MemoryLimits = append(result.MemoryLimits, limitReport{limit.Source, arena.Bytes(limit.Total), arena.Bytes(limit.Free)})
	}
	return result
}

func examine(backend *device.Backend) backendReport {
	result := backendReport{Name: backend.Name, BuiltIn: backend.BuiltIn(), Devices: []deviceReport{}}
	devices, err := backend.Devices()
	if err != nil {
		result.Reason = err.Error()
	}
	for _, d := range devices {
		result.Devices = append(result.Devices, deviceReport{d.String(), d.Model, d.Driver, arena.Bytes(d.MemoryBytes), d.Software})
	}
	return result
}

func (r doctorReport) print(w io.Writer) {
	fmt.Fprintf(w, "arrowdev %s, ABI %s, built with %s for %s\n", r.Version, r.ABI, r.Go, r.Platform)
	if r.ArenaProblem != "" {
		fmt.Fprintln(w, "arenas do not work here:", r.ArenaProblem)
	} else {
		fmt.Fprintf(w, "arenas work here, in format %d\n", r.ArenaFormat)
	}
	fmt.Fprintln(w, "\nbackend\tbuilt in\tdevices")
	for _, backend := range r.Backends {
		builtIn := "no"
		if backend.BuiltIn {
			builtIn = "yes"
		}
		if len(backend.Devices) == 0 {
			fmt.Fprintf(w, "%s\t%s\tnone: %s\n", backend.Name, builtIn, backend.Reason)
		}
		for _, d := range backend.Devices {
			fmt.Fprintf(w, "%s\t%s\t%s\n", backend.Name, builtIn, d)
		}
	}
	fmt.Fprintln(w, "\nmemory limit\ttotal\tfree")
	for _, limit := range r.MemoryLimits {
		fmt.Fprintf(w, "%s\t%s\t%s\n", limit.Source, limit.TotalBytes, limit.FreeBytes)
	}
}

func (d deviceReport) String() string {
	text := d.Name
	for _, fact := range []string{d.Model, d.Driver} {
		if fact != "" {
			text += ", " + fact
		}
	}
	if d.MemoryBytes > 0 {
		text += ", " + d.MemoryBytes.String()
	}
	if d.Software {
		text += " (a software driver)"
	}
	return text
}
