package channel

import (
	"fmt"

	"arrowdev/arena"
	"arrowdev/internal/host/wait"
)

// Exit ends the lane of a process that is exiting: status 0 finishes it, and
// any other fails it unless it has finished already.
//
// A call that outlasts the wait is not cancelled, since its thread would then
// run on among the program's destructors. Its unit is lost, and the reader is
// told of a death.
func (wr *Writer) Exit(status int, w wait.Wait) {
	// Errors mean that the writer is busy, closed or failed, and nobody is left to hear them.
	_ = wr.inTurn(w, func() error {
		if status == 0 {
			// Other threads may still use the mapping, and unpinning it would call a driver that has gone.
			wr.arena.Retain()
			wr.failOpenStreams()
			return wr.lane.Close()
		}
		if stats, err := wr.arena.LaneStats(wr.Lane()); err != nil || stats.State == arena.Finished {
			return err
		}
		return wr.lane.Fail(fmt.Sprintf("its process exited with status %d", status))
	})
}
