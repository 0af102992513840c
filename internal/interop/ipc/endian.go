package ipc

import (
	"encoding/binary"
	"slices"
	"strings"

	"arrowdev/internal/columnar/layout"
)

// swapBuffer makes a big-endian buffer little-endian. It takes any of a field's
// but the first and a view's data buffers, which hold bits or bytes.
func swapBuffer(f *layout.Field, index int, buffer []byte) {
	switch {
	case f.Kind == layout.Bool, f.Kind == layout.Binary && index == 2, strings.HasPrefix(f.Format, "w:"):
	case f.Format == "tiD":
		reverseEach(buffer, 4)
	case f.Format == "tin":
		for value := range whole(buffer, 16) {
			reverseEach(value[:8], 4)
			slices.Reverse(value[8:])
		}
	case f.Kind == layout.View:
		for view := range whole(buffer, layout.ViewSize) {
			slices.Reverse(view[:4])
			if binary.LittleEndian.Uint32(view) > layout.InlineSize {
				reverseEach(view[8:], 4)
			}
		}
	default:
		reverseEach(buffer, int(f.Width))
	}
}

func whole(buffer []byte, width int) func(func([]byte) bool) {
	return slices.Chunk(buffer[:len(buffer)-len(buffer)%width], width)
}

func reverseEach(buffer []byte, width int) {
	for value := range whole(buffer, width) {
		slices.Reverse(value)
	}
}
