package channel

import (
	"slices"

	"arrowdev/abi"
	"arrowdev/internal/host/wait"
	"arrowdev/internal/stream"
)

// A receiver that knows whose messages it wants next gives their lanes in order. Units of
// other lanes are taken meanwhile and wait on the host, and any lane's failure is reported at once.

func (r *Reader) checkOrder(how Receiving) error {
	absent := func(lane int32) bool { return lane < 0 || int(lane) >= r.nLanes }
	if how.Lane != -1 || how.Quick || slices.ContainsFunc(how.Target.Order, absent) {
		return abi.Errorf(abi.StatusInvalidArgument, "an order needs lane -1 and no ARROWDEV_QUICK, and its lanes must be from 0 to %d", r.nLanes-1)
	}
	return nil
}

// findTaken returns the position of a lane's nth unit among those taken, counting from 0, or -1.
func (r *Reader) findTaken(lane, nth int) int {
	return slices.IndexFunc(r.taken, func(taken stream.Taken[*View]) bool {
		if taken.Err != nil || taken.Item.Lane != lane {
			return false
		}
		nth--
		return nth < 0
	})
}

// awaitLane returns once a unit of the lane has been taken.
func (r *Reader) awaitLane(lane int, w wait.Wait) error {
	r.decodeLast()
	for r.findTaken(lane, 0) < 0 {
		if k := slices.IndexFunc(r.taken, func(taken stream.Taken[*View]) bool { return taken.Err != nil }); k >= 0 {
			return r.taken.Remove(k).Err
		}
		v, err := r.takeAhead(-1, w)
		if err != nil {
			return err
		}
		r.taken = append(r.taken, stream.Taken[*View]{Item: v})
	}
	return nil
}

// prefetchInOrder starts the next messages of some lanes, as far as they have arrived.
func (r *Reader) prefetchInOrder(lanes []int32, start func(**View) error) {
	poll := func() (*View, error) { return r.takeAhead(-1, wait.Wait{}) }
	earlier := map[int32]int{int32(r.current().Lane): 1}
	for _, lane := range lanes {
		k := r.findTaken(int(lane), earlier[lane])
		for k < 0 && r.taken.Poll(poll) {
			k = r.findTaken(int(lane), earlier[lane])
		}
		if k < 0 || start(&r.taken[k].Item) != nil {
			return
		}
		earlier[lane]++
	}
}
