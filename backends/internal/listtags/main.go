// Command listtags prints the GPU backends that its build tags selected.
package main

import (
	"fmt"
	"slices"
	"strings"

	"arrowdev/backends"
	_ "arrowdev/internal/builtin"
)

func main() {
	names := slices.DeleteFunc([]string{"cuda", "rocm", "metal", "opencl", "vulkan"}, func(name string) bool {
		_, built := backends.Lookup(name)
		return !built
	})
	fmt.Println(strings.Join(names, " "))
}
