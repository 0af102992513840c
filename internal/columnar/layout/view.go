package layout

// A string or binary view is 16 bytes, and holds up to 12 bytes itself.
const (
	ViewSize   = 16
	InlineSize = 12
)

// ViewHeader is one view. Where Length is at most InlineSize, the other
// fields are the value's bytes instead.
type ViewHeader struct {
	Length         int32
	Prefix         [4]byte
	Buffer, Offset int32
}
