"""What the loader and the executor both need for the processes that they start."""

import multiprocessing
import os
import threading
from contextlib import suppress

from . import Cancelled, Channel, PeerDied, WriterError
from ._errors import Ended

# What a send or a receive raises once the other end has left, well or badly.
PEER_GONE = (BrokenPipeError, Cancelled, Ended, PeerDied, WriterError)


def abandon(channel: Channel) -> None:
    """Closes the receiving end with no warning about unread items, which nobody wants now."""
    with suppress(*PEER_GONE):
        channel.next_epoch()
    channel.close()


def exit_with_parent() -> None:
    """Ends this process soon after its parent, even in the middle of a task."""
    parent, started_by = multiprocessing.parent_process(), os.getppid()

    def watch() -> None:
        # Neither sign is enough: the parent's other children can hold its sentinel open, and a
        # fork server outlives it.
        while parent and parent.is_alive() and os.getppid() == started_by:
            parent.join(0.5)
        os._exit(1)

    threading.Thread(target=watch, name="arrowdev-parent", daemon=True).start()
