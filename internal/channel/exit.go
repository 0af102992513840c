package channel

import (
	"cmp"
	"fmt"

	"arrowdev/internal/host/wait"
)

// Exit ends the lane of a process that is exiting: status 0 closes it, and any other abandons it.
// failure, if the program has said why, replaces the status in the reader's error.
//
// A call that outlasts the wait is not cancelled, since its thread would then
// run on among the program's destructors. Its unit is lost, and the reader is
// told of a death.
func (wr *Writer) Exit(status int, failure string, w wait.Wait) {
	// Errors mean that the writer is busy or closed, and nobody is left to hear them.
	_ = wr.inTurn(w, func() error {
		if status != 0 {
			wr.lane.Abandon(cmp.Or(failure, fmt.Sprintf("its process exited with status %d", status)))
			return nil
		}
		// Other threads may still use the mapping, and unpinning it would call a driver that has gone.
		wr.arena.Retain()
		wr.failOpenStreams()
		return wr.lane.Close()
	})
}
