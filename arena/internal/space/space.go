// Package space hands out runs of one lane's bytes. It is private to the
// lane's writer, prefers what was freed last, and merges free neighbours at once.
package space

import "math/bits"

// Block names a run of bytes. The zero Block is none.
type Block int32

const (
	// Each power of two is split into 1<<classBits size classes.
	classBits = 3
	classes   = 64 << classBits
)

type block struct {
	offset, size int64
	// left and right are the neighbours by address.
	left, right Block
	// newer and older link the free blocks of one class.
	newer, older Block
	free         bool
}

// Allocator manages ranges of bytes. A block never spans two, even if they touch.
type Allocator struct {
	blocks   []block
	spare    Block
	newest   [classes]Block
	occupied [classes / 64]uint64
	// recent is the free block that holds the bytes freed last, if any.
	recent Block
	free   int64
}

// New returns an allocator with no range.
func New() *Allocator { return &Allocator{blocks: make([]block, 1, 64)} }

// Add gives the allocator another range, all of it free.
func (a *Allocator) Add(offset, size int64) {
	b := a.newBlock()
	a.blocks[b] = block{offset: offset, size: size}
	a.list(b)
	a.recent = b
	a.free += size
}

// Remove takes bytes of the free block b away, which cuts their range in two.
// It returns the free block that followed them within b, if any.
func (a *Allocator) Remove(b Block, offset, size int64) (rest Block) {
	b = a.freeFrom(b, offset)
	rest = a.occupy(b, size)
	gone := &a.blocks[b]
	a.blocks[gone.left].right, a.blocks[gone.right].left = 0, 0
	gone.older, a.spare = a.spare, b
	return rest
}

// AppendFree lists the free blocks of at least size bytes, a power of two.
func (a *Allocator) AppendFree(list []Block, size int64) []Block {
	for _, b := range a.newest[classOf(size):] {
		for ; b != 0; b = a.blocks[b].older {
			list = append(list, b)
		}
	}
	return list
}

// FreeBytes is the total size of the free blocks.
func (a *Allocator) FreeBytes() int64 { return a.free }

// Offset is where b starts.
func (a *Allocator) Offset(b Block) int64 { return a.blocks[b].offset }

// Size is the length of b.
func (a *Allocator) Size(b Block) int64 { return a.blocks[b].size }

// TakeSnug is Take from one of the shortest runs that will do. A small block
// that is kept then does not spoil a run that large ones take in turn.
func (a *Allocator) TakeSnug(size int64) Block {
	b := a.find(size)
	if b != 0 {
		a.occupy(b, size)
	}
	return b
}

// Take returns a block of size bytes, or none if no free run is that long.
func (a *Allocator) Take(size int64) Block {
	b := a.recent
	if a.blocks[b].size < size {
		if b = a.find(size); b == 0 {
			return 0
		}
	}
	a.occupy(b, size)
	return b
}

// TakeAt rebuilds an allocator: it is called in rising order of offset, straight
// after the run's range was added. It returns none for a run that overlaps an
// earlier one or leaves the range.
func (a *Allocator) TakeAt(offset, size int64) Block {
	b := a.recent
	gap := offset - a.blocks[b].offset
	if b == 0 || gap < 0 || size > a.blocks[b].size-gap {
		return 0
	}
	b = a.freeFrom(b, offset)
	a.recent = b
	a.occupy(b, size)
	return b
}

// freeFrom returns the part of the free block b that starts at offset, as a
// block that must be occupied next.
func (a *Allocator) freeFrom(b Block, offset int64) Block {
	gap := offset - a.blocks[b].offset
	if gap == 0 {
		return b
	}
	a.unlist(b)
	rest := a.split(b, gap)
	a.list(b)
	return rest
}

// Grow lengthens b in place if the bytes after it are free.
func (a *Allocator) Grow(b Block, by int64) bool {
	right := a.blocks[b].right
	if !a.blocks[right].free || a.blocks[right].size < by {
		return false
	}
	a.occupy(right, by)
	a.absorbRight(b)
	return true
}

// Free gives b back.
func (a *Allocator) Free(b Block) {
	a.free += a.blocks[b].size
	if right := a.blocks[b].right; a.blocks[right].free {
		a.unlist(right)
		a.absorbRight(b)
	}
	if left := a.blocks[b].left; a.blocks[left].free {
		a.unlist(left)
		a.absorbRight(left)
		b = left
	}
	a.list(b)
	a.recent = b
}

func classOf(size int64) int {
	shift := max(bits.Len64(uint64(size))-1-classBits, 0)
	return shift<<classBits + int(size>>shift)
}

// find searches size's own class in full only as a last resort, since any
// block of a higher class will do.
func (a *Allocator) find(size int64) Block {
	class := classOf(size)
	b := a.newest[class]
	if a.blocks[b].size >= size {
		return b
	}
	above := ^uint64(0) << (class % 64) << 1
	for word := class / 64; word < len(a.occupied); word++ {
		if found := a.occupied[word] & above; found != 0 {
			return a.newest[word*64+bits.TrailingZeros64(found)]
		}
		above = ^uint64(0)
	}
	for b != 0 && a.blocks[b].size < size {
		b = a.blocks[b].older
	}
	return b
}

// occupy takes the front of the free block b, and returns the rest.
func (a *Allocator) occupy(b Block, size int64) (rest Block) {
	a.unlist(b)
	if a.blocks[b].size > size {
		rest = a.split(b, size)
	}
	if a.recent == b {
		a.recent = rest
	}
	a.free -= size
	return rest
}

func (a *Allocator) newBlock() Block {
	b := a.spare
	if b == 0 {
		a.blocks = append(a.blocks, block{})
		return Block(len(a.blocks) - 1)
	}
	a.spare = a.blocks[b].older
	return b
}

// split cuts b down to size and returns the rest as a free block.
func (a *Allocator) split(b Block, size int64) Block {
	rest := a.newBlock()
	whole := &a.blocks[b]
	a.blocks[rest] = block{offset: whole.offset + size, size: whole.size - size, left: b, right: whole.right}
	a.blocks[whole.right].left = rest
	whole.size, whole.right = size, rest
	a.list(rest)
	return rest
}

func (a *Allocator) absorbRight(b Block) {
	kept := &a.blocks[b]
	right := kept.right
	gone := &a.blocks[right]
	kept.size += gone.size
	kept.right = gone.right
	a.blocks[gone.right].left = b
	gone.older, a.spare = a.spare, right
}

// Block 0 takes the writes that are meant for a missing neighbour. Its size
// stays zero and it is never free, which is all that is read from it.
func (a *Allocator) list(b Block) {
	entry := &a.blocks[b]
	class := classOf(entry.size)
	entry.free, entry.newer, entry.older = true, 0, a.newest[class]
	a.blocks[entry.older].newer = b
	a.newest[class] = b
	a.occupied[class/64] |= 1 << (class % 64)
}

func (a *Allocator) unlist(b Block) {
	entry := &a.blocks[b]
	entry.free = false
	a.blocks[entry.older].newer = entry.newer
	if entry.newer != 0 {
		a.blocks[entry.newer].older = entry.older
		return
	}
	class := classOf(entry.size)
	if a.newest[class] = entry.older; entry.older == 0 {
		a.occupied[class/64] &^= 1 << (class % 64)
	}
}
