"""What the loader and the executor both need for the processes that they start."""

from collections.abc import Callable
from contextlib import suppress
from multiprocessing.util import Finalize
from typing import Any

from . import Cancelled, Channel, PeerDied, WriterError
from ._errors import Ended

# What a send or a receive raises once the other end has left, well or badly.
PEER_GONE = (BrokenPipeError, Cancelled, Ended, PeerDied, WriterError)


def abandon(channel: Channel) -> None:
    """Closes the receiving end with no warning about unread items, which nobody wants now."""
    with suppress(*PEER_GONE):
        channel.next_epoch()
    channel.close()


def close_at_exit(owner: object, close: Callable[[], None]) -> Any:
    """Gives a function that calls `close` once, and only in this process.

    It is called when the owner is collected, or at exit before multiprocessing ends its workers.
    """
    return Finalize(owner, close, exitpriority=10)
