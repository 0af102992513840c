// Package builtin links in the backends that the build tags select.
package builtin

import (
	// Each registers itself only under its tag.
	_ "arrowdev/backends/cuda"
	_ "arrowdev/backends/metal"
	_ "arrowdev/backends/opencl"
	_ "arrowdev/backends/rocm"
	_ "arrowdev/backends/vulkan"
)
