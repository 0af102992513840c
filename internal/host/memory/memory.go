// Package memory finds how much more memory this process may take. Shared
// memory that passes a cgroup's limit brings the OOM killer, not an error, so
// the limit has to be read beforehand.
package memory

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Limit is one bound on memory.
type Limit struct {
	// Source names the bound for a person.
	Source      string
	Total, Free int64
}

// controller names a cgroup version's files and, in memory.stat, what the kernel
// reclaims before it kills: the page cache, and cached inodes and directory entries.
type controller struct {
	limit, usage string
	reclaimable  []string
	// kernelUsage is for version 1, which gives only a total of the kernel's memory.
	kernelUsage string
}

var (
	version1 = controller{"memory.limit_in_bytes", "memory.usage_in_bytes", []string{"total_inactive_file", "total_active_file"}, "memory.kmem.usage_in_bytes"}
	version2 = controller{"memory.max", "memory.current", []string{"inactive_file", "active_file", "slab_reclaimable"}, ""}
)

// Limits lists the bounds that the file system under root shows: the machine's
// memory, and that of every cgroup above this process.
func Limits(root fs.FS) []Limit {
	var limits []Limit
	info := read(root, "/proc/meminfo")
	if available := field(info, "MemAvailable:"); available > 0 {
		limits = append(limits, Limit{"the machine", field(info, "MemTotal:") << 10, (available + field(info, "SwapFree:")) << 10})
	}
	mounts := read(root, "/proc/self/mountinfo")
	for line := range strings.Lines(read(root, "/proc/self/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(parts) != 3:
		case parts[1] == "":
			limits = append(limits, version2.limits(root, info, directories(mounts, "cgroup2", parts[2]))...)
		case slices.Contains(strings.Split(parts[1], ","), "memory"):
			limits = append(limits, version1.limits(root, info, directories(mounts, "cgroup", parts[2]))...)
		}
	}
	return limits
}

// directories lists a cgroup's directory and its visible ancestors.
func directories(mounts, fsType, group string) []string {
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		mount, source := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(source) < 3 || source[0] != fsType ||
			fsType == "cgroup" && !slices.Contains(strings.Split(source[2], ","), "memory") {
			continue
		}
		// A container may have only its own part of the tree mounted.
		below, _ := strings.CutPrefix(group, mount[3])
		found := []string{mount[4]}
		for below = path.Clean("/" + below); below != "/"; below = path.Dir(below) {
			found = append(found, path.Join(mount[4], below))
		}
		return found
	}
	return nil
}

func (c controller) limits(root fs.FS, meminfo string, directories []string) []Limit {
	const unlimited = 1 << 60
	var limits []Limit
	for _, directory := range directories {
		total := number(read(root, path.Join(directory, c.limit)))
		if total <= 0 || total >= unlimited {
			continue
		}
		stat := read(root, path.Join(directory, "memory.stat"))
		used := number(read(root, path.Join(directory, c.usage)))
		for _, key := range c.reclaimable {
			used -= field(stat, key)
		}
		if c.kernelUsage != "" {
			used -= reclaimableSlab(meminfo, number(read(root, path.Join(directory, c.kernelUsage))))
		}
		limits = append(limits, Limit{"the cgroup " + directory, total, max(total-max(used, 0), 0)})
	}
	return limits
}

// reclaimableSlab is how much of a cgroup's kernel memory must be reclaimable,
// given how much unreclaimable kernel memory the whole machine has.
func reclaimableSlab(meminfo string, kernelUsage int64) int64 {
	for _, key := range []string{"SUnreclaim:", "KernelStack:", "PageTables:", "Percpu:"} {
		kernelUsage -= field(meminfo, key) << 10
	}
	return max(0, min(kernelUsage, field(meminfo, "SReclaimable:")<<10))
}

func read(root fs.FS, name string) string {
	content, _ := fs.ReadFile(root, strings.TrimPrefix(name, "/"))
	return string(content)
}

// number is zero for anything but a number, such as "max".
func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}

func field(table, key string) int64 {
	for line := range strings.Lines(table) {
		if words := strings.Fields(line); len(words) >= 2 && words[0] == key {
			return number(words[1])
		}
	}
	return 0
}
