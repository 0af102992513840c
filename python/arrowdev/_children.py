"""What the loader and the executor both need for the processes that they start."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.util import Finalize
from types import BuiltinFunctionType, FunctionType
from typing import Any

from . import Cancelled, Channel, PeerDied, WriterError
from ._errors import Ended

# What a send or a receive raises once the other end has left, well or badly.
PEER_GONE = (BrokenPipeError, Cancelled, Ended, PeerDied, WriterError)


class _NotSmall(Exception):
    pass


class _SmallFile:
    """Ends a pickle that outgrows one short write."""

    data = b""

    def write(self, data: bytes) -> None:
        if self.data or len(data) > 16 << 10:
            raise _NotSmall
        self.data = data


class _SmallPickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        """Is not asked about scalars and built-in containers."""
        if type(obj) not in (FunctionType, BuiltinFunctionType, type, partial):
            raise _NotSmall
        return NotImplemented


def packed(item: object) -> object:
    """Pickles a small item of built-in types, since a channel is much quicker with bytes.

    Any other item is given back as it is, and so must not itself be bytes.
    """
    file = _SmallFile()
    try:
        _SmallPickler(file, 4).dump(item)
    except _NotSmall:
        return item
    return file.data


def unpacked(item: Any) -> Any:
    return pickle.loads(item) if type(item) is bytes else item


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
