package producercheck

import (
	"slices"
	"unsafe"

	"arrowdev/abi"
	"arrowdev/internal/columnar/layout"
	"arrowdev/internal/host/address"
	"arrowdev/internal/host/foreign"
)

// owned is one of Arrow's structs, where its producer put it.
type owned struct {
	name                    string
	at, size, releaseOffset uintptr
	// watched is the path of the child whose release is spied on, if any.
	watched string
}

func addressOf[T any](value *T) uintptr { return uintptr(unsafe.Pointer(value)) }

func ownedSchema(s *abi.ArrowSchema) owned {
	return owned{name: "schema", at: addressOf(s), size: unsafe.Sizeof(*s), releaseOffset: unsafe.Offsetof(s.Release)}
}

func ownedArray(a *abi.ArrowArray, size uintptr) owned {
	return owned{name: "array", at: addressOf(a), size: size, releaseOffset: unsafe.Offsetof(a.Release)}
}

func (o owned) holds(pointer uintptr) bool { return pointer-o.at < o.size }

func (o owned) bytes() []byte { return address.Bytes(o.at, int64(o.size)) }

func (o owned) releaseIn(at uintptr) *uintptr { return address.At[uintptr](at + o.releaseOffset) }

// watchChild spies on the first child, or the dictionary, of a well-formed struct.
func (o *owned) watchChild(l *layout.Layout, children, dictionary uintptr) {
	child := dictionary
	if l.Fields[0].NChildren > 0 {
		child = *address.At[uintptr](children)
	}
	if child != 0 && spyOn(child, o.releaseOffset) {
		o.watched = l.Path(1)
	}
}

// moveTo moves the struct, but leaves a decoy for its release: a producer that
// marks the old place as released then changes it. It returns what is there.
func (o owned) moveTo(at uintptr) []byte {
	copy(address.Bytes(at, int64(o.size)), o.bytes())
	*o.releaseIn(o.at) = decoy()
	return slices.Clone(o.bytes())
}

func (c *checker) release(o owned) {
	moved := addressOf(&c.moved)
	c.releaseMoved(o, moved, o.moveTo(moved))
}

func (c *checker) releaseMoved(o owned, moved uintptr, leftBehind []byte) {
	childCalled, childLeftLive := callRelease(*o.releaseIn(moved), moved)
	if !slices.Equal(o.bytes(), leftBehind) {
		c.must(abi.RuleMove, "", "a callback of the %s wrote to where the struct was before it moved", o.name)
	}
	*o.releaseIn(o.at) = 0

	if *o.releaseIn(moved) != 0 {
		c.must(abi.RuleRelease, "", "the %s's release left release set", o.name)
	}
	switch {
	case o.watched == "":
	case !childCalled:
		c.must(abi.RuleReleaseChildren, o.watched, "the %s's release did not call this child's, so a child that is moved out may not outlive it", o.name)
	case childLeftLive:
		c.must(abi.RuleRelease, o.watched, "the %s's release left release set", o.name)
	}
}

// releaseLater moves the struct, and returns a function that releases it
// unobserved. Without memory for that, the struct is leaked.
func (o owned) releaseLater() func() {
	at, err := foreign.Malloc(int64(o.size))
	if err == nil {
		o.moveTo(at)
	}
	*o.releaseIn(o.at) = 0
	return func() {
		if err == nil {
			foreign.Call(*o.releaseIn(at), at)
			foreign.Release(at)
		}
	}
}
