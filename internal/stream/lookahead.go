package stream

import "arrowdev/abi"

// MaxPrefetch bounds how many items are kept ahead of a consumer.
const MaxPrefetch = 1024

// CheckPrefetch refuses a depth that is out of range.
func CheckPrefetch(depth int64) error {
	if depth < 0 || depth > MaxPrefetch {
		return abi.Errorf(abi.StatusInvalidArgument, "prefetch is %d, but must be from 0 to the limit of %d", depth, MaxPrefetch)
	}
	return nil
}

// Taken is an item, or else a failure that its source reports only once.
type Taken[T any] struct {
	Item T
	Err  error
}

// Lookahead holds, oldest first, what has been taken from a source and not yet delivered.
type Lookahead[T any] []Taken[T]

// Prefetch starts the transfers of depth items from a position on, and polls for those that it lacks.
// Neither function may wait: an item that cannot go now is tried again when its turn comes.
func (b *Lookahead[T]) Prefetch(from, depth int, poll func() (T, error), start func(*T) error) {
	for k := from; k < from+depth; k++ {
		if k == len(*b) && !b.Poll(poll) {
			return
		}
		if taken := &(*b)[k]; taken.Err != nil || start(&taken.Item) != nil {
			return
		}
	}
}

// Poll adds what the source has ready, and reports whether that was an item.
func (b *Lookahead[T]) Poll(poll func() (T, error)) bool {
	item, err := poll()
	switch abi.StatusOf(err) {
	case abi.StatusTimeout, abi.StatusDeadlock, abi.StatusEnd, abi.StatusWrongState, abi.StatusShutdown:
		// The source says these again in their turn, if they still hold.
	default:
		*b = append(*b, Taken[T]{item, err})
	}
	return err == nil
}

// Remove takes out the entry at a position.
func (b *Lookahead[T]) Remove(k int) Taken[T] {
	all := *b
	all.MoveToFront(k)
	taken := all[0]
	// The last entry leaves its room for the next, so that a backlog of one never allocates.
	if all[0], *b = (Taken[T]{}), all[1:]; len(all) == 1 {
		*b = all[:0]
	}
	return taken
}

// MoveToFront keeps the order of the other entries.
func (b *Lookahead[T]) MoveToFront(k int) {
	if all := *b; k > 0 {
		taken := all[k]
		copy(all[1:k+1], all[:k])
		all[0] = taken
	}
}
