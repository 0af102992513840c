package arena

import (
	"time"

	"arrowdev/abi"
)

// Advance is like Next, but makes the unit current, with the reader holding
// the reference until End.
func (r *Reader) Advance(lane int, timeout time.Duration) (*Unit, error) {
	if r.current != nil {
		return nil, abi.Errorf(abi.StatusWrongState, "a unit is being read already; end it before waiting for the next")
	}
	var err error
	r.current, err = r.Next(lane, timeout)
	return r.current, err
}

// Current returns the current unit. If there is none, the oldest unread unit
// becomes current; this is for callers that learn of units by other means.
func (r *Reader) Current() (*Unit, error) {
	if r.current != nil {
		return r.current, nil
	}
	u, err := r.Advance(anyLane, 0)
	if abi.StatusOf(err) == abi.StatusTimeout {
		return nil, abi.Errorf(abi.StatusWrongState, "there is no unit to read: none is current and none is unread")
	}
	return u, err
}

// End drops the reader's reference to the unit that Current would return.
func (r *Reader) End() error {
	_, err := r.Current()
	r.dropCurrent()
	return err
}

func (r *Reader) dropCurrent() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
}
