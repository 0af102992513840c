package memory

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestLimitsAreFoundForBothCgroupVersions(t *testing.T) {
	for name, test := range map[string]struct {
		files map[string]string
		want  []Limit
	}{
		"version 2, limited by a parent, with reclaimable cache": {map[string]string{
			"proc/meminfo":           "MemTotal: 8 kB\nMemAvailable: 4 kB\nSwapFree: 1 kB\n",
			"proc/self/cgroup":       "0::/job/task\n",
			"proc/self/mountinfo":    "1 2 0:3 / /cg rw shared:9 - cgroup2 cgroup2 rw\n",
			"cg/job/task/memory.max": "max\n",
			"cg/job/memory.max":      "1000\n",
			"cg/job/memory.current":  "900\n",
			"cg/job/memory.stat":     "anon 600\ninactive_file 200\nactive_file 100\n",
		}, []Limit{{"the machine", 8192, 5120}, {"the cgroup /cg/job", 1000, 400}}},
		"version 1, in a container that sees only its own group": {map[string]string{
			"proc/self/cgroup": "5:cpu:/docker/a\n4:memory:/docker/a\n",
			"proc/self/mountinfo": "1 2 0:3 /docker/a /cg/cpu rw - cgroup cgroup rw,cpu\n" +
				"1 2 0:4 /docker/a /cg/memory rw - cgroup cgroup rw,memory\n",
			"cg/memory/memory.limit_in_bytes": "1000\n",
			"cg/memory/memory.usage_in_bytes": "300\n",
		}, []Limit{{"the cgroup /cg/memory", 1000, 700}}},
		"version 2, with reclaimable slab": {map[string]string{
			"proc/self/cgroup":    "0::/\n",
			"proc/self/mountinfo": "1 2 0:3 / /cg rw - cgroup2 cgroup2 rw\n",
			"cg/memory.max":       "4000\n",
			"cg/memory.current":   "3750\n",
			"cg/memory.stat":      "anon 1000\nslab_reclaimable 2700\nslab_unreclaimable 50\nslab 2750\n",
		}, []Limit{{"the cgroup /cg", 4000, 2950}}},
		"version 1, with more kernel memory than the machine cannot reclaim": {map[string]string{
			"proc/meminfo":                  "SReclaimable: 30 kB\nSUnreclaim: 2 kB\nPageTables: 1 kB\n",
			"proc/self/cgroup":              "4:memory:/\n",
			"proc/self/mountinfo":           "1 2 0:4 / /cg rw - cgroup cgroup rw,memory\n",
			"cg/memory.limit_in_bytes":      "40000\n",
			"cg/memory.usage_in_bytes":      "37000\n",
			"cg/memory.kmem.usage_in_bytes": "27000\n",
		}, []Limit{{"the cgroup /cg", 40000, 30000 - 3072}}},
		"version 1, with kernel memory that may all be unreclaimable": {map[string]string{
			"proc/meminfo":                  "SReclaimable: 30 kB\nSUnreclaim: 30 kB\n",
			"proc/self/cgroup":              "4:memory:/\n",
			"proc/self/mountinfo":           "1 2 0:4 / /cg rw - cgroup cgroup rw,memory\n",
			"cg/memory.limit_in_bytes":      "40000\n",
			"cg/memory.usage_in_bytes":      "37000\n",
			"cg/memory.kmem.usage_in_bytes": "27000\n",
		}, []Limit{{"the cgroup /cg", 40000, 3000}}},
		"version 1, unlimited": {map[string]string{
			"proc/self/cgroup":         "4:memory:/\n",
			"proc/self/mountinfo":      "1 2 0:4 / /cg rw - cgroup cgroup rw,memory\n",
			"cg/memory.limit_in_bytes": "9223372036854771712\n",
		}, nil},
	} {
		root := fstest.MapFS{}
		for path, content := range test.files {
			root[path] = &fstest.MapFile{Data: []byte(content)}
		}
		if got := Limits(root); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
